//! Turns a plan into a write and its outcome.

use crate::buffer::Buffer;
use crate::decide::case::Case;
use crate::decide::decision::{Decision, Replaced, Write};
use crate::decide::draft::Draft;
use crate::decide::judge::{Found, Plan};
use crate::decide::outcome::{Fetched, Outcome, PayloadCopy};
use crate::decide::picks::{Picked, interleave, sources};
use crate::decide::refusal::fetch_stored;
use crate::entry::expiry::Expiry;
use crate::entry::frame::{Entry, payload_len};
use crate::entry::payload::{Framed, Payload};
use crate::entry::stamper::Stamper;
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::error::{Error, Result, Subject};
use crate::json::patch::Patch;
use crate::json::rewrite::Rewrite;
use crate::request::step::{Fetch, Operation, Step};
use crate::settings::Settings;
use crate::splice::Splice;
use crate::work::Work;

/// What a decision needs besides the request and the stored state.
pub struct Env<'e> {
    pub settings: Settings,
    pub now_ms: i64,
    pub stamper: &'e mut Stamper,
}

/// An [`Operation`] whose operand has passed its checks.
pub enum CheckedOperation<'a> {
    Check,
    Store(Payload<'a>),
    /// A `CAS` whose payload has taken counts.
    Fill(Rewrite<'a>),
    Merge(Patch<'a>),
    Edit,
    Renew,
    Delete,
}

impl<'a> CheckedOperation<'a> {
    #[inline]
    pub fn of(step: &Step<'a>, settings: &Settings) -> Result<Self> {
        Ok(match step.operation {
            Operation::Check => Self::Check,
            Operation::Cas(sent) => {
                Self::Store(Payload::parse(sent, step.witness.names_legacy(), settings)?)
            }
            Operation::Patch(sent) => Self::Merge(Patch::parse(sent, settings)?),
            Operation::Edit(_) => Self::Edit,
            Operation::OversizedEdit => {
                return Err(Error::TooLarge(Subject::Operand, settings.max_payload));
            }
            Operation::Renew => Self::Renew,
            Operation::Del => Self::Delete,
        })
    }
}

/// When a write is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Nothing runs before it, so it finds the entry as it was judged.
    AtOnce,
    /// After other writes, whose events let other modules change the entry.
    AmongOthers,
}

/// `operation` is that of the plan's step.
#[inline]
pub fn build<'a, B: Buffer>(
    plan: Plan<'_, 'a>,
    operation: CheckedOperation<'a>,
    timing: Timing,
    env: &mut Env<'_>,
    work: &Work,
) -> Result<Decision<'a, B>> {
    let (case, mut found) = plan.into_parts();
    let draft = match operation {
        CheckedOperation::Check => return kept(case, found, work).map(Decision::from),
        CheckedOperation::Renew => {
            let write = Some(Write::Renew(case.expiry()));
            return Ok(Decision { outcome: kept(case, found, work)?, write });
        }
        CheckedOperation::Delete => return deleted(case, found, work),
        CheckedOperation::Store(payload) => Draft::Sent(payload),
        CheckedOperation::Fill(rewrite) => Draft::Filled(rewrite),
        CheckedOperation::Merge(patch) => {
            Draft::Merged(patch.apply(case.document(), &env.settings)?)
        }
        CheckedOperation::Edit => {
            let rewrite = found.as_mut().and_then(|found| found.rewrite.take());
            Draft::Edited(rewrite.ok_or(Error::Internal("edits were applied unplanned"))??)
        }
    };
    if let Some(entry) = case.entry.filter(|_| case.step.if_changed)
        && draft.has_bytes_of(entry)?
    {
        return unchanged(case, entry, found, work);
    }
    let version = env.stamper.stamp(env.now_ms, case.version);
    let changes = match draft.splice(case.entry, version, &env.settings)? {
        Some(changes) if timing == Timing::AtOnce && !reads_result(case, &found, &env.settings) => {
            return spliced(case, found, changes, version, work);
        }
        changes => changes,
    };
    let value = draft.frame(version, &env.settings)?;
    let written = value.entry();
    let fetched = match &case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        Fetch::Payload if was_sent(case.step, written) => Fetched::Nil,
        Fetch::Payload => Fetched::Written,
        Fetch::Picks(_) => {
            let sent = matches!(value, Framed::Sent(..));
            let subject = if sent { Subject::Payload } else { Subject::Result };
            picks_around(case, found, After::Entry(written, subject), work)?
        }
    };
    let reported = Some(version).into();
    let (replaced, changes) = match case.entry {
        Some(Entry::Legacy(_)) => (Replaced::Legacy, None),
        Some(stored @ Entry::Framed(..)) if env.settings.write_in_place => {
            let changes = changes.or_else(|| value.changes_from(stored).map(Box::new));
            (Replaced::InPlace { old_len: stored.stored_len() }, changes)
        }
        _ => (Replaced::Other, None),
    };
    Ok(Decision {
        outcome: Outcome { status: Status::Ok, reported, fetched },
        write: Some(Write::Entry { value, replaced, changes, expiry: case.expiry() }),
    })
}

/// Whether anything but the write needs the result of a step's edits in one piece.
fn reads_result(case: &Case<'_, '_>, found: &Option<Box<Found<'_>>>, settings: &Settings) -> bool {
    settings.validate_json
        || match case.step.fetch {
            Fetch::Nothing => false,
            Fetch::Payload => true,
            Fetch::Picks(_) => found.as_ref().is_none_or(|found| found.picked_after.is_none()),
        }
}

/// Edits that are made without a copy of the entry.
fn spliced<'t, 'a, B>(
    case: &Case<'t, 'a>,
    found: Option<Box<Found<'t>>>,
    changes: Box<Splice<'a>>,
    version: Version,
    work: &Work,
) -> Result<Decision<'a, B>> {
    let fetched = match case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        _ => picks_around(
            case,
            found,
            After::Unbuilt(payload_len(changes.new_len(), version)),
            work,
        )?,
    };
    Ok(Decision {
        outcome: Outcome { status: Status::Ok, reported: Some(version).into(), fetched },
        write: Some(Write::Splice(changes, case.expiry())),
    })
}

/// [`build`] for a `CHECK`, which needs no version and writes nothing.
#[inline]
pub fn checked(plan: Plan<'_, '_>, work: &Work) -> Result<Outcome> {
    let (case, found) = plan.into_parts();
    kept(case, found, work)
}

/// The outcome of a `CHECK` or a `RENEW`, which keep the entry's bytes and version.
#[inline]
fn kept<'t>(case: &Case<'t, '_>, found: Option<Box<Found<'t>>>, work: &Work) -> Result<Outcome> {
    let fetched = fetch_stored(case, Status::Ok, found.and_then(|found| found.picked), work)?;
    Ok(Outcome { status: Status::Ok, reported: case.version.into(), fetched })
}

fn deleted<'t, 'a, B>(
    case: &Case<'t, 'a>,
    found: Option<Box<Found<'t>>>,
    work: &Work,
) -> Result<Decision<'a, B>> {
    let fetched = match case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        Fetch::Picks(_) if case.step.has_was() && case.entry.is_some() => {
            picks_around(case, found, After::Deleted, work)?
        }
        Fetch::Payload | Fetch::Picks(_) => Fetched::Nil,
    };
    let outcome = Outcome { status: Status::Ok, reported: None.into(), fetched };
    Ok(Decision { outcome, write: case.entry.map(|_| Write::Delete) })
}

/// A write that `IFCHANGED` leaves out. The deadline still changes as it would have.
fn unchanged<'t, 'a, B>(
    case: &Case<'t, 'a>,
    entry: Entry<'t>,
    found: Option<Box<Found<'t>>>,
    work: &Work,
) -> Result<Decision<'a, B>> {
    let fetched = match case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        Fetch::Payload if was_sent(case.step, entry) => Fetched::Nil,
        Fetch::Payload => Fetched::Payload(PayloadCopy::of(entry)),
        Fetch::Picks(_) => picks_around(case, found, After::Entry(entry, Subject::Stored), work)?,
    };
    let write = Some(case.expiry()).filter(|&expiry| expiry != Expiry::Keep).map(Write::Renew);
    Ok(Decision {
        outcome: Outcome { status: Status::Ok, reported: case.version.into(), fetched },
        write,
    })
}

/// The payload that a step leaves.
enum After<'e> {
    /// Errors call it by this subject.
    Entry(Entry<'e>, Subject),
    /// Of this size. What is picked from it must be known already.
    Unbuilt(usize),
    Deleted,
}

/// Each `WAS` from the stored entry, and each `PICK` from the one `after` the step.
fn picks_around<'t>(
    case: &Case<'t, '_>,
    found: Option<Box<Found<'t>>>,
    after: After<'_>,
    work: &Work,
) -> Result<Fetched> {
    let (picks, found) = (case.step.picks(), found.map_or_else(Found::default, |found| *found));
    let before = match (found.picked, case.entry) {
        (Some(known), _) => known?,
        (None, Some(entry)) => Picked::find(sources(picks, true), entry, Subject::Stored, work)?,
        (None, None) => Picked::default(),
    };
    let after = match (found.picked_after, after) {
        (Some(known), After::Entry(entry, _)) => known.within(entry.document().size())?,
        (Some(known), After::Unbuilt(size)) => known.within(size)?,
        (None, After::Entry(entry, subject)) => {
            Picked::find(sources(picks, false), entry, subject, work)?
        }
        (None, After::Unbuilt(_)) => {
            return Err(Error::Internal("a result to pick from is missing"));
        }
        (_, After::Deleted) => Picked::default(),
    };
    Ok(Fetched::Picks(interleave(picks, before, after)))
}

/// Whether the entry's payload is, byte for byte, what a `CAS` sent.
pub fn was_sent(step: &Step<'_>, entry: Entry<'_>) -> bool {
    let (Operation::Cas(sent), [brace, rest]) = (&step.operation, entry.payload_parts()) else {
        return false;
    };
    sent.strip_prefix(brace).is_some_and(|sent| std::ptr::eq(sent, rest) || sent == rest)
}
