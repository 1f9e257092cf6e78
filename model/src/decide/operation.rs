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
    /// The work ran out before the operand was checked. That is an error only if nothing refuses.
    Unread,
}

impl<'a> CheckedOperation<'a> {
    #[inline]
    pub fn of(step: &Step<'a>, work: &Work) -> Result<Self> {
        match Self::check(step, work) {
            Err(Error::TooMuchWork(_)) => Ok(Self::Unread),
            checked => checked,
        }
    }

    #[inline]
    fn check(step: &Step<'a>, work: &Work) -> Result<Self> {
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
            Operation::Patch(sent) => Self::Merge(Patch::parse(sent, work)?),
            Operation::Edit(_) => Self::Edit,
            Operation::UnreadEdit(ref error) => return Err(Error::clone(error)),
            Operation::Renew => Self::Renew,
            Operation::Del => Self::Delete,
        })
    }
}
