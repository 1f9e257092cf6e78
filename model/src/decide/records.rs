//! The stream records of `LOG` and `EMIT`. They are built before any write, since they may quote
//! a payload that the transaction replaces.

use crate::buffer::Buffer;
use crate::decide::picks::Picked;
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::error::{Error, Result, Subject};
use crate::request::stream::{Emit, Log, OWN_NAMES};
use crate::settings::{MAX_RECORD, Settings};

/// What a transaction does to one entry. One side at least is there.
pub struct Change<'c> {
    pub key: &'c [u8],
    /// With the version that a refusal would have reported.
    pub before: Option<(Version, Entry<'c>)>,
    pub after: Option<Entry<'c>>,
}

/// Builds the records of one transaction, within their limits.
pub struct Recorder {
    settings: Settings,
    /// Bytes in the records so far.
    total: usize,
}

/// A name, and a value in two pieces.
type Field<'f> = (&'f [u8], [&'f [u8]; 2]);

impl Recorder {
    pub fn new(settings: Settings) -> Self {
        Self { settings, total: 0 }
    }

    pub fn emit<B: Buffer>(&mut self, emit: &Emit<'_>) -> Result<Vec<B>> {
        self.record(&given_fields(emit).collect::<Vec<_>>())
    }

    pub fn log<B: Buffer>(&mut self, log: &Log<'_>, changes: &[Change<'_>]) -> Result<Vec<Vec<B>>> {
        let followers = (0..changes.len()).rev();
        changes.iter().zip(followers).map(|(change, more)| self.change(log, change, more)).collect()
    }

    fn change<B: Buffer>(
        &mut self,
        log: &Log<'_>,
        change: &Change<'_>,
        more: usize,
    ) -> Result<Vec<B>> {
        let (previous, before) = change.before.unzip();
        let (op, picked_from): (&[u8], _) = match (before, change.after) {
            (None, Some(after)) => (b"create", (after, Subject::Result)),
            (Some(_), Some(after)) => (b"update", (after, Subject::Result)),
            (Some(before), None) => (b"delete", (before, Subject::Stored)),
            (None, None) => return Err(Error::Internal("a change has no entry on either side")),
        };
        let picked = match &log.picks[..] {
            [] => Picked(Vec::new()),
            pointers => Picked::find(pointers, picked_from.0, picked_from.1)?,
        };
        let [mut version_text, mut previous_text, mut more_text] = [itoa::Buffer::new(); 3];
        let version = change.after.map(|after| version_text.format(after.version(false).0));
        let previous = previous.map(|previous| previous_text.format(previous.0));
        // In the order of `OWN_NAMES`.
        let own = [
            Some(whole(change.key)),
            Some(whole(op)),
            version.map(|text| whole(text.as_bytes())),
            previous.map(|text| whole(text.as_bytes())),
            Some(whole(more_text.format(more).as_bytes())),
            change.after.filter(|_| log.new).map(Entry::payload_parts),
            before.filter(|_| log.old).map(Entry::payload_parts),
        ];
        let picks = log
            .pick_names
            .iter()
            .zip(&picked.0)
            .map(|(name, text)| (*name, text.as_deref().map(whole)));
        let named = OWN_NAMES.into_iter().zip(own).chain(picks);
        let present = named.filter_map(|(name, value)| Some((name, value?)));
        let mut fields = Vec::with_capacity(own.len() + log.picks.len() + log.emit.fields.len());
        fields.extend(present.chain(given_fields(&log.emit)));
        self.record(&fields)
    }

    fn record<B: Buffer>(&mut self, fields: &[Field<'_>]) -> Result<Vec<B>> {
        let size: usize = fields.iter().map(|(name, [a, b])| name.len() + a.len() + b.len()).sum();
        self.total += size;
        Subject::Records.check_size(self.total, &self.settings)?;
        if size > MAX_RECORD {
            return Err(Error::RecordTooLarge);
        }
        let mut record = Vec::with_capacity(2 * fields.len());
        fields
            .iter()
            .for_each(|(name, value)| record.extend([B::joined(&[name]), B::joined(value)]));
        Ok(record)
    }
}

fn whole(value: &[u8]) -> [&[u8]; 2] {
    [b"", value]
}

fn given_fields<'f>(emit: &'f Emit<'_>) -> impl Iterator<Item = Field<'f>> {
    emit.fields.iter().map(|&[name, value]| (name, whole(value)))
}
