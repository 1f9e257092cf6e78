//! Changes a stored string where it lies. The server then tells nobody, so the caller must.

use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::ServerString;
use libc::c_int;
use redis_module::raw;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A key that holds a string, and is open for writing.
pub struct StoredString<'c> {
    handle: NonNull<raw::RedisModuleKey>,
    ctx: PhantomData<&'c Ctx>,
}

impl Ctx {
    /// `None` unless the key holds a string. With `touch` it counts as a use for LRU and LFU.
    pub(in crate::server) fn open_string(
        &mut self,
        name: &ServerString,
        touch: bool,
    ) -> Option<(&Self, StoredString<'_>)> {
        let untouched = if touch { 0 } else { raw::REDISMODULE_OPEN_KEY_NOTOUCH };
        let mode = (raw::REDISMODULE_READ | raw::REDISMODULE_WRITE | untouched) as c_int;
        // SAFETY: the context and the name are live, and the context is borrowed exclusively, so
        // nothing else is open or borrowed.
        unsafe {
            let handle = NonNull::new(api!(RedisModule_OpenKey)(self.raw(), name.raw(), mode))?;
            let string = StoredString { handle, ctx: PhantomData };
            let kind = api!(RedisModule_KeyType)(handle.as_ptr());
            (kind == raw::REDISMODULE_KEYTYPE_STRING as c_int).then_some((&*self, string))
        }
    }

    /// Aborts each `WATCH` of the key, and tells the clients that track it.
    pub(in crate::server) fn signal_change(&mut self, key: &ServerString) {
        // SAFETY: the context and the key are live.
        unsafe { api!(RedisModule_SignalModifiedKey)(self.raw(), key.raw()) };
    }

    /// Raises a keyspace event of this `REDISMODULE_NOTIFY_*` class.
    pub(in crate::server) fn notify(&mut self, class: c_int, event: &CStr, key: &ServerString) {
        // SAFETY: the context and the key are live, and the server keeps neither.
        unsafe {
            api!(RedisModule_NotifyKeyspaceEvent)(self.raw(), class, event.as_ptr(), key.raw())
        };
    }
}

impl StoredString<'_> {
    /// If anyone else holds the value, such as a reply that is being sent, the key first gets a
    /// copy of its own.
    pub fn bytes(&mut self) -> &mut [u8] {
        let (mut len, mode) = (0, raw::REDISMODULE_WRITE as c_int);
        // SAFETY: the handle is an open string, whose buffer is never null. With this mode nothing
        // else refers to that buffer, and it lasts until the next call on `self`.
        unsafe {
            let start = api!(RedisModule_StringDMA)(self.handle.as_ptr(), &mut len, mode);
            std::slice::from_raw_parts_mut(start.cast(), len)
        }
    }

    /// Cuts the string, or pads it with zeros. False, with nothing changed, above 512 MB.
    ///
    /// A string that outgrows its allocation gets one of twice the new length, or from 1 MB on, of
    /// 1 MB more. One that is cut to less than half of its allocation gets one that just fits.
    pub fn resize(&mut self, len: usize) -> bool {
        // SAFETY: the handle is an open string.
        unsafe { api!(RedisModule_StringTruncate)(self.handle.as_ptr(), len) == OK }
    }

    /// In Unix milliseconds. Needs Redis 7.0.5.
    pub fn set_deadline(&mut self, deadline: Option<i64>) {
        let deadline = deadline.unwrap_or(raw::REDISMODULE_NO_EXPIRE.into());
        // SAFETY: the handle is open for writing, and its key exists.
        unsafe { api!(RedisModule_SetAbsExpire)(self.handle.as_ptr(), deadline) };
    }
}

impl Drop for StoredString<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and no callback has run since it was opened.
        unsafe { api!(RedisModule_CloseKey)(self.handle.as_ptr()) }
    }
}
