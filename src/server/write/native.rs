//! The server's own commands that vstate writes with. Each call tells whether it succeeded.

use crate::server::compat;
use crate::server::ffi::call::{CallReply, Mode};
use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::join::{SMALL, joined};
use crate::server::ffi::string::{OwnedString, ServerString};
use model::buffer::Buffer;
use model::entry::expiry::Expiry;
use model::entry::payload::Framed;
use model::error::{Error, Result};
use std::ffi::CStr;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub enum Native {
    Set,
    Del,
    Hincrby,
    Pexpireat,
    Persist,
    Xadd,
    Xinfo,
}

/// In the order of [`Native`]: each name, and sample arguments with which to ask if it exists.
const NATIVES: [(&CStr, &str); 7] = [
    (c"SET", "k v"),
    (c"DEL", "k"),
    (c"HINCRBY", "k f 1"),
    (c"PEXPIREAT", "k 1"),
    (c"PERSIST", "k"),
    (c"XADD", "k * f v"),
    (c"XINFO", "STREAM k"),
];

struct State {
    /// `rename-command` can take one away, but only at startup.
    exists: [bool; NATIVES.len()],
    /// The options of `SET`, shared between calls: making one costs about a twentieth of a `SET`.
    no_options: Rc<[OwnedString]>,
    keepttl: Rc<[OwnedString]>,
    /// `PXAT` with the last deadline used. All writes with one TTL in one millisecond share it.
    pxat: (i64, Rc<[OwnedString]>),
}

fn pxat(deadline: i64) -> (i64, Rc<[OwnedString]>) {
    (deadline, [OwnedString::new(b"PXAT"), OwnedString::number(deadline)].into())
}

static STATE: Global<State> = Global::new();

pub fn start(ctx: &mut Ctx) {
    let exists = NATIVES.map(|(name, args)| {
        let words = [name.to_bytes()].into_iter().chain(args.split(' ').map(str::as_bytes));
        ctx.has_command(&words.map(OwnedString::new).collect::<Vec<_>>())
    });
    let keepttl = [OwnedString::new(b"KEEPTTL")].into();
    STATE.replace(ctx, Some(State { exists, no_options: [].into(), keepttl, pxat: pxat(0) }));
}

pub fn stop(ctx: &Ctx) {
    STATE.replace(ctx, None);
}

impl Native {
    pub(super) fn name(self) -> &'static CStr {
        NATIVES.get(self as usize).map_or(c"", |(name, _)| name)
    }

    pub(super) fn label(self) -> &'static str {
        self.name().to_str().unwrap_or("")
    }
}

impl Ctx {
    pub(super) fn require_native(&self, native: Native) -> Result<()> {
        match STATE.with(self, |state| state.exists.get(native as usize).copied()).flatten() {
            Some(true) => Ok(()),
            _ => Err(Error::Renamed(native.label())),
        }
    }

    /// Runs a write on `key`, which goes before `args`.
    pub(super) fn native<'s>(
        &mut self,
        native: Native,
        key: &'s ServerString,
        args: impl IntoIterator<Item = &'s OwnedString> + Clone,
    ) -> CallReply {
        self.routed(|ctx| {
            let args = args.clone().into_iter().map(|arg| &**arg);
            ctx.call(native.name(), Mode::Write, [key].into_iter().chain(args))
        })
    }

    #[inline]
    pub(super) fn set_entry(
        &mut self,
        key: &ServerString,
        value: Framed<'_, OwnedString>,
        expiry: Expiry,
    ) -> Result<bool> {
        match value {
            Framed::Sent(version, payload) => {
                payload.framed(version, |pieces| self.set_pieces(key, &pieces, expiry))
            }
            Framed::Built(value) => self.set_string(key, value, expiry),
        }
    }

    /// Stores the joined `pieces`.
    pub(super) fn set_pieces(
        &mut self,
        key: &ServerString,
        pieces: &[&[u8]],
        expiry: Expiry,
    ) -> Result<bool> {
        if pieces.iter().map(|piece| piece.len()).sum::<usize>() > SMALL {
            return self.set_string(key, OwnedString::joined(pieces), expiry);
        }
        joined(pieces, |value| self.set_copy(key, value, expiry))
    }

    /// Stores `value` itself, unless it is so small that a copy costs less.
    pub(super) fn set_string(
        &mut self,
        key: &ServerString,
        value: OwnedString,
        expiry: Expiry,
    ) -> Result<bool> {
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
    ) -> Result<bool> {
        let options = self.set_options(expiry)?;
        // The value can be handed over only once, so the call can't be made again if misrouted.
        let reroute = compat::may_keep_stale_route();
        Ok(self.call_handing_over(Native::Set.name(), mode, key, value, &options, reroute))
    }

    fn set_copy(&mut self, key: &ServerString, value: &[u8], expiry: Expiry) -> Result<bool> {
        let options = self.set_options(expiry)?;
        let set = |ctx: &mut Self| ctx.call_with_value(Native::Set.name(), key, value, &options);
        Ok(self.routed(set).succeeded())
    }

    /// Sends a `SET` to replicas and the AOF, without touching the key.
    pub fn propagate_set(
        &mut self,
        key: &ServerString,
        value: &OwnedString,
        expiry: Expiry,
    ) -> Result<()> {
        self.require_native(Native::Set)?;
        self.replicate(Native::Set.name(), key, &[value.as_ref()], &self.set_options(expiry)?)
    }

    pub(super) fn set_options(&self, expiry: Expiry) -> Result<Rc<[OwnedString]>> {
        let options = STATE.with(self, |state| match expiry {
            Expiry::Clear => state.no_options.clone(),
            Expiry::Keep => state.keepttl.clone(),
            Expiry::At(deadline) => {
                if state.pxat.0 != deadline {
                    state.pxat = pxat(deadline);
                }
                state.pxat.1.clone()
            }
        });
        let Some(options) = options else {
            return Err(Error::Internal("a write came before the load"));
        };
        Ok(options)
    }
}
