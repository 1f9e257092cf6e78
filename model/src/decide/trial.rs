//! Judges a step against its entry: first the witness, then the conditions.

use crate::decide::outcome::{Fetched, Outcome, PayloadCopy, Picks};
use crate::decide::picks::Picked;
use crate::decide::work::Work;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::{Error, Result, Subject};
use crate::json::condition::Condition;
use crate::json::document::Document;
use crate::json::edit::{self, Edit};
use crate::json::locate::{Query, Search};
use crate::json::rewrite::Rewrite;
use crate::request::step::{Fetch, Operation, Step};
use crate::settings::Settings;

pub struct Trial<'t, 'a> {
    pub step: &'t Step<'a>,
    witness: Witness,
    pub entry: Option<Entry<'t>>,
    pub status: Status,
    /// The one that the key has.
    pub version: Option<Version>,
    /// Its place in a transaction, which errors name.
    pub index: Option<usize>,
    /// Whether the transaction's `LOG` reads the stored payload.
    pub logged: bool,
    /// What the pass over the stored payload has left. Most steps need no pass.
    pub(super) examined: Option<Box<Examined<'t, 'a>>>,
}

#[derive(Default)]
pub(super) struct Examined<'t, 'a> {
    /// Why the conditions couldn't be judged.
    unjudged: Option<Error>,
    picked: Option<Result<Picked<'t>>>,
    pub rewrite: Option<Result<Rewrite<'a>>>,
    /// The picks from the result of that, where they are known already.
    pub picked_after: Option<Picked<'t>>,
}

impl<'t, 'a> Trial<'t, 'a> {
    /// Judges the witness, which takes only the frame.
    #[inline(always)]
    pub fn new(
        step: &'t Step<'a>,
        witness: Witness,
        entry: Option<Entry<'t>>,
        settings: &Settings,
    ) -> Self {
        let version = entry.map(|entry| entry.version(witness.uses_digest(settings.digest_legacy)));
        Self::knowing(version, step, witness, entry)
    }

    /// The same, where the entry's `version` is at hand: a digest takes a pass of its own.
    #[inline(always)]
    pub fn knowing(
        version: Option<Version>,
        step: &'t Step<'a>,
        witness: Witness,
        entry: Option<Entry<'t>>,
    ) -> Self {
        let status = witness.status(version, entry);
        let reads_members = step.operation.rewrites() || !step.conditions.is_empty();
        let status = match (status, entry) {
            (Status::Ok, None) if matches!(step.operation, Operation::Renew) => Status::Missing,
            (Status::Ok, Some(Entry::Malformed(_))) if reads_members => Status::Malformed,
            _ => status,
        };
        Self { step, witness, entry, status, version, index: None, logged: false, examined: None }
    }

    /// For a key that exists, and has another type: no version is its own, and no condition holds.
    pub fn of_other_type(step: &'t Step<'a>) -> Self {
        let status = match step.witness {
            Witness::Version(_) => Status::Stale,
            Witness::Absent => Status::Exists,
            _ if !step.conditions.is_empty() => Status::Unmet,
            _ => Status::Ok,
        };
        Self { status, ..Self::knowing(None, step, step.witness, None) }
    }

    /// A missing key counts as `{}`.
    pub fn document(&self) -> Document<'t> {
        self.entry.map_or(Document::EMPTY, Entry::document)
    }

    pub fn leftover_frame_len(&self) -> usize {
        self.entry.map_or(0, Entry::leftover_frame_len)
    }

    pub fn stored_len(&self) -> usize {
        self.entry.map_or(0, Entry::payload_len)
    }

    pub fn named(&self, error: Error) -> Error {
        match self.index {
            Some(index) => error.in_step(index),
            None => error,
        }
    }

    pub fn awaits_conditions(&self) -> bool {
        self.status == Status::Ok && !self.step.conditions.is_empty()
    }

    /// Whether the outcome has the payload if the key stays as it is. A caller whose version holds
    /// in a `CHECK` or a `RENEW` has read it before.
    pub fn fetches_payload(&self) -> bool {
        let known = self.status == Status::Ok
            && self.step.operation.keeps_entry()
            && matches!(self.witness, Witness::Version(_));
        matches!(self.step.fetch, Fetch::Payload) && self.entry.is_some() && !known
    }

    /// Whether the outcome has any stored bytes if the key stays as it is.
    pub fn fetches(&self) -> bool {
        self.fetches_payload() || self.entry.is_some() && !self.step.picks().is_empty()
    }

    /// Judges the conditions, from a pass that has looked for the step's pointers.
    pub fn judge_conditions(&mut self, search: &Search<'t>) {
        if self.awaits_conditions() {
            match Condition::all_hold(&self.step.conditions, search) {
                Ok(true) => {}
                Ok(false) => self.status = Status::Unmet,
                Err(error) => self.examined.get_or_insert_default().unjudged = Some(error),
            }
        }
    }

    /// Notes the picks, from the same pass.
    pub fn note_picks(&mut self, search: &Search<'t>) {
        if let Fetch::Picks(pointers) = &self.step.fetch {
            self.examined.get_or_insert_default().picked = Some(Picked::from(pointers, search));
        }
    }

    /// Why the conditions couldn't be judged, if they couldn't.
    pub fn take_unjudged(&mut self) -> Option<Error> {
        self.examined.as_mut()?.unjudged.take()
    }

    /// The one pass over the stored payload, if conditions or edits need it.
    pub(super) fn examine(&mut self, may_apply: bool) {
        let edits: &[Edit<'a>] = match &self.step.operation {
            Operation::Edit(edits) if may_apply => edits,
            _ => &[],
        };
        if edits.is_empty() && !self.awaits_conditions() {
            return;
        }
        let targets = |appends| {
            edits.iter().filter(move |edit| edit.appends() == appends).map(|edit| &edit.pointer)
        };
        let query = Query::new(self.step.pointers().chain(targets(false)), targets(true));
        let search = Search::new(query, self.document(), Subject::Stored);
        self.judge_conditions(&search);
        if !may_apply || self.status != Status::Ok || self.step.operation.keeps_entry() {
            self.note_picks(&search);
        } else if !edits.is_empty() {
            let leftover = self.leftover_frame_len();
            let examined = self.examined.get_or_insert_default();
            examined.rewrite = Some(edit::plan(edits, &search, leftover));
            examined.picked_after =
                edit::values_after(edits, &search, self.step.picks()).map(Picked);
        }
    }

    /// How many stored bytes the outcome has if the key stays as it is, at most.
    pub fn reply_len(&self) -> usize {
        match self.examined.as_ref().and_then(|examined| examined.picked.as_ref()) {
            Some(picked) => picked.as_ref().map_or(0, Picked::size),
            None if self.fetches() => self.stored_len(),
            None => 0,
        }
    }

    /// The outcome for a key that stays as it is. Fails where its payload can't be picked from.
    #[inline(always)]
    pub fn unchanged(&mut self) -> Result<Outcome> {
        let fetched = match (&self.step.fetch, self.entry) {
            (Fetch::Nothing, _) => Fetched::NotAsked,
            (Fetch::Payload, Some(entry)) if self.fetches_payload() => {
                Fetched::Payload(PayloadCopy::of(entry))
            }
            (Fetch::Picks(_), Some(entry)) => Fetched::Picks(self.picks_from(entry)?),
            _ => Fetched::Nil,
        };
        Ok(Outcome { status: self.status, reported: self.version.into(), fetched })
    }

    /// Counts what a refusal fetches as work. Past the limit picks give way, and a payload can't.
    pub fn afford_fetch(&mut self, work: &mut Work) -> Result<()> {
        match work.spend(if self.fetches() { self.stored_len() } else { 0 }) {
            Err(error) if self.fetches_payload() => return Err(self.named(error)),
            Err(error) => self.examined.get_or_insert_default().picked = Some(Err(error)),
            Ok(()) => {}
        }
        Ok(())
    }

    fn picks_from(&mut self, entry: Entry<'t>) -> Result<Picks> {
        let noted = self.examined.as_mut().and_then(|examined| examined.picked.take());
        let picked =
            noted.unwrap_or_else(|| Picked::find(self.step.picks(), entry, Subject::Stored));
        picked.map(Picked::copy)
    }

    /// The outcome in a refusal, which a pick never turns into an error.
    #[inline(always)]
    pub fn refused(&mut self) -> Result<Outcome> {
        self.unchanged().or_else(|error| match error.bug() {
            Some(_) => Err(error),
            None => Ok(Outcome {
                fetched: Fetched::Nil,
                ..Outcome::bare(self.status, self.version.into())
            }),
        })
    }
}
