//! Replaces, removes and adds members and elements, with the right commas. It is given the values in
//! the order in which they begin.

use super::additions::{self, Addition};
use crate::error::{Error, Result};
use crate::json::locate::Value;
use crate::json::rewriter::Rewriter;
use crate::json::shifts::Shifts;
use crate::json::text::{next_token, slice, trim_end};
use crate::rewrite::Rewrite;
use crate::work::Work;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::Range;

pub struct Writer<'b, 't> {
    body: &'b [u8],
    rewriter: Rewriter<'b, 't>,
    /// Neighbours that are being removed. Which comma goes with them depends on whether the list ends there.
    removing: Option<Range<usize>>,
    /// The end of the last item of the list that most recently lost all of its items.
    emptied_at: Option<usize>,
    /// What is to be added to the lists that the writer is in, each with its closing bracket.
    /// The innermost is last.
    additions: Vec<(usize, SmallVec<[Addition<'t>; 1]>)>,
}

impl<'b, 't> Writer<'b, 't> {
    /// The shifts that it gives in the end are empty unless it `notes_shifts`.
    pub fn new(body: &'b [u8], notes_shifts: bool, work: &'b Work) -> Self {
        let mut rewriter = Rewriter::new(body, work);
        rewriter.shifts = notes_shifts.then(Shifts::default);
        Self { body, rewriter, removing: None, emptied_at: None, additions: Vec::new() }
    }

    pub fn replace(&mut self, value: &Value<'_>, text: Cow<'t, [u8]>) -> Result<()> {
        self.catch_up(value.span.start)?;
        self.rewriter.replace(value.span.clone(), text)
    }

    pub fn remove(&mut self, value: &Value<'_>) -> Result<()> {
        let start = match self.removing.clone() {
            Some(earlier) if self.next_item(earlier.end) == Some(value.start) => earlier.start,
            _ => self.catch_up(value.start).map(|()| value.start)?,
        };
        self.removing = Some(start..value.span.end);
        Ok(())
    }

    /// Adds to the end of an object or an array.
    pub fn add(&mut self, list: &Value<'_>, addition: Addition<'t>) -> Result<()> {
        self.catch_up(list.span.start)?;
        let closer = list.span.end.checked_sub(1).ok_or(Error::Internal("a list has no end"))?;
        match self.additions.last_mut().filter(|(known, _)| *known == closer) {
            Some((_, additions)) => additions.push(addition),
            None => self.additions.push((closer, SmallVec::from_buf([addition]))),
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(Rewrite<'t>, Shifts)> {
        self.catch_up(usize::MAX)?;
        let shifts = self.rewriter.shifts.take().unwrap_or_default();
        Ok((self.rewriter.finish(), shifts))
    }

    /// Writes all that is pending before `at`.
    fn catch_up(&mut self, at: usize) -> Result<()> {
        if let Some(items) = self.removing.take() {
            let cut = self.with_one_comma(items)?;
            self.rewriter.replace(cut, b"")?;
        }
        while let Some((closer, additions)) = self.additions.pop_if(|(closer, _)| *closer < at) {
            let (end, last_byte) = self.token_before(closer)?;
            let is_empty =
                matches!(last_byte, None | Some(b'{' | b'[')) || self.emptied_at == Some(end);
            additions::write(additions, end, is_empty, &mut self.rewriter)?;
        }
        Ok(())
    }

    /// Removed `items` take the comma after them, or at the end of their list the one before.
    fn with_one_comma(&mut self, items: Range<usize>) -> Result<Range<usize>> {
        if let Some(next) = self.next_item(items.end) {
            return Ok(items.start..next);
        }
        if let (after_comma, Some(b',')) = self.token_before(items.start)? {
            return Ok(self.token_before(after_comma - 1)?.0..items.end);
        }
        self.emptied_at = Some(items.end);
        Ok(items)
    }

    /// Where the item begins that follows the one which ends at `end`, unless that was the last.
    fn next_item(&self, end: usize) -> Option<usize> {
        let (comma, b',') = next_token(self.body, end)? else { return None };
        next_token(self.body, comma + 1).map(|(start, _)| start)
    }

    /// The end of the token before `at`, and its last byte.
    fn token_before(&self, at: usize) -> Result<(usize, Option<u8>)> {
        let before = trim_end(slice(self.body, ..at)?);
        Ok((before.len(), before.last().copied()))
    }
}
