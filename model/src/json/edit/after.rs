//! What the search before a step's edits tells about the payload after them, which spares a second one.

use super::choice::{Choice, Holder};
use super::{Action, Edit};
use crate::error::Result;
use crate::json::locate::{Record, Search};
use crate::json::path::{Filter, Path, Selector};
use crate::json::pointer::Pointer;
use crate::json::shifts::Shifts;
use crate::work::{Work, price};
use std::borrow::Cow;

/// What the edits have left behind besides their result.
#[derive(Debug, Default)]
pub struct Trail {
    pub(super) shifts: Shifts,
    /// The record that `OR` has started, after its edits.
    pub new_record: Option<Holder>,
}

/// The edits of a step that has passed.
#[derive(Clone, Copy)]
pub struct Edited<'t> {
    pub edits: &'t [Edit<'t>],
    pub choice: Option<&'t Choice>,
    /// Of the payload before them.
    pub search: &'t Search<'t>,
    pub trail: &'t Trail,
}

impl<'t> Edited<'t> {
    /// What a pointer finds after the edits, if that is known.
    pub fn value(self, path: &Path, work: &Work) -> Option<Option<Cow<'t, [u8]>>> {
        // A removal shifts indexes.
        let is_simple =
            |edit: &Edit<'_>| edit.path.is_pointer && !matches!(edit.action, Action::Remove);
        if !path.is_pointer || self.trail.new_record.is_some() || !self.edits.iter().all(is_simple)
        {
            return None;
        }
        let (pointer, before) = (&path.names, self.search.value(&path.names, work).ok()?);
        let Some(edit) = self.edits.iter().find(|edit| are_related(&edit.path.names, pointer))
        else {
            return Some(before.map(|value| value.text.into()));
        };
        if edit.appends() || edit.path.names != *pointer {
            return None;
        }
        let after = edit.action.new_text(before.as_ref(), work).ok()?;
        Some(after.or(before.map(|value| value.text.into())))
    }

    /// Where these records are after the edits. Those that are gone are left out.
    pub fn moved(self, records: &[Record], work: &Work) -> Result<Vec<Record>> {
        work.spend(price::RECORD * records.len())?;
        Ok(records.iter().filter_map(|&record| self.trail.shifts.follow(record)).collect())
    }

    /// The items that pass the path's leading filter after the edits, if those are known to be the ones
    /// that passed before, and the opening bracket of their list.
    pub fn items(self, path: &Path, work: &Work) -> Result<Option<(u8, Vec<Record>)>> {
        let is_unaffected =
            self.trail.new_record.is_none() && keep_items(self.edits, self.choice, path);
        let known = is_unaffected.then(|| self.search.known_items(path, work)).flatten();
        known.map(|(opener, items)| Ok((opener, self.moved(items, work)?))).transpose()
    }
}

/// Whether a `PICK` of this path can start from values that were found before the edits.
pub fn can_follow(edits: &[Edit<'_>], choice: Option<&Choice>, path: &Path) -> bool {
    path.is_from_record() || keep_items(edits, choice, path)
}

/// Whether the edits can't change which items pass the leading filter of the path.
fn keep_items(edits: &[Edit<'_>], choice: Option<&Choice>, path: &Path) -> bool {
    path.leading_filter()
        .is_some_and(|(list, filter)| edits.iter().all(|edit| spares(edit, choice, list, filter)))
}

/// Whether the edit is outside the list, or in members of its items that the filter doesn't read.
fn spares(edit: &Edit<'_>, choice: Option<&Choice>, list: &Pointer, filter: &Filter) -> bool {
    let (start, in_record) = match choice.filter(|_| edit.path.is_from_record()) {
        Some(choice) => (&choice.path, selectors(&edit.path)),
        None => (&edit.path, &[][..]),
    };
    if start.leading_filter().is_none_or(|(own, _)| own != list) {
        return !are_related(start.leading(), list);
    }
    let mut in_item = selectors(start).iter().skip(list.tokens().count() + 1).chain(in_record);
    let Some(member) = in_item.next().and_then(Selector::name) else { return false };
    filter
        .values
        .iter()
        .all(|value| value.first().and_then(Selector::name).is_some_and(|read| read != member))
}

fn selectors(path: &Path) -> &[Selector] {
    path.selection.as_ref().map_or(&[], |selection| selection.all())
}

fn are_related(a: &Pointer, b: &Pointer) -> bool {
    a.covers(b) || b.covers(a)
}
