//! Changes a stored string where it lies, and does by hand all else that the server's `SET` does.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::ServerString;
use crate::server::stats::Stat;
use crate::server::write::capacity;
use crate::server::write::native::Native;
use crate::server::write::route::Content;
use model::entry::expiry::Expiry;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::rewrite::Rewrite;
use model::splice::Splice;
use redis_module::raw;

impl Content<'_> {
    fn is_for(&self, stored: &[u8], old_len: usize) -> bool {
        match self {
            Self::Whole(_) => stored.len() == old_len,
            Self::Splice(splice, _) => splice.check_match(KeyValue::Text(stored)).is_ok(),
        }
    }

    fn rewrite(&self) -> Option<&Rewrite<'_>> {
        if let Self::Splice(splice, _) = self { Some(&splice.rewrite) } else { None }
    }

    /// `buffer` begins with the old string, and has room for the new one.
    fn apply(&self, mut buffer: &mut [u8]) -> Option<()> {
        match self {
            Self::Whole(whole) => whole.pieces().iter().try_for_each(|piece| {
                buffer.split_off_mut(..piece.len()).map(|place| place.copy_from_slice(piece))
            }),
            Self::Splice(splice, _) => splice.rewrite.apply(buffer),
        }
    }
}

impl Ctx {
    /// False, with nothing changed, if the key no longer holds the string that the content is for.
    ///
    /// The key is opened anew, since that is the only way to count the write as a use for LRU and LFU
    /// exactly as `SET` does. The opening that it was judged under mustn't count: a refusal leaves no trace.
    pub(super) fn change_in_place(
        &mut self,
        key: &ServerString,
        old_len: usize,
        content: &Content<'_>,
        expiry: Expiry,
    ) -> Result<bool> {
        let new_len = content.new_len();
        let Some((ctx, mut string)) = self.open_string(key, true) else { return Ok(false) };
        if !content.is_for(string.bytes(), old_len) {
            return Ok(false);
        }
        // No event shows the string as it was.
        let before = ctx.record(key.as_ref(), |feed, entry| {
            feed.rewriting(entry, string.bytes(), content.rewrite())
        });
        if new_len > old_len && !capacity::grow(&mut string, new_len) {
            return Ok(false);
        }
        content.apply(string.bytes()).ok_or(Error::Internal("a string is short of its length"))?;
        if new_len < old_len {
            string.resize(new_len);
        }
        if let Some(before) = before {
            ctx.record(key.as_ref(), |feed, entry| feed.rewritten(entry, &before, string.bytes()));
        }
        match expiry {
            Expiry::Keep => {}
            Expiry::Clear => string.set_deadline(None),
            Expiry::At(deadline) => string.set_deadline(Some(deadline)),
        }
        // Before the events, so that whatever their callbacks write comes after it.
        match content {
            Content::Whole(_) => ctx.propagate_set(key, string.bytes(), expiry)?,
            Content::Splice(splice, _) => ctx.send_splice(key, splice, expiry)?,
        }
        drop(string);

        if new_len != old_len && capacity::may_waste(new_len) {
            self.trim_if_wasteful(key);
        }
        self.announce_set(key, expiry);
        Ok(true)
    }

    /// Does by hand what `PEXPIREAT` does to a string, even for a deadline that has passed.
    pub(super) fn set_deadline_in_place(
        &mut self,
        key: &ServerString,
        deadline: i64,
    ) -> Result<()> {
        let Some((ctx, mut string)) = self.open_string(key, false) else { return Ok(()) };
        string.set_deadline(Some(deadline));
        ctx.replicate(
            Native::Pexpireat.name(),
            key,
            &[itoa::Buffer::new().format(deadline).as_bytes()],
            &[],
        )?;
        drop(string);
        self.notify(raw::REDISMODULE_NOTIFY_GENERIC, c"expire", key);
        Ok(())
    }

    /// Tells watchers, tracking clients and subscribers, in the order in which `SET` does.
    fn announce_set(&mut self, key: &ServerString, expiry: Expiry) {
        if compat::has_overwritten_event() {
            self.notify(raw::REDISMODULE_NOTIFY_OVERWRITTEN, c"overwritten", key);
        }
        self.signal_change(key);
        self.notify(raw::REDISMODULE_NOTIFY_STRING, c"set", key);
        if let Expiry::At(_) = expiry {
            self.notify(raw::REDISMODULE_NOTIFY_GENERIC, c"expire", key);
        }
    }

    pub(super) fn send_splice(
        &self,
        key: &ServerString,
        splice: &Splice<'_>,
        expiry: Expiry,
    ) -> Result<()> {
        let [mut version_text, mut len_text] = [itoa::Buffer::new(); 2];
        let (version, len) =
            (version_text.format(splice.old_version.0), len_text.format(splice.rewrite.old_len()));
        let args = [version.as_bytes(), len.as_bytes(), &splice.rewrite.encode()];
        Stat::Splices.add(1);
        self.replicate(c"VSTATE.SPLICE", key, &args, &self.set_options(expiry))
    }
}
