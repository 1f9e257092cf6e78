//! A JSON value that a caller gives to a condition or an edit.

use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::now::Now;
use crate::json::number::Decimal;
use crate::json::reader::Reader;
use crate::json::scalar::Scalar;
use crate::json::text::{self, trim_end, trim_start};
use crate::settings::{MAX_DEPTH, MAX_OPTIONS};
use crate::work::{Work, price};
use std::borrow::Cow;

const SCALAR: &str = "a string, a number, true, false or null";

/// One valid value, with nothing around it.
#[derive(Debug)]
pub struct Operand<'a>(Cow<'a, [u8]>);

impl<'a> Operand<'a> {
    /// Checks the size of an edit's operand, and charges for the two passes that will check the rest.
    pub fn afford(sent: &[u8], work: &Work) -> Result<()> {
        Subject::Operand.check_size(sent.len(), &work.settings)?;
        work.spend((1 + price::PARSED_BYTE) * sent.len())
    }

    /// Also takes `NOW`, with or without an offset.
    pub fn parse_or_now(sent: &'a [u8], now: Now) -> Result<Self> {
        match sent.split_first_chunk::<3>() {
            Some((word, offset @ ([] | [b'+' | b'-', ..])))
                if word.eq_ignore_ascii_case(b"NOW") =>
            {
                Ok(Self(now.plus(offset)?.to_string().into_bytes().into()))
            }
            _ => Self::parse(sent),
        }
    }

    pub fn parse(sent: &'a [u8]) -> Result<Self> {
        let sent = text::without_bom(sent);
        let value = trim_end(trim_start(sent));
        let is_list = matches!(value, [b'{' | b'[', ..]);
        if is_list && text::count_members(value, MAX_DEPTH).is_none() {
            return Err(Error::TooDeep(Subject::Operand));
        }
        match text::unpaid_fault(sent) {
            None => Ok(Self(value.into())),
            Some(Fault::Invalid(why)) if !is_list && !value.starts_with(b"\"") => {
                Err(Error::json(Subject::Operand, Fault::BareWord(why)))
            }
            Some(fault) => Err(Error::json(Subject::Operand, fault)),
        }
    }

    pub fn text(self) -> Cow<'a, [u8]> {
        self.0
    }

    pub fn scalar(&self) -> Result<Scalar<'static>> {
        match Scalar::of(&self.0) {
            None => Err(wrong_type(SCALAR)),
            Some(Scalar::Number(None)) => Err(Error::TooManyDigits(Subject::Operand)),
            Some(scalar) => Ok(scalar.into_owned()),
        }
    }

    /// A scalar of a type that has an order.
    pub fn ordered(&self, expected: &'static str) -> Result<Scalar<'static>> {
        match *self.0 {
            [b'"' | b'-' | b'0'..=b'9', ..] => self.scalar(),
            _ => Err(wrong_type(expected)),
        }
    }

    pub fn number(self) -> Result<Decimal> {
        match *self.0 {
            [b'-' | b'0'..=b'9', ..] => {
                Decimal::parse(&self.0).ok_or(Error::TooManyDigits(Subject::Operand))
            }
            _ => Err(wrong_type("a number after INCR")),
        }
    }

    /// The elements of an array of scalars.
    pub fn scalars(self) -> Result<Vec<Scalar<'static>>> {
        if !self.0.starts_with(b"[") {
            return Err(wrong_type("an array after IN"));
        }
        // It is short, and counts towards the limit on clauses.
        let work = Work::default();
        let mut reader = Reader::new(Document::of(&self.0), Subject::Operand, &work)?;
        let mut scalars = Vec::new();
        reader.list(b']', |reader| {
            if scalars.len() == MAX_OPTIONS {
                return Err(Error::TooMany("elements after IN"));
            }
            scalars.push(Operand(reader.value()?.into()).scalar()?);
            Ok(())
        })?;
        Ok(scalars)
    }
}

fn wrong_type(expected: &'static str) -> Error {
    Error::json(Subject::Operand, Fault::WrongType(expected))
}
