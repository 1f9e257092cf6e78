//! What became of each element of `base` in `payload`.

use super::compare::same;
use super::excerpt::Excerpt;
use super::hashes::{self, Grain};
use super::lineup::Lineup;
use super::pairs::{Flags, Pairs, Sorter};
use crate::error::Result;
use crate::work::rebase_price as price;

pub struct Moves {
    pub pairs: Pairs,
    /// The elements of `base` whose partner may differ from them.
    changed: Flags,
    /// The objects and arrays of `base` that have left, while one came that may be them, changed.
    pub contested: Vec<usize>,
}

impl Moves {
    pub fn find<'s>(base: &Lineup<'s>, payload: &Lineup<'s>) -> Result<Self> {
        let pairs = Pairs::new(base.len(), payload.len());
        let mut moves = Self { pairs, changed: Flags::new(base.len()), contested: Vec::new() };
        let (first, last) = base.shared_ends(payload)?;
        moves.pairs.join_run(0, 0, first);
        moves.pairs.join_run(base.len() - last, payload.len() - last, last);

        // The usual update changes one element, and every rule below would pair that by its place.
        if [base.len(), payload.len()] == [first + last + 1; 2]
            && have_one_id(base.at(first)?, payload.at(first)?)?
        {
            moves.join_changed(first, first);
            return Ok(moves);
        }
        if base.len() != payload.len() || !moves.join_if_none_moved(base, payload)? {
            moves.join_unchanged(base, payload)?;
        }
        if moves.pairs.is_open() {
            moves.join_the_rest(base, payload)?;
        }
        Ok(moves)
    }

    /// Whether this element of `base` is in `payload` as it was.
    #[inline]
    pub fn keeps(&self, base: usize) -> bool {
        self.pairs.of_base(base).is_some() && !self.changed.has(base)
    }

    fn join_changed(&mut self, base: usize, payload: usize) {
        self.pairs.join(base, payload);
        self.changed.set(base);
    }

    /// Spares hashing the elements that lie between two changes.
    fn join_if_none_moved<'s>(&mut self, base: &Lineup<'s>, payload: &Lineup<'s>) -> Result<bool> {
        base.list.spend(price::ELEMENT * base.len())?;
        let before = self.pairs.clone();
        for index in before.single_bases() {
            if base.at(index)?.has_text_of(payload.at(index)?)? {
                self.pairs.join(index, index);
            }
        }
        let any_in_place = self.pairs != before;
        self.join_unchanged(base, payload)?;
        let in_place = |index| self.pairs.of_base(index).is_none_or(|place| place == index);
        let is_final = !any_in_place || (0..base.len()).all(in_place);
        if !is_final {
            self.pairs = before;
        }
        Ok(is_final)
    }

    fn join_unchanged<'s>(&mut self, base: &Lineup<'s>, payload: &Lineup<'s>) -> Result<()> {
        if !self.pairs.is_open() {
            return Ok(());
        }
        let hash = |element| hashes::of_value(element, Grain::Written);
        let mut sorter = Sorter::new(base.list.sheet.work);
        for index in self.pairs.single_bases() {
            sorter.add_base(hash(base.at(index)?)?, index)?;
        }
        for index in self.pairs.single_others() {
            sorter.add_other(hash(payload.at(index)?)?, index)?;
        }
        for (_, olds, news) in sorter.classes() {
            // Equal elements keep their order. If their number has changed, their places tell which stayed.
            let (fewer, more) = if olds.len() < news.len() { (olds, news) } else { (news, olds) };
            let in_place = fewer.len() < more.len() && fewer.iter().all(|at| more.contains(at));
            let (olds, news) = if in_place { (fewer, fewer) } else { (olds, news) };
            for (old, new) in olds.iter().zip(news.iter()) {
                if same(base.at(old)?, payload.at(new)?)? {
                    self.pairs.join(old, new);
                }
            }
        }
        Ok(())
    }

    /// Pairs changed elements by their ids, and those without a unique one by their places.
    fn join_the_rest<'s>(&mut self, base: &Lineup<'s>, payload: &Lineup<'s>) -> Result<()> {
        let mut sorter = Sorter::new(base.list.sheet.work);
        for (index, element) in base.iter().enumerate() {
            if let Some(id) = hashes::of_id(element, Grain::Written)? {
                sorter.add_base(id, index)?;
            }
        }
        for index in self.pairs.single_others() {
            if let Some(id) = hashes::of_id(payload.at(index)?, Grain::Written)? {
                sorter.add_other(id, index)?;
            }
        }
        let (mut unique_old, mut unique_new) = (Flags::new(base.len()), Flags::new(payload.len()));
        for (_, olds, news) in sorter.classes() {
            match (olds.only(), news.only()) {
                (Some(old), Some(new)) if !self.keeps(old) => self.join_changed(old, new),
                (Some(old), _) if news.len() == 0 => unique_old.set(old),
                (_, Some(new)) if olds.len() == 0 => unique_new.set(new),
                _ => {}
            }
        }
        for (old, new) in self.pairs.by_place(|&at| !unique_old.has(at), |&at| !unique_new.has(at))
        {
            base.list.spend(price::SORT)?;
            if have_one_id(base.at(old)?, payload.at(new)?)? {
                self.join_changed(old, new);
            }
        }
        self.note_contested(base, payload, &unique_old)
    }

    /// A list that gave its place to another type of value has left, too.
    fn note_contested<'s>(
        &mut self,
        base: &Lineup<'s>,
        payload: &Lineup<'s>,
        unique: &Flags,
    ) -> Result<()> {
        let lacks_like = |excerpt: Excerpt<'s>, partner: Option<Excerpt<'s>>| {
            excerpt.is_list() && !partner.is_some_and(|partner| excerpt.is_list_like(partner))
        };
        let (mut array_came, mut object_came, mut came_without_id) = (false, false, false);
        for (index, new) in payload.iter().enumerate() {
            if lacks_like(new, self.pairs.of_other(index).and_then(|old| base.get(old))) {
                array_came |= new.kind() == b'[';
                object_came |= new.kind() == b'{';
                came_without_id |= new.kind() == b'{' && new.id()?.is_none();
            }
        }
        for (index, old) in base.iter().enumerate() {
            let has_rival = match old.kind() {
                b'[' => array_came,
                _ if unique.has(index) => came_without_id,
                _ => object_came,
            };
            if has_rival
                && lacks_like(old, self.pairs.of_base(index).and_then(|at| payload.get(at)))
            {
                self.contested.push(index);
            }
        }
        Ok(())
    }
}

/// Whether they have the same id, or none. Only two objects can differ in that.
fn have_one_id<'s>(old: Excerpt<'s>, new: Excerpt<'s>) -> Result<bool> {
    match (old.id()?, new.id()?) {
        (Some(old), Some(new)) => same(old, new),
        (None, None) => Ok(true),
        _ => Ok(!old.is_list_like(new)),
    }
}
