//! What deciding a step yields: a reply, and a write that can no longer be refused.

use crate::buffer::Buffer;
use crate::decide::outcome::{Fetched, Outcome, PayloadCopy};
use crate::entry::expiry::Expiry;
use crate::entry::payload::Framed;
use crate::request::fingerprint::Fingerprint;
use crate::request::stream::Trim;
use crate::splice::Splice;

#[derive(Debug)]
pub struct Decision<'a, B> {
    pub outcome: Outcome,
    pub write: Option<Write<'a, B>>,
}

impl<'a, B: Buffer> Decision<'a, B> {
    /// Hands the write over to be made. A payload that the outcome fetches is copied only now, when
    /// the transaction's earlier writes have freed the values that they replaced.
    #[inline]
    pub fn take_write(&mut self) -> Option<Write<'a, B>> {
        if let (Fetched::Written, Some(Write::Entry { value, .. })) =
            (&self.outcome.fetched, &self.write)
        {
            self.outcome.fetched = Fetched::Payload(PayloadCopy::of(value.entry()));
        }
        self.write.take()
    }
}

impl<B> From<Outcome> for Decision<'_, B> {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, write: None }
    }
}

#[derive(Debug)]
pub enum Write<'a, B> {
    Entry {
        value: Framed<'a, B>,
        replaced: Replaced,
        /// The changes that lead to `value`, under `vstate.write in-place`.
        changes: Option<Box<Splice<'a>>>,
        expiry: Expiry,
    },
    /// Changes to the stored entry, whose result hasn't been built.
    Splice(Box<Splice<'a>>, Expiry),
    Delete,
    /// Sets the deadline, or removes it.
    Renew(Expiry),
    Index(&'a [u8], Expiry),
    /// Adds 1 to this field of a hash.
    Count(&'a [u8]),
    /// Made before all other writes. The id of the last record then goes into the outcome.
    Records(Records<B>),
    /// Holds all the outcomes of its transaction.
    Receipt(Fingerprint, Expiry),
}

/// What an entry is written over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replaced {
    /// An entry without a frame, which the write adopts.
    Legacy,
    /// A framed entry under `vstate.write in-place`, with the length of its stored string.
    InPlace {
        old_len: usize,
    },
    Other,
}

/// One or more records for a stream.
#[derive(Debug)]
pub struct Records<B> {
    pub trim: Option<Trim>,
    /// Each is its names and values in turn.
    pub each: Vec<Vec<Word<B>>>,
    /// A stream that exists may be short of ids.
    pub stream_exists: bool,
}

/// A name or a value in a record.
#[derive(Debug)]
pub enum Word<B> {
    /// One of a few, which the server can make once and keep.
    Fixed(&'static [u8]),
    Built(B),
}

impl<B: AsRef<[u8]>> AsRef<[u8]> for Word<B> {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Fixed(word) => word,
            Self::Built(word) => word.as_ref(),
        }
    }
}
