//! Judges all the steps of a transaction, which passes only if each of them does.

use super::{Conclusion, Part, Txn, TxnDecision};
use crate::decide::fetch;
use crate::decide::judge::{self, Plan, Verdict, judge, require_passes};
use crate::decide::operation::CheckedOperation;
use crate::decide::outcome::{Outcome, Reported};
use crate::decide::receipt::is_of_operation;
use crate::entry::frame::KeyValue;
use crate::entry::witness::Status;
use crate::error::Result;
use crate::request::txn::TxnStep;

impl<'a> Txn<'_, 'a> {
    /// A plan for each step on an entry, or `None` if one of them refuses. Both lists have an element
    /// for every step. An error of one step counts only if no other refuses.
    pub(super) fn judge_all(
        &self,
        operations: Vec<Option<CheckedOperation<'a>>>,
    ) -> Result<Option<Vec<Option<Plan<'a>>>>> {
        self.require_versions()?;
        let cases = self.parts.iter().enumerate();
        let cases = cases.filter_map(|(index, part)| Some((index, part.case.as_ref()?)));
        if cases.clone().any(|(_, case)| case.status != Status::Ok) {
            return Ok(None);
        }
        require_passes(cases.clone(), self.work).map_err(|(index, error)| error.in_step(index))?;
        let mut plans = Vec::with_capacity(self.parts.len());
        for (index, (part, operation)) in self.parts.iter().zip(operations).enumerate() {
            let verdict = part.case.as_ref().zip(operation);
            match verdict.map(|(case, operation)| judge(case, operation, self.work)) {
                None => plans.push(None),
                Some(Ok(Verdict::Passed(plan))) => plans.push(Some(plan)),
                Some(Ok(Verdict::Refused(_))) => return Ok(None),
                Some(Err(error)) => {
                    let refuses =
                        |case| judge::status(case, self.work).is_ok_and(|own| own != Status::Ok);
                    let is_overruled =
                        cases.clone().any(|(other, case)| other > index && refuses(case));
                    return if is_overruled && error.bug().is_none() {
                        Ok(None)
                    } else {
                        Err(error.in_step(index))
                    };
                }
            }
        }
        Ok(Some(plans))
    }

    /// Only a replay can do without the versions of the entries.
    fn require_versions(&self) -> Result<()> {
        self.undigested.map_or(Ok(()), |index| Err(self.work.exceeded().in_step(index)))
    }

    /// Each step tells whether its own conditions hold.
    pub(super) fn refuse<B>(&self) -> Result<TxnDecision<'a, B>> {
        self.require_versions()?;
        let outcomes = self.each(|Part { step, key, case }| match (case, step, key.stored) {
            (Some(case), ..) => {
                let status = match judge::status(case, self.work) {
                    // Conditions that can't be judged never turn a refusal into an error.
                    Err(error) if error.bug().is_none() => Status::Unmet,
                    status => status?,
                };
                fetch::refusal(case, status, self.work)
            }
            (None, TxnStep::Once(once), KeyValue::Text(stored)) => {
                let is_own =
                    once.operation.is_some_and(|operation| is_of_operation(stored, operation));
                Ok(Outcome::bare(
                    if is_own { Status::Applied } else { Status::Exists },
                    Reported::Nil,
                ))
            }
            (None, ..) => Ok(Outcome::bare(Status::Ok, key.counter.current())),
        })?;
        Ok(TxnDecision::without_writes(Conclusion::Refused, outcomes))
    }
}
