//! The stream records of `LOG` and `EMIT`. They are built before any write, since they may quote
//! a payload that the transaction replaces.

use crate::buffer::Buffer;
use crate::decide::decision::Word;
use crate::decide::picks::Picked;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::error::{Error, Result, Subject};
use crate::request::stream::{Emit, Log, OWN_NAMES};
use crate::settings::{MAX_RECORD, Settings};
use crate::work::Work;
use smallvec::SmallVec;

/// What a transaction does to one entry. One side at least is there.
pub struct Change<'c> {
    pub key: &'c [u8],
    /// With the version that a refusal would have reported.
    pub before: Option<(Version, Entry<'c>)>,
    pub after: Option<Entry<'c>>,
}

/// Builds the records of one transaction, within their limits.
pub struct Recorder<'w> {
    settings: Settings,
    work: &'w Work,
    /// Bytes in the records so far.
    total: usize,
}

/// A name or a value before it is copied, in up to two pieces.
type Draft<'d> = Word<[&'d [u8]; 2]>;

impl<'w> Recorder<'w> {
    pub fn new(settings: Settings, work: &'w Work) -> Self {
        Self { settings, work, total: 0 }
    }

    pub fn emit<B: Buffer>(&mut self, emit: &Emit<'_>) -> Result<Vec<Word<B>>> {
        self.record(&given_fields(emit).collect::<Vec<_>>())
    }

    pub fn log<B: Buffer>(
        &mut self,
        log: &Log<'_>,
        changes: &[Change<'_>],
    ) -> Result<Vec<Vec<Word<B>>>> {
        let mut records = Vec::with_capacity(changes.len());
        for (change, more) in changes.iter().zip((0..changes.len()).rev()) {
            records.push(self.change(log, change, more)?);
        }
        Ok(records)
    }

    fn change<B: Buffer>(
        &mut self,
        log: &Log<'_>,
        change: &Change<'_>,
        more: usize,
    ) -> Result<Vec<Word<B>>> {
        let (previous, before) = change.before.unzip();
        let (op, picked_from, subject): (&[u8], _, _) = match (before, change.after) {
            (None, Some(after)) => (b"create", after, Subject::Result),
            (Some(_), Some(after)) => (b"update", after, Subject::Result),
            (Some(before), None) => (b"delete", before, Subject::Stored),
            (None, None) => return Err(Error::Internal("a change has no entry on either side")),
        };
        let picked = Picked::find(log.picks.iter(), picked_from, subject, self.work)?;
        let [mut version_text, mut previous_text, mut more_text] = [itoa::Buffer::new(); 3];
        let version = change.after.map(|after| version_text.format(after.version().0));
        let previous = previous.map(|previous| previous_text.format(previous.0));
        // In the order of `OWN_NAMES`.
        let own = [
            Some(whole(change.key)),
            Some(Word::Fixed(op)),
            version.map(|text| whole(text.as_bytes())),
            previous.map(|text| whole(text.as_bytes())),
            Some(if more == 0 {
                Word::Fixed(b"0")
            } else {
                whole(more_text.format(more).as_bytes())
            }),
            change.after.filter(|_| log.new).map(|entry| Word::Built(entry.payload_parts())),
            before.filter(|_| log.old).map(|entry| Word::Built(entry.payload_parts())),
        ];
        let mut words = SmallVec::<[Draft<'_>; 16]>::new();
        for (name, value) in OWN_NAMES.into_iter().zip(own) {
            value.into_iter().for_each(|value| words.extend([Word::Fixed(name), value]));
        }
        for (name, text) in log.pick_names.iter().zip(&picked.0) {
            text.iter().for_each(|text| words.extend([whole(name), whole(text)]));
        }
        words.extend(given_fields(&log.emit));
        self.record(&words)
    }

    fn record<B: Buffer>(&mut self, words: &[Draft<'_>]) -> Result<Vec<Word<B>>> {
        let size = words.iter().fold(0, |size, word| match word {
            Word::Fixed(word) => size + word.len(),
            Word::Built([first, second]) => size + first.len() + second.len(),
        });
        self.total += size;
        Subject::Records.check_size(self.total, &self.settings)?;
        if size > MAX_RECORD {
            return Err(Error::RecordTooLarge);
        }
        let copy = |word: &Draft<'_>| match word {
            Word::Fixed(word) => Word::Fixed(word),
            Word::Built(pieces) => Word::Built(B::joined(pieces)),
        };
        Ok(words.iter().map(copy).collect())
    }
}

fn whole(text: &[u8]) -> Draft<'_> {
    Word::Built([b"", text])
}

fn given_fields<'d>(emit: &'d Emit<'_>) -> impl Iterator<Item = Draft<'d>> {
    emit.fields.as_flattened().iter().map(|text| whole(text))
}
