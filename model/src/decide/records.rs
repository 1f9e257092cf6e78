//! The stream records of `LOG` and `EMIT`. They are built before any write, since they may quote
//! a payload that the transaction replaces.

use crate::buffer::{Buffer, Pieces};
use crate::decide::decision::{EntryWrite, Word};
use crate::decide::outcome::Picks;
use crate::decide::picks;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::request::stream::{Emit, Log, OWN_NAMES};
use crate::settings::MAX_RECORD;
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
        let [key, op, version, previous, more_name, new, old] = OWN_NAMES;
        let (op_word, before, after): (&[u8], _, _) = match transition.kind {
            TransitionKind::Create(after) => (b"create", None, Some(after)),
            TransitionKind::Update(before, after) => (b"update", Some(before), Some(after)),
            TransitionKind::Delete(before) => (b"delete", Some(before), None),
        };
        let stored = before.map(|(_, entry)| entry);
        let picked = self.pick(log, transition.kind, stored)?;
        self.record.reserve(2 * (OWN_NAMES.len() + picked.len() + log.emit.fields.len()));
        self.fixed(key)?.text(transition.key)?;
        self.fixed(op)?.fixed(op_word)?;
        if let Some(after) = after {
            self.fixed(version)?.number(after.version.0)?;
        }
        if let Some((version, _)) = before {
            self.fixed(previous)?.number(version.0)?;
        }
        match more {
            0 => _ = self.fixed(more_name)?.fixed(b"0")?,
            _ => self.fixed(more_name)?.number(more)?,
        }
        if let Some(after) = after.filter(|_| log.new) {
            self.fixed(new)?.built(after.payload.pieces(stored)?)?;
        }
        if let Some(stored) = stored.filter(|_| log.old) {
            self.fixed(old)?.built(stored.payload_parts().into_iter())?;
        }
        for (name, text) in log.pick_names.iter().zip(&picked) {
            text.iter().try_for_each(|text| self.text(name).and_then(|()| self.text(text)))?;
        }
        self.emit(&log.emit)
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
