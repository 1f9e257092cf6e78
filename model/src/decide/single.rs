//! Decides a command on one key.

use crate::buffer::Buffer;
use crate::decide::build::{CheckedOperation, Env, Timing, build, checked};
use crate::decide::case::Case;
use crate::decide::decision::Decision;
use crate::decide::judge::{Verdict, judge};
use crate::decide::outcome::Outcome;
use crate::entry::frame::{Entry, KeyValue};
use crate::error::Result;
use crate::request::step::Step;
use crate::settings::Settings;
use crate::work::Work;

/// A `CHECK`, which writes nothing.
#[inline]
pub fn check(step: &Step<'_>, entry: Option<Entry<'_>>, settings: &Settings) -> Result<Outcome> {
    let (case, work) = (Case::new(step, entry, settings), Work::within(settings));
    match judge(&case, &work)? {
        Verdict::Passed(plan) => checked(plan, &work),
        Verdict::Refused(refusal) => refusal.outcome(&Work::within(settings)),
    }
}

/// Any other command.
#[inline]
pub fn decide<'a, B: Buffer>(
    step: &Step<'a>,
    stored: KeyValue<'_>,
    env: &mut Env<'_>,
) -> Result<Decision<'a, B>> {
    let settings = &env.settings;
    let operation = CheckedOperation::of(step, settings)?;
    let (case, work) = (Case::new(step, stored.entry()?, settings), Work::within(settings));
    match judge(&case, &work)? {
        Verdict::Passed(plan) => build(plan, operation, Timing::AtOnce, env, &work),
        Verdict::Refused(refusal) => refusal.outcome(&Work::within(settings)).map(Decision::from),
    }
}
