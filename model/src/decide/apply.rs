//! Carries out a step whose trial has passed, and decides a single command.

use crate::buffer::Buffer;
use crate::decide::decision::{Decision, Write};
use crate::decide::outcome::{Fetched, Outcome, PayloadCopy};
use crate::decide::picks::Picked;
use crate::decide::ruling::rule;
use crate::decide::trial::Trial;
use crate::entry::frame::{Entry, KeyValue};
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
    #[inline(always)]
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

/// A single `CHECK`, which writes nothing.
#[inline(always)]
pub fn check(step: &Step<'_>, entry: Option<Entry<'_>>, settings: &Settings) -> Result<Outcome> {
    let mut trial = Trial::new(step, step.witness, entry, settings);
    if rule(std::slice::from_mut(&mut trial), false, settings)? {
        trial.unchanged()
    } else {
        trial.refused()
    }
}

/// Any other single command.
#[inline(always)]
pub fn decide<'a, B: Buffer>(
    step: &Step<'a>,
    stored: KeyValue<'_>,
    env: &mut Env<'_>,
) -> Result<Decision<'a, B>> {
    let operation = CheckedOperation::of(step, &env.settings)?;
    let mut trial = Trial::new(step, step.witness, stored.entry()?, &env.settings);
    if rule(std::slice::from_mut(&mut trial), false, &env.settings)? {
        trial.apply(operation, env)
    } else {
        trial.refused().map(Decision::from)
    }
}

impl<'a> Trial<'_, 'a> {
    #[inline(always)]
    pub fn apply<B: Buffer>(
        &mut self,
        operation: CheckedOperation<'a>,
        env: &mut Env<'_>,
    ) -> Result<Decision<'a, B>> {
        let settings = env.settings;
        let mut stamp = || env.stamper.stamp(env.now_ms, self.version);
        let value = match operation {
            CheckedOperation::Check => return self.unchanged().map(Decision::from),
            CheckedOperation::Renew => return self.renew(),
            CheckedOperation::Delete => return Ok(self.delete()),
            CheckedOperation::Store(payload) => Framed::Sent(stamp(), payload),
            CheckedOperation::Fill(body, mut rewrite) => {
                Framed::build(stamp(), rewrite.pieces(body)?, &settings)?
            }
            CheckedOperation::Merge(patch) => {
                let body = patch.apply(self.document(), self.leftover_frame_len(), &settings)?;
                drop(patch);
                Framed::build(stamp(), vec![&body], &settings)?
            }
            CheckedOperation::Edit => {
                let version = stamp();
                self.edit(version, &settings)?
            }
        };
        let written = value.entry();
        let fetched = match &self.step.fetch {
            Fetch::Nothing => Fetched::NotAsked,
            Fetch::Payload if was_sent(self.step, written) => Fetched::Nil,
            Fetch::Payload => Fetched::Payload(PayloadCopy::of(written)),
            Fetch::Picks(pointers) => {
                let sent = matches!(value, Framed::Sent(..));
                let subject = if sent { Subject::Payload } else { Subject::Result };
                let picked = match self.examined.take().and_then(|examined| examined.picked_after) {
                    Some(known) => known.within(written.document()),
                    None => Picked::find(pointers, written, subject),
                };
                Fetched::Picks(picked?.copy())
            }
        };
        let reported = Some(written.version(false)).into();
        let adopts_legacy = matches!(self.entry, Some(Entry::Legacy(_)));
        Ok(Decision {
            outcome: Outcome { status: Status::Ok, reported, fetched },
            write: Some(Write::Entry { value, expiry: self.step.expiry, adopts_legacy }),
        })
    }

    #[inline(never)]
    fn edit<B: Buffer>(&mut self, version: Version, settings: &Settings) -> Result<Framed<'a, B>> {
        let rewrite = self.examined.as_mut().and_then(|examined| examined.rewrite.take());
        let mut rewrite = rewrite.ok_or(Error::Internal("edits were applied unplanned"))??;
        let value = Framed::<B>::build(version, rewrite.pieces(self.document().body)?, settings)?;
        // Unlike a patch, edits leave most of the stored payload unchecked.
        match &value {
            Framed::Built(stored) if settings.validate_json => match text::fault(stored.as_ref()) {
                Some(_) => Err(value.entry().document().describe_fault(Subject::Result)),
                None => Ok(value),
            },
            _ => Ok(value),
        }
    }

    fn renew<B>(&mut self) -> Result<Decision<'a, B>> {
        Ok(Decision { outcome: self.unchanged()?, write: Some(Write::Renew(self.step.expiry)) })
    }

    fn delete<B>(&self) -> Decision<'a, B> {
        let asked = !matches!(self.step.fetch, Fetch::Nothing);
        let fetched = if asked { Fetched::Nil } else { Fetched::NotAsked };
        let outcome = Outcome { status: Status::Ok, reported: None.into(), fetched };
        Decision { outcome, write: self.entry.map(|_| Write::Delete) }
    }
}

/// Whether the entry's payload is, byte for byte, what a `CAS` sent.
pub fn was_sent(step: &Step<'_>, entry: Entry<'_>) -> bool {
    let (Operation::Cas(sent), [brace, rest]) = (&step.operation, entry.payload_parts()) else {
        return false;
    };
    sent.strip_prefix(brace).is_some_and(|sent| std::ptr::eq(sent, rest) || sent == rest)
}
