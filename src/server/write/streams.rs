//! Adds the records of `LOG` and `EMIT`.

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::write::native::Native;
use model::decide::decision::{Records, Word};
use model::decide::outcome::StreamId;
use model::error::{Error, Result};
use smallvec::SmallVec;

/// The reply to `XINFO STREAM` is shorter than this, apart from the two records in it.
const ORDINARY_INFO: usize = 1024;

impl Ctx {
    /// Fails unless the stream has an id left for each of its new records. Asking makes the server
    /// copy the stream's first and last record, so this returns their rough size, to count as work.
    #[inline(never)]
    pub(super) fn require_ids(&mut self, key: &ServerString, records: usize) -> Result<usize> {
        Native::Xinfo.require()?;
        // Nothing else tells the last id of a stream whose last record is gone.
        let about = OwnedString::new(b"STREAM");
        let info = self.routed(|ctx| ctx.call(Native::Xinfo.name(), Mode::Local, [&*about, key]));
        let last = info.field(b"last-generated-id").and_then(StreamId::parse);
        let last = last.ok_or(Error::Rejected(Native::Xinfo.label()))?;
        let copied = info.wire().len().saturating_sub(ORDINARY_INFO);
        last.leaves_room_for(records).then_some(copied).ok_or(Error::StreamExhausted)
    }

    /// The id of the last record, or `None` if the server rejected one. `made` counts the writes.
    #[inline(never)]
    pub(super) fn add_records(
        &mut self,
        key: &ServerString,
        records: Records<OwnedString>,
        made: &mut usize,
    ) -> Option<StreamId> {
        let mut options = SmallVec::<[OwnedString; 4]>::new();
        if let Some(trim) = records.trim {
            options.push(self.word(b"MAXLEN"));
            options.extend(trim.approximate.then(|| self.word(b"~")));
            options.push(OwnedString::number(trim.max_len));
        }
        options.push(self.word(b"*"));
        let mut last = None;
        for record in records.each {
            let string = |word| match word {
                Word::Fixed(text) => self.word(text),
                Word::Built(string) => string,
            };
            let words: SmallVec<[OwnedString; 16]> = record.into_iter().map(string).collect();
            let reply = self.native(Native::Xadd, key, options.iter().chain(&words));
            last = Some(reply.text().filter(|_| reply.succeeded()).and_then(StreamId::parse)?);
            *made += 1;
        }
        last
    }
}
