//! Judges a step against its entry.

use crate::decide::case::{Aim, Case};
use crate::decide::picks::Picked;
use crate::decide::refusal::Refusal;
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::json::condition::Condition;
use crate::json::edit;
use crate::json::locate::Search;
use crate::json::rewrite::Rewrite;
use crate::request::step::Operation;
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
    found: Option<Box<Found<'t, 'a>>>,
}

/// What the search for a step's conditions and edits has found besides, which spares a second one.
/// An error in here counts only if no other step refuses the command.
#[derive(Default)]
pub struct Found<'t, 'a> {
    /// The picks of a step that keeps its entry.
    pub picked: Option<Result<Picked<'t>>>,
    /// The ranges that edits replace.
    pub rewrite: Option<Result<Rewrite<'a>>>,
    /// The picks from the result of those edits, where they are known already.
    pub picked_after: Option<Picked<'t>>,
}

/// Fails if the step is past the `work` that is left, or if its conditions can't be judged.
#[inline]
pub fn judge<'t, 'a>(case: &'t Case<'t, 'a>, work: &Work) -> Result<Verdict<'t, 'a>> {
    if case.status != Status::Ok {
        return Ok(Verdict::Refused(Refusal::new(case, case.status)));
    }
    work.spend(case.cost())?;
    if case.step.conditions.is_empty() && case.step.edits().is_empty() {
        return Ok(Verdict::Passed(Plan { case, found: None }));
    }
    case.with_search(|search| judge_members(case, search))
}

fn judge_members<'t, 'a>(case: &'t Case<'t, 'a>, search: &Search<'t>) -> Result<Verdict<'t, 'a>> {
    let step = case.step;
    let pick = || (!step.picks().is_empty()).then(|| Picked::from(step.picks(), search));
    if !Condition::all_hold(&step.conditions, search)? {
        return Ok(Verdict::Refused(Refusal::new(case, Status::Unmet).with_picks(pick())));
    }
    let found = match &step.operation {
        _ if case.aim == Aim::Status => None,
        Operation::Check | Operation::Renew => Some(Found { picked: pick(), ..Found::default() }),
        Operation::Edit(edits) => Some(Found {
            picked: None,
            rewrite: Some(edit::plan(edits, search, case.leftover_frame_len())),
            picked_after: edit::values_after(edits, search, step.picks()).map(Picked),
        }),
        _ => None,
    };
    Ok(Verdict::Passed(Plan { case, found: found.map(Box::new) }))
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
    pub fn case(&self) -> &'t Case<'t, 'a> {
        self.case
    }

    #[inline]
    pub fn into_parts(self) -> (&'t Case<'t, 'a>, Option<Box<Found<'t, 'a>>>) {
        (self.case, self.found)
    }

    /// For a step that passed in a transaction which another step refuses.
    pub fn overruled(self) -> Refusal<'t, 'a> {
        Refusal::new(self.case, Status::Ok).with_picks(self.found.and_then(|found| found.picked))
    }
}
