//! Which element of `base` goes with which of another array, and the two ways to find that out: by
//! equal hashes, and by place.

use crate::error::Result;
use crate::work::Work;
use crate::work::rebase_price as price;

const NONE: u32 = u32::MAX;
/// Marks an index into the other array.
const OTHER: u32 = 1 << 31;

#[derive(Clone, PartialEq, Eq)]
pub struct Pairs {
    /// For each element of `base`, its partner's index.
    forth: Vec<u32>,
    back: Vec<u32>,
}

impl Pairs {
    pub fn new(bases: usize, others: usize) -> Self {
        Self { forth: vec![NONE; bases], back: vec![NONE; others] }
    }

    /// Pairs `count` neighbours, from these two on.
    #[inline]
    pub fn join_run(&mut self, base: usize, other: usize, count: usize) {
        for (links, from, to) in [(&mut self.forth, base, other), (&mut self.back, other, base)] {
            let links = links.get_mut(from..from + count).unwrap_or_default();
            links.iter_mut().zip(to as u32..).for_each(|(link, to)| *link = to);
        }
    }

    pub fn join(&mut self, base: usize, other: usize) {
        self.join_run(base, other, 1);
    }

    /// Gives `other` a partner that already has one of its own.
    pub fn follow(&mut self, base: usize, other: usize) {
        if let Some(link) = self.back.get_mut(other) {
            *link = base as u32;
        }
    }

    pub fn unjoin(&mut self, base: usize, other: usize) {
        for link in [self.forth.get_mut(base), self.back.get_mut(other)].into_iter().flatten() {
            *link = NONE;
        }
    }

    #[inline]
    pub fn of_base(&self, base: usize) -> Option<usize> {
        self.forth.get(base).filter(|&&other| other != NONE).map(|&other| other as usize)
    }

    #[inline]
    pub fn of_other(&self, other: usize) -> Option<usize> {
        self.back.get(other).filter(|&&base| base != NONE).map(|&base| base as usize)
    }

    pub fn single_bases(&self) -> impl Iterator<Item = usize> + Clone {
        singles(&self.forth)
    }

    pub fn single_others(&self) -> impl Iterator<Item = usize> + Clone {
        singles(&self.back)
    }

    /// Whether both arrays still have an element without a partner.
    pub fn is_open(&self) -> bool {
        self.forth.contains(&NONE) && self.back.contains(&NONE)
    }

    /// Whether the partners stand in the order of `base`.
    pub fn keeps_order(&self) -> bool {
        self.forth.iter().filter(|&&other| other != NONE).is_sorted()
    }

    /// The pairs that places suggest: between the same two paired neighbours, both arrays have
    /// equally many single elements that count.
    pub fn by_place(
        &self,
        base_counts: impl Fn(&usize) -> bool,
        other_counts: impl Fn(&usize) -> bool,
    ) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        let (mut base_from, mut other_from) = (0, 0);
        let neighbours = (0..self.forth.len()).filter_map(|base| Some((base, self.of_base(base)?)));
        for (base_to, other_to) in neighbours.chain([(self.forth.len(), self.back.len())]) {
            if base_from < base_to
                && other_from < other_to
                && (other_from..other_to).all(|other| self.of_other(other).is_none())
            {
                let bases = (base_from..base_to).filter(&base_counts);
                let others = (other_from..other_to).filter(&other_counts);
                if bases.clone().count() == others.clone().count() {
                    found.extend(bases.zip(others));
                }
            }
            (base_from, other_from) = (base_to + 1, other_to + 1);
        }
        found
    }
}

fn singles(links: &[u32]) -> impl Iterator<Item = usize> + Clone {
    links.iter().enumerate().filter(|(_, link)| **link == NONE).map(|(index, _)| index)
}

/// Groups the elements of two arrays by hashes. It sorts them, since a table of millions would miss
/// the cache on each.
pub struct Sorter<'w> {
    entries: Vec<(u64, u32)>,
    work: &'w Work,
}

/// The elements of one array that have one hash, in their order.
#[derive(Clone, Copy)]
pub struct Holders<'h>(&'h [(u64, u32)]);

impl<'w> Sorter<'w> {
    pub fn new(work: &'w Work) -> Self {
        Self { entries: Vec::new(), work }
    }

    pub fn add_base(&mut self, hash: u64, index: usize) -> Result<()> {
        self.work.spend(price::SORT).map(|()| self.entries.push((hash, index as u32)))
    }

    pub fn add_other(&mut self, hash: u64, index: usize) -> Result<()> {
        self.add_base(hash, index | OTHER as usize)
    }

    /// Each hash, with its holders in `base` and in the other array.
    pub fn classes(&mut self) -> impl Iterator<Item = (u64, Holders<'_>, Holders<'_>)> {
        self.entries
            .sort_unstable_by_key(|&(hash, index)| u128::from(hash) << 32 | u128::from(index));
        self.entries.dedup();
        self.entries.chunk_by(|a, b| a.0 == b.0).map(|class| {
            let (bases, others) = class.split_at(class.partition_point(|entry| entry.1 < OTHER));
            (class.first().map_or(0, |entry| entry.0), Holders(bases), Holders(others))
        })
    }
}

impl Holders<'_> {
    pub fn len(self) -> usize {
        self.0.len()
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.0.iter().map(|entry| (entry.1 & !OTHER) as usize)
    }

    /// The holder, if there is exactly one.
    pub fn only(self) -> Option<usize> {
        self.iter().next().filter(|_| self.len() == 1)
    }

    pub fn contains(self, index: usize) -> bool {
        self.0.binary_search_by_key(&index, |entry| (entry.1 & !OTHER) as usize).is_ok()
    }
}

/// A flag for each element of an array.
pub struct Flags(Vec<bool>);

impl Flags {
    pub fn new(len: usize) -> Self {
        Self(vec![false; len])
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        self.0.get(index) == Some(&true)
    }

    #[inline]
    pub fn set(&mut self, index: usize) {
        if let Some(flag) = self.0.get_mut(index) {
            *flag = true;
        }
    }
}
