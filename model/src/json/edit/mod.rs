//! The edits of `EDIT`, as changes to the stored text.

mod action;
mod additions;
mod targets;
mod writer;

pub use action::Action;
pub use targets::Targets;

use crate::error::{Error, Fault, Result, Subject};
use crate::json::locate::Search;
use crate::json::path::Path;
use crate::json::pointer::Pointer;
use crate::work::Work;
use std::borrow::Cow;

#[derive(Debug)]
pub struct Edit<'a> {
    pub path: Path,
    /// `OPTIONAL`: the selection may be empty.
    pub optional: bool,
    /// Its number among the clauses of its step.
    pub clause: usize,
    pub action: Action<'a>,
}

impl Edit<'_> {
    /// An `APPEND` changes only the end of its array, so other edits may lie inside that.
    pub fn appends(&self) -> bool {
        matches!(self.action, Action::Append(_))
    }

    /// Whether the step is `UNMET` if this edit selects nothing.
    pub fn needs_selection(&self) -> bool {
        self.path.selection.is_some() && !self.optional && !matches!(self.action, Action::Remove)
    }

    /// A `REMOVE` with a path skips a value that is the very target of another edit.
    fn gives_way(&self) -> bool {
        matches!(self.action, Action::Remove) && !self.path.is_pointer
    }

    /// Fails unless this edit can join the `earlier` ones of its step. Where a path overlaps another
    /// edit shows only in the payload.
    pub fn check(&self, earlier: &[Self]) -> Result<()> {
        let covers = |outer: &Self, inner: &Self| {
            let pointers = outer.path.is_pointer && inner.path.is_pointer;
            pointers && !outer.appends() && outer.path.names.covers(&inner.path.names)
        };
        if is_reserved(&self.path) {
            Err(fault(Fault::EditsReserved))
        } else if earlier.iter().any(|other| covers(self, other) || covers(other, self)) {
            Err(Error::OverlappingEdits)
        } else {
            Ok(())
        }
    }
}

/// What `path` finds after `edits`, if the search before them tells, which spares a second one.
pub fn value_after<'t>(
    edits: &'t [Edit<'t>],
    search: &Search<'t>,
    path: &Path,
    work: &Work,
) -> Option<Option<Cow<'t, [u8]>>> {
    // A removal shifts indexes.
    let is_simple =
        |edit: &Edit<'_>| edit.path.is_pointer && !matches!(edit.action, Action::Remove);
    if !path.is_pointer || !edits.iter().all(is_simple) {
        return None;
    }
    let (pointer, before) = (&path.names, search.value(&path.names, work).ok()?);
    let related = |other: &Pointer| other.covers(pointer) || pointer.covers(other);
    let Some(edit) = edits.iter().find(|edit| related(&edit.path.names)) else {
        return Some(before.map(|value| value.text.into()));
    };
    if edit.appends() || edit.path.names != *pointer {
        return None;
    }
    let after = edit.action.new_text(before.as_ref(), work).ok()?;
    Some(after.or(before.map(|value| value.text.into())))
}

fn is_reserved(path: &Path) -> bool {
    path.first_name() == Some(b"@v")
}

fn fault(fault: Fault) -> Error {
    Error::json(Subject::Edit, fault)
}
