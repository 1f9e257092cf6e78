//! Changes to a text, kept as a list of replaced ranges until the result is built from them.

use crate::error::{Error, Result};
use crate::json::text::slice;
use std::borrow::Cow;
use std::ops::Range;

/// Past this many changes, one that adds at most [`NEAR`] bytes to the result, the kept bytes before
/// it included, joins the last. So the list is never much larger than the result.
const FEW: usize = 256;
const NEAR: usize = 128;

#[derive(Debug)]
pub struct Rewrite<'a> {
    original: &'a [u8],
    changes: Vec<(Range<usize>, Cow<'a, [u8]>)>,
    /// Of the result, up to the end of the last change.
    len_so_far: usize,
}

impl<'a> Rewrite<'a> {
    pub fn new(original: &'a [u8]) -> Self {
        Self { original, changes: Vec::new(), len_so_far: 0 }
    }

    /// The changes may come in any order.
    pub fn of(
        original: &'a [u8],
        mut changes: Vec<(Range<usize>, impl Into<Cow<'a, [u8]>>)>,
    ) -> Result<Self> {
        changes.sort_by_key(|(range, _)| (range.start, range.end));
        let mut rewrite = Self::new(original);
        changes.into_iter().try_for_each(|(range, text)| rewrite.replace(range, text))?;
        Ok(rewrite)
    }

    /// `range` must lie after all earlier ones.
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'a, [u8]>>) -> Result<()> {
        if range.start > range.end || range.end > self.original.len() {
            return Err(Error::Internal("a change lies outside its text"));
        }
        let (kept, text) = (slice(self.original, self.end()..range.start)?, text.into());
        self.len_so_far += kept.len() + text.len();
        let joins = self.changes.len() >= FEW && kept.len() + text.len() <= NEAR;
        match self.changes.last_mut().filter(|_| joins) {
            Some((last, joined)) => {
                last.end = range.end;
                joined.to_mut().extend_from_slice(kept);
                joined.to_mut().extend_from_slice(&text);
            }
            None => self.changes.push((range, text)),
        }
        Ok(())
    }

    /// What stands in place of each range of the original. The ranges rise, and don't overlap.
    pub fn changes(&self) -> &[(Range<usize>, Cow<'a, [u8]>)] {
        &self.changes
    }

    /// What the result will have at least, whatever changes follow.
    pub fn len_so_far(&self) -> usize {
        self.len_so_far
    }

    /// The result, as pieces to be joined.
    pub fn pieces(&self) -> Result<Vec<&[u8]>> {
        // With room for a frame.
        let mut pieces = Vec::with_capacity(2 * self.changes.len() + 4);
        let mut kept_from = 0;
        for (range, text) in &self.changes {
            pieces.extend([slice(self.original, kept_from..range.start)?, text]);
            kept_from = range.end;
        }
        pieces.push(slice(self.original, kept_from..)?);
        Ok(pieces)
    }

    fn end(&self) -> usize {
        self.changes.last().map_or(0, |(range, _)| range.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_near_changes_are_joined_and_give_the_same_result() {
        let original = "ab,".repeat(10_000);
        let changes = (0..10_000).map(|index| (3 * index..3 * index + 1, &b"xy"[..])).collect();
        let rewrite = Rewrite::of(original.as_bytes(), changes).unwrap();
        assert_eq!(rewrite.pieces().unwrap().concat(), "xyb,".repeat(10_000).as_bytes());
        assert_eq!((rewrite.changes().len(), rewrite.len_so_far()), (FEW, 39_998));
    }

    #[test]
    fn a_change_out_of_order_or_out_of_bounds_is_a_bug() {
        let mut rewrite = Rewrite::new(b"abcd");
        rewrite.replace(1..3, b"x").unwrap();
        for range in [2..3, 3..5] {
            assert!(rewrite.replace(range, b"y").unwrap_err().bug().is_some());
        }
    }
}
