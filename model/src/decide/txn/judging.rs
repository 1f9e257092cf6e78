//! Judges all the steps of a transaction, which passes only if each of them does.

use super::{Txn, UNEVEN};
use crate::decide::case::{Aim, Case};
use crate::decide::judge::{Plan, Verdict, check_work, judge};
use crate::decide::outcome::{Outcome, Reported};
use crate::decide::refusal::Refusal;
use crate::entry::frame::KeyValue;
use crate::entry::witness::Status;
use crate::error::Result;
use crate::request::txn::TxnStep;
use crate::work::Work;

/// A case for each step on an entry, with the index of that step.
pub type Cases<'t, 'a> = [(usize, Case<'t, 'a>)];

pub enum Judged<'t, 'a> {
    /// One for each case.
    Passed(Vec<Plan<'t, 'a>>),
    /// One for each step.
    Refused(Vec<Outcome>),
}

impl<'t, 'a> Txn<'t, 'a> {
    /// `refused` says that the `ONCE` step refuses the transaction already.
    pub(super) fn cases(&self, refused: bool) -> Vec<(usize, Case<'t, 'a>)> {
        let mut cases = Vec::with_capacity(self.steps.len());
        for (index, (step, key)) in self.pairs().enumerate() {
            let TxnStep::Entry(step) = step else { continue };
            cases.push(match key.stored.entry() {
                Ok(entry) => (index, Case::new(step, entry, &self.settings)),
                // A taken receipt is answered before the types are checked.
                Err(_) => (index, Case::of_other_type(step)),
            });
        }
        let refused = refused || cases.iter().any(|(_, case)| case.status != Status::Ok);
        let log = self.log();
        for (_, case) in &mut cases {
            if refused {
                case.aim = Aim::Status;
            } else if log.is_some_and(|log| self.logs_stored_payload(log, case)) {
                case.aim = Aim::ApplyAndLog;
            }
        }
        cases
    }

    pub(super) fn judge_all(
        &self,
        cases: &'t Cases<'t, 'a>,
        work: &Work,
    ) -> Result<Judged<'t, 'a>> {
        if cases.iter().any(|(_, case)| case.aim == Aim::Status) {
            return self.refuse_all(cases).map(Judged::Refused);
        }
        check_work(cases.iter().map(|(index, case)| (*index, case)), &self.settings)
            .map_err(|(index, error)| error.in_step(index))?;
        let verdicts: Vec<_> = cases.iter().map(|(_, case)| judge(case, work)).collect();
        if verdicts.iter().any(|verdict| matches!(verdict, Ok(Verdict::Refused(_)))) {
            return self.outcomes(cases, verdicts).map(Judged::Refused);
        }
        let plans = verdicts.into_iter().zip(cases).map(|(verdict, (index, _))| match verdict {
            Ok(Verdict::Passed(plan)) => Ok(plan),
            Ok(Verdict::Refused(_)) => Err(UNEVEN),
            Err(error) => Err(error.in_step(*index)),
        });
        plans.collect::<Result<_>>().map(Judged::Passed)
    }

    /// The outcomes of a transaction that a witness or a receipt refuses. Each step still tells
    /// whether its own conditions hold.
    pub(super) fn refuse_all(&self, cases: &'t Cases<'t, 'a>) -> Result<Vec<Outcome>> {
        let numbered = cases.iter().map(|(index, case)| (*index, case));
        let work = match check_work(numbered, &self.settings) {
            Ok(()) => Work::within(&self.settings),
            Err(_) => Work::used_up(&self.settings),
        };
        self.outcomes(cases, cases.iter().map(|(_, case)| judge(case, &work)).collect())
    }

    fn outcomes(
        &self,
        cases: &'t Cases<'t, 'a>,
        verdicts: Vec<Result<Verdict<'t, 'a>>>,
    ) -> Result<Vec<Outcome>> {
        let mut refusals =
            verdicts.into_iter().zip(cases).map(|(verdict, (_, case))| match verdict {
                Ok(Verdict::Refused(refusal)) => Ok(refusal),
                Ok(Verdict::Passed(plan)) => Ok(plan.overruled()),
                Err(bug) if bug.bug().is_some() => Err(bug),
                // Conditions that can't be judged never turn a refusal into an error.
                Err(_) => Ok(Refusal::new(case, Status::Unmet)),
            });
        let work = Work::within(&self.settings);
        self.each(|step, key| match (step, key.stored) {
            (TxnStep::Entry(_), _) => refusals.next().ok_or(UNEVEN)??.outcome(&work),
            (TxnStep::Once(..), KeyValue::Text(_)) => {
                Ok(Outcome::bare(Status::Exists, Reported::Nil))
            }
            _ => Ok(Outcome::bare(Status::Ok, key.counter.current())),
        })
    }
}
