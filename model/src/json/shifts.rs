//! Where the values of a text have gone after it was rewritten.

use crate::json::locate::Record;
use std::ops::Range;

/// One for each replacement, in their order.
#[derive(Debug, Default)]
pub struct Shifts(Vec<Shift>);

#[derive(Debug)]
pub struct Shift {
    /// What was replaced, in the old text.
    start: u32,
    end: u32,
    /// Where what took its place ends, in the new text.
    new_end: u32,
}

impl Shifts {
    /// `None` if an offset is too large.
    pub fn note(&mut self, old: Range<usize>, new_end: usize) -> Option<()> {
        let [start, end, new_end] = [old.start, old.end, new_end].map(u32::try_from);
        self.0.push(Shift { start: start.ok()?, end: end.ok()?, new_end: new_end.ok()? });
        Some(())
    }

    /// The record in the new text, unless it was removed, or replaced as a part of something larger. Its
    /// name isn't followed, so it then counts as an element.
    pub fn follow(&self, record: Record) -> Option<Record> {
        let at = record.at();
        let (before, after) =
            self.0.split_at(self.0.partition_point(|shift| shift.end as usize <= at));
        let moved = before.last().map_or(at, |last| at - last.end as usize + last.new_end as usize);
        match after.first().filter(|next| next.start as usize <= at) {
            Some(own) if own.start as usize != at || own.new_end as usize == moved => None,
            _ => Record::new(moved, moved),
        }
    }
}
