//! Ranges that replace parts of a base text. Every write of an entry has this form.

use crate::buffer::Pieces;
use crate::error::{Error, Result};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement<'a> {
    /// In the base, before any of the replacements.
    pub range: Range<usize>,
    pub text: Cow<'a, [u8]>,
}

/// Its replacements are in order, don't overlap, and lie within `old_len` bytes. It doesn't hold the
/// base, so it outlives the reading of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite<'a> {
    replacements: Vec<Replacement<'a>>,
    old_len: usize,
    new_len: usize,
}

/// Why a range can't be added to a rewrite.
#[derive(Debug)]
pub enum Misfit {
    OutOfBounds,
    Overlap,
}

impl<'a> Rewrite<'a> {
    /// One that leaves a base of this length as it is.
    pub const fn new(old_len: usize) -> Self {
        Self { replacements: Vec::new(), old_len, new_len: old_len }
    }

    /// Adds a replacement after all earlier ones.
    pub fn replace(
        &mut self,
        range: Range<usize>,
        text: impl Into<Cow<'a, [u8]>>,
    ) -> std::result::Result<(), Misfit> {
        if range.start > range.end || range.end > self.old_len {
            return Err(Misfit::OutOfBounds);
        }
        if self.end() > range.start {
            return Err(Misfit::Overlap);
        }
        let text = text.into();
        self.new_len = (self.new_len - range.len()).saturating_add(text.len());
        self.replacements.push(Replacement { range, text });
        Ok(())
    }

    /// Makes the last replacement reach to `end`, and adds the `texts` to its own.
    pub fn extend_last(
        &mut self,
        end: usize,
        texts: [&[u8]; 2],
    ) -> std::result::Result<(), Misfit> {
        let last = self.replacements.last_mut().filter(|last| last.range.end <= end);
        let Replacement { range, text } = last.ok_or(Misfit::Overlap)?;
        if end > self.old_len {
            return Err(Misfit::OutOfBounds);
        }
        self.new_len = self.new_len - (end - range.end) + texts[0].len() + texts[1].len();
        range.end = end;
        texts.iter().for_each(|more| text.to_mut().extend_from_slice(more));
        Ok(())
    }

    /// With a copy of each text.
    pub fn into_owned(self) -> Rewrite<'static> {
        let own =
            |Replacement { range, text }| Replacement { range, text: Cow::into_owned(text).into() };
        let replacements = self.replacements.into_iter().map(own).collect();
        Rewrite { replacements, old_len: self.old_len, new_len: self.new_len }
    }

    pub fn replacements(&self) -> &[Replacement<'a>] {
        &self.replacements
    }

    pub fn old_len(&self) -> usize {
        self.old_len
    }

    pub fn new_len(&self) -> usize {
        self.new_len
    }

    /// Where in the base the last replacement ends.
    pub fn end(&self) -> usize {
        self.replacements.last().map_or(0, |last| last.range.end)
    }

    /// The result: what is kept of the `base`, and the new texts, in turn.
    #[inline]
    pub fn pieces<'p>(&'p self, base: &'p [u8]) -> Result<impl Pieces<'p> + use<'p>> {
        if base.len() != self.old_len {
            return Err(Error::Internal("a rewrite met another base than its own"));
        }
        let replacements: &'p [Replacement<'p>] = &self.replacements;
        Ok((0..2 * replacements.len() + 1).map(move |piece| {
            let (before, next) = replacements.split_at(piece / 2);
            let kept_from = before.last().map_or(0, |last| last.range.end);
            match next.first() {
                Some(next) if piece % 2 == 1 => &next.text,
                Some(next) => base.split_at(next.range.start).0.split_at(kept_from).1,
                None => base.split_at(kept_from).1,
            }
        }))
    }

    /// Turns the base at the start of `buffer` into the result, and moves each byte once at most. If
    /// the buffer is too short for either, it changes nothing and gives `None`.
    pub fn apply(&self, buffer: &mut [u8]) -> Option<()> {
        if buffer.len() < self.old_len.max(self.new_len) {
            return None;
        }
        // What moves right goes first, from the back, so that it lands on nothing still needed.
        let (mut old_end, mut new_end) = (self.old_len, self.new_len);
        for Replacement { range, text } in self.replacements.iter().rev() {
            let new_start = new_end - (old_end - range.end);
            if new_start > range.end {
                buffer.copy_within(range.end..old_end, new_start);
            }
            (old_end, new_end) = (range.start, new_start - text.len());
        }
        // Then, from the front, what moves left. By then nothing needs the bytes under a text.
        let (mut old_start, mut new_start) = (0, 0);
        let end = Replacement { range: self.old_len..self.old_len, text: Cow::Borrowed(b"") };
        for Replacement { range, text } in self.replacements.iter().chain([&end]) {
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
