//! What a write does to a key's deadline.

use crate::error::{Error, Result};
use crate::integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Clear,
    Keep,
    /// Unix milliseconds. Always absolute, so that replicas and the AOF get the same deadline.
    At(i64),
}

impl Expiry {
    pub fn of(deadline: Option<i64>) -> Self {
        deadline.map_or(Self::Clear, Self::At)
    }

    /// Whether the deadline has come, so that the write leaves no key.
    pub fn is_past(self, now_ms: i64) -> bool {
        matches!(self, Self::At(deadline) if deadline <= now_ms)
    }

    /// `number` units of `unit_ms` after `origin_ms`, with the range that `SET` accepts.
    pub fn parse(number: &[u8], unit_ms: i64, origin_ms: i64) -> Result<Self> {
        integer::parse(number)
            .filter(|&units| units > 0)
            .and_then(|units| units.checked_mul(unit_ms)?.checked_add(origin_ms))
            .filter(|&deadline| deadline > 0)
            .map(Self::At)
            .ok_or(Error::Expiry)
    }
}
