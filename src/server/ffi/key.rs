//! Borrowed reads. Nothing here writes.
//!
//! An open handle doesn't keep a value alive, and another module's callback may delete any key.
//! So whatever can run a callback takes `&mut Ctx`: opening a key, a call, an event. A borrowed
//! value holds a `&Ctx`, and the compiler keeps it from outliving any of those.

use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use libc::c_int;
use model::decide::txn::Counter;
use model::entry::frame::KeyValue;
use model::integer;
use redis_module::raw;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

/// Decides which traces opening a key leaves.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Counts as a hit or a miss, and as a use for LRU and LFU, like `GET`.
    Read,
    /// Leaves no trace. The write that may follow counts as the one use.
    Write,
    /// A read on behalf of waiters, which leaves as little trace as the server allows.
    Watch,
}

impl Purpose {
    /// For opening a key a second time, without a second hit, miss or event.
    pub(super) fn again(self) -> Self {
        // SAFETY: the API table is written only while loading.
        let has_quiet_reads = unsafe { raw::RedisModule_GetOpenKeyModesAll }.is_some();
        match self {
            Self::Read if has_quiet_reads => Self::Watch,
            Self::Read => Self::Write,
            Self::Write | Self::Watch => self,
        }
    }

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

/// The one key that is open. Even closing it reads its value, so it too borrows the context.
pub struct Key<'c> {
    /// `None` for a missing key that was opened for reading.
    handle: Option<NonNull<raw::RedisModuleKey>>,
    stored: KeyValue<'c>,
    ctx: PhantomData<&'c Ctx>,
}

impl Ctx {
    /// Gives the key, and a shared context with which to reply while the key is open.
    pub fn open(&mut self, name: &ServerString, purpose: Purpose) -> (&Self, Key<'_>) {
        // SAFETY: the context is borrowed exclusively for as long as the key, so nothing else is
        // open or borrowed. The first key is closed before the second is opened.
        unsafe {
            let key = self.open_unchecked(name, purpose);
            if !(key.is_missing() && matches!(purpose, Purpose::Write)) {
                return (self, key);
            }
            // If the key has just expired, a callback may have made it again.
            drop(key);
            (self, self.open_unchecked(name, purpose))
        }
    }

    /// # Safety
    /// No other key may be open. If this key is missing, callbacks may have run, and no value that
    /// was borrowed earlier may be used again.
    pub(super) unsafe fn open_unchecked(&self, name: &ServerString, purpose: Purpose) -> Key<'_> {
        const EMPTY: c_int = raw::REDISMODULE_KEYTYPE_EMPTY as c_int;
        const STRING: c_int = raw::REDISMODULE_KEYTYPE_STRING as c_int;
        const HASH: c_int = raw::REDISMODULE_KEYTYPE_HASH as c_int;
        const STREAM: c_int = raw::REDISMODULE_KEYTYPE_STREAM as c_int;
        // SAFETY: the context and the name are live, and `KeyType` accepts null. A string's buffer
        // is never null, and lasts until the key is written or deleted.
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
                STREAM => KeyValue::Stream,
                _ => KeyValue::Other,
            };
            Key { handle: NonNull::new(handle), stored, ctx: PhantomData }
        }
    }
}

impl<'c> Key<'c> {
    /// The value outlives the handle: it stays valid for as long as the context is borrowed.
    pub fn stored(&self) -> KeyValue<'c> {
        self.stored
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.stored, KeyValue::Missing)
    }

    /// When the key expires, in Unix milliseconds.
    pub fn deadline(&self) -> Option<i64> {
        // Redis 8.8 crashes if it is asked about a missing key.
        let handle = self.handle.filter(|_| !self.is_missing())?.as_ptr();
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

    /// The number of records in a stream, or of whatever else the value is made of.
    pub(in crate::server) fn len(&self) -> usize {
        // SAFETY: the handle is open, and the server gives 0 for a missing key.
        self.handle.map_or(0, |handle| unsafe { api!(RedisModule_ValueLength)(handle.as_ptr()) })
    }

    /// The bytes of the names and values in each record of a stream, from one end on.
    pub(in crate::server) fn record_sizes(
        &mut self,
        newest_first: bool,
    ) -> impl Iterator<Item = usize> {
        let flags =
            if newest_first { raw::REDISMODULE_STREAM_ITERATOR_REVERSE as c_int } else { 0 };
        let handle =
            self.handle.filter(|_| matches!(self.stored, KeyValue::Stream)).map(NonNull::as_ptr);
        // SAFETY: the handle is an open stream, which the result borrows, and closing it ends the
        // iteration. The server fills in no pointer that is null, and each string is ours to free.
        unsafe {
            let handle = handle.filter(|&key| {
                api!(RedisModule_StreamIteratorStart)(key, flags, null_mut(), null_mut()) == OK
            });
            std::iter::from_fn(move || {
                let (key, mut size, mut name, mut value) = (handle?, 0, null_mut(), null_mut());
                (api!(RedisModule_StreamIteratorNextID)(key, null_mut(), null_mut()) == OK)
                    .then_some(())?;
                while api!(RedisModule_StreamIteratorNextField)(key, &mut name, &mut value) == OK {
                    size += OwnedString::adopt(name).as_ref().len()
                        + OwnedString::adopt(value).as_ref().len();
                }
                Some(size)
            })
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
            // SAFETY: the handle is open, and no callback has run since it was opened.
            unsafe { api!(RedisModule_CloseKey)(handle.as_ptr()) }
        }
    }
}
