//! Whether a wait is over, and its reply.

use crate::decide::outcome::Outcome;
use crate::decide::trial::Trial;
use crate::decide::work::Work;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::{Error, Result, Subject};
use crate::json::locate::{Query, Search};
use crate::request::wait::Wait;
use crate::settings::Settings;
use std::cell::OnceCell;
use std::rc::Rc;

/// The outcome of each key that isn't `OK`, with its index. While there is none, the wait goes on.
pub type Ending = Vec<(usize, Outcome)>;

/// A key's value, and the passes over it that all its waiters share.
pub struct Look<'q, 't> {
    stored: KeyValue<'t>,
    query: &'q Rc<Query>,
    settings: Settings,
    search: OnceCell<Search<'t>>,
    digest: OnceCell<Version>,
}

impl<'q, 't> Look<'q, 't> {
    /// `query` has the pointers of every wait that will be judged.
    pub fn new(stored: KeyValue<'t>, query: &'q Rc<Query>, settings: Settings) -> Self {
        Self { stored, query, settings, search: OnceCell::new(), digest: OnceCell::new() }
    }

    pub fn bears_out(&self, witness: Witness) -> bool {
        let entry = self.stored.entry();
        entry.is_ok_and(|entry| witness.status(self.version(witness, entry), entry) == Status::Ok)
    }

    /// The trial of the key with this `index` in `wait`, unless it says `OK`.
    pub fn objection(
        &self,
        wait: &'t Wait,
        index: usize,
        work: &mut Work,
    ) -> Result<Option<Trial<'t, 'static>>> {
        let mut trial = self.trial(wait, index)?;
        let document = trial.document();
        let search = || {
            self.search.get_or_init(|| Search::new(self.query.clone(), document, Subject::Stored))
        };
        let judged = trial.awaits_conditions();
        if judged {
            work.spend(trial.stored_len())?;
            trial.judge_conditions(search());
            trial.take_unjudged().map_or(Ok(()), Err)?;
        }
        if trial.status == Status::Ok {
            return Ok(None);
        }
        let picks = trial.entry.is_some() && !wait.check.picks().is_empty();
        if picks && (judged || work.spend(trial.stored_len()).is_ok()) {
            trial.note_picks(search());
        }
        Ok(Some(trial))
    }

    fn trial(&self, wait: &'t Wait, index: usize) -> Result<Trial<'t, 'static>> {
        let witness = *wait.witnesses.get(index).ok_or(Error::Internal("a key has no witness"))?;
        let entry = self.stored.entry()?;
        Ok(Trial::knowing(self.version(witness, entry), &wait.check, witness, entry))
    }

    fn version(&self, witness: Witness, entry: Option<Entry<'_>>) -> Option<Version> {
        entry.map(|entry| match witness.uses_digest(self.settings.digest_legacy) {
            true => *self.digest.get_or_init(|| entry.version(true)),
            false => entry.version(false),
        })
    }
}

/// Looks at all the keys of a wait, which hold these `values`.
pub fn check(wait: &Wait, values: &[KeyValue<'_>], settings: &Settings) -> Result<Ending> {
    let query = Rc::new(Query::new(wait.check.pointers(), []));
    let looks: Vec<_> = values.iter().map(|&stored| Look::new(stored, &query, *settings)).collect();
    // The types and the lengths first, so that no pass is made in vain.
    let mut work = Work::within(settings);
    for (index, look) in looks.iter().enumerate() {
        let trial = look.trial(wait, index);
        let len = trial.map(|trial| if trial.awaits_conditions() { trial.stored_len() } else { 0 });
        len.and_then(|len| work.spend(len)).map_err(|error| wait.error_on(index, error))?;
    }
    let mut work = Work::within(settings);
    let objections = looks.into_iter().enumerate().filter_map(|(index, look)| {
        Some((index, look.objection(wait, index, &mut work).transpose()?))
    });
    reply(wait, objections.collect(), settings)
}

/// What a key has against a wait going on, with the key's index.
pub type Objection<'t> = (usize, Result<Trial<'t, 'static>>);

/// The first error is the whole reply.
pub fn reply(
    wait: &Wait,
    mut objections: Vec<Objection<'_>>,
    settings: &Settings,
) -> Result<Ending> {
    objections.sort_by_key(|(index, _)| *index);
    let mut work = Work::within(settings);
    let mut outcome = |trial: Result<Trial<'_, '_>>| {
        let mut trial = trial?;
        trial.afford_fetch(&mut work)?;
        trial.refused()
    };
    let named = objections.into_iter().map(|(index, trial)| match outcome(trial) {
        Ok(outcome) => Ok((index, outcome)),
        Err(error) => Err(wait.error_on(index, error)),
    });
    named.collect()
}
