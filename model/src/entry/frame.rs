//! What a key holds, and how a stored string reads.

use crate::entry::version::Version;
use crate::error::{Error, Result};
use crate::integer;
use crate::json::document::Document;
use crate::work::{Work, price};

pub const FRAME_START: &[u8] = b"{\"@v\":";

/// A key's value, as far as vstate tells types apart.
#[derive(Clone, Copy, Debug)]
pub enum KeyValue<'a> {
    Missing,
    Text(&'a [u8]),
    Hash,
    Stream,
    Other,
}

impl<'a> KeyValue<'a> {
    pub fn text(self) -> Result<Option<&'a [u8]>> {
        match self {
            Self::Missing => Ok(None),
            Self::Text(text) => Ok(Some(text)),
            Self::Hash | Self::Stream | Self::Other => Err(Error::WrongType),
        }
    }

    pub fn entry(self) -> Result<Option<Entry<'a>>> {
        Ok(self.text()?.map(Entry::parse))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// The version, and the payload after its opening brace.
    Framed(Version, &'a [u8]),
    Malformed(&'a [u8]),
    Legacy(&'a [u8]),
}

impl<'a> Entry<'a> {
    /// Takes constant time.
    pub fn parse(stored: &'a [u8]) -> Self {
        match after_frame_start(stored) {
            Some(digits) => Self::framed(digits).unwrap_or(Self::Malformed(stored)),
            // The Lua CAS takes an empty string for a missing key, so no version may match it.
            None if stored.is_empty() => Self::Malformed(stored),
            None => Self::Legacy(stored),
        }
    }

    fn framed(digits: &'a [u8]) -> Option<Self> {
        let (number, rest) = integer::leading(digits)?;
        let version = Version(i64::try_from(number).ok()?);
        match rest {
            [b',', tail @ ..] => Some(Self::Framed(version, tail)),
            [b'}', ..] => Some(Self::Framed(version, rest)),
            _ => None,
        }
    }

    /// That of a legacy entry is its digest, which takes a pass over it.
    pub fn version(self) -> Version {
        match self {
            Self::Framed(version, _) => version,
            Self::Legacy(stored) => Version::digest(stored),
            Self::Malformed(_) => Version::ZERO,
        }
    }

    /// Charges for [`Self::version`]. A command on one key needn't, since one digest is never slow.
    #[inline]
    pub fn afford_version(self, work: &Work) -> Result<()> {
        match self {
            Self::Legacy(stored) => work.spend(stored.len() / price::DIGESTED_PER_UNIT),
            _ => Ok(()),
        }
    }

    /// The payload, as two pieces to be joined.
    pub fn payload_parts(self) -> [&'a [u8]; 2] {
        match self {
            Self::Framed(_, tail) => [b"{", tail],
            Self::Malformed(stored) | Self::Legacy(stored) => [b"", stored],
        }
    }

    pub fn payload(self) -> Vec<u8> {
        self.payload_parts().concat()
    }

    pub fn payload_len(self) -> usize {
        let [brace, rest] = self.payload_parts();
        brace.len() + rest.len()
    }

    pub fn document(self) -> Document<'a> {
        match self {
            Self::Framed(_, tail) => Document::after_brace(tail),
            Self::Malformed(stored) => Document::of(stored),
            Self::Legacy(stored) => Document::past_leftover_frame(stored),
        }
    }
}

/// What stands in place of a payload's opening brace in the stored string.
#[derive(Clone, Copy)]
pub struct Frame {
    text: [u8; Self::LONGEST],
    len: usize,
}

impl Frame {
    /// Its start, the 20 characters that a 64-bit number can have, and a comma.
    const LONGEST: usize = FRAME_START.len() + 21;

    #[inline]
    pub fn new(version: Version, has_members: bool) -> Self {
        let (mut text, mut digits) = ([b','; Self::LONGEST], itoa::Buffer::new());
        let digits = digits.format(version.0).as_bytes();
        let (start, rest) = text.split_at_mut(FRAME_START.len());
        start.copy_from_slice(FRAME_START);
        rest.split_at_mut(digits.len()).0.copy_from_slice(digits);
        Self { text, len: FRAME_START.len() + digits.len() + usize::from(has_members) }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.text.split_at(self.len).0
    }
}

/// True of framed strings, and of those that only begin like one.
pub fn starts_like_frame(text: &[u8]) -> bool {
    after_frame_start(text).is_some()
}

fn after_frame_start(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(FRAME_START).filter(|rest| rest.first().is_some_and(u8::is_ascii_digit))
}
