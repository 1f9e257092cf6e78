//! The three-way merge behind `CAS ... BASE`: it applies what differs between `base` and `payload` to
//! the stored text, and leaves every other stored byte alone.
//!
//! Each text is checked once, which also notes where its objects and arrays end (`outline`). What the
//! other two share with `base`, at their start and their end, needs no check. The merge then goes down
//! only where `base` and `payload` differ (`descent`). Members are lined up by name (`roster`).
//! Elements have no names, so an array takes three steps:
//!
//! 1. `moves` finds what became of each element of `base` in `payload`.
//! 2. `origins` finds the stored element that each element of `base` was made from.
//! 3. `doubts` refuses if the result would rest on a guess in either. Otherwise `order` lists it.
//!
//! Each group uses only itself and those below it.

mod descent;

mod doubts;
mod order;

mod moves;
mod origins;

mod compare;
mod hashes;
mod numbers;
mod output;
mod pairs;
mod roster;

mod excerpt;
mod lineup;

mod outline;

mod extents;
mod syntax;

#[cfg(test)]
mod tests;

use crate::error::{Result, Subject};
use crate::json::document::Document;
use crate::rewrite::Rewrite;
use crate::work::Work;
use excerpt::Sheet;
use foldhash::quality::RandomState;
use outline::Outline;
use output::Output;

/// A payload and its base, both checked.
pub struct Rebase<'a> {
    payload: Outline<'a>,
    base: Outline<'a>,
}

impl<'a> Rebase<'a> {
    pub fn parse(payload: Document<'a>, base: Document<'a>, work: &Work) -> Result<Self> {
        let base = Outline::of(base, Subject::Base, None, work)?;
        Ok(Self { payload: Outline::of(payload, Subject::Payload, Some(&base), work)?, base })
    }

    /// What the merge changes in the stored body.
    pub fn apply(&self, stored: Document<'_>, work: &Work) -> Result<Rewrite<'static>> {
        let outline = Outline::of(stored, Subject::Stored, Some(&self.base), work)?;
        let hasher = RandomState::default();
        let sheets = [&outline, &self.base, &self.payload].map(|of| Sheet::new(of, work, &hasher));
        let mut output = Output::new(stored.body, self.payload.document.body, work);
        descent::root(sheets.each_ref().map(Sheet::root), &mut output)?;
        output.finish()
    }
}
