//! Goes down where `base` and `payload` differ, and writes the result. Three values always stand in
//! the order stored, base, payload.

use super::compare::{Differing, same_noting};
use super::doubts::Pairing;
use super::excerpt::{Excerpt, LOST};
use super::lineup::Lineup;
use super::order::Slot;
use super::output::{Output, Punctuation};
use super::roster::Roster;
use crate::error::{Error, Fault, Result, Subject};
use crate::settings::MAX_DEPTH;

pub fn root(roots: [Excerpt<'_>; 3], output: &mut Output<'_>) -> Result<()> {
    Descent { output, differing: Vec::new() }.object(roots, 1)
}

struct Descent<'d, 't> {
    output: &'d mut Output<'t>,
    differing: Differing,
}

impl Descent<'_, '_> {
    /// `depth` is that of the list which holds the value.
    fn value(&mut self, values: [Excerpt<'_>; 3], depth: usize) -> Result<()> {
        let [stored, base, payload] = values;
        if same_noting(base, payload, &mut self.differing)? {
            return self.output.keep(stored.range());
        }
        if !base.is_list_like(payload) || !base.is_list_like(stored) {
            return self.output.take(payload.range());
        }
        match base.kind() {
            _ if depth == MAX_DEPTH && stored.has_text_of(base)? => {
                self.output.take(payload.range())
            }
            _ if depth == MAX_DEPTH => Err(Error::TooDeep(Subject::Payload)),
            b'{' => self.object(values, depth + 1),
            _ => self.array(values, depth + 1),
        }
    }

    fn object(&mut self, [stored, base, payload]: [Excerpt<'_>; 3], depth: usize) -> Result<()> {
        // In this order the stored names come first, and then the new ones as `payload` has them.
        let roster = Roster::of([Lineup::of(stored)?, Lineup::of(payload)?, Lineup::of(base)?])?;
        // Readers disagree on which of two equal names counts, so either would be a guess.
        if let Some(repeat) = roster.repeat {
            return Err(repeat.fault(Fault::Duplicate));
        }
        let [members, ..] = &roster.objects;
        let mut punctuation = Punctuation::open(members, self.output)?;
        for (index, [stored, payload, base]) in roster.rows().enumerate() {
            match (stored, base, payload) {
                (_, Some(_), None) | (None, None, None) => {}
                (Some(stored), ..) => {
                    punctuation.separate(Some(index), self.output)?;
                    self.output.keep(stored.whole().start..stored.range().start)?;
                    match (base, payload) {
                        (Some(base), Some(payload)) => {
                            self.value([stored, base, payload], depth)?
                        }
                        (_, Some(payload)) => self.output.take(payload.range())?,
                        (_, None) => self.output.keep(stored.range())?,
                    }
                }
                (None, Some(base), Some(payload))
                    if payload.is_empty() && same_noting(base, payload, &mut self.differing)? => {}
                (None, _, Some(payload)) => {
                    punctuation.separate(None, self.output)?;
                    self.output.take(payload.whole())?;
                }
            }
        }
        punctuation.close(self.output)
    }

    fn array(&mut self, arrays: [Excerpt<'_>; 3], depth: usize) -> Result<()> {
        let pairing = Pairing::of(arrays)?;
        let slots = pairing.slots()?;
        let unmoved = pairing.unmoved(&slots)?;
        let mut punctuation = Punctuation::open(&pairing.stored, self.output)?;
        let was_moving = self.output.is_moving;
        let mut slots = slots.into_iter().peekable();
        while let Some(slot) = slots.next() {
            let (Slot::Kept(index) | Slot::Changed(index) | Slot::New(index)) = slot;
            let index = index as usize;
            if let Slot::New(_) = slot {
                punctuation.separate(None, self.output)?;
                self.output.take(pairing.payload.at(index)?.range())?;
                continue;
            }
            let stays = unmoved.as_ref().is_none_or(|unmoved| unmoved.has(index));
            punctuation.separate(Some(index).filter(|_| stays), self.output)?;
            self.output.is_moving = was_moving || !stays;
            if let Slot::Changed(_) = slot {
                self.value(pairing.values_at(index).ok_or(LOST)?, depth)?;
            } else {
                // Neighbours go in one piece. A longest rising sequence has all of them, or none.
                let mut last = index;
                while slots.next_if_eq(&Slot::Kept(last as u32 + 1)).is_some() {
                    last += 1;
                }
                let (first, last) = (pairing.stored.at(index)?, pairing.stored.at(last)?);
                self.output.keep(first.range().start..last.range().end)?;
            }
            self.output.is_moving = was_moving;
        }
        punctuation.close(self.output)
    }
}
