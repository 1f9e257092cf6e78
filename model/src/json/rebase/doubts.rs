//! Refuses the merge of an array where another pairing is as likely, and would give another result.

use super::compare::{all, has_all_of};
use super::excerpt::{Excerpt, Stretch};
use super::hashes::{self, Grain, mix};
use super::lineup::Lineup;
use super::moves::Moves;
use super::origins::Origins;
use super::pairs::Sorter;
use crate::error::{Error, Fault, Result};
use crate::work::rebase_price as price;
use foldhash::HashSet;

const CHANGED_OR_REPLACED: &str = "the payload doesn't show whether it was changed or replaced";
const LOOKALIKE: &str = "the base can't tell it from one that was removed or changed";
const UNKNOWN_ORIGIN: &str = "it is unclear which element of the base stands for it";

/// An array in all three texts, and what is known of its elements.
pub struct Pairing<'s> {
    pub stored: Lineup<'s>,
    pub base: Lineup<'s>,
    pub payload: Lineup<'s>,
    pub moves: Moves,
    pub origins: Origins,
}

impl<'s> Pairing<'s> {
    pub fn of([stored, base, payload]: [Excerpt<'s>; 3]) -> Result<Self> {
        // With nothing hidden no element has a bearing on another, so the unchanged start can be left out.
        let hides_nothing = base.has_text_of(stored)?;
        let skipped =
            if hides_nothing { base.shared_stretch(payload)? } else { Stretch::default() };
        let lineup = |array| Lineup::after(skipped, array);
        let (stored, base, payload) = (lineup(stored)?, lineup(base)?, lineup(payload)?);
        base.list
            .spend(price::ARRAY + price::ELEMENT * (stored.len() + base.len() + payload.len()))?;
        let (moves, origins) = (Moves::find(&base, &payload)?, Origins::find(&base, &stored)?);
        let pairing = Self { stored, base, payload, moves, origins };
        if !hides_nothing {
            pairing.check_origins()?;
            pairing.check_contested()?;
            pairing.check_lookalikes()?;
            pairing.check_dropped()?;
        }
        Ok(pairing)
    }

    fn origin(&self, base: usize) -> Option<Excerpt<'s>> {
        self.stored.get(self.origins.pairs.of_base(base)?)
    }

    /// The elements of `base` that were removed or changed.
    fn touched(&self) -> impl Iterator<Item = usize> {
        (0..self.base.len()).filter(|&base| !self.moves.keeps(base))
    }

    /// Elements of unknown origin may all stay as they stand, or all go.
    fn check_origins(&self) -> Result<()> {
        let Some((bases, storeds)) = &self.origins.doubtful else { return Ok(()) };
        let moves = &self.moves;
        let places = || bases.iter().filter_map(|&base| moves.pairs.of_base(base));
        let mut between = places().min().unwrap_or(0)..places().max().unwrap_or(0);
        let all_stay = bases.len() <= storeds.len()
            && bases.iter().all(|&base| moves.keeps(base))
            && moves.pairs.keeps_order()
            && between.all(|place| moves.pairs.of_other(place).is_some());
        let all_go =
            bases.len() == storeds.len() && places().next().is_none() && moves.contested.is_empty();
        match storeds.first() {
            Some(&first) if !all_stay && !all_go => {
                Err(unpaired(self.stored.at(first)?, UNKNOWN_ORIGIN))
            }
            _ => Ok(()),
        }
    }

    fn check_contested(&self) -> Result<()> {
        for &base in &self.moves.contested {
            if let Some(stored) = self.origin(base)
                && !has_all_of(self.base.at(base)?, stored, 0)?
            {
                return Err(unpaired(stored, CHANGED_OR_REPLACED));
            }
        }
        Ok(())
    }

    /// Of elements that are equal in `base` but not as stored, some can't be touched while others
    /// stay, unless all of them keep their index.
    fn check_lookalikes(&self) -> Result<()> {
        let keeps_index = |base: usize| self.moves.pairs.of_base(base) == Some(base);
        if (0..self.base.len()).all(keeps_index) || self.touched().next().is_none() {
            return Ok(());
        }
        // An id is much quicker to hash than its element.
        let (mut ids, mut touched) = (HashSet::default(), HashSet::default());
        for base in self.touched() {
            let element = self.base.at(base)?;
            element.spend(price::SORT)?;
            ids.insert(hashes::of_id(element, Grain::Written)?);
            touched.insert(hashes::of_value(element, Grain::Written)?);
        }
        let mut sorter = Sorter::new(self.base.list.sheet.work);
        for (index, element) in self.base.iter().enumerate() {
            if ids.contains(&hashes::of_id(element, Grain::Written)?) {
                let hash = hashes::of_value(element, Grain::Written)?;
                if touched.contains(&hash) {
                    sorter.add_base(hash, index)?;
                }
            }
        }
        for (_, alike, _) in sorter.classes() {
            if !alike.iter().any(|base| self.moves.keeps(base)) || alike.iter().all(keeps_index) {
                continue;
            }
            let mut hiding = None;
            let mut values = HashSet::default();
            for base in alike.iter() {
                let stored = self.origin(base);
                if let Some(stored) = stored
                    && hiding.is_none()
                    && !has_all_of(self.base.at(base)?, stored, 0)?
                {
                    hiding = Some(stored);
                }
                if values.len() < 2 {
                    values.insert(stored.map(|it| hashes::of_value(it, Grain::Exact)).transpose()?);
                }
            }
            if let Some(stored) = hiding.filter(|_| values.len() > 1) {
                return Err(unpaired(stored, LOOKALIKE));
            }
        }
        Ok(())
    }

    /// A stored element that `base` lacks stays. But a set may have dropped it for looking like one
    /// that is now removed or changed, and then it would bring that one back.
    fn check_dropped(&self) -> Result<()> {
        let mut dropped = self.origins.pairs.single_others().peekable();
        if dropped.peek().is_none() || self.touched().next().is_none() {
            return Ok(());
        }
        let value = |way, token: Excerpt<'s>| -> Result<u64> {
            token.spend(2 * price::SORT)?;
            // `Loose` would make neighbouring ids above 2^24 look alike.
            let grain = if token.kind() == b'"' { Grain::Loose } else { Grain::Rounded };
            Ok(mix(token, way, hashes::of_token(token, grain)?))
        };
        // The ways to the scalars and empty lists in the touched elements, and each way with its value.
        let mut known = HashSet::default();
        for base in self.touched() {
            hashes::each_value(self.base.at(base)?, &mut |trail, token| {
                if !token.is_list() || token.is_empty() {
                    known.extend([trail.without_indexes, value(trail.without_indexes, token)?]);
                }
                Ok(())
            })?;
        }
        // Whether a stored element has one of those values, and whether it has another in place of one.
        let likeness = |stored: Excerpt<'s>| {
            let (mut agrees, mut differs) = (false, false);
            hashes::each_value(stored, &mut |trail, token| {
                let is_known = known.contains(&value(trail.without_indexes, token)?);
                agrees |= is_known;
                differs |= !is_known && !token.is_list() && known.contains(&trail.without_indexes);
                Ok(())
            })?;
            Ok::<_, Error>((agrees, differs))
        };
        // The codec may have made a touched object of defaults alone, and then of any other, too.
        let origins = self.touched().filter_map(|base| self.origin(base));
        let all_show = all(origins, |origin| Ok(origin.kind() != b'{' || likeness(origin)?.0))?;
        for index in dropped {
            let stored = self.stored.at(index)?;
            let (agrees, differs) = likeness(stored)?;
            if !differs && (agrees || !all_show && stored.kind() == b'{') {
                return Err(unpaired(stored, LOOKALIKE));
            }
        }
        Ok(())
    }
}

fn unpaired(stored: Excerpt<'_>, why: &'static str) -> Error {
    stored.fault(|position| Fault::Unpaired(position, why))
}
