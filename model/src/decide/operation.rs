//! What a step is to do, once its operand has passed the checks that need no entry.

use crate::entry::payload::Payload;
use crate::error::{Error, Result, Subject};
use crate::json::patch::Patch;
use crate::json::rebase::Rebase;
use crate::request::step::{Operation, Step};
use crate::rewrite::Rewrite;
use crate::work::Work;

pub enum CheckedOperation<'a> {
    Check,
    Store(Payload<'a>),
    /// A `CAS` with `INTO`: the body that was sent, and the counts that go into it.
    Fill(&'a [u8], Rewrite<'a>),
    Rebase(Box<Rebase<'a>>),
    Merge(Patch<'a>),
    Edit,
    Renew,
    Delete,
}

impl<'a> CheckedOperation<'a> {
    #[inline]
    pub fn of(step: &Step<'a>, work: &Work) -> Result<Self> {
        Ok(match step.operation {
            Operation::Check => Self::Check,
            Operation::Cas(sent) => {
                Self::Store(Payload::parse(sent, step.witness.names_legacy(), work)?)
            }
            Operation::Rebase(payload, base) => {
                let read = |sent: &'a [u8], subject: Subject| {
                    Payload::document(sent, step.witness.names_legacy(), subject, work)
                };
                let rebase = Rebase::parse(
                    read(payload, Subject::Payload)?,
                    read(base, Subject::Base)?,
                    work,
                )?;
                Self::Rebase(rebase.into())
            }
            Operation::Patch(sent) => Self::Merge(Patch::parse(sent, &work.settings)?),
            Operation::Edit(_) => Self::Edit,
            Operation::OversizedEdit => {
                return Err(Error::TooLarge(Subject::Operand, work.settings.max_payload));
            }
            Operation::Renew => Self::Renew,
            Operation::Del => Self::Delete,
        })
    }
}
