//! The last step of a write under `vstate.write in-place`, and of `VSTATE.SPLICE`.
//!
//! Two choices are made apart. Replicas and the AOF get `VSTATE.SPLICE` or `SET`, whichever is
//! shorter. The stored string changes where it lies, or is replaced by the server's `SET`.

use crate::server::compat;
use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::join::SMALL;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::settings::settings;
use crate::server::stats::Stat;
use crate::server::write::capacity;
use crate::server::write::native::Native;
use model::buffer::Buffer;
use model::entry::expiry::Expiry;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::splice::{Splice, compare, room};
use redis_module::raw;

const CHANGED: Error = Error::Internal("a key changed while it was being spliced");

/// How a write is made.
#[derive(Clone, Copy)]
struct Way {
    in_place: bool,
    sends_splice: bool,
}

impl Ctx {
    /// Stores `frame` followed by `body`, by what differs from the stored entry. `None`, with
    /// nothing written, if a plain `SET` is the better way, and false if the server rejected it.
    pub(super) fn splice_whole(
        &mut self,
        key: &ServerString,
        [frame, body]: [&[u8]; 2],
        known: Option<&Splice<'_>>,
        expiry: Expiry,
    ) -> Result<Option<bool>> {
        let (_, open) = self.open(key, Purpose::Write);
        let KeyValue::Text(stored) = open.stored() else { return Ok(None) };
        let compared;
        // During a transaction, another module may have written the key since it was judged.
        let splice = match known.filter(|known| known.check_match(open.stored()).is_ok()) {
            Some(known) => known,
            None => {
                compared = compare(stored, [frame, body]);
                let Some(compared) = &compared else { return Ok(None) };
                compared
            }
        };
        drop(open);
        let way = self.way_for(splice, expiry);
        if way.in_place {
            self.change_in_place(key, splice, expiry, way).map(|()| Some(true))
        } else if way.sends_splice {
            self.set_and_send(key, OwnedString::joined(&[frame, body]), splice, expiry).map(Some)
        } else {
            Ok(None)
        }
    }

    /// Makes the changes, if the key holds the entry that they are for. False if the server
    /// rejected the write.
    pub(super) fn splice_known(
        &mut self,
        key: &ServerString,
        splice: &Splice<'_>,
        expiry: Expiry,
    ) -> Result<bool> {
        let way = self.way_for(splice, expiry);
        let (_, open) = self.open(key, Purpose::Write);
        let stored = splice.check_match(open.stored())?;
        if way.in_place {
            drop(open);
            return self.change_in_place(key, splice, expiry, way).map(|()| true);
        }
        let value = OwnedString::joined(&splice.pieces(stored).ok_or(CHANGED)?);
        drop(open);
        if way.sends_splice {
            self.set_and_send(key, value, splice, expiry)
        } else {
            self.set_string(key, value, expiry)
        }
    }

    fn way_for(&self, splice: &Splice<'_>, expiry: Expiry) -> Way {
        // What a deadline in the past does to a key differs between servers, and with their role.
        let may_splice = settings().write_in_place && !expiry.is_past(self.now_ms());
        let sends_splice = may_splice && splice.is_shorter_than_set();
        let in_place = may_splice
            && compat::is_known_for_in_place()
            && room::is_shared_by(splice.old_len(), splice.new_len())
            // The server's own `SET` shares a large value with what it propagates. We would copy it.
            && (sends_splice || splice.new_len() <= SMALL);
        Way { in_place, sends_splice }
    }

    /// Does all that the server's `SET` does for an existing string.
    fn change_in_place(
        &mut self,
        key: &ServerString,
        splice: &Splice<'_>,
        expiry: Expiry,
        way: Way,
    ) -> Result<()> {
        let (old_len, new_len) = (splice.old_len(), splice.new_len());
        let options = self.set_options(expiry)?;
        let (ctx, mut string) = self.open_string(key, true).ok_or(CHANGED)?;
        if string.bytes().len() != old_len
            || new_len > old_len && !capacity::grow(&mut string, new_len)
        {
            return Err(CHANGED);
        }
        splice.apply(string.bytes()).ok_or(CHANGED)?;
        if new_len < old_len {
            string.resize(new_len);
        }
        match expiry {
            Expiry::Keep => {}
            Expiry::Clear => string.set_deadline(None),
            Expiry::At(deadline) => string.set_deadline(Some(deadline)),
        }
        // Before the events, so that whatever their callbacks write comes after it.
        if way.sends_splice {
            ctx.send_splice(key, splice, &options)?;
        } else {
            ctx.replicate(Native::Set.name(), key, &[string.bytes()], &options)?;
        }
        drop(string);

        if new_len != old_len && capacity::may_waste(new_len) {
            self.trim_if_wasteful(key);
        }
        if compat::has_overwritten_event() {
            self.notify(raw::REDISMODULE_NOTIFY_OVERWRITTEN, c"overwritten", key);
        }
        self.signal_change(key);
        self.notify(raw::REDISMODULE_NOTIFY_STRING, c"set", key);
        if let Expiry::At(_) = expiry {
            self.notify(raw::REDISMODULE_NOTIFY_GENERIC, c"expire", key);
        }
        Ok(())
    }

    /// Stores `value` with the server's `SET`, and propagates the `splice` that leads to it.
    fn set_and_send(
        &mut self,
        key: &ServerString,
        value: OwnedString,
        splice: &Splice<'_>,
        expiry: Expiry,
    ) -> Result<bool> {
        // Before the `SET`, so that whatever its callbacks write comes after it.
        self.send_splice(key, splice, &self.set_options(expiry)?)?;
        let made = self.set_handing_over(key, value, expiry, Mode::UnsentWrite)?;
        if !made {
            self.take_back_splice(key)?;
        }
        Ok(made)
    }

    /// Sends the entry as it still is, after a splice that this server hasn't made itself.
    #[cold]
    fn take_back_splice(&mut self, key: &ServerString) -> Result<()> {
        let (ctx, open) = self.open(key, Purpose::Write);
        let stored = open.stored().text()?.ok_or(CHANGED)?;
        let options = ctx.set_options(Expiry::of(open.deadline()))?;
        ctx.replicate(Native::Set.name(), key, &[stored], &options)
    }

    fn send_splice(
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
