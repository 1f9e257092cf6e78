//! `EDIT`: puts, removes, increments and appends, as changes to the stored text.

mod list;

use crate::error::{Error, Fault, Result, Subject};
use crate::json::locate::{Reach, Search, Value};
use crate::json::number::Decimal;
use crate::json::pointer::Pointer;
use crate::json::rewrite::Rewrite;
use crate::json::scalar::Scalar;
use list::ListChange;
use std::borrow::Cow;

#[derive(Debug)]
pub struct Edit<'a> {
    pub pointer: Pointer,
    pub action: Action<'a>,
}

/// Each text is one valid JSON value.
#[derive(Debug)]
pub enum Action<'a> {
    Put(&'a [u8]),
    Remove,
    Incr(Decimal),
    Append(&'a [u8]),
}

impl Edit<'_> {
    /// The target of an `APPEND` is the end of its array, and not the array.
    pub fn appends(&self) -> bool {
        matches!(self.action, Action::Append(_))
    }

    /// Fails unless this edit can join the `earlier` ones of its step.
    pub fn check(&self, earlier: &[Self]) -> Result<()> {
        let covers =
            |outer: &Self, inner: &Self| !outer.appends() && outer.pointer.covers(&inner.pointer);
        if is_reserved(&self.pointer) {
            Err(fault(Fault::EditsReserved))
        } else if earlier.iter().any(|other| covers(self, other) || covers(other, self)) {
            Err(Error::OverlappingEdits)
        } else {
            Ok(())
        }
    }
}

/// The changes that make `edits`, and that drop the first `leftover` bytes of the body.
pub fn plan<'a>(edits: &[Edit<'a>], search: &Search<'_>, leftover: usize) -> Result<Rewrite<'a>> {
    let body = search.document().object(Subject::Stored)?.body;
    let mut plan = Plan { rewrite: Rewrite::default(), lists: Vec::new() };
    for edit in edits {
        plan.add(edit, search)?;
    }
    let Plan { mut rewrite, lists } = plan;
    if leftover > 0 {
        rewrite.cut(0..leftover);
    }
    for list in lists {
        list.write(body, leftover, &mut rewrite)?;
    }
    Ok(rewrite)
}

/// What `pointers` find after `edits`, if the pass before them tells, which spares a second one.
pub fn values_after<'t>(
    edits: &[Edit<'t>],
    search: &Search<'t>,
    pointers: &[Pointer],
) -> Option<Vec<Option<Cow<'t, [u8]>>>> {
    // A removal shifts indexes, and a leftover frame is dropped.
    if edits.iter().any(|edit| matches!(edit.action, Action::Remove))
        || pointers.iter().any(is_reserved)
    {
        return None;
    }
    let value_after = |pointer: &Pointer| {
        let before = search.value(pointer).ok()?;
        let related =
            |edit: &&Edit<'t>| edit.pointer.covers(pointer) || pointer.covers(&edit.pointer);
        match edits.iter().find(related).map(|edit| (edit.pointer == *pointer, &edit.action)) {
            None => Some(before.map(|value| value.text.into())),
            Some((true, Action::Put(text))) => Some(Some(Cow::Borrowed(*text))),
            Some((true, Action::Incr(addend))) => {
                incremented(before.as_ref(), addend, search).ok().map(Some)
            }
            Some(_) => None,
        }
    };
    pointers.iter().map(value_after).collect()
}

fn is_reserved(pointer: &Pointer) -> bool {
    pointer.tokens().next() == Some(b"@v")
}

fn incremented<'a, 'd>(
    value: Option<&Value<'d>>,
    addend: &Decimal,
    search: &Search<'d>,
) -> Result<Cow<'a, [u8]>> {
    let Some(value) = value else { return sum(&Decimal::Small(0), addend) };
    match search.scalar(value)?.as_deref() {
        Some(Scalar::Number(Some(stored))) => sum(stored, addend),
        Some(Scalar::Number(None)) => Err(Error::TooManyDigits(Subject::StoredNumber)),
        _ => Err(fault(Fault::FindsOther("a number for INCR"))),
    }
}

fn fault(fault: Fault) -> Error {
    Error::json(Subject::Edit, fault)
}

fn sum<'a>(stored: &Decimal, addend: &Decimal) -> Result<Cow<'a, [u8]>> {
    stored.sum_text(addend).map(Cow::Owned).ok_or(Error::TooManyDigits(Subject::Sum))
}

struct Plan<'e, 'a, 'd> {
    rewrite: Rewrite<'a>,
    lists: Vec<ListChange<'e, 'a, 'd>>,
}

impl<'e, 'a, 'd> Plan<'e, 'a, 'd> {
    fn add(&mut self, edit: &'e Edit<'a>, search: &Search<'d>) -> Result<()> {
        let (value, parent) = match (search.reach(&edit.pointer, !edit.appends())?, &edit.action) {
            (Reach::Found { value, parent }, _) => (value, parent),
            (Reach::Short(..), Action::Remove) => return Ok(()),
            (Reach::Short(last, depth), _) => {
                return match last.kind {
                    b'{' => self.change(last, |list| list.new_members.push((edit, depth))),
                    b'[' => Err(fault(Fault::NoElement)),
                    _ => Err(fault(Fault::ThroughScalar)),
                };
            }
        };
        match &edit.action {
            Action::Put(text) => self.rewrite.replace(value.span, *text),
            Action::Incr(addend) => {
                self.rewrite
                    .replace(value.span.clone(), incremented(Some(&value), addend, search)?);
            }
            Action::Remove => self.change(parent, |list| list.removed.push(value))?,
            Action::Append(text) if value.kind == b'[' => {
                self.change(value, |list| list.new_elements.push(text))?;
            }
            Action::Append(_) => return Err(fault(Fault::FindsOther("an array for APPEND"))),
        }
        Ok(())
    }

    fn change(
        &mut self,
        list: Value<'d>,
        change: impl FnOnce(&mut ListChange<'e, 'a, 'd>),
    ) -> Result<()> {
        let closer = list.span.end.checked_sub(1).ok_or(Error::Internal("a list has no end"))?;
        match self.lists.iter_mut().find(|known| known.closer == closer) {
            Some(known) => change(known),
            None => change(self.lists.push_mut(ListChange { closer, ..ListChange::default() })),
        }
        Ok(())
    }
}
