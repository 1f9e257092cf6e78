//! `ONCE`: answering from a receipt, and the size of a new one.

use super::{Txn, TxnDecision};
use crate::buffer::Buffer;
use crate::decide::build::was_sent;
use crate::decide::decision::{Decision, Write};
use crate::decide::outcome::{Fetched, Outcome, PayloadCopy, Reported};
use crate::decide::receipt;
use crate::entry::expiry::Expiry;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::error::{Result, Subject};
use crate::request::step::{Fetch, Step};
use crate::request::txn::TxnStep;
use crate::work::Work;

impl<'a> Txn<'_, 'a> {
    /// The decision, if the `ONCE` key already holds a string.
    pub(super) fn by_receipt<B: Buffer>(&self) -> Result<Option<TxnDecision<'a, B>>> {
        for (index, (step, key)) in self.pairs().enumerate() {
            let (TxnStep::Once(_, fingerprint), KeyValue::Text(stored)) = (step, key.stored) else {
                continue;
            };
            let Some(mut outcomes) = receipt::decode(stored, *fingerprint, self.steps.len()) else {
                return self.refuse_all(&self.cases(true)).map(TxnDecision::Refuse).map(Some);
            };
            self.fetch_again(&mut outcomes);
            let (receipt, expiry) = (B::joined(&[stored]), Expiry::of(key.deadline));
            return Ok(Some(TxnDecision::Replay { outcomes, step: index, receipt, expiry }));
        }
        Ok(None)
    }

    /// Adds to the outcomes of a receipt what it doesn't hold. A replay never fails, so a payload
    /// past `vstate.max-work` is nil, like one that is gone.
    fn fetch_again(&self, outcomes: &mut [Outcome]) {
        let work = Work::within(&self.settings);
        for ((step, key), outcome) in self.pairs().zip(outcomes) {
            let TxnStep::Entry(step) = step else { continue };
            outcome.fetched = match (&step.fetch, &outcome.fetched, key.stored.entry()) {
                (Fetch::Nothing, ..) | (Fetch::Picks(_), Fetched::Picks(_), _) => continue,
                (Fetch::Payload, _, Ok(Some(entry)))
                    if gives_payload(step, outcome.reported, entry)
                        && work.spend(entry.payload_len()).is_ok() =>
                {
                    Fetched::Payload(PayloadCopy::of(entry))
                }
                _ => Fetched::Nil,
            };
        }
    }

    /// Bounds a receipt that holds picks or ids. An id isn't known yet, and counts as the longest.
    pub(super) fn check_receipt<B>(&self, decisions: &[Decision<'_, B>]) -> Result<()> {
        let outcomes = decisions.iter().map(|decision| &decision.outcome);
        for (index, decision) in decisions.iter().enumerate() {
            if let Some(Write::Receipt(fingerprint, _)) = decision.write
                && outcomes.clone().any(receipt::needs_second_format)
            {
                let mut len = 0;
                receipt::write(fingerprint, outcomes.clone(), |piece| len += piece.len());
                let checked = Subject::Receipt.check_size(len, &self.settings);
                return checked.map_err(|error| error.in_step(index));
            }
        }
        Ok(())
    }
}

/// Whether `entry` is still the one that was `reported`, and the caller doesn't hold its payload.
fn gives_payload(step: &Step<'_>, reported: Reported, entry: Entry<'_>) -> bool {
    let Reported::Number(version) = reported else {
        return false;
    };
    let version = Version(version);
    entry.version() == version
        && !step.caller_has_payload(step.witness, Some(version), Status::Ok)
        && !was_sent(step, entry)
}
