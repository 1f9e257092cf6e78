//! What a caller asks of one entry, as a single command or as a step of a transaction.

use crate::entry::expiry::Expiry;
use crate::entry::witness::{Status, Witness};
use crate::json::condition::Condition;
use crate::json::edit::Edit;
use crate::json::locate::Query;
use crate::json::pointer::Pointer;

#[derive(Debug)]
pub struct Step<'a> {
    pub witness: Witness,
    pub operation: Operation<'a>,
    pub expiry: Expiry,
    pub conditions: Vec<Condition>,
    pub fetch: Fetch,
}

#[derive(Debug)]
pub enum Operation<'a> {
    Check,
    Cas(&'a [u8]),
    Patch(&'a [u8]),
    Edit(Vec<Edit<'a>>),
    /// An `EDIT` with an operand past `vstate.max-payload`, which was left unread. That is no
    /// syntax error, since a receipt must still be able to answer it.
    OversizedEdit,
    Renew,
    Del,
}

#[derive(Debug, Default)]
pub enum Fetch {
    #[default]
    Nothing,
    Payload,
    Picks(Vec<Pointer>),
}

impl<'a> Step<'a> {
    pub fn new(witness: Witness, operation: Operation<'a>, expiry: Expiry) -> Self {
        Self { witness, operation, expiry, conditions: Vec::new(), fetch: Fetch::Nothing }
    }

    pub fn picks(&self) -> &[Pointer] {
        if let Fetch::Picks(pointers) = &self.fetch { pointers } else { &[] }
    }

    pub fn edits(&self) -> &[Edit<'a>] {
        if let Operation::Edit(edits) = &self.operation { edits } else { &[] }
    }

    /// All that the step looks for in the stored payload.
    pub fn query(&self) -> Query {
        let targets = |appends| {
            let edits = self.edits().iter().filter(move |edit| edit.appends() == appends);
            edits.map(|edit| &edit.pointer)
        };
        Query::new(self.pointers().chain(targets(false)), targets(true))
    }

    /// A caller whose version holds in a `CHECK` or a `RENEW` has read that payload before.
    pub fn caller_has_payload(&self, witness: Witness, status: Status) -> bool {
        status == Status::Ok
            && self.operation.keeps_entry()
            && matches!(witness, Witness::Version(_))
    }

    /// Those of its conditions and picks.
    pub fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.conditions.iter().map(|condition| &condition.pointer).chain(self.picks())
    }
}

impl Operation<'_> {
    /// Whether its result is made from the stored payload.
    pub fn rewrites(&self) -> bool {
        matches!(self, Self::Patch(_) | Self::Edit(_) | Self::OversizedEdit)
    }

    /// Whether the bytes and the version stay when it succeeds.
    pub fn keeps_entry(&self) -> bool {
        matches!(self, Self::Check | Self::Renew)
    }
}
