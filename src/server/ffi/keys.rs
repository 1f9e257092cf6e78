//! Borrows the values of several keys at once.
//!
//! Opening a key that is missing or has expired raises an event, whose callbacks may change any
//! key. Opening one that exists runs none. So the values are valid together only if no key turned
//! out to be missing after the first was found, and they are read again until that is so.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::{Key, Purpose};
use crate::server::ffi::string::ServerString;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};

/// Each key's value, with what the caller has noted of the key.
pub type Values<'c, T> = Vec<(KeyValue<'c>, T)>;

impl Ctx {
    /// [`Self::open_across`] for keys of the selected database.
    pub fn open_all<T>(
        &mut self,
        names: &[ServerString],
        purpose: Purpose,
        note: impl FnMut(usize, &Key<'_>) -> T,
    ) -> Result<(&Self, Values<'_, T>)> {
        self.open_across(names.iter().map(|name| (None, name)), purpose, note)
    }

    /// Each name is in its own database, or else in the selected one, which stays selected.
    ///
    /// `note` gets a key's index while the key is open, to ask for its deadline or the like. It
    /// may be called more than once for a key, and its last answer is kept.
    pub(in crate::server) fn open_across<'n, T>(
        &mut self,
        names: impl Iterator<Item = (Option<i32>, &'n ServerString)> + Clone,
        purpose: Purpose,
        mut note: impl FnMut(usize, &Key<'_>) -> T,
    ) -> Result<(&Self, Values<'_, T>)> {
        let ctx = &*self;
        let home = ctx.db();
        let open = |(db, name): (Option<i32>, &ServerString), purpose| {
            if db.is_some_and(|db| !ctx.select(db)) {
                return Err(Error::Internal("a database is gone"));
            }
            // SAFETY: the context is borrowed exclusively, and each key is closed before the next
            // is opened. A value that a missing key has followed is replaced unread.
            let key = unsafe { ctx.open_unchecked(name, purpose) };
            if db.is_some() {
                ctx.select(home);
            }
            Ok(key)
        };
        let mut values = Vec::with_capacity(names.size_hint().0);
        let mut any_missing = false;
        for (index, name) in names.clone().enumerate() {
            let key = open(name, purpose)?;
            any_missing |= key.is_missing();
            values.push((key.stored(), note(index, &key)));
        }
        if !any_missing {
            return Ok((ctx, values));
        }

        // The keys are read again, without counting a second hit or miss. The missing ones go
        // first, and only once, in case a callback has made them.
        let quiet = purpose.again();
        let mut again: Vec<_> = names.enumerate().zip(&mut values).map(|key| (0, key)).collect();
        again.sort_by_key(|(_, (_, (value, _)))| !matches!(value, KeyValue::Missing));
        loop {
            let (mut any_found, mut valid) = (false, true);
            for (deadline, ((index, name), value)) in &mut again {
                let key = open(*name, quiet)?;
                valid &= !(any_found && key.is_missing());
                any_found |= !key.is_missing();
                *deadline = key.deadline().unwrap_or(i64::MAX);
                **value = (key.stored(), note(*index, &key));
            }
            if valid {
                return Ok((ctx, values));
            }
            again.retain(|(_, (_, (value, _)))| !matches!(value, KeyValue::Missing));
            // In a timer of Redis 7.0 the clock moves on. Keys that expire meanwhile then go first.
            again.sort_by_key(|(deadline, _)| *deadline);
        }
    }
}
