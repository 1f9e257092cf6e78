//! The stream records of `LOG`, `EMIT` and `vstate.feeds`. A transaction's are built before any write, since
//! they may quote a payload that it replaces.

use crate::buffer::{Buffer, Pieces};
use crate::decide::decision::{EntryWrite, Word};
use crate::decide::outcome::Picks;
use crate::decide::picks;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::request::stream::{CHANGES, Emit, Log, OWN_NAMES};
use crate::settings::{MAX_RECORD, Settings};
use crate::splice::changes;
use crate::work::Work;
use std::iter::once;

/// What a transaction does to one entry.
pub struct Transition<'t> {
    pub key: &'t [u8],
    pub kind: TransitionKind<'t>,
}

/// The entry before comes with its version.
#[derive(Clone, Copy)]
pub enum TransitionKind<'t> {
    Create(&'t EntryWrite<'t>),
    Update((Version, Entry<'t>), &'t EntryWrite<'t>),
    Delete((Version, Entry<'t>)),
}

/// What has happened to an entry under a recorded prefix.
pub struct Change<B> {
    pub key: Vec<u8>,
    /// `None` if there was no entry, or its version isn't known.
    pub previous: Option<Version>,
    pub kind: ChangeKind<B>,
}

pub enum ChangeKind<B> {
    /// With the payload.
    Create(Version, B),
    Update(Version, B),
    /// An update, with the changes in place of the payload.
    Splice(Version, B),
    /// With the payload, if that is known.
    Delete(Cause, Option<B>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Expired,
    Evicted,
    Removed,
}

const CREATE: &[u8] = b"create";
const UPDATE: &[u8] = b"update";
const DELETE: &[u8] = b"delete";

/// The record that tells followers to take a new snapshot.
pub fn reset<B>() -> Vec<Word<B>> {
    vec![Word::Fixed(OWN_NAMES[1]), Word::Fixed(b"reset")]
}

/// The records of one command's changes. The feed has bounded those, so only the limit on one record applies.
pub fn of_changes<B: Buffer>(changes: Vec<Change<B>>) -> Result<Vec<Vec<Word<B>>>> {
    let unbounded = Settings { max_payload: usize::MAX, max_work: usize::MAX, ..Settings::DEFAULT };
    let (work, count) = (Work::within(&unbounded), changes.len());
    let mut recorder = Recorder::new(&work);
    let numbered = changes.into_iter().zip((0..count).rev());
    numbered.map(|(change, more)| recorder.change(change, more)).collect()
}

/// Builds the records of one transaction, within their limits.
pub struct Recorder<'w, B> {
    work: &'w Work,
    /// Bytes in the records so far, the one that is being built included.
    total: usize,
    record: Vec<Word<B>>,
    record_size: usize,
}

impl<'w, B: Buffer> Recorder<'w, B> {
    pub fn new(work: &'w Work) -> Self {
        Self { work, total: 0, record: Vec::new(), record_size: 0 }
    }

    /// Ends a record with the fields that the caller has given.
    pub fn emit(&mut self, emit: &Emit<'_>) -> Result<Vec<Word<B>>> {
        emit.fields.as_flattened().iter().try_for_each(|text| self.text(text))?;
        self.record_size = 0;
        Ok(std::mem::take(&mut self.record))
    }

    pub fn log(
        &mut self,
        log: &Log<'_>,
        transitions: &[Transition<'_>],
    ) -> Result<Vec<Vec<Word<B>>>> {
        let numbered = transitions.iter().zip((0..transitions.len()).rev());
        numbered.map(|(transition, more)| self.log_one(log, transition, more)).collect()
    }

    fn log_one(
        &mut self,
        log: &Log<'_>,
        transition: &Transition<'_>,
        more: usize,
    ) -> Result<Vec<Word<B>>> {
        let [.., new, old] = OWN_NAMES;
        let (op, before, after) = match transition.kind {
            TransitionKind::Create(after) => (CREATE, None, Some(after)),
            TransitionKind::Update(before, after) => (UPDATE, Some(before), Some(after)),
            TransitionKind::Delete(before) => (DELETE, Some(before), None),
        };
        let (previous, stored) = before.unzip();
        let picked = self.pick(log, transition.kind, stored)?;
        self.record.reserve(2 * (OWN_NAMES.len() + picked.len() + log.emit.fields.len()));
        self.begin(transition.key, op, [after.map(|after| after.version), previous], more)?;
        if let Some(after) = after.filter(|_| log.new) {
            let base = before.filter(|&(previous, _)| {
                log.changes && changes::is_unambiguous(previous, after.version)
            });
            let found = base.map(|(_, base)| changes::of_write(base, &after.payload, self.work));
            match found.transpose()?.flatten() {
                Some(found) => self.fixed(CHANGES)?.text(&found)?,
                None => self.fixed(new)?.built(after.payload.pieces(stored)?)?,
            }
        }
        if let Some(stored) = stored.filter(|_| log.old) {
            self.fixed(old)?.built(stored.payload_parts().into_iter())?;
        }
        for (name, text) in log.pick_names.iter().zip(&picked) {
            text.iter().try_for_each(|text| self.text(name).and_then(|()| self.text(text)))?;
        }
        self.emit(&log.emit)
    }

    /// The record of a change, which `more` others follow.
    fn change(&mut self, change: Change<B>, more: usize) -> Result<Vec<Word<B>>> {
        let [.., new, old] = OWN_NAMES;
        let (op, version, name, text, cause) = match change.kind {
            ChangeKind::Create(version, text) => (CREATE, Some(version), new, Some(text), None),
            ChangeKind::Update(version, text) => (UPDATE, Some(version), new, Some(text), None),
            ChangeKind::Splice(version, text) => (UPDATE, Some(version), CHANGES, Some(text), None),
            ChangeKind::Delete(cause, text) => (DELETE, None, old, text, Some(cause)),
        };
        self.record.reserve(2 * OWN_NAMES.len());
        self.begin(&change.key, op, [version, change.previous], more)?;
        if let Some(text) = text {
            self.fixed(name)?.make_room(text.as_ref().len())?;
            self.record.push(Word::Built(text));
        }
        if let Some(cause) = cause {
            self.fixed(b"cause")?.fixed(match cause {
                Cause::Expired => b"expired",
                Cause::Evicted => b"evicted",
                Cause::Removed => b"removed",
            })?;
        }
        self.emit(&Emit::default())
    }

    /// The fields that every record of an entry begins with. The versions are those after and before.
    #[inline]
    fn begin(
        &mut self,
        entry_key: &[u8],
        op_word: &'static [u8],
        versions: [Option<Version>; 2],
        more: usize,
    ) -> Result<()> {
        let [key, op, version, previous, more_name, ..] = OWN_NAMES;
        self.fixed(key)?.text(entry_key)?;
        self.fixed(op)?.fixed(op_word)?;
        for (name, version) in [version, previous].into_iter().zip(versions) {
            version.iter().try_for_each(|version| self.fixed(name)?.number(version.0))?;
        }
        match more {
            0 => self.fixed(more_name)?.fixed(b"0").map(|_| ()),
            _ => self.fixed(more_name)?.number(more),
        }
    }

    /// A `WAS` picks from the payload before. A `PICK` does from the one after the write, or from the one
    /// that is deleted.
    fn pick(
        &self,
        log: &Log<'_>,
        kind: TransitionKind<'_>,
        stored: Option<Entry<'_>>,
    ) -> Result<Picks> {
        let has = |was| picks::sources(&log.picks, was).next().is_some();
        let from = |was, document: Document<'_>, subject| {
            picks::from_document(picks::sources(&log.picks, was), document, subject, self.work)
        };
        let before = stored
            .filter(|_| has(true))
            .map(|stored| from(true, stored.document(), Subject::Stored));
        let before = before.transpose()?.unwrap_or_default();
        let after = match kind {
            _ if !has(false) => Picks::new(),
            TransitionKind::Create(after) | TransitionKind::Update(_, after) => after
                .payload
                .with_document(stored, self.work, |after| from(false, after, Subject::Result))?,
            TransitionKind::Delete((_, before)) => from(false, before.document(), Subject::Stored)?,
        };
        Ok(picks::interleave(&log.picks, before, after))
    }

    fn fixed(&mut self, word: &'static [u8]) -> Result<&mut Self> {
        self.make_room(word.len())?;
        self.record.push(Word::Fixed(word));
        Ok(self)
    }

    fn number(&mut self, number: impl itoa::Integer) -> Result<()> {
        self.text(itoa::Buffer::new().format(number).as_bytes())
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.built(once(text))
    }

    fn built<'p>(&mut self, pieces: impl Pieces<'p>) -> Result<()> {
        self.make_room(pieces.size())?;
        self.record.push(Word::Built(B::joined(pieces)));
        Ok(())
    }

    fn make_room(&mut self, bytes: usize) -> Result<()> {
        (self.total, self.record_size) = (self.total + bytes, self.record_size + bytes);
        Subject::Records.check_size(self.total, &self.work.settings)?;
        if self.record_size > MAX_RECORD {
            return Err(Error::RecordTooLarge);
        }
        // The stream then makes a copy of its own.
        self.work.build(2 * bytes)
    }
}
