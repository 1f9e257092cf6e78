//! A step together with its entry, and all that the entry's frame tells.

use crate::entry::expiry::Expiry;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::Subject;
use crate::json::document::Document;
use crate::json::locate::Search;
use crate::request::step::{Fetch, Operation, Step};
use crate::settings::Settings;

pub struct Case<'t, 'a> {
    pub step: &'t Step<'a>,
    /// The step's own, except in a wait, which has one for each key.
    witness: Witness,
    pub entry: Option<Entry<'t>>,
    /// The one that the key has.
    pub version: Option<Version>,
    /// What the witness and the frame say. Conditions are yet to be judged.
    pub status: Status,
    pub aim: Aim,
    /// A search of the entry that other cases use too.
    shared: Option<&'t Search<'t>>,
}

/// What becomes of a step that passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Only its status is wanted: it belongs to a wait, or to a transaction that is refused already.
    Status,
    Apply,
    /// It is applied, and a `LOG` then reads its stored payload.
    ApplyAndLog,
}

impl<'t, 'a> Case<'t, 'a> {
    #[inline]
    pub fn new(step: &'t Step<'a>, entry: Option<Entry<'t>>, settings: &Settings) -> Self {
        Self::of(step, step.witness, entry, entry.map(Entry::version), settings)
    }

    /// For one key of a wait, whose waiters share the entry's `version` and `search`.
    pub fn of_wait(
        step: &'t Step<'a>,
        witness: Witness,
        entry: Option<Entry<'t>>,
        version: Option<Version>,
        search: Option<&'t Search<'t>>,
        settings: &Settings,
    ) -> Self {
        Self {
            aim: Aim::Status,
            shared: search,
            ..Self::of(step, witness, entry, version, settings)
        }
    }

    /// For a key that exists, and has another type: no version is its own, and no condition holds.
    pub fn of_other_type(step: &'t Step<'a>) -> Self {
        let status = match step.witness {
            Witness::Version(_) => Status::Stale,
            Witness::Absent => Status::Exists,
            _ if !step.conditions.is_empty() => Status::Unmet,
            _ => Status::Ok,
        };
        Self { status, ..Self::of(step, step.witness, None, None, &Settings::DEFAULT) }
    }

    #[inline]
    fn of(
        step: &'t Step<'a>,
        witness: Witness,
        entry: Option<Entry<'t>>,
        version: Option<Version>,
        settings: &Settings,
    ) -> Self {
        let reads_members = step.operation.rewrites() || !step.conditions.is_empty();
        let status = match (witness.status(version, entry, settings), entry) {
            (Status::Ok, None) if matches!(step.operation, Operation::Renew) => Status::Missing,
            (Status::Ok, Some(Entry::Malformed(_))) if reads_members => Status::Malformed,
            (status, _) => status,
        };
        Self { step, witness, entry, version, status, aim: Aim::Apply, shared: None }
    }

    /// A missing key counts as `{}`.
    pub fn document(&self) -> Document<'t> {
        self.entry.map_or(Document::EMPTY, Entry::document)
    }

    pub fn expiry(&self) -> Expiry {
        self.step.expiry_if(self.entry.is_some())
    }

    pub fn stored_len(&self) -> usize {
        self.entry.map_or(0, Entry::payload_len)
    }

    /// Lends a search of the stored payload for the step's pointers.
    pub fn with_search<R>(&self, read: impl FnOnce(&Search<'t>) -> R) -> R {
        match self.shared {
            Some(search) => read(search),
            None => read(&Search::new(self.step.query(), self.document(), Subject::Stored)),
        }
    }

    /// What the step counts as for `vstate.max-work`: its stored payload, once, if it reads that. A
    /// path with a selection pays for its own walk besides.
    #[inline]
    pub fn cost(&self) -> usize {
        let operation = &self.step.operation;
        let reads = match self.aim {
            Aim::Status => false,
            Aim::Apply if operation.keeps_entry() => self.fetches(Status::Ok),
            Aim::Apply => operation.rewrites() || self.step.if_changed || self.step.has_was(),
            Aim::ApplyAndLog => true,
        };
        let reads = self.status == Status::Ok && (reads || !self.step.conditions.is_empty());
        if reads { self.stored_len() } else { 0 }
    }

    /// Whether an outcome with this `status` has any stored bytes, if the key stays as it is.
    pub fn fetches(&self, status: Status) -> bool {
        self.entry.is_some()
            && match self.step.fetch {
                Fetch::Nothing => false,
                Fetch::Payload => !self.step.caller_has_payload(self.witness, self.version, status),
                Fetch::Picks(_) => true,
            }
    }
}
