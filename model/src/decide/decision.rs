//! What deciding a command yields: a reply, and writes that can no longer be refused.

use crate::entry::expiry::Expiry;
use crate::entry::payload::Payload;
use crate::entry::version::Version;
use crate::entry::witness::Status;
use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: Status,
    /// The version, or a `COUNT` step's count.
    pub number: Option<i64>,
    /// The third element, which only `GET` adds, and which may be nil.
    pub payload: Option<Option<Vec<u8>>>,
}

impl Outcome {
    pub fn bare(status: Status, number: Option<i64>) -> Self {
        Self { status, number, payload: None }
    }
}

#[derive(Debug)]
pub enum Write<'a> {
    Entry {
        version: Version,
        payload: Payload<'a>,
        expiry: Expiry,
        adopts_legacy: bool,
    },
    /// An index or a receipt.
    Plain(Cow<'a, [u8]>, Expiry),
    Delete,
    /// Adds 1 to this field of a hash.
    Count(&'a [u8]),
}

#[derive(Debug)]
pub struct Decision<'a> {
    pub outcome: Outcome,
    pub write: Option<Write<'a>>,
}

impl From<Outcome> for Decision<'_> {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, write: None }
    }
}
