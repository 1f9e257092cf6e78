//! Whether a wait is over, and its reply.

use super::allowance::{Allowance, price};
use super::reading::Reading;
use crate::decide::fetch;
use crate::decide::judge::{require_passes, status};
use crate::decide::outcome::Outcome;
use crate::entry::frame::KeyValue;
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::json::locate::Query;
use crate::request::step::Step;
use crate::request::wait::Wait;
use crate::settings::Settings;
use crate::work::Work;
use smallvec::SmallVec;
use std::sync::Arc;

/// The outcome of each key that isn't `OK`, with its index. While there is none, the wait goes on.
pub type Ending = Vec<(usize, Outcome)>;

/// Judges all the keys of a wait, which hold these `values`.
pub fn check(
    wait: &Wait,
    values: &[KeyValue<'_>],
    allowance: &mut Allowance,
    settings: &Settings,
) -> Result<Ending> {
    allowance.spend(price::WAKE + values.len() * (price::KEY + wait.footprint));
    let query = query(&[wait], false);
    let readings: Vec<_> = values.iter().map(|&value| Reading::new(value, query.clone())).collect();
    check_keys(wait, readings.iter().enumerate(), allowance, settings)
}

/// The pointers and filters of all these waits. `None` if none of them reads a member. The filters of
/// picks are applied only if the waits are `likely_to_end`.
pub(super) fn query(waits: &[&Wait], likely_to_end: bool) -> Option<Arc<Query>> {
    let checks = waits.iter().map(|wait| &wait.check);
    checks.clone().find(|check| check.paths().next().is_some())?;
    let conditions =
        checks.clone().flat_map(|check| &check.conditions).map(|condition| condition.needs(true));
    let picks = checks.clone().filter(|_| likely_to_end).flat_map(Step::picks);
    let filters = conditions.chain(picks.map(|pick| pick.source.path.needs()));
    let mut query = Query::with_filters(checks.flat_map(Step::pointers), [], filters);
    query.is_for_many = likely_to_end || waits.len() > 1;
    Some(query.into())
}

/// Judges some of the keys of a wait, each given with its index, in their order. The first error is
/// the whole reply. What is searched and fetched comes off the `allowance`.
pub(super) fn check_keys<'t>(
    wait: &'t Wait,
    keys: impl Iterator<Item = (usize, &'t Reading<'t>)>,
    allowance: &mut Allowance,
    settings: &Settings,
) -> Result<Ending> {
    let work = Work::within(settings);
    let ending = outcomes(wait, keys, &work);
    let fetched: usize = ending.iter().flatten().map(|(_, outcome)| outcome.fetched.size()).sum();
    allowance.spend(work.spent().saturating_add(fetched * price::FETCHED));
    ending
}

fn outcomes<'t>(
    wait: &'t Wait,
    keys: impl Iterator<Item = (usize, &'t Reading<'t>)>,
    work: &Work,
) -> Result<Ending> {
    let mut cases = SmallVec::<[_; 1]>::new();
    for (index, reading) in keys {
        let witness = *wait.witnesses.get(index).ok_or(Error::Internal("a key has no witness"))?;
        let case = reading.case(&wait.check, witness, work);
        cases.push((index, case.map_err(|error| wait.error_on(index, error))?));
    }
    require_passes(cases.iter().map(|(index, case)| (*index, case)), work)
        .map_err(|(index, error)| wait.error_on(index, error))?;
    let mut ending = Ending::new();
    for (index, case) in &cases {
        let outcome = status(case, work).and_then(|status| match status {
            Status::Ok => Ok(None),
            refusal => fetch::refusal(case, refusal, work).map(Some),
        });
        if let Some(outcome) = outcome.map_err(|error| wait.error_on(*index, error))? {
            ending.push((*index, outcome));
        }
    }
    Ok(ending)
}
