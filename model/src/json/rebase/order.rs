//! The elements of a merged array, in their order.

use super::doubts::Pairing;
use super::excerpt::Excerpt;
use super::pairs::Flags;
use crate::error::Result;
use crate::work::rebase_price as price;

/// An element of the result, by its index in the array that it comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Kept(u32),
    Changed(u32),
    New(u32),
}

impl Slot {
    fn stored(self) -> Option<u32> {
        if let Self::Kept(index) | Self::Changed(index) = self { Some(index) } else { None }
    }
}

impl<'s> Pairing<'s> {
    /// This stored element, and its partners in `base` and `payload`.
    pub fn values_at(&self, stored: usize) -> Option<[Excerpt<'s>; 3]> {
        let base = self.origins.pairs.of_other(stored)?;
        let payload = self.moves.pairs.of_base(base)?;
        Some([self.stored.get(stored)?, self.base.get(base)?, self.payload.get(payload)?])
    }

    /// The order is that of `payload`. A stored element that `base` lacks stays behind the one that it
    /// follows now.
    pub fn slots(&self) -> Result<Vec<Slot>> {
        let mut slots = Vec::with_capacity(self.payload.len());
        self.add_followers(0, &mut slots);
        let mut needed = slots.len();
        for index in 0..self.payload.len() {
            let base = self.moves.pairs.of_other(index);
            let is_kept = base.is_some_and(|base| self.moves.keeps(base));
            if let Some(stored) = base.and_then(|base| self.origins.pairs.of_base(base)) {
                slots.push(if is_kept { Slot::Kept } else { Slot::Changed }(stored as u32));
                self.add_followers(stored + 1, &mut slots);
            } else {
                slots.push(Slot::New(index as u32));
                // The codec's padding. It can be left out only at the end, where that shifts nothing.
                if is_kept && self.payload.at(index)?.is_empty() {
                    continue;
                }
            }
            needed = slots.len();
        }
        slots.truncate(needed);
        Ok(slots)
    }

    /// Adds the stored elements that stay, from this one up to the next that `payload` places.
    #[inline]
    fn add_followers(&self, from: usize, slots: &mut Vec<Slot>) {
        for stored in from..self.stored.len() {
            let stays = match self.origins.pairs.of_other(stored) {
                None => true,
                Some(base) if self.origins.pairs.of_base(base) != Some(stored) => {
                    self.moves.keeps(base)
                }
                Some(base) if self.moves.pairs.of_base(base).is_some() => return,
                Some(_) => false,
            };
            if stays {
                slots.push(Slot::Kept(stored as u32));
            }
        }
    }

    /// The stored elements that can stay where they are: as many as possible that are in their
    /// stored order. `None` if that is all of them.
    pub fn unmoved(&self, slots: &[Slot]) -> Result<Option<Flags>> {
        let indexes = || slots.iter().filter_map(|slot| slot.stored());
        if indexes().is_sorted() {
            return Ok(None);
        }
        self.stored.list.spend(price::SORT * self.stored.len())?;
        // For each length, the lowest index that ends a rising sequence of it.
        let mut ends: Vec<u32> = Vec::new();
        let mut earlier = vec![None; self.stored.len()];
        for index in indexes() {
            let len = ends.partition_point(|&end| end < index);
            if let Some(link) = earlier.get_mut(index as usize) {
                *link = len.checked_sub(1).and_then(|last| ends.get(last).copied());
            }
            match ends.get_mut(len) {
                Some(end) => *end = index,
                None => ends.push(index),
            }
        }
        let mut unmoved = Flags::new(self.stored.len());
        std::iter::successors(ends.last().copied(), |&index| *earlier.get(index as usize)?)
            .for_each(|index| unmoved.set(index as usize));
        Ok(Some(unmoved))
    }
}
