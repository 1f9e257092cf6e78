//! The values that a condition can compare.

use crate::error::{Error, Result, Subject};
use crate::json::number::Decimal;
use crate::json::text::decode_string;
use std::borrow::Cow;
use std::cmp::Ordering;

#[derive(Clone, Debug)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    /// `None` if it has too many digits, which matters only once it meets another number.
    Number(Option<Decimal>),
    String(Cow<'a, [u8]>),
}

impl<'a> Scalar<'a> {
    /// `text` is a valid JSON value. `None` for an object or an array.
    pub fn of(text: &'a [u8]) -> Option<Self> {
        match text.first()? {
            b'{' | b'[' => None,
            b'n' => Some(Self::Null),
            first @ (b't' | b'f') => Some(Self::Bool(*first == b't')),
            b'"' => decode_string(text).map(Self::String),
            _ => Some(Self::Number(Decimal::parse(text))),
        }
    }

    pub fn into_owned(self) -> Scalar<'static> {
        match self {
            Self::Null => Scalar::Null,
            Self::Bool(value) => Scalar::Bool(value),
            Self::Number(number) => Scalar::Number(number),
            Self::String(text) => Scalar::String(Cow::Owned(text.into_owned())),
        }
    }

    /// `None` for values of different types.
    pub fn compare(&self, other: &Scalar<'_>) -> Result<Option<Ordering>> {
        Ok(match (self, other) {
            (Self::Null, Scalar::Null) => Some(Ordering::Equal),
            (Self::Bool(a), Scalar::Bool(b)) => Some(a.cmp(b)),
            (Self::String(a), Scalar::String(b)) => Some(a.as_ref().cmp(b.as_ref())),
            (Self::Number(Some(a)), Scalar::Number(Some(b))) => Some(a.compare(b)),
            (Self::Number(_), Scalar::Number(_)) => {
                return Err(Error::TooManyDigits(Subject::StoredNumber));
            }
            _ => None,
        })
    }
}
