//! The changes that turn one stored entry into the next, and how to make them.

use crate::entry::frame::{Entry, KeyValue};
use crate::entry::version::Version;
use crate::error::{Error, Result};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change<'a> {
    /// Of the string before any of the changes.
    pub range: Range<usize>,
    pub text: Cow<'a, [u8]>,
}

/// Its changes are in order, don't overlap, and lie within `old_len` bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice<'a> {
    changes: Vec<Change<'a>>,
    old_version: Version,
    old_len: usize,
    new_len: usize,
    /// Of the argument `changes` of `VSTATE.SPLICE`. A write asks for it several times.
    pub(super) encoded_len: usize,
}

impl<'a> Splice<'a> {
    /// No change yet, to a stored string with this version and this length.
    pub fn new(old_version: Version, old_len: usize) -> Self {
        Self {
            changes: Vec::with_capacity(8),
            old_version,
            old_len,
            new_len: old_len,
            encoded_len: 0,
        }
    }

    /// Adds a change after all earlier ones.
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'a, [u8]>>) -> Result<()> {
        let text = text.into();
        if range.start > range.end || range.end > self.old_len {
            return Err(Error::SpliceOutOfBounds);
        }
        if self.changes.last().is_some_and(|last| last.range.end > range.start) {
            return Err(Error::SpliceOverlap);
        }
        self.new_len = (self.new_len - range.len()).saturating_add(text.len());
        let change = Change { range, text };
        self.encoded_len += change.encoded_len();
        self.changes.push(change);
        Ok(())
    }

    /// With a copy of each text.
    pub fn into_owned(self) -> Splice<'static> {
        let Self { changes, old_version, old_len, new_len, encoded_len } = self;
        let own = |Change { range, text }| Change { range, text: Cow::into_owned(text).into() };
        Splice {
            changes: changes.into_iter().map(own).collect(),
            old_version,
            old_len,
            new_len,
            encoded_len,
        }
    }

    pub fn changes(&self) -> &[Change<'a>] {
        &self.changes
    }

    pub fn old_version(&self) -> Version {
        self.old_version
    }

    pub fn old_len(&self) -> usize {
        self.old_len
    }

    pub fn new_len(&self) -> usize {
        self.new_len
    }

    /// The stored string, if it is the entry that the changes were made for.
    pub fn check_match<'s>(&self, stored: KeyValue<'s>) -> Result<&'s [u8]> {
        let stored = stored.text()?.ok_or(Error::SpliceMismatch("is missing"))?;
        if !matches!(Entry::parse(stored), Entry::Framed(found, _) if found == self.old_version) {
            return Err(Error::SpliceMismatch("has another version"));
        }
        if stored.len() != self.old_len {
            return Err(Error::SpliceMismatch("has another length"));
        }
        Ok(stored)
    }

    /// The changed string, as pieces to be joined. `None` if `old` has another length.
    pub fn pieces<'p>(&'p self, old: &'p [u8]) -> Option<Vec<&'p [u8]>> {
        let mut pieces = Vec::with_capacity(2 * self.changes.len() + 1);
        let mut kept_from = 0;
        for Change { range, text } in &self.changes {
            pieces.extend([old.get(kept_from..range.start)?, text]);
            kept_from = range.end;
        }
        pieces.push(old.get(kept_from..)?);
        (old.len() == self.old_len).then_some(pieces)
    }

    /// Turns the old string at the start of `buffer` into the new one, and moves each byte once at
    /// most. If the buffer is too short for either, it changes nothing and gives `None`.
    pub fn apply(&self, buffer: &mut [u8]) -> Option<()> {
        if buffer.len() < self.old_len.max(self.new_len) {
            return None;
        }
        // What moves right goes first, from the back, so that it lands on nothing still needed.
        let (mut old_end, mut new_end) = (self.old_len, self.new_len);
        for Change { range, text } in self.changes.iter().rev() {
            let new_start = new_end - (old_end - range.end);
            if new_start > range.end {
                buffer.copy_within(range.end..old_end, new_start);
            }
            (old_end, new_end) = (range.start, new_start - text.len());
        }
        // Then, from the front, what moves left. By then nothing needs the bytes under a text.
        let (mut old_start, mut new_start) = (0, 0);
        let end = Change { range: self.old_len..self.old_len, text: Cow::Borrowed(b"") };
        for Change { range, text } in self.changes.iter().chain([&end]) {
            if new_start < old_start {
                buffer.copy_within(old_start..range.start, new_start);
            }
            new_start += range.start - old_start;
            buffer.get_mut(new_start..new_start + text.len())?.copy_from_slice(text);
            (old_start, new_start) = (range.end, new_start + text.len());
        }
        Some(())
    }
}
