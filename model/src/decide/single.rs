//! Decides a command on one key.

use crate::decide::build::{Env, build};
use crate::decide::case::Case;
use crate::decide::decision::Decision;
use crate::decide::fetch;
use crate::decide::judge::{self, Verdict, judge};
use crate::decide::operation::CheckedOperation;
use crate::decide::outcome::Outcome;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::witness::Status;
use crate::error::Result;
use crate::request::step::Step;
use crate::work::Work;

/// A `CHECK`, which needs no new version and writes nothing.
#[inline]
pub fn check(step: &Step<'_>, entry: Option<Entry<'_>>, work: &Work) -> Result<Outcome> {
    let case = Case::new(step, entry, &work.settings);
    match judge::status(&case, work)? {
        Status::Ok => {
            let fetched = fetch::kept(&case, Status::Ok, work)?;
            Ok(Outcome { status: Status::Ok, reported: case.version.into(), fetched })
        }
        status => fetch::refusal(&case, status, work),
    }
}

/// Any other command.
#[inline]
pub fn decide<'a, B>(
    step: &'a Step<'a>,
    stored: KeyValue<'_>,
    env: &mut Env<'_>,
) -> Result<Decision<'a, B>> {
    let operation = CheckedOperation::of(step, env.work)?;
    let case = Case::new(step, stored.entry()?, &env.work.settings);
    match judge(&case, operation, env.work)? {
        Verdict::Passed(plan) => Ok(build(plan, env)),
        Verdict::Refused(status) => fetch::refusal(&case, status, env.work).map(Decision::from),
    }
}
