//! A step together with its entry: what the frame tells, and one search for all that the step reads.

use crate::entry::expiry::Expiry;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::{Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Record, Records, Search};
use crate::request::step::{Operation, Step};
use crate::settings::Settings;
use crate::work::Work;
use std::cell::{Cell, OnceCell};

/// `'s` is the life of the stored bytes, and `'a` that of the request.
pub struct Case<'s, 'a> {
    pub step: &'a Step<'a>,
    /// The step's own, except in a wait, which has one for each key.
    pub witness: Witness,
    pub entry: Option<Entry<'s>>,
    /// The one that the key has.
    pub version: Option<Version>,
    /// What the witness and the frame say. Conditions are yet to be judged.
    pub status: Status,
    /// What the conditions say, once they have been judged.
    pub(super) judged: Cell<Option<Status>>,
    /// A search of the entry that other cases use too.
    shared: Option<&'s Search<'s>>,
    /// Most steps need none.
    own: OnceCell<Box<Search<'s>>>,
    /// What `FOR` has chosen in the stored payload.
    chosen: OnceCell<Vec<Record>>,
}

impl<'s, 'a> Case<'s, 'a> {
    #[inline]
    pub fn new(step: &'a Step<'a>, entry: Option<Entry<'s>>, settings: &Settings) -> Self {
        Self::sharing(step, step.witness, entry, entry.map(Entry::version), None, settings)
    }

    /// For one key of a wait, whose waiters share the entry's `version` and a search.
    #[inline]
    pub fn sharing(
        step: &'a Step<'a>,
        witness: Witness,
        entry: Option<Entry<'s>>,
        version: Option<Version>,
        shared: Option<&'s Search<'s>>,
        settings: &Settings,
    ) -> Self {
        let status = match (witness.status(version, entry, settings), entry) {
            (Status::Ok, None) if matches!(step.operation, Operation::Renew) => Status::Missing,
            (Status::Ok, Some(Entry::Malformed(_))) if step.needs_members() => Status::Malformed,
            (status, _) => status,
        };
        let (judged, own, chosen) = Default::default();
        Self { step, witness, entry, version, status, judged, shared, own, chosen }
    }

    /// For a key that exists, and has another type: no version is its own, and no condition holds.
    pub fn of_other_type(step: &'a Step<'a>, settings: &Settings) -> Self {
        let status = match step.witness {
            Witness::Version(_) => Status::Stale,
            Witness::Absent => Status::Exists,
            _ if !step.conditions.is_empty() => Status::Unmet,
            _ => Status::Ok,
        };
        Self { status, ..Self::new(step, None, settings) }
    }

    /// A missing key counts as `{}`.
    pub fn document(&self) -> Document<'s> {
        self.entry.map_or(Document::EMPTY, Entry::document)
    }

    pub fn expiry(&self) -> Expiry {
        self.step.expiry_if(self.entry.is_some())
    }

    /// The search of the stored payload for all the step's pointers.
    pub fn search(&self) -> &Search<'s> {
        let own = || {
            Box::new(Search::new(
                self.step.query(self.status != Status::Ok),
                self.document(),
                Subject::Stored,
            ))
        };
        self.shared.unwrap_or_else(|| self.own.get_or_init(own))
    }

    /// The records that `FOR` chooses in the stored payload, with that search. Without `FOR` there are none.
    pub fn records(&self, work: &Work) -> Result<Records<'_>> {
        let search = self.search();
        if let (Some(choice), None) = (&self.step.choice, self.chosen.get()) {
            let records =
                choice.records(search, work).map_err(|error| error.in_clause(choice.clause))?;
            self.chosen.get_or_init(|| records);
        }
        Ok(Records { search, each: self.chosen.get().map_or(&[], |chosen| chosen) })
    }

    /// The stored bytes that its conditions, edits or patch must go through at least.
    #[inline]
    pub fn least_work(&self) -> usize {
        let reads = self.status == Status::Ok && self.step.needs_members();
        self.entry.filter(|_| reads).map_or(0, Entry::payload_len)
    }
}
