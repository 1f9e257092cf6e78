//! The context of one callback, and state that lives between callbacks.

use crate::server::ffi::OK;
use libc::c_int;
use redis_module::raw;
use std::cell::RefCell;
use std::ffi::CStr;

/// The context of any callback. It can't leave its thread, so having one shows that the server's global
/// lock is held.
pub struct Lock(*mut raw::RedisModuleCtx);

/// A context that also has a client, and so a database, a user and a place for replies. A stored value
/// borrows it, and whatever can write or run a callback needs it exclusively.
pub struct Ctx(Lock);

impl Lock {
    /// # Safety
    /// `raw` must be the context of the running callback, and the result must not outlive that.
    pub(in crate::server) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self(raw)
    }

    pub(in crate::server) fn raw(&self) -> *mut raw::RedisModuleCtx {
        self.0
    }

    /// Lends a context that has a client of its own.
    pub(in crate::server) fn with_client<R>(&self, visit: impl FnOnce(&Ctx) -> R) -> R {
        // SAFETY: this context is live, and shows that the lock is held, which is all that the other needs.
        // That one is ours to free.
        unsafe {
            let own = api!(RedisModule_GetDetachedThreadSafeContext)(self.raw());
            let result = visit(&Ctx::new(own));
            api!(RedisModule_FreeThreadSafeContext)(own);
            result
        }
    }

    /// Whether writes are paused. The server aborts if anything is propagated then.
    pub(in crate::server) fn is_paused(&self) -> bool {
        // SAFETY: it takes no arguments.
        unsafe { api!(RedisModule_AvoidReplicaTraffic)() != 0 }
    }

    /// Random bytes from the server.
    pub(in crate::server) fn seed(&self) -> u64 {
        let mut seed = [0; 8];
        // SAFETY: the server fills exactly the bytes that it is given.
        unsafe { api!(RedisModule_GetRandomBytes)(seed.as_mut_ptr(), seed.len()) };
        u64::from_ne_bytes(seed)
    }

    /// The wall clock in Unix milliseconds: from Redis 7.2, the reading that native commands use.
    pub fn now_ms(&self) -> i64 {
        // SAFETY: the API table is written only while loading, and neither call takes arguments.
        unsafe {
            match raw::RedisModule_CachedMicroseconds {
                Some(cached) => cached() / 1000,
                None => api!(RedisModule_Milliseconds)(),
            }
        }
    }
}

impl std::ops::Deref for Ctx {
    type Target = Lock;

    fn deref(&self) -> &Lock {
        &self.0
    }
}

impl Ctx {
    /// # Safety
    /// As for [`Lock::new`], and the context must have a client.
    pub(in crate::server) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self(Lock(raw))
    }

    /// Whether any of these `REDISMODULE_CTX_FLAGS_*` is set.
    pub(in crate::server) fn has_flag(&self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.raw()) & flags as c_int != 0 }
    }

    /// Those of `fields` that a section of `INFO` has, as text. It may run other modules' code.
    pub(in crate::server) fn info(&mut self, section: &CStr, fields: &[&CStr]) -> Vec<String> {
        // SAFETY: the context is live. A value is null or a C string, and is copied before the
        // info is freed.
        unsafe {
            let info = api!(RedisModule_GetServerInfo)(self.raw(), section.as_ptr());
            let values = fields.iter().filter_map(|field| {
                let value = api!(RedisModule_ServerInfoGetFieldC)(info, field.as_ptr());
                (!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned())
            });
            let values = values.collect();
            api!(RedisModule_FreeServerInfo)(self.raw(), info);
            values
        }
    }

    /// False if there is no such database.
    pub(in crate::server) fn select(&self, db: i32) -> bool {
        // SAFETY: the context is live, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.raw(), db) == OK }
    }

    pub(in crate::server) fn db(&self) -> i32 {
        // SAFETY: the context is live, and has a client.
        unsafe { api!(RedisModule_GetSelectedDb)(self.raw()) }
    }

    pub(in crate::server) fn has_keys(&self) -> bool {
        // SAFETY: the context is live, and has a client.
        unsafe { api!(RedisModule_DbSize)(self.raw()) > 0 }
    }

    pub(in crate::server) fn client_id(&self) -> u64 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId)(self.raw()) }
    }
}

/// State that only callbacks touch, which the server runs one at a time.
pub(in crate::server) struct Global<T>(RefCell<Option<T>>);

// SAFETY: every access takes a `Lock`, so the server's global lock does for it what a mutex would.
// That access may be on another module's thread, which is why the value must be `Send`.
unsafe impl<T: Send> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(None))
    }

    pub fn replace(&self, _lock: &Lock, value: Option<T>) -> Option<T> {
        self.0.replace(value)
    }

    /// `None` while unset. It panics if `visit` makes the server call back into this state.
    #[inline]
    pub fn with<R>(&self, _lock: &Lock, visit: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.borrow_mut().as_mut().map(visit)
    }
}
