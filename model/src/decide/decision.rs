//! What deciding a step yields: a reply, and a write that can no longer be refused.

use crate::decide::outcome::Outcome;
use crate::decide::receipt::Label;
use crate::entry::expiry::Expiry;
use crate::entry::frame::Frame;
use crate::entry::payload::Payload;
use crate::entry::version::Version;
use crate::request::stream::Trim;

#[derive(Debug)]
pub struct Decision<'a, B> {
    pub outcome: Outcome,
    pub write: Option<Write<'a, B>>,
}

impl<B> From<Outcome> for Decision<'_, B> {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, write: None }
    }
}

#[derive(Debug)]
pub enum Write<'a, B> {
    Entry(EntryWrite<'a>),
    Plain(PlainWrite<'a, B>),
}

/// Whichever command made it. How it reaches the key is the commit's choice.
#[derive(Debug)]
pub struct EntryWrite<'a> {
    pub version: Version,
    pub payload: Payload<'a>,
    pub expiry: Expiry,
}

impl EntryWrite<'_> {
    #[inline]
    pub fn frame(&self) -> Frame {
        Frame::new(self.version, self.payload.has_members())
    }
}

/// A write that is just one of the server's own commands.
#[derive(Debug)]
pub enum PlainWrite<'a, B> {
    Delete,
    /// Sets the deadline, or removes it.
    Renew(Expiry),
    Index(&'a [u8], Expiry),
    /// Adds 1 to this field of a hash.
    Count(&'a [u8]),
    /// Made before all other writes. The id of the last record then goes into the outcome.
    Records(StreamWrite<B>),
    /// Holds the outcomes of so many of its transaction's steps, from the first on.
    Receipt(Label, usize, Expiry),
    /// Sends a stored receipt to replicas and the AOF again. Otherwise the server's `WAIT` after a
    /// replay would have no write to wait for.
    Repeat(B, Expiry),
}

/// One or more records for a stream.
#[derive(Debug)]
pub struct StreamWrite<B> {
    pub trim: Option<Trim>,
    pub max_bytes: Option<usize>,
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
