//! Takes the result piece by piece, and makes of it the changes to the stored text.

use super::excerpt::Excerpt;
use super::lineup::Lineup;
use crate::error::Result;
use crate::json::rewriter::Rewriter;
use crate::json::text::slice;
use crate::rewrite::Rewrite;
use crate::work::Work;
use crate::work::rebase_price as price;
use std::borrow::Cow;
use std::ops::Range;

pub struct Output<'t> {
    stored: &'t [u8],
    payload: &'t [u8],
    work: &'t Work,
    rewriter: Rewriter<'t, 'static>,
    /// The end of the last stored bytes that stay where they are.
    kept_to: usize,
    /// What comes after those.
    pending: Cow<'t, [u8]>,
    /// Whether stored bytes are now written at another place, and so must be copied.
    pub is_moving: bool,
}

impl<'t> Output<'t> {
    pub fn new(stored: &'t [u8], payload: &'t [u8], work: &'t Work) -> Self {
        let (rewriter, pending) = (Rewriter::new(stored, work), Cow::default());
        Self { stored, payload, work, rewriter, kept_to: 0, pending, is_moving: false }
    }

    /// Stored bytes. Unless they are moving, they must lie after all that were kept before.
    #[inline]
    pub fn keep(&mut self, range: Range<usize>) -> Result<()> {
        if self.is_moving {
            return self.add(slice(self.stored, range)?);
        }
        if range.start != self.kept_to || !self.pending.is_empty() {
            self.replace_up_to(range.start)?;
        }
        self.kept_to = range.end;
        Ok(())
    }

    /// Bytes of the payload.
    pub fn take(&mut self, range: Range<usize>) -> Result<()> {
        self.add(slice(self.payload, range)?)
    }

    pub fn finish(mut self) -> Result<Rewrite<'static>> {
        // Whitespace after the root stays, too.
        self.keep(self.kept_to..self.stored.len()).map(|()| self.rewriter.finish())
    }

    fn add(&mut self, text: &'t [u8]) -> Result<()> {
        // The bytes may be copied here, and the buffer may double.
        self.work.spend(price::PIECE + 2 * text.len())?;
        if self.pending.is_empty() {
            self.pending = Cow::Borrowed(text);
        } else {
            self.pending.to_mut().extend_from_slice(text);
        }
        Ok(())
    }

    fn replace_up_to(&mut self, end: usize) -> Result<()> {
        self.rewriter.replace(self.kept_to..end, std::mem::take(&mut self.pending).into_owned())
    }
}

/// Writes the brackets and commas of a stored list, with the whitespace that they have.
pub struct Punctuation<'p, 's> {
    stored: &'p Lineup<'s>,
    has_items: bool,
}

impl<'p, 's> Punctuation<'p, 's> {
    pub fn open(stored: &'p Lineup<'s>, output: &mut Output<'_>) -> Result<Self> {
        let first = stored.get(0).map_or(stored.list.inside(), |first| first.whole().start);
        output.keep(stored.list.range().start..first)?;
        Ok(Self { stored, has_items: false })
    }

    /// Comes before each item. `index` is that of a stored one which stays where it is.
    #[inline]
    pub fn separate(&mut self, index: Option<usize>, output: &mut Output<'_>) -> Result<()> {
        if !std::mem::replace(&mut self.has_items, true) {
            return Ok(());
        }
        let neighbours = |at: usize| self.stored.get(at.checked_sub(1)?).zip(self.stored.get(at));
        match index.and_then(neighbours) {
            Some((before, item)) => output.keep(before.range().end..item.whole().start),
            None => output.add(b","),
        }
    }

    pub fn close(self, output: &mut Output<'_>) -> Result<()> {
        let end_of = |last: Excerpt<'_>| last.range().end;
        let from = self.stored.iter().next_back().map_or(self.stored.list.inside(), end_of);
        output.keep(from..self.stored.list.range().end)
    }
}
