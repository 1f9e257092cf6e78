//! Borrowed reads. Nothing here writes.

use crate::server::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use libc::c_int;
use model::decide::txn::Counter;
use model::entry::frame::KeyValue;
use model::integer;
use redis_module::raw;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

/// Decides which traces a look at a key leaves.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Counts as a hit or a miss, and as a use for LRU and LFU, like `GET`.
    Read,
    /// Leaves no trace. The native write that may follow is the one use.
    Write,
    /// A look on behalf of waiters. Redis 7.0 ignores the last two flags.
    Watch,
}

impl Purpose {
    fn mode(self) -> c_int {
        (match self {
            Self::Read => raw::REDISMODULE_READ,
            Self::Write => {
                raw::REDISMODULE_READ | raw::REDISMODULE_WRITE | raw::REDISMODULE_OPEN_KEY_NOTOUCH
            }
            Self::Watch => {
                raw::REDISMODULE_READ
                    | raw::REDISMODULE_OPEN_KEY_NOTOUCH
                    | raw::REDISMODULE_OPEN_KEY_NOSTATS
                    | raw::REDISMODULE_OPEN_KEY_NONOTIFY
            }
        }) as c_int
    }
}

pub struct Key<'c> {
    /// `None` for a missing key that was opened for reading.
    handle: Option<NonNull<raw::RedisModuleKey>>,
    stored: KeyValue<'c>,
    ctx: PhantomData<&'c Ctx>,
}

impl Ctx {
    pub fn open(&self, name: &ServerString, purpose: Purpose) -> Key<'_> {
        const EMPTY: c_int = raw::REDISMODULE_KEYTYPE_EMPTY as c_int;
        const STRING: c_int = raw::REDISMODULE_KEYTYPE_STRING as c_int;
        const HASH: c_int = raw::REDISMODULE_KEYTYPE_HASH as c_int;
        // SAFETY: the context and the name are live, and `KeyType` accepts null. A string's buffer
        // is never null and lasts until the key is written, which takes `&mut Ctx`. It is borrowed
        // at once because the first borrow may move the value, under any other handle on it.
        unsafe {
            let handle = api!(RedisModule_OpenKey)(self.raw(), name.raw(), purpose.mode());
            // The raw number, since newer servers add types.
            let stored = match api!(RedisModule_KeyType)(handle) {
                EMPTY => KeyValue::Missing,
                STRING => {
                    let mut len = 0;
                    let start = api!(RedisModule_StringDMA)(
                        handle,
                        &mut len,
                        raw::REDISMODULE_READ as c_int,
                    );
                    KeyValue::Text(std::slice::from_raw_parts(start.cast(), len))
                }
                HASH => KeyValue::Hash,
                _ => KeyValue::Other,
            };
            Key { handle: NonNull::new(handle), stored, ctx: PhantomData }
        }
    }
}

impl Key<'_> {
    pub fn stored(&self) -> KeyValue<'_> {
        self.stored
    }

    /// When the key expires, in Unix milliseconds.
    pub fn deadline(&self) -> Option<i64> {
        // Redis 8.8 crashes if it is asked about a missing key.
        let handle = self.handle.filter(|_| !matches!(self.stored, KeyValue::Missing))?.as_ptr();
        // SAFETY: the handle is open, and the API table is written only while loading.
        unsafe {
            if let Some(absolute) = raw::RedisModule_GetAbsExpire {
                return Some(absolute(handle)).filter(|&deadline| deadline >= 0);
            }
            // Before Redis 7.0.5 there is only the time left. It is exact if the clock stood still.
            loop {
                let now = api!(RedisModule_Milliseconds)();
                let left = Some(api!(RedisModule_GetExpire)(handle)).filter(|&left| left >= 0)?;
                if api!(RedisModule_Milliseconds)() == now {
                    return Some(now.saturating_add(left));
                }
            }
        }
    }

    pub fn counter(&self, field: &[u8]) -> Counter {
        let (KeyValue::Hash, Some(handle)) = (self.stored, self.handle) else {
            return Counter::Unset;
        };
        let field = OwnedString::new(field);
        let mut value: *mut raw::RedisModuleString = null_mut();
        // SAFETY: the handle is an open hash, the list is one field and its out-pointer before the
        // closing null, and the value that comes back is ours to free.
        let value = unsafe {
            let end = null_mut::<raw::RedisModuleString>();
            let status =
                api!(RedisModule_HashGet)(handle.as_ptr(), 0, field.raw(), &raw mut value, end);
            (status == OK && !value.is_null()).then(|| OwnedString::adopt(value))
        };
        value.map_or(Counter::Unset, |value| {
            integer::parse(value.as_ref()).map_or(Counter::NotInteger, Counter::At)
        })
    }
}

impl Drop for Key<'_> {
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            // SAFETY: the handle is open, and nothing borrowed from it outlives `self`.
            unsafe { api!(RedisModule_CloseKey)(handle.as_ptr()) }
        }
    }
}
