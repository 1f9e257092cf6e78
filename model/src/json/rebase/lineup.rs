//! The members or elements of one list, by their index.

use super::excerpt::{Excerpt, LOST, Span, Stretch};
use crate::error::Result;
use crate::work::rebase_price as price;
use smallvec::SmallVec;

pub struct Lineup<'s> {
    pub list: Excerpt<'s>,
    spans: SmallVec<[Span; 12]>,
}

impl<'s> Lineup<'s> {
    pub fn of(list: Excerpt<'s>) -> Result<Self> {
        Self::after(Stretch::default(), list)
    }

    /// Leaves out a stretch at the start.
    pub fn after(stretch: Stretch, list: Excerpt<'s>) -> Result<Self> {
        list.spend(price::LIST)?;
        let (mut excerpts, mut spans) = (list.excerpts_after(stretch), SmallVec::new());
        while let Some(excerpt) = excerpts.step()? {
            if spans.len() == spans.capacity() {
                // Doubling would make a long list much dearer.
                let more = (spans.len() / 4).max((3 * spans.len()).min(2048));
                list.spend(more * size_of::<Span>())?;
                spans.reserve_exact(more);
            }
            spans.push(excerpt.span);
        }
        Ok(Self { list, spans })
    }

    /// How many elements the two arrays have written alike at their start, and then at their end.
    pub fn shared_ends(&self, other: &Self) -> Result<(usize, usize)> {
        let head = self.list.range().start + self.list.shared_with(other.list)?;
        let mut first = self.spans.partition_point(|span| (span.end as usize) < head);
        // From here on the texts differ, but perhaps only between the elements.
        while let (Some(a), Some(b)) = (self.get(first), other.get(first))
            && a.has_text_of(b)?
        {
            first += 1;
        }
        let mut last = 0;
        for (a, b) in self.iter().skip(first).rev().zip(other.iter().skip(first).rev()) {
            if !a.has_text_of(b)? {
                break;
            }
            last += 1;
        }
        Ok((first, last))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Excerpt<'s>> {
        self.spans.get(index).map(|&span| Excerpt { sheet: self.list.sheet, span })
    }

    /// For an index that must be there.
    #[inline]
    pub fn at(&self, index: usize) -> Result<Excerpt<'s>> {
        match self.get(index) {
            Some(excerpt) => Ok(excerpt),
            None => Err(LOST),
        }
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Excerpt<'s>> + ExactSizeIterator {
        self.spans.iter().map(|&span| Excerpt { sheet: self.list.sheet, span })
    }
}
