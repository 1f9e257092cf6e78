//! A write as the few bytes that it changes: in the stored string for `vstate.write in-place`, and in the
//! payload for the records of a feed.

pub mod changes;
mod command;
pub(crate) mod common;
mod compare;
pub mod room;
mod runs;
#[cfg(test)]
mod tests;

pub use command::SpliceArguments;
pub use compare::compare;

use crate::buffer::Buffer;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::payload::{Origin, Payload};
use crate::entry::version::Version;
use crate::error::{Error, Result};
use crate::rewrite::Rewrite;

/// A shorter payload that was sent whole isn't compared. Its splice would spare replicas a few dozen
/// bytes, and cost the server a quarter more CPU than `SET` does.
const SHORTEST_COMPARED: usize = 256;

/// A splice that holds copies of its texts is given up if those are more than this, and more than a
/// quarter of the result. `vstate.max-work` has counted only the result.
const SMALL_COPY: usize = 16 << 10;

/// A rewrite of a whole stored string, frame included, that applies to one version only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice<'a> {
    pub old_version: Version,
    pub rewrite: Rewrite<'a>,
}

impl<'a> Splice<'a> {
    /// What turns the `stored` entry into `payload` at `version`. `None` where `SET` will do better.
    #[inline]
    pub fn between(stored: Entry<'_>, version: Version, payload: &Payload<'a>) -> Option<Self> {
        let whole = 0..stored.document().body.len();
        let splice = match (payload.origin(), payload.sent_body()) {
            (Origin::Sent(_), _) if payload.size() < SHORTEST_COMPARED => return None,
            (Origin::Sent(_), Some(body)) => compare(stored, version, [(whole, body)])?,
            (Origin::Sent(_), None) => {
                let body = Vec::joined(payload.body(None).ok()?);
                compare(stored, version, [(whole, &body[..])])?.into_owned()?
            }
            (Origin::Stored, _) => {
                let ranges = payload.rewrite().replacements().iter();
                compare(stored, version, ranges.map(|one| (one.range.clone(), &*one.text)))?
                    .into_owned()?
            }
        };
        splice.is_shorter_than_set().then_some(splice)
    }

    fn into_owned(self) -> Option<Splice<'static>> {
        let copied: usize = self.rewrite.replacements().iter().map(|one| one.text.len()).sum();
        (copied <= SMALL_COPY.max(self.rewrite.new_len() / 4))
            .then(|| Splice { old_version: self.old_version, rewrite: self.rewrite.into_owned() })
    }

    /// The stored string, if it is the entry that the splice was made for.
    pub fn check_match<'s>(&self, stored: KeyValue<'s>) -> Result<&'s [u8]> {
        let stored = stored.text()?.ok_or(Error::SpliceMismatch("is missing"))?;
        if !matches!(Entry::parse(stored), Entry::Framed(found, _) if found == self.old_version) {
            return Err(Error::SpliceMismatch("has another version"));
        }
        if stored.len() != self.rewrite.old_len() {
            return Err(Error::SpliceMismatch("has another length"));
        }
        Ok(stored)
    }
}
