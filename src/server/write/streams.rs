//! Adds the records of `LOG`, `EMIT` and `vstate.feeds`, and trims their streams.

use crate::server::ffi::call::{CallReply, Mode};
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::write::native::Native;
use model::decide::decision::{StreamWrite, Word};
use model::decide::outcome::StreamId;
use model::error::{Error, Result};
use model::trimming::{self, StreamSize, TrimBudget};
use smallvec::SmallVec;

/// The reply to `XINFO STREAM` is shorter than this, apart from the two records in it.
const ORDINARY_INFO: usize = 1024;

/// How one command's streams are trimmed.
#[derive(Default)]
pub struct Trimmer {
    budget: TrimBudget,
    /// Opening a key might crash the server now, so the sizes of its records are estimated.
    pub is_blind: bool,
}

impl Ctx {
    /// Fails unless the stream has an id left for each of its new records. Asking makes the server
    /// copy the stream's first and last record, so this returns their rough size, to count as work.
    #[inline(never)]
    pub(in crate::server) fn require_ids(
        &mut self,
        key: &ServerString,
        records: usize,
    ) -> Result<usize> {
        Native::Xinfo.require()?;
        // Nothing else tells the last id of a stream whose last record is gone.
        let (last, len) = self.xinfo(b"STREAM", key, |info| {
            (info.field(b"last-generated-id").and_then(StreamId::parse), info.wire().len())
        });
        let last = last.ok_or(Error::Rejected(Native::Xinfo.label()))?;
        let copied = len.saturating_sub(ORDINARY_INFO);
        last.leaves_room_for(records).then_some(copied).ok_or(Error::StreamExhausted)
    }

    fn xinfo<R>(
        &mut self,
        about: &[u8],
        key: &ServerString,
        read: impl FnOnce(CallReply<'_>) -> R,
    ) -> R {
        let about = OwnedString::new(about);
        self.routed(|ctx| ctx.call(Native::Xinfo.name(), Mode::Local, [&*about, key]), read)
    }

    /// The id of the last record, or `None` if the server rejected one. `made` counts the writes. Only a
    /// single record can be given an `id`.
    #[inline(never)]
    pub(in crate::server) fn add_records(
        &mut self,
        key: &ServerString,
        records: StreamWrite<OwnedString>,
        id: Option<StreamId>,
        made: &mut usize,
        trimmer: &mut Trimmer,
    ) -> Option<StreamId> {
        let mut options = SmallVec::<[OwnedString; 4]>::new();
        if let Some(trim) = records.trim {
            options.push(self.word(b"MAXLEN"));
            options.extend(trim.approximate.then(|| self.word(b"~")));
            options.push(OwnedString::number(trim.max_len));
        }
        options.push(id.map_or_else(|| self.word(b"*"), |id| OwnedString::new(&id.text())));
        let bytes = records.each.iter().flatten().map(|word| word.as_ref().len()).sum();
        let (added, mut last) = (StreamSize { bytes, records: records.each.len() }, None);
        for record in records.each {
            let string = |word| match word {
                Word::Fixed(text) => self.word(text),
                Word::Built(string) => string,
            };
            let words: SmallVec<[OwnedString; 16]> = record.into_iter().map(string).collect();
            last = Some(self.native_with_reply(
                Native::Xadd,
                key,
                options.iter().chain(&words),
                |reply| reply.text().filter(|_| reply.succeeded()).and_then(StreamId::parse),
            )?);
            *made += 1;
        }
        if let Some(max_bytes) = records.max_bytes
            && trimming::is_due(last?, added, max_bytes)
        {
            self.trim(key, max_bytes, added, trimmer);
        }
        last
    }

    /// Removes the oldest records of a stream that is past `max_bytes`, but none that were just `added`.
    #[cold]
    fn trim(
        &mut self,
        key: &ServerString,
        max_bytes: usize,
        added: StreamSize,
        Trimmer { budget, is_blind }: &mut Trimmer,
    ) -> Option<()> {
        let (records, oldest_size) = match is_blind {
            true => self.xinfo(b"STREAM", key, |info| {
                info.count(b"length").zip(info.size_of(b"first-entry"))
            })?,
            false => (self.open(key, Purpose::Write).1.len(), 0),
        };
        budget.begin(records, added).then_some(())?;
        let [usage, samples] = [&b"USAGE"[..], b"SAMPLES"].map(OwnedString::new);
        let args = [&*usage, key, &samples, &OwnedString::number(trimming::MEASURED_NODES as i64)];
        let bytes = self.routed(
            |ctx| ctx.call(Native::Memory.name(), Mode::Local, args),
            |reply| reply.integer(),
        );
        let bytes = bytes?.try_into().ok().filter(|&bytes| bytes > max_bytes)?;
        let claims = self.xinfo(b"GROUPS", key, |reply| {
            reply.total_of(b"pending") + reply.total_of(b"consumers")
        });
        let samples = [false, true].map(|newest_first| {
            if *is_blind {
                return Vec::new();
            }
            let (_, mut stream) = self.open(key, Purpose::Write);
            stream.record_sizes(newest_first).take(trimming::SAMPLES.min(claims)).collect()
        });
        let size =
            trimming::without_groups(StreamSize { bytes, records }, claims, max_bytes, samples);
        let excess = if *is_blind {
            let likely = size.bytes.checked_div(records)?.max(oldest_size);
            budget.excess_records(size, max_bytes, added.records, std::iter::repeat(likely))
        } else {
            let (_, mut stream) = self.open(key, Purpose::Write);
            budget.excess_records(size, max_bytes, added.records, stream.record_sizes(false))
        };
        let left = records - excess;
        let args = [self.word(b"MAXLEN"), OwnedString::number(left.try_into().ok()?)];
        (left < records && self.native(Native::Xtrim, key, &args)).then_some(())
    }
}
