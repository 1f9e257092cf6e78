//! Judges a step against its entry.

use crate::decide::case::{Aim, Case};
use crate::decide::picks::{Picked, sources};
use crate::decide::refusal::Refusal;
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::json::condition::Condition;
use crate::json::edit::{self, Targets};
use crate::json::locate::Search;
use crate::json::rewrite::Rewrite;
use crate::settings::Settings;
use crate::work::Work;

pub enum Verdict<'t, 'a> {
    Refused(Refusal<'t, 'a>),
    Passed(Plan<'t, 'a>),
}

/// A step whose witness and conditions hold. Only [`judge`] makes one.
pub struct Plan<'t, 'a> {
    case: &'t Case<'t, 'a>,
    /// Most steps need no search.
    found: Option<Box<Found<'t>>>,
}

/// What the search for a step's conditions and edits has found besides, which spares a second one.
/// An error in here counts only if no other step refuses the command.
#[derive(Default)]
pub struct Found<'t> {
    /// From the stored payload: the picks of a step that keeps its entry, and otherwise its `WAS`.
    pub picked: Option<Result<Picked<'t>>>,
    /// The ranges that edits replace.
    pub rewrite: Option<Result<Rewrite<'t>>>,
    /// The picks from the result of those edits, where they are known already.
    pub picked_after: Option<Picked<'t>>,
}

/// Fails if the step is past the `work` that is left, or if its conditions or the selections that it
/// needs can't be judged.
#[inline]
pub fn judge<'t, 'a>(case: &'t Case<'t, 'a>, work: &Work) -> Result<Verdict<'t, 'a>> {
    if case.status != Status::Ok {
        return Ok(Verdict::Refused(Refusal::new(case, case.status)));
    }
    work.spend(case.cost())?;
    if case.step.conditions.is_empty() && case.step.edits().is_empty() {
        return Ok(Verdict::Passed(Plan { case, found: None }));
    }
    case.with_search(|search| judge_members(case, search, work))
}

fn judge_members<'t, 'a>(
    case: &'t Case<'t, 'a>,
    search: &Search<'t>,
    work: &Work,
) -> Result<Verdict<'t, 'a>> {
    let (step, picks, edits) = (case.step, case.step.picks(), case.step.edits());
    let has_picks = !picks.is_empty() && case.entry.is_some();
    let pick_all =
        || has_picks.then(|| Picked::from(picks.iter().map(|pick| &pick.source), search, work));
    let targets = match Condition::all_hold(&step.conditions, search, work)? {
        true => Targets::select(edits, search, work)?,
        false => None,
    };
    let Some(targets) = targets else {
        return Ok(Verdict::Refused(Refusal::new(case, Status::Unmet).with_picks(pick_all())));
    };
    let mut found = Found::default();
    match case.aim {
        Aim::Status => return Ok(Verdict::Passed(Plan { case, found: None })),
        _ if step.operation.keeps_entry() => found.picked = pick_all(),
        _ => found.picked = has_picks.then(|| Picked::from(sources(picks, true), search, work)),
    }
    if !edits.is_empty() {
        found.rewrite = Some(targets.rewrite());
        let after =
            sources(picks, false).map(|source| edit::value_after(edits, search, &source.path));
        found.picked_after = after.collect::<Option<_>>().map(Picked);
    }
    Ok(Verdict::Passed(Plan { case, found: Some(Box::new(found)) }))
}

/// Fails, with the number of a case, unless `vstate.max-work` covers them all. It goes by the stored
/// lengths alone, so that a command on many keys is turned down before the first is searched.
pub fn check_work<'t, 'a: 't>(
    cases: impl IntoIterator<Item = (usize, &'t Case<'t, 'a>)>,
    settings: &Settings,
) -> std::result::Result<(), (usize, Error)> {
    let work = Work::within(settings);
    cases.into_iter().try_for_each(|(index, case)| work.spend(case.cost()).map_err(|e| (index, e)))
}

impl<'t, 'a> Plan<'t, 'a> {
    #[inline]
    pub fn into_parts(self) -> (&'t Case<'t, 'a>, Option<Box<Found<'t>>>) {
        (self.case, self.found)
    }

    /// For a step that passed in a transaction which another step refuses.
    pub fn overruled(self) -> Refusal<'t, 'a> {
        let found = self.found.filter(|_| self.case.step.operation.keeps_entry());
        Refusal::new(self.case, Status::Ok).with_picks(found.and_then(|found| found.picked))
    }
}
