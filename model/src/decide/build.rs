//! Turns a plan into a write and its outcome.

use crate::buffer::Buffer;
use crate::decide::case::Case;
use crate::decide::decision::{Decision, Write};
use crate::decide::judge::Plan;
use crate::decide::outcome::{Fetched, Outcome};
use crate::decide::picks::Picked;
use crate::decide::refusal::fetch_stored;
use crate::entry::frame::Entry;
use crate::entry::payload::{Framed, Payload};
use crate::entry::stamper::Stamper;
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::error::{Error, Result, Subject};
use crate::json::patch::Patch;
use crate::json::rewrite::Rewrite;
use crate::json::text;
use crate::request::step::{Fetch, Operation, Step};
use crate::settings::Settings;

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
    /// A `CAS` whose payload, with this body, has taken counts.
    Fill(&'a [u8], Rewrite<'a>),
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

/// `operation` is that of the plan's step.
#[inline]
pub fn build<'a, B: Buffer>(
    plan: Plan<'_, 'a>,
    operation: CheckedOperation<'a>,
    env: &mut Env<'_>,
) -> Result<Decision<'a, B>> {
    if let CheckedOperation::Check | CheckedOperation::Renew = operation {
        let renewal = plan.case().step.expiry;
        let write = matches!(operation, CheckedOperation::Renew).then_some(Write::Renew(renewal));
        return Ok(Decision { outcome: keep(plan)?, write });
    }
    let (case, mut found) = plan.into_parts();
    let settings = env.settings;
    let mut stamp = || env.stamper.stamp(env.now_ms, case.version);
    let value = match operation {
        CheckedOperation::Store(payload) => Framed::Sent(stamp(), payload),
        CheckedOperation::Fill(body, mut rewrite) => {
            Framed::build(stamp(), rewrite.pieces(body)?, &settings)?
        }
        CheckedOperation::Merge(patch) => {
            let body = patch.apply(case.document(), case.leftover_frame_len(), &settings)?;
            drop(patch);
            Framed::build(stamp(), vec![&body], &settings)?
        }
        CheckedOperation::Edit => {
            let rewrite = found.as_mut().and_then(|found| found.rewrite.take());
            let rewrite = rewrite.ok_or(Error::Internal("edits were applied unplanned"))??;
            edited(case, rewrite, stamp(), &settings)?
        }
        _ => return Ok(delete(case)),
    };
    let written = value.entry();
    let fetched = match &case.step.fetch {
        Fetch::Nothing => Fetched::NotAsked,
        Fetch::Payload if was_sent(case.step, written) => Fetched::Nil,
        Fetch::Payload => Fetched::Written,
        Fetch::Picks(pointers) => {
            let sent = matches!(value, Framed::Sent(..));
            let subject = if sent { Subject::Payload } else { Subject::Result };
            let picked = match found.and_then(|found| found.picked_after) {
                Some(known) => known.within(written.document()),
                None => Picked::find(pointers, written, subject),
            };
            Fetched::Picks(picked?.copy())
        }
    };
    let reported = Some(written.version(false)).into();
    let adopts_legacy = matches!(case.entry, Some(Entry::Legacy(_)));
    Ok(Decision {
        outcome: Outcome { status: Status::Ok, reported, fetched },
        write: Some(Write::Entry { value, expiry: case.step.expiry, adopts_legacy }),
    })
}

/// The outcome of a `CHECK` or a `RENEW`, which keep the entry's bytes and version.
#[inline]
pub fn keep(plan: Plan<'_, '_>) -> Result<Outcome> {
    let (case, found) = plan.into_parts();
    let fetched = fetch_stored(case, Status::Ok, found.and_then(|found| found.picked))?;
    Ok(Outcome { status: Status::Ok, reported: case.version.into(), fetched })
}

fn edited<'a, B: Buffer>(
    case: &Case<'_, 'a>,
    mut rewrite: Rewrite<'a>,
    version: Version,
    settings: &Settings,
) -> Result<Framed<'a, B>> {
    let value = Framed::<B>::build(version, rewrite.pieces(case.document().body)?, settings)?;
    // Unlike a patch, edits leave most of the stored payload unchecked.
    match &value {
        Framed::Built(stored) if settings.validate_json => match text::fault(stored.as_ref()) {
            Some(_) => Err(value.entry().document().describe_fault(Subject::Result)),
            None => Ok(value),
        },
        _ => Ok(value),
    }
}

fn delete<'a, B>(case: &Case<'_, 'a>) -> Decision<'a, B> {
    let asked = !matches!(case.step.fetch, Fetch::Nothing);
    let fetched = if asked { Fetched::Nil } else { Fetched::NotAsked };
    let outcome = Outcome { status: Status::Ok, reported: None.into(), fetched };
    Decision { outcome, write: case.entry.map(|_| Write::Delete) }
}

/// Whether the entry's payload is, byte for byte, what a `CAS` sent.
pub fn was_sent(step: &Step<'_>, entry: Entry<'_>) -> bool {
    let (Operation::Cas(sent), [brace, rest]) = (&step.operation, entry.payload_parts()) else {
        return false;
    };
    sent.strip_prefix(brace).is_some_and(|sent| std::ptr::eq(sent, rest) || sent == rest)
}
