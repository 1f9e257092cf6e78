//! Goes through one list, and finds the items that pass any of some filters. A path that walks alone
//! has one filter here, and the pass that is shared has those of all its clauses or waiters.

use super::filter::{self, Looked};
use super::gates::Gates;
use super::lookup::{Halt, Item, Lookup};
use super::scanner::{Progress, Scanner};
use super::sieve;
use crate::json::path::Filter;
use smallvec::SmallVec;

/// So many filters are quicker to apply to an item than to rule out by their gates.
const FEW_FILTERS: usize = 2;

/// A filter is known by its place among those that were given.
pub struct Sifter<'f> {
    /// `None` for one that has been closed.
    filters: SmallVec<[Option<&'f Filter>; 1]>,
    /// Made when they are first needed.
    gates: Option<Box<Gates<'f>>>,
    /// How many items have been looked at since the gates came to have a closed filter.
    stale_for: Option<usize>,
    /// The filters that the last item passed.
    pub passed: SmallVec<[usize; 2]>,
}

pub enum Sifted {
    /// With its end.
    Passing(Item, usize),
    /// What follows the list's last item.
    End(Progress),
}

impl<'f> Sifter<'f> {
    pub fn new(filters: impl IntoIterator<Item = &'f Filter>) -> Self {
        let filters = filters.into_iter().map(Some).collect();
        Self { filters, gates: None, stale_for: None, passed: SmallVec::new() }
    }

    /// Applies that filter no more.
    pub fn close(&mut self, filter: usize) {
        self.filters.get_mut(filter).map(Option::take);
        self.stale_for.get_or_insert(0);
    }

    /// Goes on from `at`, where an item comes next in a list with this `opener`. Whatever the result,
    /// it leaves `at` before the last item that it has looked at.
    pub fn next(
        &mut self,
        opener: u8,
        at: &mut usize,
        scanner: &mut Scanner<'_>,
        lookup: &Lookup<'_, '_>,
    ) -> Result<Sifted, Halt> {
        let mut failed = 0_usize;
        loop {
            let item = lookup.item(opener, *at)?;
            let end = self.apply(item, lookup)?;
            if !self.passed.is_empty() {
                return Ok(Sifted::Passing(item, end));
            }
            match scanner.after(end).ok_or(Halt::Invalid)? {
                Progress::Before(next) => *at = next,
                progress => return Ok(Sifted::End(progress)),
            }
            failed += 1;
            // A sieve that gets nowhere is tried ever more rarely.
            if opener == b'[' && failed.is_power_of_two() {
                let next = sieve::pass(self.gates(lookup)?, *lookup, *at);
                if next > scanner.value_from(*at).unwrap_or(*at) {
                    (*at, failed) = (next, 0);
                }
            }
        }
    }

    fn gates(&mut self, lookup: &Lookup<'_, '_>) -> Result<&Gates<'f>, Halt> {
        let open = self
            .filters
            .iter()
            .enumerate()
            .filter_map(|(number, filter)| Some((number, (*filter)?)));
        match &mut self.gates {
            Some(gates) => Ok(gates),
            none => Ok(none.insert(Gates::of(open, lookup.work)?.into())),
        }
    }

    /// Notes which filters the item passes, and gives its end.
    #[inline]
    fn apply(&mut self, item: Item, lookup: &Lookup<'_, '_>) -> Result<usize, Halt> {
        self.passed.clear();
        if let [Some(only)] = self.filters[..] {
            let (holds, end) = filter::apply(only, item, lookup)?;
            holds.then(|| self.passed.push(0));
            return Ok(end);
        }
        let (candidates, mut end) = self.candidates(item, lookup)?;
        for number in candidates {
            if let Some(Some(filter)) = self.filters.get(number) {
                let (holds, own_end) = filter::apply(filter, item, lookup)?;
                holds.then(|| self.passed.push(number));
                end = Some(own_end);
            }
        }
        end.map_or_else(|| Ok(lookup.follow(&[], item)?.1), Ok)
    }

    /// The filters that the item may pass, and its end if that has been found on the way.
    fn candidates(
        &mut self,
        item: Item,
        lookup: &Lookup<'_, '_>,
    ) -> Result<(SmallVec<[usize; 8]>, Option<usize>), Halt> {
        // The gates of closed filters stop items in vain. They are made anew once that may have cost as much.
        self.stale_for = self.stale_for.map(|items| items + 1);
        if self.stale_for.take_if(|items| *items >= self.filters.len()).is_some() {
            self.gates = None;
        }
        if self.filters.len() <= FEW_FILTERS {
            return Ok(((0..self.filters.len()).collect(), None));
        }
        let gates = self.gates(lookup)?;
        lookup.work.afford(gates.ungated.len()).ok_or(Halt::TooMuchWork)?;
        let (mut candidates, mut end) = (SmallVec::from_slice(&gates.ungated), None);
        for gate in &gates.each {
            let (looked, own_end) = Looked::up(gate.value, item, lookup)?;
            gate.admit(&looked, lookup.work, |filter| candidates.push(filter))?;
            end = Some(own_end);
        }
        candidates.sort_unstable();
        candidates.dedup();
        Ok((candidates, end))
    }
}
