//! The values that a condition or a filter can compare.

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

/// The orders that a comparison accepts: a bit each for less, equal and greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orders(u8);

impl Orders {
    pub const NONE: Self = Self(0);
    pub const LESS: Self = Self(0b001);
    pub const AT_MOST: Self = Self(0b011);
    pub const EQUAL: Self = Self(0b010);
    pub const AT_LEAST: Self = Self(0b110);
    pub const GREATER: Self = Self(0b100);

    /// Values of different types have no order, and pass no comparison.
    #[inline]
    pub fn accept(self, order: Option<Ordering>) -> bool {
        order.is_some_and(|order| self.0 & (1 << (order as i8 + 1)) != 0)
    }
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

    /// The bytes of memory that it takes at most, as an element of a list that has grown by doubling.
    pub fn footprint(&self) -> usize {
        2 * size_of::<Self>()
            + match self {
                Self::String(text) => text.len(),
                Self::Number(Some(number)) => number.written_len(),
                _ => 0,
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
