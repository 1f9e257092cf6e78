//! The edits of `EDIT`, as changes to the stored text.

mod action;
mod additions;
mod after;
mod appended;
mod choice;
mod targets;
mod writer;

pub use action::{Action, NewElements};
pub use after::{Edited, Trail, can_follow};
pub use choice::{Choice, NewRecord};
pub use targets::Targets;

use crate::error::{Error, Fault, Result, Subject};
use crate::json::path::Path;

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

    /// Whether the step is `UNMET` if this edit selects nothing. For a path from `@`, `FOR` decides that.
    pub fn needs_selection(&self) -> bool {
        self.path.selection.is_some() && !self.path.is_from_record() && self.needs_target()
    }

    fn needs_target(&self) -> bool {
        !self.optional && !matches!(self.action, Action::Remove)
    }

    /// Whether its target or its value begins with `@`.
    pub fn uses_records(&self) -> bool {
        self.path.is_from_record()
            || matches!(self.action, Action::Append(NewElements::FromRecords(_)))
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

fn is_reserved(path: &Path) -> bool {
    path.first_name() == Some(b"@v")
}

fn fault(fault: Fault) -> Error {
    Error::json(Subject::Edit, fault)
}
