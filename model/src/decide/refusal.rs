//! The outcome of a step whose key stays as it is.

use crate::decide::case::Case;
use crate::decide::outcome::{Fetched, Outcome, PayloadCopy};
use crate::decide::picks::Picked;
use crate::entry::witness::Status;
use crate::error::Result;
use crate::request::step::Fetch;
use crate::work::Work;

pub struct Refusal<'t, 'a> {
    case: &'t Case<'t, 'a>,
    status: Status,
    /// The picks, if a search that was made anyway has found them.
    picked: Option<Box<Result<Picked<'t>>>>,
}

impl<'t, 'a> Refusal<'t, 'a> {
    #[inline]
    pub fn new(case: &'t Case<'t, 'a>, status: Status) -> Self {
        Self { case, status, picked: None }
    }

    pub fn with_picks(self, picked: Option<Result<Picked<'t>>>) -> Self {
        Self { picked: picked.map(Box::new), ..self }
    }

    /// What it fetches counts as `work`. A pick never turns a refusal into an error: it is nil
    /// instead. A payload has no such way out, since nil would say that there is no key.
    #[inline]
    pub fn outcome(self, work: &Work) -> Result<Outcome> {
        let Self { case, status, picked } = self;
        let bare = Outcome::bare(status, case.version.into());
        if let Fetch::Nothing = case.step.fetch {
            return Ok(bare);
        }
        let fetched = work
            .spend(if case.fetches(status) { case.stored_len() } else { 0 })
            .and_then(|()| fetch_stored(case, status, picked.map(|picked| *picked), work));
        let fetched = match (fetched, &case.step.fetch) {
            (Err(error), Fetch::Picks(_)) if error.bug().is_none() => Fetched::Nil,
            (fetched, _) => fetched?,
        };
        Ok(Outcome { fetched, ..bare })
    }
}

/// What a step fetches from its stored payload. `picked` has the picks if they are known already.
pub(super) fn fetch_stored<'t>(
    case: &Case<'t, '_>,
    status: Status,
    picked: Option<Result<Picked<'t>>>,
    work: &Work,
) -> Result<Fetched> {
    Ok(match (&case.step.fetch, case.entry.filter(|_| case.fetches(status))) {
        (Fetch::Nothing, _) => Fetched::NotAsked,
        (_, None) => Fetched::Nil,
        (Fetch::Payload, Some(entry)) => Fetched::Payload(PayloadCopy::of(entry)),
        (Fetch::Picks(picks), Some(_)) => {
            let sources = picks.iter().map(|pick| &pick.source);
            let pick = || case.with_search(|search| Picked::from(sources, search, work));
            Fetched::Picks(picked.unwrap_or_else(pick)?.copy())
        }
    })
}
