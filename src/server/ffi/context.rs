//! The context of one callback, and state that lives between callbacks.

use libc::c_int;
use redis_module::raw;
use std::cell::RefCell;

/// Reads borrow it and writes need it exclusively, so no borrowed value outlives a write.
pub struct Ctx(*mut raw::RedisModuleCtx);

impl Ctx {
    /// # Safety
    /// `raw` must be the context of the running callback, and the result must not outlive that.
    pub(in crate::server) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self(raw)
    }

    pub(in crate::server) fn raw(&self) -> *mut raw::RedisModuleCtx {
        self.0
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

    /// Whether any of these `REDISMODULE_CTX_FLAGS_*` is set.
    pub(in crate::server) fn has_flag(&self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.0) & flags as c_int != 0 }
    }

    pub(in crate::server) fn is_valkey(&self) -> bool {
        // SAFETY: the context is live, and the info is freed once, after its only use.
        unsafe {
            let info = api!(RedisModule_GetServerInfo)(self.0, c"server".as_ptr());
            let version = api!(RedisModule_ServerInfoGetFieldC)(info, c"valkey_version".as_ptr());
            api!(RedisModule_FreeServerInfo)(self.0, info);
            !version.is_null()
        }
    }

    pub(in crate::server) fn has_several_databases(&self) -> bool {
        let selected = self.db();
        self.select(1) && self.select(selected)
    }

    /// False if there is no such database.
    pub(in crate::server) fn select(&self, db: i32) -> bool {
        // SAFETY: the context is live, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.0, db) == crate::server::OK }
    }

    pub(in crate::server) fn db(&self) -> i32 {
        // SAFETY: the context is live, and every context that vstate gets has a client.
        unsafe { api!(RedisModule_GetSelectedDb)(self.0) }
    }
}

/// State that only callbacks touch, which the server runs one at a time.
pub(in crate::server) struct Global<T>(RefCell<Option<T>>);

// SAFETY: vstate starts no thread, and the server holds its global lock around every callback
// that reaches a `Global`.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(None))
    }

    pub fn replace(&self, value: Option<T>) -> Option<T> {
        self.0.replace(value)
    }

    /// `None` while unset. `visit` must not call the server, which may call back.
    pub fn with<R>(&self, visit: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.borrow_mut().as_mut().map(visit)
    }
}
