//! Gives the `LOG` and `EMIT` steps of a transaction their records.

use super::{Part, Txn};
use crate::buffer::Buffer;
use crate::decide::decision::{Decision, EntryWrite, PlainWrite, StreamWrite, Write};
use crate::decide::outcome::{Reported, StreamId};
use crate::decide::records::{Recorder, Transition, TransitionKind};
use crate::entry::expiry::Expiry;
use crate::entry::frame::KeyValue;
use crate::error::Result;
use crate::request::txn::TxnStep;

impl<'a> Txn<'_, 'a> {
    /// `decisions` has one element per step.
    pub(super) fn add_records<B: Buffer>(&self, decisions: &mut [Decision<'a, B>]) -> Result<()> {
        let mut recorder = Recorder::new(self.work);
        for (index, Part { step, key, .. }) in self.parts.iter().enumerate() {
            let (emit, each) = match step {
                TxnStep::Emit(emit) => (emit, recorder.emit(emit).map(|record| vec![record])),
                TxnStep::Log(log) => {
                    self.settle_past_deadlines(decisions);
                    (&log.emit, recorder.log(log, &self.transitions(decisions)))
                }
                _ => continue,
            };
            let each = each.map_err(|error| error.in_step(index))?;
            if let Some(decision) = decisions.get_mut(index).filter(|_| !each.is_empty()) {
                let stream_exists = matches!(key.stored, KeyValue::Stream);
                let records =
                    StreamWrite { trim: emit.trim, max_bytes: emit.max_bytes, each, stream_exists };
                decision.write = Some(Write::Plain(PlainWrite::Records(records)));
                // Until the server has given the real one.
                decision.outcome.reported = Reported::Record(StreamId::LAST);
            }
        }
        Ok(())
    }

    /// A key that is logged as deleted must be gone, though the server's clock may be a moment
    /// behind, and to its `SET` a deadline of this very millisecond hasn't passed.
    fn settle_past_deadlines<B>(&self, decisions: &mut [Decision<'a, B>]) {
        for decision in decisions {
            if let Some(
                Write::Entry(EntryWrite { expiry, .. })
                | Write::Plain(PlainWrite::Renew(expiry) | PlainWrite::Index(_, expiry)),
            ) = &mut decision.write
                && expiry.is_past(self.now_ms)
            {
                *expiry = Expiry::At(1);
            }
        }
    }

    fn transitions<'t, B>(&'t self, decisions: &'t [Decision<'a, B>]) -> Vec<Transition<'t>> {
        let transition = |(part, decision): (&'t Part<'_, 'a>, &'t Decision<'a, B>)| {
            let case = part.case.as_ref()?;
            let after = match decision.write.as_ref()? {
                Write::Entry(write) => {
                    Some(write).filter(|write| !write.expiry.is_past(self.now_ms))
                }
                Write::Plain(PlainWrite::Renew(expiry)) if !expiry.is_past(self.now_ms) => {
                    return None;
                }
                Write::Plain(_) => None,
            };
            let kind = match (case.version.zip(case.entry), after) {
                (None, after) => TransitionKind::Create(after?),
                (Some(before), Some(after)) => TransitionKind::Update(before, after),
                (Some(before), None) => TransitionKind::Delete(before),
            };
            Some(Transition { key: part.key.name, kind })
        };
        self.parts.iter().zip(decisions).filter_map(transition).collect()
    }
}
