//! `ONCE` with `CALL`: one key that makes one call after another safe to send again.
//!
//! The caller numbers its calls, and the key holds the receipt of the latest. So a copy of that call
//! gets the first reply, and a copy of an earlier one is turned away. The receipt outlives the deadline
//! of every call that it has served, and no call applies after its deadline. So a copy is never taken
//! for a new call because its receipt has expired. Both times are read from this server's clock.

use super::once::repeat;
use super::{Conclusion, KeyState, Txn, TxnDecision};
use crate::buffer::Buffer;
use crate::decide::build::Env;
use crate::decide::decision::{Decision, PlainWrite, Write};
use crate::decide::outcome::{Outcome, Reported};
use crate::decide::receipt::{Label, call_of};
use crate::entry::expiry::Expiry;
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::request::once::Call;

/// By how much a receipt outlives its call's deadline at least. The clock moves on between the reading
/// that a command goes by and the one by which its keys expire.
const MARGIN_MS: i64 = 1000;

impl<'a> Txn<'_, 'a> {
    /// `call` is the step after the transaction's own, and `key` is its key.
    pub(super) fn decide_as_call<B: Buffer>(
        &self,
        call: &Call,
        key: &KeyState<'_>,
        env: &mut Env<'_>,
    ) -> Result<TxnDecision<'a, B>> {
        let (steps, label) = (self.parts.len(), Label::Call(call.number, call.fingerprint));
        let stored = key.stored.text().map_err(|error| error.in_step(steps))?;
        let (mut decision, status, write) = match stored.map(|stored| (stored, call_of(stored))) {
            Some((_, None)) => (self.refuse()?, Status::Exists, None),
            Some((_, Some((latest, _)))) if latest > call.number => return Err(Error::TooLate),
            // The caller may have been told of that refusal, and must send the call anew.
            Some((_, Some((latest, true)))) if latest == call.number => {
                (self.refuse()?, Status::Stale, None)
            }
            Some((stored, Some((latest, false)))) if latest == call.number => {
                match self.replay(stored, label) {
                    Some(replay) => (replay, Status::Ok, repeat(stored, key)),
                    None => (self.refuse()?, Status::Exists, None),
                }
            }
            _ if call.deadline_ms == 0 => (self.refuse()?, Status::Stale, None),
            _ if call.deadline_ms < self.now_ms => return Err(Error::TooLate),
            _ => {
                let decision = self.decide_new_call(env);
                let least = call.lives_until_ms.max(call.deadline_ms.saturating_add(MARGIN_MS));
                let expiry = Expiry::At(key.deadline.map_or(least, |earlier| earlier.max(least)));
                let receipt = match decision.conclusion {
                    Conclusion::Applied | Conclusion::Replayed => {
                        PlainWrite::Receipt(label, steps, expiry)
                    }
                    Conclusion::Refused | Conclusion::Failed(_) => {
                        PlainWrite::Receipt(Label::Spent(call.number), 0, expiry)
                    }
                };
                (decision, Status::Ok, Some(Write::Plain(receipt)))
            }
        };
        decision.decisions.push(Decision {
            outcome: Outcome::bare(status, Reported::Number(self.now_ms)),
            write,
        });
        Ok(decision)
    }

    /// An error too must leave a receipt: a copy that comes later may meet entries that allow the call.
    fn decide_new_call<B: Buffer>(&self, env: &mut Env<'_>) -> TxnDecision<'a, B> {
        let decided = self.decide(env).and_then(|decision| match decision.conclusion {
            Conclusion::Applied => {
                self.check_receipt(&decision.decisions, self.parts.len()).map(|()| decision)
            }
            _ => Ok(decision),
        });
        decided.unwrap_or_else(|error| {
            let outcomes = vec![Outcome::bare(Status::Ok, Reported::Nil); self.parts.len()];
            TxnDecision::without_writes(Conclusion::Failed(error), outcomes)
        })
    }
}
