//! Changes a stored string where it lies, and does by hand all else that the server's `SET` does.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::join::SMALL;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::stats::Stat;
use crate::server::write::capacity;
use crate::server::write::native::Native;
use model::entry::expiry::Expiry;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::splice::{Splice, room};
use redis_module::raw;

/// What becomes of a stored string.
#[derive(Clone, Copy)]
pub(super) enum Change<'c> {
    /// Replicas and the AOF get it as `VSTATE.SPLICE`.
    SentSplice(&'c Splice<'c>),
    /// They get the result, as `SET`.
    UnsentSplice(&'c Splice<'c>),
    /// The joined pieces replace it, and go to them as `SET`.
    Overwrite { old_len: usize, pieces: &'c [&'c [u8]] },
}

impl Change<'_> {
    /// The length before and after.
    fn lens(self) -> (usize, usize) {
        match self {
            Self::SentSplice(splice) | Self::UnsentSplice(splice) => {
                (splice.old_len(), splice.new_len())
            }
            Self::Overwrite { old_len, pieces } => {
                (old_len, pieces.iter().map(|piece| piece.len()).sum())
            }
        }
    }

    fn is_for(self, stored: &[u8]) -> bool {
        match self {
            Self::SentSplice(splice) | Self::UnsentSplice(splice) => {
                splice.check_match(KeyValue::Text(stored)).is_ok()
            }
            Self::Overwrite { old_len, .. } => stored.len() == old_len,
        }
    }

    /// `buffer` begins with the old string, and has room for the new one.
    fn apply(self, mut buffer: &mut [u8]) -> Option<()> {
        match self {
            Self::SentSplice(splice) | Self::UnsentSplice(splice) => splice.apply(buffer),
            Self::Overwrite { pieces, .. } => pieces.iter().try_for_each(|piece| {
                buffer.split_off_mut(..piece.len()).map(|place| place.copy_from_slice(piece))
            }),
        }
    }
}

impl Ctx {
    /// False, with nothing changed, where the server's `SET` is the better way, and if the key no
    /// longer holds the string that the change is for. The deadline must not have passed.
    pub(super) fn change_in_place(
        &mut self,
        key: &ServerString,
        change: Change<'_>,
        expiry: Expiry,
    ) -> Result<bool> {
        let (old_len, new_len) = change.lens();
        // The server's own `SET` shares a large value with what it propagates. We would copy it.
        let is_cheaper = matches!(change, Change::SentSplice(_)) || new_len <= SMALL;
        if !(is_cheaper && room::is_shared_by(old_len, new_len) && compat::is_known_for_in_place())
        {
            return Ok(false);
        }
        let options = self.set_options(expiry)?;
        let Some((ctx, mut string)) = self.open_string(key, true) else { return Ok(false) };
        if !change.is_for(string.bytes())
            || new_len > old_len && !capacity::grow(&mut string, new_len)
        {
            return Ok(false);
        }
        change.apply(string.bytes()).ok_or(Error::Internal("a string is short of its length"))?;
        if new_len < old_len {
            string.resize(new_len);
        }
        match expiry {
            Expiry::Keep => {}
            Expiry::Clear => string.set_deadline(None),
            Expiry::At(deadline) => string.set_deadline(Some(deadline)),
        }
        // Before the events, so that whatever their callbacks write comes after it.
        match change {
            Change::SentSplice(splice) => ctx.send_splice(key, splice, &options)?,
            _ => ctx.replicate(Native::Set.name(), key, &[string.bytes()], &options)?,
        }
        drop(string);

        if new_len != old_len && capacity::may_waste(new_len) {
            self.trim_if_wasteful(key);
        }
        self.announce_set(key, expiry);
        Ok(true)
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
        options: &[OwnedString],
    ) -> Result<()> {
        let [mut version_text, mut len_text] = [itoa::Buffer::new(); 2];
        let (version, len) =
            (version_text.format(splice.old_version().0), len_text.format(splice.old_len()));
        let args = [version.as_bytes(), len.as_bytes(), &splice.encode()];
        Stat::Splices.add(1);
        self.replicate(c"VSTATE.SPLICE", key, &args, options)
    }
}
