//! A payload that has passed its checks, and the frame that goes in front of it.

use crate::buffer::Buffer;
use crate::entry::frame::{Entry, FRAME_START};
use crate::entry::version::Version;
use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::{Document, LONGEST_RESERVED};
use crate::json::text::{self, trim_end, trim_start};
use crate::settings::Settings;
use smallvec::SmallVec;

/// What follows the opening brace. An empty object has exactly `}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Payload<'a>(&'a [u8]);

impl<'a> Payload<'a> {
    const EMPTY: Self = Self(Document::EMPTY.body);

    /// A caller's payload. Unless `vstate.validate` is `json`, only its two ends are read.
    pub fn parse(sent: &'a [u8], drops_leftover_frame: bool, settings: &Settings) -> Result<Self> {
        Subject::Payload.check_size(sent.len(), settings)?;
        let read = if drops_leftover_frame { Document::past_leftover_frame } else { Document::of };
        let document = read(sent).object(Subject::Payload)?;
        if settings.validate_json {
            text::validate(text::without_bom(sent), Subject::Payload)?;
        }
        if trim_end(document.body).last() != Some(&b'}') {
            return Err(Error::json(Subject::Payload, Fault::NoClosingBrace));
        }
        match trim_start(document.body) {
            [b'}', rest @ ..] if trim_start(rest).is_empty() => Ok(Self::EMPTY),
            _ => check_first_name(document, Subject::Payload).map(|()| Self(document.body)),
        }
    }

    pub fn body(self) -> &'a [u8] {
        self.0
    }

    /// Calls `join` with the pieces of the stored string, so that it can make the only copy.
    pub fn framed<R>(self, version: Version, join: impl FnOnce([&[u8]; 4]) -> R) -> R {
        let comma: &[u8] = if self == Self::EMPTY { b"" } else { b"," };
        join([FRAME_START, itoa::Buffer::new().format(version.0).as_bytes(), comma, self.0])
    }
}

/// A payload with its new version.
#[derive(Debug)]
pub enum Framed<'a, B> {
    /// Joined only when it is written.
    Sent(Version, Payload<'a>),
    /// The stored string itself.
    Built(B),
}

impl<B: Buffer> Framed<'_, B> {
    /// The result of a patch, of edits or of `INTO`: the `pieces` that follow its opening brace.
    pub fn build(version: Version, mut pieces: Vec<&[u8]>, settings: &Settings) -> Result<Self> {
        let mut digits = itoa::Buffer::new();
        let comma: &[u8] = if check_result(&pieces, settings)? == Members::None {
            pieces = vec![Payload::EMPTY.0];
            b""
        } else {
            b","
        };
        let mut pieces: Vec<&[u8]> = pieces;
        pieces.splice(..0, [FRAME_START, digits.format(version.0).as_bytes(), comma]);
        Ok(Self::Built(B::joined(&pieces)))
    }

    /// Lends the stored string, as pieces to be joined.
    pub fn with_pieces<R>(&self, consume: impl FnOnce(&[&[u8]]) -> R) -> R {
        match self {
            Self::Sent(version, payload) => payload.framed(*version, |pieces| consume(&pieces)),
            Self::Built(stored) => consume(&[stored.as_ref()]),
        }
    }

    /// The stored string.
    pub fn join(self) -> B {
        if let Self::Built(stored) = self { stored } else { self.with_pieces(B::joined) }
    }

    pub fn entry(&self) -> Entry<'_> {
        match self {
            Self::Sent(version, payload) => Entry::Framed(*version, payload.0),
            Self::Built(stored) => Entry::parse(stored.as_ref()),
        }
    }
}

/// Whether an object has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Members {
    None,
    Some,
}

/// Checks the size and the first name of a result, given as the `pieces` after its opening brace.
pub fn check_result(pieces: &[&[u8]], settings: &Settings) -> Result<Members> {
    let mut start = SmallVec::<[u8; LONGEST_RESERVED]>::new();
    for piece in pieces {
        let piece = if start.is_empty() { trim_start(piece) } else { piece };
        start.extend_from_slice(piece.get(..LONGEST_RESERVED - start.len()).unwrap_or(piece));
    }
    if start.starts_with(b"}") {
        return Subject::Result.check_size(b"{}".len(), settings).map(|()| Members::None);
    }
    Subject::Result.check_size(pieces.iter().fold(1, |len, piece| len + piece.len()), settings)?;
    check_first_name(Document::after_brace(&start), Subject::Result).map(|()| Members::Some)
}

fn check_first_name(document: Document<'_>, subject: Subject) -> Result<()> {
    document.after_reserved_name().map_or(Ok(()), |_| Err(Error::json(subject, Fault::Reserved)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_frame_gives_back_its_version_and_every_byte(
            version in prop_oneof![0..=i64::MAX, 0..100i64],
            lead in "\u{feff}?[ \t\r\n]{0,3}",
            inner in prop_oneof![
                prop::collection::vec(any::<u8>(), 0..40),
                "[{},0-9 \n]{0,6}".prop_map(String::into_bytes),
            ],
            trail in "[ \t\r\n]{0,3}",
        ) {
            let object = [b"{", &inner[..], b"}", trail.as_bytes()].concat();
            let sent = [lead.as_bytes(), &object].concat();
            let payload = Payload::parse(&sent, false, &Settings::DEFAULT).unwrap();
            let stored = payload.framed(Version(version), |parts| parts.concat());

            let entry = Entry::parse(&stored);
            let blank = inner.iter().all(|byte| b" \t\r\n".contains(byte));
            prop_assert_eq!(entry.version(), Version(version));
            prop_assert_eq!(entry.payload(), if blank { b"{}".to_vec() } else { object });
        }
    }
}
