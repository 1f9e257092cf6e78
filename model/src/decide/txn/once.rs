//! `ONCE`: answering from a receipt, and the size of a new one.

use super::{Conclusion, KeyState, Part, Txn, TxnDecision};
use crate::buffer::Buffer;
use crate::decide::case::Case;
use crate::decide::decision::{Decision, PlainWrite, Write};
use crate::decide::fetch;
use crate::decide::outcome::{Fetched, Outcome};
use crate::decide::receipt::{self, Label};
use crate::entry::expiry::Expiry;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::witness::Status;
use crate::error::{Result, Subject};
use crate::request::once::Once;
use crate::request::step::Fetch;
use crate::request::txn::TxnStep;

pub(super) fn label(once: &Once) -> Label {
    once.operation.map_or(Label::Plain(once.fingerprint), |operation| {
        Label::Operation(operation, once.fingerprint)
    })
}

/// The write that goes with a replay of the receipt `stored`, which `key` holds.
pub(super) fn repeat<'a, B: Buffer>(stored: &[u8], key: &KeyState<'_>) -> Option<Write<'a, B>> {
    Some(Write::Plain(PlainWrite::Repeat(
        B::joined([stored].into_iter()),
        Expiry::of(key.deadline),
    )))
}

impl<'a> Txn<'_, 'a> {
    /// The decision, if the `ONCE` key already holds a string.
    pub(super) fn by_receipt<B: Buffer>(&self) -> Result<Option<TxnDecision<'a, B>>> {
        for (index, Part { step, key, .. }) in self.parts.iter().enumerate() {
            let (TxnStep::Once(once), KeyValue::Text(stored)) = (step, key.stored) else {
                continue;
            };
            let Some(mut replay) = self.replay(stored, label(once)) else {
                return self.refuse().map(Some);
            };
            replay
                .decisions
                .get_mut(index)
                .into_iter()
                .for_each(|own| own.write = repeat(stored, key));
            return Ok(Some(replay));
        }
        Ok(None)
    }

    /// The first reply, if `stored` is a receipt with this label.
    pub(super) fn replay<B>(&self, stored: &[u8], label: Label) -> Option<TxnDecision<'a, B>> {
        let mut outcomes = receipt::decode(stored, label, self.parts.len())?;
        self.fetch_again(&mut outcomes);
        Some(TxnDecision::without_writes(Conclusion::Replayed, outcomes))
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

    /// Bounds the picks and ids that the receipt of the step at `index` holds. An id isn't known yet,
    /// and counts as the longest.
    pub(super) fn check_receipt<B>(
        &self,
        decisions: &[Decision<'_, B>],
        index: usize,
    ) -> Result<()> {
        let outcomes = decisions.iter().map(|decision| &decision.outcome);
        if !outcomes.clone().any(receipt::has_details) {
            return Ok(());
        }
        let len = receipt::plain_len(outcomes);
        let checked = Subject::Receipt.check_size(len, &self.work.settings);
        // It is put together, and then copied for the server.
        checked.and_then(|()| self.work.build(2 * len)).map_err(|error| error.in_step(index))
    }
}

/// Whether the stored payload is, byte for byte, what the step sends.
fn was_sent(case: &Case<'_, '_>) -> bool {
    let is_stored =
        |sent: &[u8]| Ok(matches!(case.entry, Some(Entry::Framed(_, body)) if body == sent));
    case.step.has_sent(is_stored) == Ok(true)
}
