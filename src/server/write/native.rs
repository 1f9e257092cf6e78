//! The server's own commands that vstate writes and reads with. Each call tells whether it succeeded.

use crate::server::compat;
use crate::server::ffi::call::{CallReply, Mode};
use crate::server::ffi::context::Ctx;
use crate::server::ffi::join::{SMALL, joined};
use crate::server::ffi::string::{OwnedString, ServerString};
use model::buffer::{Buffer, Pieces};
use model::entry::expiry::Expiry;
use model::error::{Error, Result};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub enum Native {
    Set,
    Del,
    Hincrby,
    Pexpireat,
    Persist,
    Xadd,
    Xinfo,
    Xtrim,
    Memory,
    Mget,
}

/// In the order of [`Native`]: each name, and sample arguments with which to ask if it exists.
const NATIVES: [(&CStr, &str); 10] = [
    (c"SET", "k v"),
    (c"DEL", "k"),
    (c"HINCRBY", "k f 1"),
    (c"PEXPIREAT", "k 1"),
    (c"PERSIST", "k"),
    (c"XADD", "k * f v"),
    (c"XINFO", "STREAM k"),
    (c"XTRIM", "k MAXLEN 1"),
    (c"MEMORY", "USAGE k"),
    (c"MGET", "k"),
];

/// Which of them the server has. `rename-command` can take one away, but only at startup.
static EXISTS: [AtomicBool; NATIVES.len()] = [const { AtomicBool::new(false) }; NATIVES.len()];

pub fn start(ctx: &mut Ctx) {
    for ((name, args), exists) in NATIVES.iter().zip(&EXISTS) {
        exists.store(ctx.has_command(name.to_bytes(), args), Relaxed);
    }
}

impl Native {
    pub(in crate::server) fn name(self) -> &'static CStr {
        NATIVES.get(self as usize).map_or(c"", |(name, _)| name)
    }

    pub(super) fn label(self) -> &'static str {
        self.name().to_str().unwrap_or("")
    }

    #[inline]
    pub(in crate::server) fn require(self) -> Result<()> {
        match EXISTS.get(self as usize) {
            Some(exists) if exists.load(Relaxed) => Ok(()),
            _ => Err(Error::Renamed(self.label())),
        }
    }
}

impl Ctx {
    /// Runs a write on `key`, which goes before `args`, and tells whether it succeeded.
    pub(super) fn native(
        &mut self,
        native: Native,
        key: &ServerString,
        args: &[OwnedString],
    ) -> bool {
        self.native_with_reply(native, key, args.iter(), |reply| reply.succeeded())
    }

    pub(super) fn native_with_reply<'s, R>(
        &mut self,
        native: Native,
        key: &'s ServerString,
        args: impl Iterator<Item = &'s OwnedString> + Clone,
        read: impl FnOnce(CallReply<'_>) -> R,
    ) -> R {
        let words = [key].into_iter().chain(args.map(|arg| &**arg));
        self.routed(|ctx| ctx.call(native.name(), Mode::Write, words.clone()), read)
    }

    /// Stores the two pieces joined.
    #[inline]
    pub(super) fn set_pieces(
        &mut self,
        key: &ServerString,
        pieces: [&[u8]; 2],
        expiry: Expiry,
    ) -> bool {
        if pieces.into_iter().size() > SMALL {
            return self.set_string(key, OwnedString::joined(pieces.into_iter()), expiry);
        }
        joined(pieces, |value| self.set_copy(key, value, expiry))
    }

    /// Stores `value` itself, unless it is so small that a copy costs less.
    pub(super) fn set_string(
        &mut self,
        key: &ServerString,
        value: OwnedString,
        expiry: Expiry,
    ) -> bool {
        if value.as_ref().len() <= SMALL {
            return self.set_copy(key, value.as_ref(), expiry);
        }
        self.set_handing_over(key, value, expiry, Mode::Write)
    }

    pub(super) fn set_handing_over(
        &mut self,
        key: &ServerString,
        value: OwnedString,
        expiry: Expiry,
        mode: Mode,
    ) -> bool {
        let options = self.set_options(expiry);
        // The value can be handed over only once, so the call can't be made again if misrouted.
        let reroute = compat::may_keep_stale_route();
        self.call_handing_over(Native::Set.name(), mode, key, value, &options, reroute)
    }

    #[inline]
    fn set_copy(&mut self, key: &ServerString, value: &[u8], expiry: Expiry) -> bool {
        let options = self.set_options(expiry);
        self.routed(
            |ctx| ctx.call_with_value(Native::Set.name(), key, value, &options),
            |reply| reply.succeeded(),
        )
    }

    /// Sends a `SET` to replicas and the AOF, without touching the key.
    pub(super) fn propagate_set(
        &self,
        key: &ServerString,
        value: &[u8],
        expiry: Expiry,
    ) -> Result<()> {
        Native::Set.require()?;
        self.replicate(Native::Set.name(), key, &[value], &self.set_options(expiry))
    }
}
