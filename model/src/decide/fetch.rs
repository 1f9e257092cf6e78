//! What `GET`, `PICK` and `WAS` add to a step's outcome.

use crate::decide::case::Case;
use crate::decide::outcome::{Fetched, Outcome, PayloadCopy, Picks};
use crate::decide::picks::{self, Picker, interleave, sources};
use crate::entry::payload::Payload;
use crate::entry::witness::Status;
use crate::error::{Result, Subject};
use crate::json::edit::{Edited, Trail};
use crate::json::locate::{Records, Search};
use crate::json::path::Source;
use crate::request::step::Fetch;
use crate::work::Work;
use std::borrow::Cow;

/// The outcome of a step that is refused, or that another step of its transaction refuses.
///
/// A pick never turns a refusal into an error: it is nil instead. A payload has no such way out, since
/// nil would say that there is no key.
#[inline]
pub fn refusal(case: &Case<'_, '_>, status: Status, work: &Work) -> Result<Outcome> {
    let fetched = match (kept(case, status, work), &case.step.fetch) {
        (Err(error), Fetch::Picks(_)) if error.bug().is_none() => Fetched::Nil,
        (fetched, _) => fetched?,
    };
    Ok(Outcome { status, reported: case.version.into(), fetched })
}

/// For a step that leaves its entry as it is.
#[inline]
pub(super) fn kept(case: &Case<'_, '_>, status: Status, work: &Work) -> Result<Fetched> {
    Ok(match (&case.step.fetch, case.entry) {
        (Fetch::Nothing, _) => Fetched::NotAsked,
        (_, None) => Fetched::Nil,
        (Fetch::Payload, _) if case.step.caller_has_payload(case.witness, case.version, status) => {
            Fetched::Nil
        }
        (Fetch::Payload, Some(entry)) => {
            Fetched::Payload(PayloadCopy::of(entry.payload_parts().into_iter(), work)?)
        }
        (Fetch::Picks(picks), Some(_)) => {
            let sources = picks.iter().map(|pick| &pick.source);
            let records = match sources.clone().any(|source| source.path.is_from_record()) {
                true => case.records(work)?,
                false => Records { search: case.search(), each: &[] },
            };
            Fetched::Picks(picks::from_records(sources, records, work)?)
        }
    })
}

pub(super) fn deleted(case: &Case<'_, '_>, work: &Work) -> Result<Fetched> {
    Ok(match &case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        Fetch::Picks(picks) if case.step.has_was() && case.entry.is_some() => {
            Fetched::Picks(interleave(picks, before(case, work)?, Picks::new()))
        }
        Fetch::Payload | Fetch::Picks(_) => Fetched::Nil,
    })
}

/// For a step whose result is `payload`, with the `trail` of its edits if it has any and picks.
/// It `is_stored` already if `IFCHANGED` leaves the write out.
#[inline]
pub(super) fn result(
    case: &Case<'_, '_>,
    payload: &Payload<'_>,
    trail: Option<&Trail>,
    is_stored: bool,
    work: &Work,
) -> Result<Fetched> {
    Ok(match &case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        Fetch::Payload if case.step.has_sent(|body| payload.has_body(body, case.entry))? => {
            Fetched::Nil
        }
        Fetch::Payload if is_stored => {
            Fetched::Payload(PayloadCopy::of(payload.pieces(case.entry)?, work)?)
        }
        Fetch::Payload => work.build(payload.size()).map(|()| Fetched::Written)?,
        Fetch::Picks(picks) => {
            let before = before(case, work)?;
            let after = match trail {
                Some(trail) => after_edits(case, payload, trail, work)?,
                None => after(case, payload, work)?,
            };
            Fetched::Picks(interleave(picks, before, after))
        }
    })
}

/// What each `WAS` finds.
fn before(case: &Case<'_, '_>, work: &Work) -> Result<Picks> {
    if case.entry.is_none() || !case.step.has_was() {
        return Ok(Picks::new());
    }
    picks::from_records(sources(case.step.picks(), true), case.records(work)?, work)
}

/// What each `PICK` finds.
fn after(case: &Case<'_, '_>, payload: &Payload<'_>, work: &Work) -> Result<Picks> {
    let sources = sources(case.step.picks(), false);
    if sources.clone().next().is_none() {
        return Ok(Picks::new());
    }
    let subject = if payload.sent_body().is_some() { Subject::Payload } else { Subject::Result };
    payload.with_document(case.entry, work, |document| {
        picks::from_document(sources, document, subject, work)
    })
}

/// The same after edits. The result is searched only for what the search before them doesn't tell.
fn after_edits(
    case: &Case<'_, '_>,
    payload: &Payload<'_>,
    trail: &Trail,
    work: &Work,
) -> Result<Picks> {
    let (step, stored) = (case.step, case.records(work)?);
    let edited = Edited {
        edits: step.edits(),
        choice: step.choice.as_deref(),
        search: stored.search,
        trail,
    };
    let (sources, mut picker) = (sources(step.picks(), false), Picker::new(payload.size(), work));
    let values = sources.clone().map(|source| edited.value(&source.path, work));
    if let Some(values) = values.collect::<Option<Vec<_>>>() {
        let copy = |(text, source): (Option<Cow<'_, _>>, &Source)| {
            picker.copy(text.as_deref()).map_err(|error| error.in_clause(source.clause))
        };
        return values.into_iter().zip(sources).map(copy).collect();
    }
    let items = sources
        .clone()
        .map(|source| edited.items(&source.path, work))
        .collect::<Result<Vec<_>>>()?;
    let sources = sources.zip(&items);
    let query = picks::query(
        sources.clone().filter(|(_, items)| items.is_none()).map(|(source, _)| source),
    );
    let has_records = sources.clone().any(|(source, _)| source.path.is_from_record());
    let moved = edited.moved(if has_records { stored.each } else { &[] }, work)?;
    payload.with_document(case.entry, work, |document| {
        let search = Search::new(query, document, Subject::Result);
        let records = Records { search: &search, each: &moved };
        let pick =
            |(source, items): (&Source, &Option<(u8, Vec<_>)>)| match (items, &trail.new_record) {
                (Some((opener, items)), _) => {
                    picker.pick(source, search.follow_known(&source.path, (*opener, items), work))
                }
                (None, Some(new)) if source.path.is_from_record() => new
                    .with_records(|new| picker.pick(source, new.follow(&source.path, true, work))),
                (None, _) => picker.pick(source, records.follow(&source.path, true, work)),
            };
        sources.map(pick).collect()
    })
}
