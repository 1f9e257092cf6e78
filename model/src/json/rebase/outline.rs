//! A text that is known to be one JSON object, and where each object and array in it ends.

use super::extents::{Extent, OpenLists};
use super::syntax::{self, Setback};
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::json::text::{next_token, trim_end};
use crate::splice::common::{common_prefix, common_suffix};
use crate::work::Work;
use crate::work::rebase_price as price;

pub struct Outline<'a> {
    pub document: Document<'a>,
    pub subject: Subject,
    /// The root, and then all other objects and arrays in the order in which they open.
    pub lists: Vec<Extent>,
}

impl<'a> Outline<'a> {
    /// What the text shares with `like`, at its start and at its end, isn't checked again.
    pub fn of(
        document: Document<'a>,
        subject: Subject,
        like: Option<&Outline<'_>>,
        work: &Work,
    ) -> Result<Self> {
        let text = document.object(subject)?.body;
        // Offsets have 31 bits, which leaves one to tell two arrays apart.
        if i32::try_from(text.len()).is_err() {
            return Err(Error::TooLarge(subject, work.settings.max_payload));
        }
        let known_lists = like.map_or(0, |like| like.lists.len());
        work.spend(price::OUTLINE + text.len() / 2 + known_lists * price::KNOWN_LIST)?;
        let mut lists = Vec::with_capacity(known_lists.max(text.len() / 32) + 1);
        let checked = match like.map(|like| like.check_difference(text, &mut lists, work)) {
            None | Some(Err(Setback::Invalid)) => check_all(text, &mut lists, work),
            Some(checked) => checked,
        };
        match checked {
            Ok(()) => Ok(Self { document, subject, lists }),
            Err(Setback::TooMuchWork) => Err(work.exceeded()),
            Err(Setback::Invalid) => Err(document.describe_fault(subject, work)),
        }
    }

    /// Checks `text` from the last closing bracket that it shares with this one, up to the first after
    /// which they are equal again. That fails, valid or not, unless the same lists are open there.
    fn check_difference(
        &self,
        text: &[u8],
        lists: &mut Vec<Extent>,
        work: &Work,
    ) -> std::result::Result<(), Setback> {
        let (text, known) = (trim_end(text), trim_end(self.document.body));
        let head = common_prefix(text, known);
        let before = self.ends().filter(|&end| end <= head.min(known.len() - 1) as u32).max();
        // What lies between the two must not have a negative length in either text.
        let from = before.map_or(0, |end| end as usize);
        let shared = common_suffix(text, known).saturating_sub(1);
        let tail = known.len() - shared.min(text.len().min(known.len()).saturating_sub(from));
        let after = self.ends().filter(|&end| end >= tail as u32).min();
        let (before, after) =
            (self.ending_at(before), self.ending_at(after).ok_or(Setback::Invalid)?);
        let is_object = |list: &Extent| known.get(list.end as usize - 1) == Some(&b'}');

        let mut open = OpenLists::new(lists);
        for list in self.lists.iter().take(before.map_or(1, |before| before.next as usize)) {
            match before {
                Some(before) if list.end <= before.end => open.lists.push(*list),
                _ => open.open(is_object(list)),
            }
        }
        open.last_end = before.map(|before| before.end);
        let to = text.len() - (known.len() - after.end as usize);
        let mut open = syntax::check(text.get(..to).unwrap_or_default(), from, open, work)?;
        if open.last_end != Some(to as u32) {
            return Err(Setback::Invalid);
        }

        let count = open.lists.len() as u32;
        let shifted = |list: &Extent| Extent {
            end: list.end - after.end + to as u32,
            next: list.next - after.next + count,
        };
        let (earlier, later) = self.lists.split_at(after.next as usize);
        for list in earlier.iter().rev().filter(|list| list.end > after.end) {
            open.close(is_object(list), shifted(list)).ok_or(Setback::Invalid)?;
        }
        open.lists.extend(later.iter().map(shifted));
        finish(text, &open)
    }

    fn ends(&self) -> impl Iterator<Item = u32> {
        self.lists.iter().map(|list| list.end)
    }

    fn ending_at(&self, end: Option<u32>) -> Option<Extent> {
        let end = end?;
        self.lists.iter().find(|list| list.end == end).copied()
    }
}

fn check_all(
    text: &[u8],
    lists: &mut Vec<Extent>,
    work: &Work,
) -> std::result::Result<(), Setback> {
    let mut open = OpenLists::new(lists);
    open.open(true);
    finish(text, &syntax::check(text, 0, open, work)?)
}

/// The root must be closed, with only whitespace after it.
fn finish(text: &[u8], open: &OpenLists<'_>) -> std::result::Result<(), Setback> {
    match open.lists.first() {
        Some(root) if open.is_done() && next_token(text, root.end as usize).is_none() => Ok(()),
        _ => Err(Setback::Invalid),
    }
}
