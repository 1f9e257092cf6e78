//! Gives the `LOG` and `EMIT` steps of a transaction their records.

use super::judging::Cases;
use super::{Txn, UNEVEN};
use crate::buffer::Buffer;
use crate::decide::case::Case;
use crate::decide::decision::{Decision, Records, Write};
use crate::decide::outcome::{Reported, StreamId};
use crate::decide::records::{Change, Recorder};
use crate::entry::expiry::Expiry;
use crate::entry::frame::KeyValue;
use crate::error::Result;
use crate::request::step::Operation;
use crate::request::stream::Log;
use crate::request::txn::TxnStep;
use crate::work::Work;

impl<'t, 'a> Txn<'t, 'a> {
    pub(super) fn log(&self) -> Option<&'t Log<'a>> {
        self.steps
            .iter()
            .find_map(|step| if let TxnStep::Log(log) = step { Some(log) } else { None })
    }

    fn leaves_no_key(&self, case: &Case<'_, '_>) -> bool {
        matches!(case.step.operation, Operation::Del) || case.expiry().is_past(self.now_ms)
    }

    pub(super) fn logs_stored_payload(&self, log: &Log<'_>, case: &Case<'_, '_>) -> bool {
        if self.leaves_no_key(case) {
            log.old || !log.picks.is_empty()
        } else {
            log.old && !case.step.operation.keeps_entry()
        }
    }

    pub(super) fn add_records<B: Buffer>(
        &self,
        cases: &Cases<'_, '_>,
        decisions: &mut [Decision<'a, B>],
        work: &Work,
    ) -> Result<()> {
        let mut recorder = Recorder::new(self.settings, work);
        for (index, (step, key)) in self.pairs().enumerate() {
            let (emit, each) = match step {
                TxnStep::Emit(emit) => (emit, recorder.emit(emit).map(|record| vec![record])),
                TxnStep::Log(log) => {
                    self.settle_past_deadlines(decisions);
                    (&log.emit, recorder.log(log, &self.changes(cases, decisions)?))
                }
                _ => continue,
            };
            let each = each.map_err(|error| error.in_step(index))?;
            if !each.is_empty() {
                let stream_exists = matches!(key.stored, KeyValue::Stream);
                let decision = decisions.get_mut(index).ok_or(UNEVEN)?;
                decision.write =
                    Some(Write::Records(Records { trim: emit.trim, each, stream_exists }));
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
                Write::Entry { expiry, .. } | Write::Renew(expiry) | Write::Index(_, expiry),
            ) = &mut decision.write
                && expiry.is_past(self.now_ms)
            {
                *expiry = Expiry::At(1);
            }
        }
    }

    fn changes<'c, B: Buffer>(
        &'c self,
        cases: &'c Cases<'_, '_>,
        decisions: &'c [Decision<'a, B>],
    ) -> Result<Vec<Change<'c>>> {
        let mut changes = Vec::new();
        for &(index, ref case) in cases {
            let (key, decision) = self.keys.get(index).zip(decisions.get(index)).ok_or(UNEVEN)?;
            let before = case.version.zip(case.entry);
            let after = match &decision.write {
                _ if self.leaves_no_key(case) => None,
                Some(Write::Entry { value, .. }) => Some(value.entry()),
                _ => continue,
            };
            if before.is_some() || after.is_some() {
                changes.push(Change { key: key.name, before, after });
            }
        }
        Ok(changes)
    }
}
