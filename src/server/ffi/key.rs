//! Borrowed reads. Nothing here writes.

use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use libc::c_int;
use model::decide::txn::Counter;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::integer;
use model::request::parser::all_differ;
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
    /// A look on behalf of waiters, which leaves as little trace as the server allows.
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

/// Opening a key may move or expire its value under another handle. So opening needs the context
/// exclusively, and lends it back for all but that and writing.
impl Ctx {
    pub fn open(&mut self, name: &ServerString, purpose: Purpose) -> (&Self, Key<'_>) {
        // SAFETY: no other key is open.
        (self, unsafe { self.open_another(name, purpose) })
    }

    pub fn open_all(
        &mut self,
        names: &[ServerString],
        purpose: Purpose,
    ) -> Result<(&Self, Vec<Key<'_>>)> {
        self.open_across(names.iter().map(|name| (None, name)), purpose)
    }

    /// Each name is in its own database, or else the selected one. The last one stays selected.
    pub(in crate::server) fn open_across<'n>(
        &mut self,
        names: impl Iterator<Item = (Option<i32>, &'n ServerString)> + Clone,
        purpose: Purpose,
    ) -> Result<(&Self, Vec<Key<'_>>)> {
        let first_db = self.db();
        let (mut selected, names) =
            (first_db, names.map(|(db, name)| (db.unwrap_or(first_db), name)));
        if !all_differ(names.clone().map(|(db, name)| (db, name.as_ref()))) {
            return Err(Error::Internal("a key would be opened twice"));
        }
        let mut keys = Vec::with_capacity(names.size_hint().0);
        for (db, name) in names {
            if std::mem::replace(&mut selected, db) != db && !self.select(db) {
                return Err(Error::Internal("a database is gone"));
            }
            // SAFETY: no other key is open but these, which differ.
            keys.push(unsafe { self.open_another(name, purpose) });
        }
        Ok((self, keys))
    }

    /// # Safety
    /// This key must not be open already.
    unsafe fn open_another(&self, name: &ServerString, purpose: Purpose) -> Key<'_> {
        const EMPTY: c_int = raw::REDISMODULE_KEYTYPE_EMPTY as c_int;
        const STRING: c_int = raw::REDISMODULE_KEYTYPE_STRING as c_int;
        const HASH: c_int = raw::REDISMODULE_KEYTYPE_HASH as c_int;
        const STREAM: c_int = raw::REDISMODULE_KEYTYPE_STREAM as c_int;
        // SAFETY: the context and the name are live, and `KeyType` accepts null. A string's buffer
        // is never null and lasts until the key is written or opened again, which takes `&mut Ctx`.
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

impl Key<'_> {
    pub fn stored(&self) -> KeyValue<'_> {
        self.stored
    }

    /// Its handle, unless it is missing.
    pub(in crate::server) fn existing(&self) -> Option<NonNull<raw::RedisModuleKey>> {
        self.handle.filter(|_| !matches!(self.stored, KeyValue::Missing))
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
