//! The one path by which anything is written: the server's own `SET`, `DEL` and `HINCRBY`.
//! Events, `WATCH`, tracking, eviction data and propagation are then native by construction.

use super::OK;
use super::context::Ctx;
use super::guard::report_bug;
use super::info::Stat;
use super::key::Purpose;
use super::string::{Arg, Owned, joined};
use crate::model::decision::Write;
use crate::model::entry::Stored;
use crate::model::error::{Error, Result};
use crate::model::expiry::Expiry;
use libc::c_int;
use redis_module::raw;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[derive(Clone, Copy)]
enum Native {
    Set,
    Del,
    Hincrby,
}

/// A bit per [`Native`] that `rename-command` took away, which it can do only at startup.
static RENAMED: AtomicU8 = AtomicU8::new(0);

impl Native {
    fn of(write: &Write<'_>) -> Self {
        match write {
            Write::Entry { .. } | Write::Plain(..) => Self::Set,
            Write::Delete => Self::Del,
            Write::Count(_) => Self::Hincrby,
        }
    }

    fn name(self) -> &'static CStr {
        match self {
            Self::Set => c"SET",
            Self::Del => c"DEL",
            Self::Hincrby => c"HINCRBY",
        }
    }

    fn label(self) -> &'static str {
        self.name().to_str().unwrap_or_default()
    }

    fn require(self) -> Result<()> {
        match RENAMED.load(Relaxed) & 1 << self as u8 {
            0 => Ok(()),
            _ => Err(Error::Renamed(self.label())),
        }
    }
}

/// Learns which native commands exist, so that a transaction can't find out halfway.
pub(super) fn find_native_commands(ctx: &Ctx) {
    let mut renamed = 0;
    for native in [Native::Set, Native::Del, Native::Hincrby] {
        let words = [native.name().to_bytes(), b"k", b"f", b"1"].map(Owned::new);
        let mut argv = words.each_ref().map(|word| word.raw());
        let mut count = 0;
        // SAFETY: `argv` holds four live strings, and the array that comes back is ours to free.
        unsafe {
            let keys =
                api!(RedisModule_GetCommandKeys)(ctx.raw(), argv.as_mut_ptr(), 4, &mut count);
            renamed |= u8::from(keys.is_null()) << native as u8;
            api!(RedisModule_Free)(keys.cast());
        }
    }
    RENAMED.store(renamed, Relaxed);
}

/// `SET` in the shape of `Call` and `Replicate`. The value goes as bytes: a server that stores
/// keys inside their values would copy a shared string anyway, and by a slower path.
macro_rules! set {
    ($function:ident, $flags:literal, $ctx:expr, $key:expr, $value:expr, $expiry:expr) => {{
        let (function, ctx, name) = (api!($function), $ctx.raw(), Native::Set.name().as_ptr());
        let (key, start, len) = ($key.raw(), $value.as_ptr(), $value.len());
        let format = |format: &'static str| format.as_ptr().cast();
        match $expiry {
            Expiry::Clear => function(ctx, name, format(concat!($flags, "sb\0")), key, start, len),
            Expiry::Keep => function(
                ctx,
                name,
                format(concat!($flags, "sbc\0")),
                key,
                start,
                len,
                c"KEEPTTL".as_ptr(),
            ),
            Expiry::At(deadline) => {
                let mut digits = itoa::Buffer::new();
                let digits = digits.format(deadline);
                let format = format(concat!($flags, "sbcb\0"));
                function(
                    ctx,
                    name,
                    format,
                    key,
                    start,
                    len,
                    c"PXAT".as_ptr(),
                    digits.as_ptr(),
                    digits.len(),
                )
            }
        }
    }};
}

impl Ctx {
    /// Makes all of the writes, in order, or none. Their keys are distinct.
    pub fn commit(&mut self, writes: &[(&Arg, &Write<'_>)]) -> Result<()> {
        for (_, write) in writes {
            Native::of(write).require()?;
        }
        if writes.len() > 1 && self.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER) {
            // Where the slot is moving, existing keys can be written and missing ones can't.
            let missing = writes.iter().find(|(key, _)| self.is_missing(key));
            if missing.is_some_and(|(key, _)| self.is_elsewhere(key)) {
                return Err(Error::SlotMoving);
            }
        }
        for (index, (key, write)) in writes.iter().enumerate() {
            if !self.write(key, write) {
                return Err(self.failure(key, write, index));
            }
        }
        Ok(())
    }

    /// Sends a string to replicas and the AOF again, without touching its key.
    pub fn propagate(&mut self, key: &Arg, value: &[u8], expiry: Expiry) -> Result<()> {
        // SAFETY: each format matches its arguments, which are live, and the server copies them.
        let status = unsafe { set!(RedisModule_Replicate, "", self, key, value, expiry) };
        (status == OK).then_some(()).ok_or(Error::Renamed(Native::Set.label()))
    }

    /// Whether this cluster primary would redirect a command on `key`, which must be missing.
    pub(super) fn is_elsewhere(&mut self, key: &Arg) -> bool {
        if !self.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER)
            || self.has_flag(raw::REDISMODULE_CTX_FLAGS_SLAVE)
        {
            return false;
        }
        // `Call` checks routing, and `SET XX` on a missing key has no effect, not even a miss.
        // SAFETY: the format matches its arguments, and the reply goes straight to `succeeded`.
        Native::Set.require().is_ok()
            && !unsafe {
                let name = Native::Set.name().as_ptr();
                succeeded(api!(RedisModule_Call)(
                    self.raw(),
                    name,
                    c"scc".as_ptr(),
                    key.raw(),
                    c"".as_ptr(),
                    c"XX".as_ptr(),
                ))
            }
    }

    fn is_missing(&self, key: &Arg) -> bool {
        matches!(self.open(key, Purpose::Write).stored(), Stored::Missing)
    }

    fn write(&mut self, key: &Arg, write: &Write<'_>) -> bool {
        let name = Native::of(write).name().as_ptr();
        let done = match write {
            Write::Entry { version, payload, expiry, .. } => payload
                .framed(*version, |parts| joined(&parts, |value| self.set(key, value, *expiry))),
            Write::Plain(value, expiry) => self.set(key, value, *expiry),
            // SAFETY: the format matches its argument, and the reply goes straight to `succeeded`.
            Write::Delete => unsafe {
                succeeded(api!(RedisModule_Call)(self.raw(), name, c"!s".as_ptr(), key.raw()))
            },
            // SAFETY: as above. The server copies the field.
            Write::Count(field) => unsafe {
                let call = api!(RedisModule_Call);
                succeeded(call(
                    self.raw(),
                    name,
                    c"!sbc".as_ptr(),
                    key.raw(),
                    field.as_ptr(),
                    field.len(),
                    c"1".as_ptr(),
                ))
            },
        };
        if done {
            Stat::count_write(write);
        }
        done
    }

    fn set(&mut self, key: &Arg, value: &[u8], expiry: Expiry) -> bool {
        // SAFETY: each format matches its arguments, which are live, and the server copies them.
        unsafe { succeeded(set!(RedisModule_Call, "!", self, key, value, expiry)) }
    }

    #[cold]
    fn failure(&mut self, key: &Arg, write: &Write<'_>, writes_made: usize) -> Error {
        if writes_made > 0 {
            report_bug(c"the server rejected a write in the middle of a transaction");
            Error::Internal
        } else if self.is_missing(key) && self.is_elsewhere(key) {
            Error::SlotMoving
        } else {
            Error::Rejected(Native::of(write).label())
        }
    }
}

/// Frees a reply, and tells whether its command ran without an error.
///
/// # Safety
/// `reply` must be what `Call` has just returned.
unsafe fn succeeded(reply: *mut raw::RedisModuleCallReply) -> bool {
    if reply.is_null() {
        return false;
    }
    let mut len = 0;
    // SAFETY: the reply is live, is read before it is freed, and is never empty. Its first byte
    // tells an error, without the parse that asking for its type would run.
    unsafe {
        let failed =
            *api!(RedisModule_CallReplyProto)(reply, &mut len) as c_int == c_int::from(b'-');
        api!(RedisModule_FreeCallReply)(reply);
        !failed
    }
}
