//! `ONCE`: answering from a receipt, and the size of a new one.

use super::{Part, Txn, TxnDecision};
use crate::buffer::Buffer;
use crate::decide::case::Case;
use crate::decide::decision::{Decision, PlainWrite, Write};
use crate::decide::outcome::{Fetched, Outcome};
use crate::decide::{fetch, receipt};
use crate::entry::expiry::Expiry;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::witness::Status;
use crate::error::{Result, Subject};
use crate::request::step::Fetch;
use crate::request::txn::TxnStep;

impl<'a> Txn<'_, 'a> {
    /// The decision, if the `ONCE` key already holds a string.
    pub(super) fn by_receipt<B: Buffer>(&self) -> Result<Option<TxnDecision<'a, B>>> {
        for (index, Part { step, key, .. }) in self.parts.iter().enumerate() {
            let (TxnStep::Once(_, fingerprint), KeyValue::Text(stored)) = (step, key.stored) else {
                continue;
            };
            let Some(mut outcomes) = receipt::decode(stored, *fingerprint, self.parts.len()) else {
                return self.refusal().map(TxnDecision::Refuse).map(Some);
            };
            self.fetch_again(&mut outcomes);
            let (receipt, expiry) = (B::joined([stored].into_iter()), Expiry::of(key.deadline));
            return Ok(Some(TxnDecision::Replay { outcomes, step: index, receipt, expiry }));
        }
        Ok(None)
    }

    /// Adds to the outcomes of a receipt what it doesn't hold. A replay never fails, so a payload
    /// past `vstate.max-work` is nil, like one that is gone.
    fn fetch_again(&self, outcomes: &mut [Outcome]) {
        for (part, outcome) in self.parts.iter().zip(outcomes) {
            let Some(case) = &part.case else { continue };
            outcome.fetched = match (&case.step.fetch, &outcome.fetched) {
                (Fetch::Nothing, _) | (Fetch::Picks(_), Fetched::Picks(_)) => continue,
                (Fetch::Payload, _)
                    if outcome.reported == case.version.into() && !was_sent(case) =>
                {
                    fetch::kept(case, Status::Ok, self.work).unwrap_or(Fetched::Nil)
                }
                _ => Fetched::Nil,
            };
        }
    }

    /// Bounds a receipt that holds picks or ids. An id isn't known yet, and counts as the longest.
    pub(super) fn check_receipt<B>(&self, decisions: &[Decision<'_, B>]) -> Result<()> {
        let outcomes = decisions.iter().map(|decision| &decision.outcome);
        for (index, decision) in decisions.iter().enumerate() {
            if let Some(Write::Plain(PlainWrite::Receipt(fingerprint, _))) = decision.write
                && outcomes.clone().any(receipt::needs_second_format)
            {
                let mut len = 0;
                receipt::write(fingerprint, outcomes.clone(), |piece| len += piece.len());
                let checked = Subject::Receipt.check_size(len, &self.work.settings);
                return checked.map_err(|error| error.in_step(index));
            }
        }
        Ok(())
    }
}

/// Whether the stored payload is, byte for byte, what the step sends.
fn was_sent(case: &Case<'_, '_>) -> bool {
    let is_stored =
        |sent: &[u8]| Ok(matches!(case.entry, Some(Entry::Framed(_, body)) if body == sent));
    case.step.has_sent(is_stored) == Ok(true)
}
