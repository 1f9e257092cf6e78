//! The context of one callback, and state that lives between callbacks.

use crate::server::ffi::OK;
use libc::c_int;
use redis_module::raw;
use std::cell::RefCell;
use std::ffi::CStr;

/// An open key borrows it and a write needs it exclusively, so no borrowed value outlives a write.
/// It can't leave its thread, so having one shows that the server's global lock is held.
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

    /// Whether any of these `REDISMODULE_CTX_FLAGS_*` is set.
    pub(in crate::server) fn has_flag(&self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.0) & flags as c_int != 0 }
    }

    /// Those of `fields` that a section of `INFO` has, as text.
    pub(in crate::server) fn info(&self, section: &CStr, fields: &[&CStr]) -> Vec<String> {
        // SAFETY: the context is live. A value is null or a C string, and is copied before the
        // info is freed.
        unsafe {
            let info = api!(RedisModule_GetServerInfo)(self.0, section.as_ptr());
            let values = fields.iter().filter_map(|field| {
                let value = api!(RedisModule_ServerInfoGetFieldC)(info, field.as_ptr());
                (!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned())
            });
            let values = values.collect();
            api!(RedisModule_FreeServerInfo)(self.0, info);
            values
        }
    }

    /// False if there is no such database.
    pub(in crate::server) fn select(&self, db: i32) -> bool {
        // SAFETY: the context is live, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.0, db) == OK }
    }

    pub(in crate::server) fn db(&self) -> i32 {
        // SAFETY: the context is live. Only that of a released waiter may lack a client, and
        // nothing asks for its database.
        unsafe { api!(RedisModule_GetSelectedDb)(self.0) }
    }

    pub(in crate::server) fn client_id(&self) -> u64 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId)(self.0) }
    }
}

/// State that only callbacks touch, which the server runs one at a time.
pub(in crate::server) struct Global<T>(RefCell<Option<T>>);

// SAFETY: every access takes a `Ctx`, so it is made under the server's global lock. vstate's
// values keep no share of themselves past a callback, and none is tied to a thread.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(None))
    }

    pub fn replace(&self, _lock: &Ctx, value: Option<T>) -> Option<T> {
        self.0.replace(value)
    }

    /// `None` while unset. It panics if `visit` makes the server call back into this state.
    pub fn with<R>(&self, _lock: &Ctx, visit: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.borrow_mut().as_mut().map(visit)
    }
}
