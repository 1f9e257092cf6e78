//! What a caller asks of one entry, as a single command or as a step of a transaction.

use crate::entry::expiry::Expiry;
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::{Error, Result};
use crate::json::condition::Condition;
use crate::json::edit::{Choice, Edit, can_follow};
use crate::json::locate::Query;
use crate::json::path::{Path, Source};
use crate::json::pointer::Pointer;

#[derive(Debug)]
pub struct Step<'a> {
    pub witness: Witness,
    pub operation: Operation<'a>,
    pub expiry: Expiry,
    /// `IFNEW`: the expiry applies only if the write creates the key.
    pub if_new: bool,
    /// `IFCHANGED`: a write of the very bytes that are stored isn't made.
    pub if_changed: bool,
    pub conditions: Vec<Condition>,
    /// The `FOR` of an `EDIT`.
    pub choice: Option<Box<Choice>>,
    pub fetch: Fetch,
}

#[derive(Debug)]
pub enum Operation<'a> {
    Check,
    Cas(&'a [u8]),
    /// A `CAS` with `BASE`: the payload, and then the base.
    Rebase(&'a [u8], &'a [u8]),
    Patch(&'a [u8]),
    Edit(Vec<Edit<'a>>),
    /// An `EDIT` with an operand past `vstate.max-payload` or `vstate.max-work`. The error comes later
    /// than one of syntax, since a receipt must still be able to answer the command.
    UnreadEdit(Box<Error>),
    Renew,
    Del,
}

#[derive(Debug, Default)]
pub enum Fetch {
    #[default]
    Nothing,
    Payload,
    Picks(Vec<Pick>),
}

#[derive(Debug)]
pub struct Pick {
    pub source: Source,
    /// `WAS`: it picks from the payload before the command.
    pub was: bool,
}

impl<'a> Step<'a> {
    pub fn new(witness: Witness, operation: Operation<'a>, expiry: Expiry) -> Self {
        let (conditions, choice, fetch) = Default::default();
        Self {
            witness,
            operation,
            expiry,
            if_new: false,
            if_changed: false,
            conditions,
            choice,
            fetch,
        }
    }

    /// What its write does to the deadline of a key that `exists`, or doesn't.
    pub fn expiry_if(&self, exists: bool) -> Expiry {
        if self.if_new && exists { Expiry::Keep } else { self.expiry }
    }

    pub fn picks(&self) -> &[Pick] {
        if let Fetch::Picks(picks) = &self.fetch { picks } else { &[] }
    }

    /// Whether it can't be judged or carried out without the stored payload's members.
    #[inline]
    pub fn needs_members(&self) -> bool {
        self.operation.rewrites() || !self.conditions.is_empty()
    }

    /// Fails if a clause has a path from `@`, and no `FOR` chooses its records.
    pub fn check_records(&self) -> Result<()> {
        if self.choice.is_some() {
            return Ok(());
        }
        let picks = self
            .picks()
            .iter()
            .map(|pick| &pick.source)
            .filter(|source| source.path.is_from_record());
        let edits = self.edits().iter().filter(|edit| edit.uses_records());
        let first = picks.map(|source| source.clause).chain(edits.map(|edit| edit.clause)).min();
        first.map_or(Ok(()), |clause| Err(Error::NoFor.in_clause(clause)))
    }

    pub fn has_was(&self) -> bool {
        self.picks().iter().any(|pick| pick.was)
    }

    pub fn edits(&self) -> &[Edit<'a>] {
        if let Operation::Edit(edits) = &self.operation { edits } else { &[] }
    }

    /// Whether `is_body` holds for what a `CAS` has sent after its opening brace.
    pub fn has_sent(&self, is_body: impl FnOnce(&[u8]) -> Result<bool>) -> Result<bool> {
        match self.operation {
            Operation::Cas([b'{', body @ ..]) | Operation::Rebase([b'{', body @ ..], _) => {
                is_body(body)
            }
            _ => Ok(false),
        }
    }

    /// All that the step's one pass looks for in the stored payload. If its witness `is_refused`, only
    /// its picks will be asked for.
    pub fn query(&self, is_refused: bool) -> Query {
        let (edits, choice) = (if is_refused { &[] } else { self.edits() }, self.choice.as_deref());
        let conditions = if is_refused { &[] } else { &self.conditions[..] };
        let targets = |appends| {
            let edits = edits.iter().filter(move |edit| edit.appends() == appends);
            edits.filter_map(|edit| edit.path.as_pointer())
        };
        // Any other pick has to search the payload after the write.
        let picks = self.picks().iter().filter(|pick| {
            is_refused
                || pick.was
                || self.operation.keeps_entry()
                || !edits.is_empty() && can_follow(edits, choice, &pick.source.path)
        });
        let paths = picks.map(|pick| &pick.source.path).chain(edits.iter().map(|edit| &edit.path));
        let tests = conditions.iter().map(|condition| condition.needs(conditions.len() > 1));
        let mut query = Query::with_filters(
            self.pointers()
                .chain(targets(false))
                .chain(choice.and_then(|choice| choice.path.as_pointer())),
            targets(true).chain(
                choice.filter(|choice| choice.or.is_some()).map(|choice| choice.path.leading()),
            ),
            tests.chain(paths.map(Path::needs)).chain(choice.map(Choice::needs)),
        );
        query.sifts_late = is_refused
            || conditions.iter().any(|condition| condition.source.path.leading_filter().is_none());
        query
    }

    /// A caller who gives the `current` version to a `CHECK` or a `RENEW` has read that payload before.
    pub fn caller_has_payload(
        &self,
        witness: Witness,
        current: Option<Version>,
        status: Status,
    ) -> bool {
        status == Status::Ok
            && self.operation.keeps_entry()
            && current.map(Witness::Version) == Some(witness)
    }

    /// Those of its conditions and picks.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let picks = self.picks().iter().map(|pick| &pick.source);
        self.conditions
            .iter()
            .map(|condition| &condition.source)
            .chain(picks)
            .map(|source| &source.path)
    }

    /// Those of them that need no walk of their own.
    pub fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.paths().filter_map(Path::as_pointer)
    }
}

impl Operation<'_> {
    /// Whether its result is made from the stored payload.
    fn rewrites(&self) -> bool {
        matches!(self, Self::Rebase(..) | Self::Patch(_) | Self::Edit(_) | Self::UnreadEdit(_))
    }

    /// Whether the bytes and the version stay when it succeeds.
    pub fn keeps_entry(&self) -> bool {
        matches!(self, Self::Check | Self::Renew)
    }
}
