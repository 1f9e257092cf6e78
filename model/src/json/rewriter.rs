//! Collects the replacements that edits, a patch or `INTO` make in a payload, within the limits.

use crate::error::{Error, Result, Subject};
use crate::json::shifts::{Shift, Shifts};
use crate::json::text::slice;
use crate::rewrite::{Replacement, Rewrite};
use crate::work::{Work, price};
use std::borrow::Cow;
use std::ops::Range;

/// Past this many replacements, one that adds at most [`NEAR`] bytes to the result, the kept bytes
/// before it included, joins the last. So the list is never much larger than the result.
const FEW: usize = 256;
const NEAR: usize = 128;

pub struct Rewriter<'b, 'a> {
    base: &'b [u8],
    work: &'b Work,
    rewrite: Rewrite<'a>,
    /// If there are any, it notes each replacement there. The rewrite can't tell, as it joins some.
    pub shifts: Option<Shifts>,
}

impl<'b, 'a> Rewriter<'b, 'a> {
    pub fn new(base: &'b [u8], work: &'b Work) -> Self {
        Self { base, work, rewrite: Rewrite::new(base.len()), shifts: None }
    }

    /// `range` must lie after all earlier ones.
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'a, [u8]>>) -> Result<()> {
        let (kept, text) = (slice(self.base, self.rewrite.end()..range.start)?, text.into());
        let added = kept.len() + text.len();
        let joins = self.rewrite.replacements().len() >= FEW && added <= NEAR;
        // A list that grows is copied, and for a moment takes twice its size.
        self.work.build(
            price::PIECE
                + match &text {
                    _ if joins => 2 * added,
                    Cow::Borrowed(_) => 2 * size_of::<Replacement<'_>>(),
                    Cow::Owned(text) => 2 * size_of::<Replacement<'_>>() + text.len(),
                },
        )?;
        let fits = match joins {
            true => self.rewrite.extend_last(range.end, [kept, &text]),
            false => self.rewrite.replace(range.clone(), text),
        };
        fits.map_err(|_| Error::Internal("a replacement lies outside its text"))?;
        // The result has this much whatever follows, so there is no need to finish it.
        let so_far = self.rewrite.new_len() - (self.base.len() - self.rewrite.end());
        if let Some(shifts) = &mut self.shifts {
            self.work.build(3 * size_of::<Shift>())?;
            shifts.note(range, so_far).ok_or(Error::RecordTooFar)?;
        }
        Subject::Result.check_size(so_far, &self.work.settings)
    }

    pub fn finish(self) -> Rewrite<'a> {
        self.rewrite
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::buffer::Buffer;

    #[test]
    fn many_near_replacements_are_joined_and_give_the_same_result() {
        let (base, work) = ("ab,".repeat(10_000), Work::default());
        let mut rewriter = Rewriter::new(base.as_bytes(), &work);
        (0..10_000).for_each(|index| rewriter.replace(3 * index..3 * index + 1, b"xy").unwrap());
        let rewrite = rewriter.finish();
        let result = Vec::joined(rewrite.pieces(base.as_bytes()).unwrap());
        assert_eq!(result, "xyb,".repeat(10_000).as_bytes());
        assert_eq!((rewrite.replacements().len(), rewrite.new_len()), (FEW, 40_000));
    }

    #[test]
    fn a_replacement_out_of_order_or_out_of_bounds_is_a_bug() {
        let work = Work::default();
        let mut rewriter = Rewriter::new(b"abcd", &work);
        rewriter.replace(1..3, b"x").unwrap();
        for range in [2..3, 3..5] {
            assert!(rewriter.replace(range, b"y").unwrap_err().bug().is_some());
        }
    }
}
