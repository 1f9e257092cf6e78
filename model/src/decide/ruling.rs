//! Whether all the steps of a command may be applied.

use crate::decide::trial::Trial;
use crate::decide::work::Work;
use crate::entry::witness::Status;
use crate::error::Result;
use crate::request::step::Operation;
use crate::settings::Settings;

/// Judges all the steps of a command. True if they may be applied. `refused` says that something
/// else refuses the command already.
#[inline]
pub fn rule(trials: &mut [Trial<'_, '_>], refused: bool, settings: &Settings) -> Result<bool> {
    let may_apply = !refused && all_hold(trials);
    // Most commands have no pass to make here, and are within the limit whatever they read.
    let is_plain = |trial: &Trial<'_, '_>| {
        trial.step.conditions.is_empty() && !matches!(trial.step.operation, Operation::Edit(_))
    };
    let stored = trials.iter().fold(0, |sum, trial| trial.stored_len().saturating_add(sum));
    if stored <= settings.max_work && trials.iter().all(is_plain) {
        return Ok(may_apply);
    }
    rule_on_payloads(trials, may_apply, settings)
}

fn all_hold(trials: &[Trial<'_, '_>]) -> bool {
    trials.iter().all(|trial| trial.status == Status::Ok)
}

fn rule_on_payloads(
    trials: &mut [Trial<'_, '_>],
    may_apply: bool,
    settings: &Settings,
) -> Result<bool> {
    if may_apply {
        check_work(trials, settings, |trial| {
            let operation = &trial.step.operation;
            trial.awaits_conditions()
                || operation.rewrites()
                || operation.keeps_entry() && trial.fetches()
                || trial.logged
        })?;
    } else if check_work(trials, settings, Trial::awaits_conditions).is_err() {
        // Conditions that can't be judged never turn a refusal into an error.
        let unjudged = trials.iter_mut().filter(|trial| trial.awaits_conditions());
        unjudged.for_each(|trial| trial.status = Status::Unmet);
    }
    trials.iter_mut().for_each(|trial| trial.examine(may_apply));
    let applies = may_apply && all_hold(trials);
    for trial in trials.iter_mut() {
        match trial.take_unjudged() {
            Some(error) if applies || error.bug().is_some() => return Err(trial.named(error)),
            Some(_) => trial.status = Status::Unmet,
            None => {}
        }
    }
    if !applies {
        let mut work = Work::within(settings);
        trials.iter_mut().try_for_each(|trial| trial.afford_fetch(&mut work))?;
    }
    Ok(applies)
}

/// Fails if the steps that `read` their stored payloads have more of them than `vstate.max-work`.
fn check_work<'t, 'a>(
    trials: &[Trial<'t, 'a>],
    settings: &Settings,
    read: impl Fn(&Trial<'t, 'a>) -> bool,
) -> Result<()> {
    let mut work = Work::within(settings);
    let mut readers = trials.iter().filter(|trial| read(trial));
    readers.try_for_each(|trial| work.spend(trial.stored_len()).map_err(|error| trial.named(error)))
}
