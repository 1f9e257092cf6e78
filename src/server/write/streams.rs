//! Adds the records of `LOG` and `EMIT`.

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::write::native::Native;
use model::decide::decision::Records;
use model::decide::outcome::StreamId;
use model::error::{Error, Result};
use smallvec::SmallVec;

impl Ctx {
    /// Fails unless the stream has an id left for each of its new records.
    pub(super) fn require_ids(&mut self, key: &ServerString, records: usize) -> Result<()> {
        self.require_native(Native::Xinfo)?;
        // Nothing else tells the last id of a stream whose last record is gone.
        let about = OwnedString::new(b"STREAM");
        let info =
            self.routed(key, |ctx| ctx.call(Native::Xinfo.name(), Mode::Local, [&*about, key]));
        let last = info.field(b"last-generated-id").and_then(StreamId::parse);
        let last = last.ok_or(Error::Rejected(Native::Xinfo.label()))?;
        last.leaves_room_for(records).then_some(()).ok_or(Error::StreamExhausted)
    }

    /// The id of the last record, or `None` if the server rejected one. `made` counts the writes.
    pub(super) fn add_records(
        &mut self,
        key: &ServerString,
        records: Records<OwnedString>,
        made: &mut usize,
    ) -> Option<StreamId> {
        let mut options = SmallVec::<[OwnedString; 4]>::new();
        if let Some(trim) = records.trim {
            options.push(OwnedString::new(b"MAXLEN"));
            options.extend(trim.approximate.then(|| OwnedString::new(b"~")));
            options.push(OwnedString::number(trim.max_len));
        }
        options.push(OwnedString::new(b"*"));
        let mut last = None;
        for record in records.each {
            let reply = self.native(Native::Xadd, key, options.iter().chain(&record));
            last = Some(reply.text().filter(|_| reply.succeeded()).and_then(StreamId::parse)?);
            *made += 1;
        }
        last
    }
}
