//! A payload that has passed its checks, as ranges that replace parts of a base.

use crate::buffer::{Buffer, Pieces};
use crate::entry::frame::Entry;
use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::{Document, LONGEST_RESERVED};
use crate::json::text::{self, trim_end, trim_start};
use crate::rewrite::Rewrite;
use crate::work::Work;
use smallvec::SmallVec;
use std::iter::once;

/// Which text is the base of a payload's rewrite. Like a document's body, it begins after the
/// opening brace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin<'a> {
    /// What the caller has sent.
    Sent(&'a [u8]),
    /// The body of the stored entry. Each method that needs it is given that entry.
    Stored,
}

#[derive(Debug)]
pub struct Payload<'a> {
    origin: Origin<'a>,
    rewrite: Rewrite<'a>,
}

impl<'a> Payload<'a> {
    /// An object without members has exactly this form.
    const EMPTY: Self = Self::whole(Document::EMPTY.body);

    const fn whole(body: &'a [u8]) -> Self {
        Self { origin: Origin::Sent(body), rewrite: Rewrite::new(body.len()) }
    }

    /// A caller's payload. Unless `vstate.validate` is `json`, only its two ends are read.
    #[inline]
    pub fn parse(sent: &'a [u8], drops_leftover_frame: bool, work: &Work) -> Result<Self> {
        let body = Self::document(sent, drops_leftover_frame, Subject::Payload, work)?.body;
        if work.settings.validate_json {
            text::validate(text::without_bom(sent), Subject::Payload, work)?;
        }
        if trim_end(body).last() != Some(&b'}') {
            return Err(Error::json(Subject::Payload, Fault::NoClosingBrace));
        }
        match trim_start(body) {
            [b'}', rest @ ..] if trim_start(rest).is_empty() => Ok(Self::EMPTY),
            _ => Ok(Self::whole(body)),
        }
    }

    /// An object that a caller has sent, of which only the size and the start are checked.
    #[inline]
    pub fn document(
        sent: &'a [u8],
        drops_leftover_frame: bool,
        subject: Subject,
        work: &Work,
    ) -> Result<Document<'a>> {
        subject.check_size(sent.len(), &work.settings)?;
        let document = match drops_leftover_frame {
            true => Document::past_leftover_frame(sent),
            false => Document::of(sent),
        };
        check_first_name(document.object(subject)?, subject).map(|()| document)
    }

    /// The result of edits, a patch, `BASE` or `INTO`. It counts as built from here on, whether or not the
    /// commit then needs it in one piece.
    pub fn rewritten(
        origin: Origin<'a>,
        rewrite: Rewrite<'a>,
        stored: Option<Entry<'_>>,
        work: &Work,
    ) -> Result<Self> {
        let payload = Self { origin, rewrite };
        let mut start = SmallVec::<[u8; LONGEST_RESERVED]>::new();
        for piece in payload.body(stored)? {
            let piece = if start.is_empty() { trim_start(piece) } else { piece };
            start.extend_from_slice(piece.get(..LONGEST_RESERVED - start.len()).unwrap_or(piece));
            if start.len() == LONGEST_RESERVED {
                break;
            }
        }
        let payload = if start.starts_with(b"}") { Self::EMPTY } else { payload };
        Subject::Result.check_size(payload.size(), &work.settings)?;
        check_first_name(Document::after_brace(&start), Subject::Result)?;
        work.build(payload.size()).map(|()| payload)
    }

    pub fn origin(&self) -> Origin<'a> {
        self.origin
    }

    pub fn rewrite(&self) -> &Rewrite<'a> {
        &self.rewrite
    }

    /// In bytes, with its opening brace.
    pub fn size(&self) -> usize {
        1 + self.rewrite.new_len()
    }

    /// What follows the opening brace, if the caller has sent that in one piece.
    #[inline]
    pub fn sent_body(&self) -> Option<&'a [u8]> {
        match (self.origin, self.rewrite.replacements()) {
            (Origin::Sent(body), []) => Some(body),
            _ => None,
        }
    }

    #[inline]
    pub fn has_members(&self) -> bool {
        !matches!(self.sent_body(), Some([b'}']))
    }

    /// What follows the opening brace.
    pub fn body<'p>(&'p self, stored: Option<Entry<'p>>) -> Result<impl Pieces<'p> + use<'p>> {
        let rewrite: &'p Rewrite<'p> = &self.rewrite;
        rewrite.pieces(match self.origin {
            Origin::Sent(body) => body,
            Origin::Stored => stored.map_or(Document::EMPTY, Entry::document).body,
        })
    }

    /// All of it, from the opening brace on.
    pub fn pieces<'p>(&'p self, stored: Option<Entry<'p>>) -> Result<impl Pieces<'p> + use<'p>> {
        let payload: &'p Payload<'p> = self;
        Ok(once(&b"{"[..]).chain(payload.body(stored)?))
    }

    /// Whether `other` is what follows its opening brace.
    pub fn has_body(&self, mut other: &[u8], stored: Option<Entry<'_>>) -> Result<bool> {
        Ok(self.rewrite.new_len() == other.len()
            && self.body(stored)?.all(|piece| {
                // What is kept in its own place needs no comparing.
                let same = other.split_off(..piece.len());
                same.is_some_and(|same| std::ptr::eq(same, piece) || same == piece)
            }))
    }

    /// A copy in one piece, for whatever has to read the result.
    pub fn joined(&self, stored: Option<Entry<'_>>, work: &Work) -> Result<Vec<u8>> {
        work.build(self.size())?;
        self.pieces(stored).map(Vec::joined)
    }

    /// Lends it for a search, which takes a copy unless it is in one piece already.
    pub fn with_document<R>(
        &self,
        stored: Option<Entry<'_>>,
        work: &Work,
        read: impl FnOnce(Document<'_>) -> Result<R>,
    ) -> Result<R> {
        match self.sent_body() {
            Some(body) => read(Document::after_brace(body)),
            None => read(Document::of(&self.joined(stored, work)?)),
        }
    }
}

fn check_first_name(document: Document<'_>, subject: Subject) -> Result<()> {
    document.after_reserved_name().map_or(Ok(()), |_| Err(Error::json(subject, Fault::Reserved)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entry::frame::Frame;
    use crate::entry::version::Version;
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
            let payload = Payload::parse(&sent, false, &Work::default()).unwrap();
            let frame = Frame::new(Version(version), payload.has_members());
            let stored = [frame.bytes(), payload.sent_body().unwrap()].concat();

            let entry = Entry::parse(&stored);
            let blank = inner.iter().all(|byte| b" \t\r\n".contains(byte));
            prop_assert_eq!(entry.version(), Version(version));
            prop_assert_eq!(entry.payload(), if blank { b"{}".to_vec() } else { object });
        }
    }
}
