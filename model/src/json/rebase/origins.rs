//! Which stored element each element of `base` was made from. A codec may drop members, add defaults,
//! round numbers and respell strings, and it may reorder, drop or add elements.
//!
//! Most arrays agree place by place, and most others have ids. In the rest, elements are known by their
//! **traits**: each scalar and each list's type, with the way to it. A trait that only one array has was dropped,
//! added or respelled, and says nothing. The sum of the others is the element's **print**.

use super::compare::{Agreement, all, extends, has_all_of, same};
use super::excerpt::{Excerpt, LOST};
use super::hashes::{self, Grain, SHORT_NUMBER, mix};
use super::lineup::Lineup;
use super::pairs::{Holders, Pairs, Sorter};
use crate::error::Result;
use crate::work::rebase_price as price;

pub struct Origins {
    /// A stored element that only repeats another, which a set drops, follows that one's partner.
    pub pairs: Pairs,
    /// The elements of `base` and the stored ones that nothing could pair, if there are both. They
    /// are paired in their order, as far as that goes.
    pub doubtful: Option<(Vec<usize>, Vec<usize>)>,
}

/// Which traits an element has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    /// Those of `Plain`, and also the exact values of long numbers and the order of inner arrays.
    Sharp,
    Plain,
    /// Those of `Plain`, and also what is left of a respelled string or of a float.
    Blurred,
}

impl Origins {
    pub fn find<'s>(base: &Lineup<'s>, stored: &Lineup<'s>) -> Result<Self> {
        let pairs = Pairs::new(base.len(), stored.len());
        let mut origins = Self { pairs, doubtful: None };
        let places = || base.iter().zip(stored.iter());
        let is_even = base.len() == stored.len();
        if is_even
            && (one_differs_at_most(base, stored)?
                || all(places(), |(base, stored)| extends(stored, base))?
                || have_rising_ids(places())?)
        {
            origins.pairs.join_run(0, 0, base.len());
            return Ok(origins);
        }
        let mut inquiry = Inquiry { base, stored, origins };
        inquiry.join_by_id()?;
        if !inquiry.origins.pairs.is_open() {
            return Ok(inquiry.origins);
        }
        let mut agreement = Agreement::default();
        if is_even && all(places(), |(base, stored)| agreement.holds(base, stored, 0))? {
            inquiry.origins.pairs.join_run(0, 0, base.len());
            return Ok(inquiry.origins);
        }
        inquiry.join_by_print(Sight::Sharp)?;
        // Traits that misled one round may be gone from the next, with the elements that it paired.
        if inquiry.join_by_print(Sight::Plain)? {
            inquiry.join_by_print(Sight::Plain)?;
        }
        inquiry.join_by_print(Sight::Blurred)?;
        inquiry.join_by_place()?;
        inquiry.join_in_doubt()?;
        Ok(inquiry.origins)
    }
}

/// If all others are written alike, that one has no other place.
fn one_differs_at_most<'s>(base: &Lineup<'s>, stored: &Lineup<'s>) -> Result<bool> {
    let mut differing = 0;
    Ok(base.list.has_text_of(stored.list)?
        || all(base.iter().zip(stored.iter()), |(base, stored)| {
            differing += usize::from(!base.has_text_of(stored)?);
            Ok(differing <= 1)
        })?)
}

/// Whether both have the same id at each place. Ids that rise are unique, which spares sorting them.
fn have_rising_ids<'s>(places: impl Iterator<Item = (Excerpt<'s>, Excerpt<'s>)>) -> Result<bool> {
    let mut last = None;
    all(places, |(base, stored)| {
        let Some((id, stored_id)) = base.id()?.zip(stored.id()?) else { return Ok(false) };
        let rank = Some((id.text().len(), id.text()));
        Ok(std::mem::replace(&mut last, rank) < rank && id.has_text_of(stored_id)?)
    })
}

struct Inquiry<'i, 's> {
    base: &'i Lineup<'s>,
    stored: &'i Lineup<'s>,
    origins: Origins,
}

impl<'s> Inquiry<'_, 's> {
    fn join_by_id(&mut self) -> Result<()> {
        let mut sorter = self.hash_singles(|element, add| {
            hashes::of_id(element, Grain::Rounded)?.map_or(Ok(()), add)
        })?;
        for (_, bases, storeds) in sorter.classes() {
            if let Some((base, stored)) = bases.only().zip(storeds.only()) {
                self.origins.pairs.join(base, stored);
            }
        }
        Ok(())
    }

    /// Pairs single elements that have one print, and tells whether there were any.
    fn join_by_print(&mut self, sight: Sight) -> Result<bool> {
        if !self.origins.pairs.is_open() {
            return Ok(false);
        }
        let mut prints = self.prints(sight)?;
        let mut sure = Vec::new();
        for (_, bases, storeds) in prints.classes() {
            if self.are_interchangeable(bases, storeds)? {
                sure.push((bases, storeds));
            }
        }
        // Likeness can be chance, as when times shift to another zone. It isn't if it explains all.
        let found: usize = sure.iter().map(|(bases, _)| bases.len()).sum();
        if sight == Sight::Blurred && found < self.origins.pairs.single_bases().count() {
            return Ok(false);
        }
        for (bases, storeds) in sure {
            bases.iter().zip(storeds.iter()).for_each(|(a, b)| self.origins.pairs.join(a, b));
            let last = bases.iter().next_back().ok_or(LOST)?;
            storeds.iter().skip(bases.len()).for_each(|copy| self.origins.pairs.follow(last, copy));
        }
        Ok(found > 0)
    }

    /// Leaves out the elements that have no trait which counts.
    fn prints(&self, sight: Sight) -> Result<Sorter<'s>> {
        let (pairs, work) = (&self.origins.pairs, self.base.list.sheet.work);
        let none_dropped = pairs.single_bases().count() == pairs.single_others().count();
        let mut traits = self.hash_singles(|element, add| traits(element, sight, add))?;
        work.spend(size_of::<u64>() * (self.base.len() + self.stored.len()))?;
        let mut sums = [self.base, self.stored].map(|array| vec![0u64; array.len()]);
        for (hash, bases, storeds) in traits.classes() {
            // A trait that `base` has more often is a default. One that it has less often is dropped
            // from some elements, or with them.
            if bases.len() == storeds.len()
                || !none_dropped && (1..storeds.len()).contains(&bases.len())
            {
                for (sums, holders) in sums.iter_mut().zip([bases, storeds]) {
                    for index in holders.iter() {
                        let sum = sums.get_mut(index).ok_or(LOST)?;
                        *sum = sum.wrapping_add(hash);
                    }
                }
            }
        }
        drop(traits);
        let mut prints = Sorter::new(work);
        for (sums, add) in sums.iter().zip([Sorter::add_base, Sorter::add_other]) {
            for (index, &sum) in sums.iter().enumerate().filter(|(_, sum)| **sum != 0) {
                add(&mut prints, sum, index)?;
            }
        }
        Ok(prints)
    }

    /// Whether elements with one print can be paired in their order.
    fn are_interchangeable(&self, bases: Holders<'_>, storeds: Holders<'_>) -> Result<bool> {
        let neighbours_pass = |array: &Lineup<'s>, holders: Holders<'_>, test: fn(_, _) -> _| {
            all(holders.iter().zip(holders.iter().skip(1)), |(a, b)| {
                test(array.at(a)?, array.at(b)?)
            })
        };
        let equal = |a, b| Ok(has_all_of(a, b, 0)? && has_all_of(b, a, 0)?);
        Ok((1..=storeds.len()).contains(&bases.len())
            && neighbours_pass(self.base, bases, same)?
            && (bases.len() == storeds.len() || neighbours_pass(self.stored, storeds, equal)?))
    }

    /// No place counts if one of the elements has a trait in common with one at another place, and
    /// not with the one at its own.
    fn join_by_place(&mut self) -> Result<()> {
        let found = self.origins.pairs.by_place(|_| true, |_| true);
        if found.is_empty() {
            return Ok(());
        }
        let mut traits = self.hash_singles(|element, add| traits(element, Sight::Plain, add))?;
        self.base.list.spend(price::SORT * found.len())?;
        let pairs = &mut self.origins.pairs;
        found.iter().for_each(|&(base, stored)| pairs.join(base, stored));
        let shares = |partner: Option<usize>, holders: Holders<'_>| {
            partner.is_none_or(|partner| holders.contains(partner))
        };
        let places_count = traits.classes().all(|(_, bases, storeds)| {
            if bases.len() <= storeds.len() {
                bases.iter().all(|base| shares(pairs.of_base(base), storeds))
            } else {
                storeds.iter().all(|stored| shares(pairs.of_other(stored), bases))
            }
        });
        if !places_count {
            found.iter().for_each(|&(base, stored)| pairs.unjoin(base, stored));
        }
        Ok(())
    }

    fn join_in_doubt(&mut self) -> Result<()> {
        let pairs = &self.origins.pairs;
        let bases: Vec<_> = pairs.single_bases().collect();
        let storeds: Vec<_> = pairs.single_others().collect();
        let in_order = || bases.iter().copied().zip(storeds.iter().copied());
        in_order().for_each(|(base, stored)| self.origins.pairs.join(base, stored));
        let hides_nothing = bases.len() >= storeds.len()
            && all(in_order(), |(a, b)| has_all_of(self.base.at(a)?, self.stored.at(b)?, 0))?;
        if !bases.is_empty() && !hides_nothing {
            self.origins.doubtful = Some((bases, storeds));
        }
        Ok(())
    }

    /// Sorts the single elements by the hashes that `hash` gives for each.
    fn hash_singles(
        &self,
        hash: impl Fn(Excerpt<'s>, &mut dyn FnMut(u64) -> Result<()>) -> Result<()>,
    ) -> Result<Sorter<'s>> {
        let mut sorter = Sorter::new(self.base.list.sheet.work);
        self.base.list.spend(price::ELEMENT * (self.base.len() + self.stored.len()))?;
        for index in self.origins.pairs.single_bases() {
            hash(self.base.at(index)?, &mut |hash| sorter.add_base(hash, index))?;
        }
        for index in self.origins.pairs.single_others() {
            hash(self.stored.at(index)?, &mut |hash| sorter.add_other(hash, index))?;
        }
        Ok(sorter)
    }
}

fn traits(
    element: Excerpt<'_>,
    sight: Sight,
    add: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<()> {
    hashes::each_value(element, &mut |trail, token| {
        let mut add_as = |way, grain| add(mix(token, way, hashes::of_token(token, grain)?));
        add_as(trail.without_indexes, Grain::Rounded)?;
        let is_long_number = token.is_number() && token.text().len() > SHORT_NUMBER;
        match sight {
            Sight::Sharp if is_long_number || trail.with_indexes != trail.without_indexes => {
                add_as(!trail.with_indexes, Grain::Exact)
            }
            Sight::Blurred => add_as(!trail.without_indexes, Grain::Loose),
            _ => Ok(()),
        }
    })
}
