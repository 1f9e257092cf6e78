//! Calls to the server's own `SET`, `DEL` and `HINCRBY`. Each tells whether the command succeeded.

use crate::server::OK;
use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::string::{OwnedString, ServerString, joined};
use crate::server::write::handover;
use libc::c_int;
use model::entry::expiry::Expiry;
use model::error::{Error, Result};
use redis_module::raw;
use std::ffi::CStr;

#[derive(Clone, Copy)]
pub(in crate::server) enum Native {
    Set,
    Del,
    Hincrby,
}

struct State {
    /// By [`Native`]. `rename-command` can take one away, but only at startup.
    exists: [bool; 3],
    /// Shared between calls, since making an argument costs about a twentieth of a `SET`.
    keepttl: OwnedString,
    pxat: OwnedString,
    /// The last one. Under load, writes with one TTL share it for a millisecond.
    deadline: (i64, OwnedString),
}

static STATE: Global<State> = Global::new();

impl Native {
    fn name(self) -> &'static CStr {
        match self {
            Self::Set => c"SET",
            Self::Del => c"DEL",
            Self::Hincrby => c"HINCRBY",
        }
    }

    pub fn label(self) -> &'static str {
        self.name().to_str().unwrap_or_default()
    }

    pub fn require(self) -> Result<()> {
        match STATE.with(|state| state.exists.get(self as usize).copied()).flatten() {
            Some(true) => Ok(()),
            _ => Err(Error::Renamed(self.label())),
        }
    }

    fn exists(self, ctx: &Ctx) -> bool {
        let words = [self.name().to_bytes(), b"k", b"f", b"1"].map(OwnedString::new);
        let mut argv = words.each_ref().map(|word| word.raw());
        // SAFETY: `argv` holds four live strings, and the array that comes back is ours to free.
        unsafe {
            let keys = api!(RedisModule_GetCommandKeys)(ctx.raw(), argv.as_mut_ptr(), 4, &mut 0);
            api!(RedisModule_Free)(keys.cast());
            !keys.is_null()
        }
    }
}

pub(in crate::server) fn start(ctx: &Ctx) {
    STATE.replace(Some(State {
        exists: [Native::Set, Native::Del, Native::Hincrby].map(|native| native.exists(ctx)),
        keepttl: OwnedString::new(b"KEEPTTL"),
        pxat: OwnedString::new(b"PXAT"),
        deadline: (0, OwnedString::number(0)),
    }));
}

pub(in crate::server) fn stop() {
    STATE.replace(None);
}

/// The options of `SET` for `expiry`, and their number. They live until the next call of this.
fn options(expiry: Expiry) -> Option<([*mut raw::RedisModuleString; 2], usize)> {
    STATE.with(|state| match expiry {
        Expiry::Clear => ([state.keepttl.raw(); 2], 0),
        Expiry::Keep => ([state.keepttl.raw(); 2], 1),
        Expiry::At(deadline) => {
            if state.deadline.0 != deadline {
                state.deadline = (deadline, OwnedString::number(deadline));
            }
            ([state.pxat.raw(), state.deadline.1.raw()], 2)
        }
    })
}

impl Ctx {
    /// Stores the joined `parts`.
    pub(in crate::server) fn native_set(
        &mut self,
        key: &ServerString,
        parts: &[&[u8]],
        expiry: Expiry,
    ) -> bool {
        let Some((options @ [first, second], count)) = options(expiry) else {
            return false;
        };
        let name = Native::Set.name().as_ptr();
        if parts.last().is_some_and(|last| last.len() >= handover::WORTHWHILE) {
            // SAFETY: the format matches its arguments, which are live; `options` holds `count`.
            return handover::with_value(self, key, OwnedString::joined(parts), |ctx| unsafe {
                let (format, key) = (c"!ssvc".as_ptr(), key.raw());
                succeeded(api!(RedisModule_Call)(
                    ctx.raw(),
                    name,
                    format,
                    key,
                    key,
                    options.as_ptr(),
                    count,
                    c"?".as_ptr(),
                ))
            });
        }
        let format = match count {
            0 => c"!sb",
            1 => c"!sbs",
            _ => c"!sbss",
        };
        // SAFETY: the format reads only arguments that are given, and live. The server copies the
        // value, and takes its own references to the strings before anything else runs.
        joined(parts, |value| unsafe {
            succeeded(api!(RedisModule_Call)(
                self.raw(),
                name,
                format.as_ptr(),
                key.raw(),
                value.as_ptr(),
                value.len(),
                first,
                second,
            ))
        })
    }

    /// `SET key "" XX`, which on a missing key has no effect, not even that of a miss.
    pub(in crate::server) fn native_set_nothing(&mut self, key: &ServerString) -> bool {
        let (name, format) = (Native::Set.name().as_ptr(), c"scc".as_ptr());
        // SAFETY: the format matches its arguments, which are live.
        unsafe {
            succeeded(api!(RedisModule_Call)(
                self.raw(),
                name,
                format,
                key.raw(),
                c"".as_ptr(),
                c"XX".as_ptr(),
            ))
        }
    }

    pub(in crate::server) fn native_del(&mut self, key: &ServerString) -> bool {
        let name = Native::Del.name().as_ptr();
        // SAFETY: the format matches its argument, which is live.
        unsafe { succeeded(api!(RedisModule_Call)(self.raw(), name, c"!s".as_ptr(), key.raw())) }
    }

    pub(in crate::server) fn native_hincrby(&mut self, key: &ServerString, field: &[u8]) -> bool {
        let (name, format, one) =
            (Native::Hincrby.name().as_ptr(), c"!sbc".as_ptr(), c"1".as_ptr());
        // SAFETY: the format matches its arguments, which are live.
        unsafe {
            succeeded(api!(RedisModule_Call)(
                self.raw(),
                name,
                format,
                key.raw(),
                field.as_ptr(),
                field.len(),
                one,
            ))
        }
    }

    /// Sends a `SET` to replicas and the AOF, without touching the key.
    pub fn propagate_set(
        &mut self,
        key: &ServerString,
        value: &[u8],
        expiry: Expiry,
    ) -> Result<()> {
        let (options, count) = options(expiry).ok_or(Error::Internal)?;
        let (name, format) = (Native::Set.name().as_ptr(), c"sbv".as_ptr());
        // SAFETY: the format matches its arguments, which are live; `options` holds `count` strings.
        let status = unsafe {
            api!(RedisModule_Replicate)(
                self.raw(),
                name,
                format,
                key.raw(),
                value.as_ptr(),
                value.len(),
                options.as_ptr(),
                count,
            )
        };
        (status == OK).then_some(()).ok_or(Error::Renamed(Native::Set.label()))
    }
}

/// Frees a reply, and tells whether its command ran without an error.
///
/// # Safety
/// `reply` must be what `Call` has just returned.
pub(in crate::server) unsafe fn succeeded(reply: *mut raw::RedisModuleCallReply) -> bool {
    if reply.is_null() {
        return false;
    }
    // SAFETY: the reply is live, is read before it is freed, and ends in a NUL. Its first byte
    // tells an error, without the parse that asking for its type would run.
    unsafe {
        let failed = *api!(RedisModule_CallReplyProto)(reply, &mut 0) as c_int == c_int::from(b'-');
        api!(RedisModule_FreeCallReply)(reply);
        !failed
    }
}
