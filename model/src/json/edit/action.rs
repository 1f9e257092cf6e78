//! What an edit does to one value.

use super::fault;
use crate::error::{Error, Fault, Result, Subject};
use crate::json::locate::Value;
use crate::json::number::Decimal;
use crate::json::path::Path;
use crate::json::scalar::Scalar;
use crate::work::Work;
use std::borrow::Cow;
use std::cmp::Ordering;

/// Each text is one valid JSON value.
#[derive(Debug)]
pub enum Action<'a> {
    Put(Cow<'a, [u8]>),
    Default(Cow<'a, [u8]>),
    /// `MIN` or `MAX`, which puts its value if that stands in this order to the stored one.
    Bound(Ordering, Scalar<'static>, Cow<'a, [u8]>),
    Incr(Decimal),
    Append(NewElements<'a>),
    Remove,
}

/// What an `APPEND` adds.
#[derive(Debug)]
pub enum NewElements<'a> {
    Sent(Cow<'a, [u8]>),
    /// What this path finds in each record.
    FromRecords(Path),
    /// The record that `OR` starts.
    New,
}

impl Action<'_> {
    /// What takes the place of the `stored` value, or of a missing one. `None` if it stays. For an
    /// `APPEND` it is the new element, if that was sent.
    pub(super) fn new_text(
        &self,
        stored: Option<&Value<'_>>,
        work: &Work,
    ) -> Result<Option<Cow<'_, [u8]>>> {
        let text = match (self, stored) {
            (Self::Remove, _) | (Self::Default(_), Some(_)) => return Ok(None),
            (Self::Incr(addend), None) => return sum(&Decimal::Small(0), addend, work),
            (Self::Incr(addend), Some(stored)) => {
                return match Scalar::of(stored.text) {
                    Some(Scalar::Number(Some(stored))) => sum(&stored, addend, work),
                    Some(Scalar::Number(None)) => Err(Error::TooManyDigits(Subject::StoredNumber)),
                    _ => Err(fault(Fault::FindsOther("a number for INCR"))),
                };
            }
            (Self::Append(elements), Some(stored)) if stored.kind != b'[' => {
                let is_new = matches!(elements, NewElements::New);
                return Err(fault(Fault::FindsOther(if is_new {
                    "an array for OR"
                } else {
                    "an array for APPEND"
                })));
            }
            (Self::Append(NewElements::FromRecords(_) | NewElements::New), _) => return Ok(None),
            (Self::Bound(puts_if, own, text), Some(stored)) => {
                const EXPECTED: &str = "two numbers or two strings for MIN or MAX";
                let order =
                    Scalar::of(stored.text).map_or(Ok(None), |stored| own.compare(&stored))?;
                if order.ok_or_else(|| fault(Fault::FindsOther(EXPECTED)))? != *puts_if {
                    return Ok(None);
                }
                text
            }
            (Self::Put(text) | Self::Default(text) | Self::Append(NewElements::Sent(text)), _) => {
                text
            }
            (Self::Bound(.., text), None) => text,
        };
        Ok(Some(Cow::Borrowed(text)))
    }
}

fn sum<'a>(stored: &Decimal, addend: &Decimal, work: &Work) -> Result<Option<Cow<'a, [u8]>>> {
    let sum = stored.sum_text(addend, work)?.ok_or(Error::TooManyDigits(Subject::Sum))?;
    Ok(Some(sum.into()))
}
