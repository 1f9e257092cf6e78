//! Whether a wait is over, and its reply.

use super::reading::Reading;
use crate::decide::judge::{Verdict, check_work, judge};
use crate::decide::outcome::Outcome;
use crate::entry::frame::KeyValue;
use crate::error::{Error, Result};
use crate::request::wait::Wait;
use crate::settings::Settings;
use crate::work::Work;
use smallvec::SmallVec;

/// The outcome of each key that isn't `OK`, with its index. While there is none, the wait goes on.
pub type Ending = Vec<(usize, Outcome)>;

/// Judges all the keys of a wait, which hold these `values`.
pub fn check(wait: &Wait, values: &[KeyValue<'_>], settings: &Settings) -> Result<Ending> {
    let readings: Vec<_> = values.iter().map(|&stored| Reading::new(stored, None)).collect();
    check_keys(wait, readings.iter().enumerate(), &Work::within(settings), settings)
}

/// Judges some of the keys of a wait, each given with its index, in their order. The first error is
/// the whole reply.
pub(super) fn check_keys<'t>(
    wait: &'t Wait,
    keys: impl Iterator<Item = (usize, &'t Reading<'t>)>,
    work: &Work,
    settings: &Settings,
) -> Result<Ending> {
    let mut cases = SmallVec::<[_; 1]>::new();
    for (index, reading) in keys {
        let witness = *wait.witnesses.get(index).ok_or(Error::Internal("a key has no witness"))?;
        let case = reading.case(&wait.check, witness, settings);
        cases.push((index, case.map_err(|error| wait.error_on(index, error))?));
    }
    check_work(cases.iter().map(|(index, case)| (*index, case)), settings)
        .map_err(|(index, error)| wait.error_on(index, error))?;
    let (mut ending, fetching) = (Ending::new(), Work::within(settings));
    for (index, case) in &cases {
        let outcome = judge(case, work).and_then(|verdict| match verdict {
            Verdict::Passed(_) => Ok(None),
            Verdict::Refused(refusal) => refusal.outcome(&fetching).map(Some),
        });
        let outcome = outcome.map_err(|error| wait.error_on(*index, error))?;
        ending.extend(outcome.map(|outcome| (*index, outcome)));
    }
    Ok(ending)
}
