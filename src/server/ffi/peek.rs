//! Reads a key from inside one of the server's events, and leaves it exactly as it is.
//!
//! To lend a short string's bytes, the server first replaces it with a copy in another encoding. The command that
//! raised the event may still use the original, or its place in the table. So short strings aren't lent here.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::ServerString;
use libc::c_int;
use redis_module::raw;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peeked<'c> {
    Missing,
    Text(&'c [u8]),
    ShortText,
    Stream,
    Other,
}

impl Ctx {
    /// Needs Redis 7.2. Outside an event, a key that is due to expire is missing, but isn't deleted. Only a string
    /// of at least `shortest` bytes is lent.
    pub(in crate::server) fn peek(
        &mut self,
        name: &ServerString,
        shortest: usize,
    ) -> (&Self, Peeked<'_>) {
        let mode = (raw::REDISMODULE_READ | raw::REDISMODULE_OPEN_KEY_NOEFFECTS) as c_int;
        // SAFETY: the context and the name are live. The context stays borrowed for as long as the bytes, so
        // nothing writes the key meanwhile. Closing accepts null.
        unsafe {
            let handle = api!(RedisModule_OpenKey)(self.raw(), name.raw(), mode);
            let peeked = Peeked::through(handle, shortest);
            api!(RedisModule_CloseKey)(handle);
            (self, peeked)
        }
    }
}

impl Peeked<'_> {
    /// # Safety
    /// `handle` must be null or open, and its value must stay as it is for as long as the result.
    pub(super) unsafe fn through(handle: *mut raw::RedisModuleKey, shortest: usize) -> Self {
        // SAFETY: the caller vouches for the handle, and `KeyType` accepts null. A string's buffer is never null.
        unsafe {
            match api!(RedisModule_KeyType)(handle) as isize {
                raw::REDISMODULE_KEYTYPE_EMPTY => Self::Missing,
                raw::REDISMODULE_KEYTYPE_STREAM => Self::Stream,
                raw::REDISMODULE_KEYTYPE_STRING => {
                    let mut len = api!(RedisModule_ValueLength)(handle);
                    if len < shortest {
                        return Self::ShortText;
                    }
                    let mode = raw::REDISMODULE_READ as c_int;
                    let start = api!(RedisModule_StringDMA)(handle, &mut len, mode);
                    Self::Text(std::slice::from_raw_parts(start.cast(), len))
                }
                _ => Self::Other,
            }
        }
    }
}
