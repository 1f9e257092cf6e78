//! Takes the targets of all the edits of a step in the order of the payload, and checks that they
//! don't overlap. Only the next target of each edit is held at any time.

use super::additions::Addition;
use super::appended::Appended;
use super::choice::{Holder, NewRecord};
use super::writer::Writer;
use super::{Action, Edit, Trail, fault};
use crate::buffer::Buffer;
use crate::error::{Error, Fault, Result, Subject};
use crate::json::locate::{Reach, Reaches, Records, Value};
use crate::json::pointer::Tokens;
use crate::json::shifts::Shifts;
use crate::rewrite::Rewrite;
use crate::work::{Work, price};
use smallvec::SmallVec;

pub struct Targets<'s, 't> {
    /// Those that are stored. There are none without `FOR`.
    records: Records<'s>,
    work: &'s Work,
    streams: SmallVec<[Stream<'s, 't>; 2]>,
}

/// The targets of one edit.
struct Stream<'s, 't> {
    edit: &'t Edit<'t>,
    reaches: Reaches<'s, 's>,
    next: Option<Reach<'s>>,
}

/// A stored value, or a member that is missing from one.
struct Target<'s, 't> {
    /// The edit's place in its step.
    index: usize,
    edit: &'t Edit<'t>,
    value: Value<'s>,
    /// The names that lead from that value to the target.
    missing: Tokens<'t>,
}

impl<'s, 't: 's> Targets<'s, 't> {
    /// `None` if an edit that needs a selection has an empty one.
    pub fn select(
        edits: impl IntoIterator<Item = &'t Edit<'t>>,
        records: Records<'s>,
        work: &'s Work,
    ) -> Result<Option<Self>> {
        let (mut streams, mut failure) = (SmallVec::new(), Ok(()));
        for edit in edits {
            let mut stream = Stream::new(edit, records, work);
            if edit.needs_selection() {
                match stream.advance() {
                    Ok(()) if stream.next.is_none() => return Ok(None),
                    advanced => failure = failure.and(advanced),
                }
            }
            streams.push(stream);
        }
        failure.map(|()| Some(Self { records, work, streams }))
    }

    /// The changes that make the edits. If no record is stored, they start the `new` one. The trail tells
    /// where records have gone only if it `notes_shifts`.
    pub fn rewrite(
        mut self,
        new: Option<&'t NewRecord>,
        notes_shifts: bool,
    ) -> Result<(Rewrite<'t>, Trail)> {
        let (stored, work) = (self.records, self.work);
        let Some(new) = new.filter(|_| stored.each.is_empty()) else {
            let (rewrite, shifts) =
                self.write(Appended { records: stored, new: None }, notes_shifts)?;
            return Ok((rewrite, Trail { shifts, new_record: None }));
        };
        new.holder.with_records(|records| {
            let edits = self
                .streams
                .iter()
                .map(|stream| stream.edit)
                .filter(|edit| edit.path.is_from_record());
            let own = Targets::select(edits, records, work)?
                .ok_or(Error::Internal("a path from @ needed a selection"))?;
            let (rewrite, _) = own.write(Appended { records, new: None }, false)?;
            work.build(rewrite.new_len())?;
            let edited = Holder(Vec::joined(rewrite.pieces(&new.holder.0)?));
            self.streams.insert(0, Stream::new(&new.append, stored, work));
            let (rewrite, shifts) = self.write(Appended { records, new: edited.value() }, false)?;
            Ok((rewrite, Trail { shifts, new_record: Some(edited) }))
        })
    }

    fn write(
        mut self,
        appended: Appended<'_>,
        notes_shifts: bool,
    ) -> Result<(Rewrite<'t>, Shifts)> {
        let body = self.records.search.document().object(Subject::Stored)?.body;
        let mut writer = Writer::new(body, notes_shifts, self.work);
        let mut failure = Failure(None);
        for (index, stream) in self.streams.iter_mut().enumerate() {
            if stream.next.is_none() {
                failure.note(index, stream.advance());
            }
        }
        let (mut group, mut replaced_until) = (SmallVec::<[Target<'s, 't>; 2]>::new(), 0);
        while let Some(at) = self.streams.iter().filter_map(Stream::offset).min() {
            self.take_group(at, &mut group, &mut failure)?;
            give_way(&mut group);
            let inside_earlier =
                group.first().filter(|_| at < replaced_until).map(|target| target.edit);
            if let Some(edit) = inside_earlier.or_else(|| overlapping(&group)) {
                let overlap = Error::OverlappingEdits.in_clause(edit.clause);
                // After a failure, targets that a `REMOVE` would give way to are no longer taken.
                return Err(failure.0.map_or(overlap, |(_, error)| error));
            }
            if let Some(whole) = group.iter().find(|target| target.is_whole_value()) {
                replaced_until = whole.value.span.end;
            }
            apply(&mut group, appended, &mut writer, &mut failure, self.work);
        }
        failure.0.map_or_else(|| writer.finish(), |(_, error)| Err(error))
    }

    /// Takes the targets in the value that begins at `at`, in the order of their edits.
    fn take_group(
        &mut self,
        at: usize,
        group: &mut SmallVec<[Target<'s, 't>; 2]>,
        failure: &mut Failure,
    ) -> Result<()> {
        let edits = self.streams.len();
        for (index, stream) in self.streams.iter_mut().enumerate() {
            let Some(reach) = stream.next.take_if(|reach| reach.value().span.start == at) else {
                continue;
            };
            let (edit, mut missing) = (stream.edit, stream.edit.path.names.tokens());
            let (value, found) = match reach {
                Reach::Found(value) => (value, usize::MAX),
                Reach::Short(value, found) => (value, found),
            };
            missing.by_ref().take(found).for_each(drop);
            let target = Target { index, edit, value, missing };
            // Each target is compared with the next of every edit, and with all of its group.
            self.work.spend(target.price() + price::OTHER_EDIT * (edits + 4 * group.len()))?;
            if edit.path.selection.is_some() && failure.0.is_none() {
                failure.note(index, stream.advance());
            }
            group.push(target);
        }
        Ok(())
    }
}

impl<'s, 't: 's> Stream<'s, 't> {
    fn new(edit: &'t Edit<'t>, records: Records<'s>, work: &'s Work) -> Self {
        let mut reaches = records.follow(&edit.path, !edit.appends(), work);
        if edit.needs_target() {
            reaches.require_elements();
        }
        Self { edit, reaches, next: None }
    }

    fn offset(&self) -> Option<usize> {
        self.next.as_ref().map(|reach| reach.value().span.start)
    }

    fn advance(&mut self) -> Result<()> {
        self.next =
            self.reaches.next().transpose().map_err(|error| error.in_clause(self.edit.clause))?;
        Ok(())
    }
}

impl<'s> Target<'s, '_> {
    fn stored(&self) -> Option<&Value<'s>> {
        self.missing.is_empty().then_some(&self.value)
    }

    fn is_whole_value(&self) -> bool {
        self.missing.is_empty() && !self.edit.appends()
    }

    fn price(&self) -> usize {
        let names = self.missing.clone().map(|name| price::TARGET + name.len());
        price::TARGET + names.sum::<usize>()
    }
}

/// Drops each `REMOVE` with a path that has nothing to remove, or whose value is the very target of
/// another edit.
fn give_way(group: &mut SmallVec<[Target<'_, '_>; 2]>) {
    let mut taken =
        group.iter().any(|target| target.stored().is_some() && !target.edit.gives_way());
    group.retain(|target| {
        !target.edit.gives_way()
            || target.stored().is_some() && !std::mem::replace(&mut taken, true)
    });
}

/// An edit whose target is another's, or lies inside it.
fn overlapping<'t>(group: &[Target<'_, 't>]) -> Option<&'t Edit<'t>> {
    group.iter().filter(|outer| !outer.edit.appends()).find_map(|outer| {
        let is_inside = |inner: &&Target<'_, 't>| {
            inner.index != outer.index && outer.missing.covers(&inner.missing)
        };
        group.iter().find(is_inside).map(|inner| inner.edit)
    })
}

/// Makes the edits of one group, and leaves it empty.
fn apply<'t>(
    group: &mut SmallVec<[Target<'_, 't>; 2]>,
    appended: Appended<'_>,
    writer: &mut Writer<'_, 't>,
    failure: &mut Failure,
    work: &Work,
) {
    for Target { index, edit, value, missing } in group.drain(..) {
        let stored = missing.is_empty().then_some(&value);
        let text = match (&edit.action, stored, value.kind) {
            (Action::Remove, ..) | (_, Some(_), _) | (_, None, b'{') => {
                edit.action.new_text(stored, work).and_then(|text| match text {
                    None if edit.appends() => appended.text(edit, &value, work),
                    text => Ok(text),
                })
            }
            (_, None, b'[') => Err(fault(Fault::NoElement)),
            (_, None, _) => Err(fault(Fault::ThroughScalar)),
        };
        let written = match text {
            Err(error) => {
                failure.note(index, Err(error.in_clause(edit.clause)));
                continue;
            }
            Ok(_) if failure.0.is_some() => continue,
            Ok(Some(text)) if stored.is_some() && !edit.appends() => writer.replace(&value, text),
            Ok(Some(text)) => {
                writer.add(&value, Addition { names: missing, text, appends: edit.appends() })
            }
            Ok(None) if stored.is_some() && matches!(edit.action, Action::Remove) => {
                writer.remove(&value)
            }
            Ok(None) => Ok(()),
        };
        failure.note(usize::MAX, written);
    }
}

/// The error of the earliest edit that has failed so far, wherever its target is in the payload.
struct Failure(Option<(usize, Error)>);

impl Failure {
    fn note(&mut self, index: usize, result: Result<()>) {
        if let Err(error) = result
            && self.0.as_ref().is_none_or(|(earliest, _)| index < *earliest)
        {
            self.0 = Some((index, error));
        }
    }
}
