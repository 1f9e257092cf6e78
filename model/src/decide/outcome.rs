//! The reply for one key.

use crate::buffer::{Pieces, SKEW};
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::error::Result;
use crate::integer;
use crate::work::Work;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: Status,
    pub reported: Reported,
    pub fetched: Fetched,
}

impl Outcome {
    pub fn bare(status: Status, reported: Reported) -> Self {
        Self { status, reported, fetched: Fetched::NotAsked }
    }
}

/// The second element of an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reported {
    Nil,
    /// A version or a count.
    Number(i64),
    Record(StreamId),
}

impl From<Option<Version>> for Reported {
    fn from(version: Option<Version>) -> Self {
        version.map_or(Self::Nil, |version| Self::Number(version.0))
    }
}

/// The third element of an outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fetched {
    NotAsked,
    Nil,
    /// The payload that the step writes. The commit copies it just before the write, when the
    /// transaction's earlier writes have freed the values that they replaced.
    Written,
    Payload(PayloadCopy),
    Picks(Picks),
}

impl Fetched {
    /// How many stored bytes it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::NotAsked | Self::Nil | Self::Written => 0,
            Self::Payload(payload) => payload.bytes().len(),
            Self::Picks(picks) => picks.iter().flatten().map(Vec::len).sum(),
        }
    }
}

/// A payload that was copied when its version was read. Reading the key again for the reply won't
/// do: by then it may have expired, or another module's callback may have written it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PayloadCopy(Vec<u8>);

impl PayloadCopy {
    pub fn of<'p>(pieces: impl Pieces<'p>, work: &Work) -> Result<Self> {
        work.build(pieces.size()).map(|()| Self::paid_for(pieces))
    }

    /// For [`Fetched::Written`].
    pub fn paid_for<'p>(pieces: impl Pieces<'p>) -> Self {
        Self(std::iter::once(&[0; SKEW][..]).chain(pieces).append_to(Vec::new()))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.get(SKEW..).unwrap_or_default()
    }
}

/// The text of each picked value, or `None` for a missing one.
pub type Picks = Vec<Option<Vec<u8>>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamId {
    pub ms: u64,
    pub sequence: u64,
}

impl StreamId {
    pub const LAST: Self = Self { ms: u64::MAX, sequence: u64::MAX };

    pub fn parse(text: &[u8]) -> Option<Self> {
        let (ms, sequence) = str::from_utf8(text).ok()?.split_once('-')?;
        Some(Self { ms: ms.parse().ok()?, sequence: sequence.parse().ok()? })
    }

    pub fn text(self) -> Vec<u8> {
        let [mut ms, mut sequence] = [itoa::Buffer::new(); 2];
        [ms.format(self.ms), "-", sequence.format(self.sequence)].map(str::as_bytes).concat()
    }

    /// Whether a stream with this last id has ids left for `records` more.
    pub fn leaves_room_for(self, records: usize) -> bool {
        self.ms < u64::MAX || self.sequence.checked_add(records as u64).is_some()
    }
}

impl Reported {
    /// Its text, or `None` for nil.
    #[inline]
    pub fn with_text<R>(self, consume: impl FnOnce(Option<&[u8]>) -> R) -> R {
        match self {
            Self::Nil => consume(None),
            Self::Number(number) => consume(Some(itoa::Buffer::new().format(number).as_bytes())),
            Self::Record(id) => consume(Some(&id.text())),
        }
    }

    /// The empty text is nil.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.is_empty() {
            return Some(Self::Nil);
        }
        integer::parse(text).map(Self::Number).or_else(|| StreamId::parse(text).map(Self::Record))
    }
}
