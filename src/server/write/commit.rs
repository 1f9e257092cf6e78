//! The one path by which anything is written: the server's own `SET`, `DEL` and `HINCRBY`.
//! Events, `WATCH`, tracking, eviction data and propagation are then native by construction.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::report_bug;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::ServerString;
use crate::server::module::info::Stat;
use crate::server::write::native::Native;
use model::decide::decision::Write;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use redis_module::raw;

fn native(write: &Write<'_>) -> Native {
    match write {
        Write::Entry { .. } | Write::Plain(..) => Native::Set,
        Write::Delete => Native::Del,
        Write::Count(_) => Native::Hincrby,
    }
}

impl Ctx {
    /// Makes all of the writes, in order, or none. Their keys are distinct.
    pub fn commit(&mut self, writes: &[(&ServerString, &Write<'_>)]) -> Result<()> {
        for (_, write) in writes {
            native(write).require()?;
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
            Stat::count_write(write);
        }
        Ok(())
    }

    /// Whether the key is missing, and this cluster primary would redirect a command on it.
    pub(in crate::server) fn is_elsewhere(&mut self, key: &ServerString) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER)
            && self.has_flag(raw::REDISMODULE_CTX_FLAGS_MASTER)
            && Native::Set.require().is_ok()
            && self.is_missing(key)
            // The API has no such question, but every call is routed before it runs.
            && !self.native_set_nothing(key)
    }

    fn is_missing(&self, key: &ServerString) -> bool {
        matches!(self.open(key, Purpose::Write).stored(), KeyValue::Missing)
    }

    fn write(&mut self, key: &ServerString, write: &Write<'_>) -> bool {
        match write {
            Write::Entry { version, payload, expiry, .. } => {
                payload.framed(*version, |parts| self.native_set(key, &parts, *expiry))
            }
            Write::Plain(value, expiry) => self.native_set(key, &[value], *expiry),
            Write::Delete => self.native_del(key),
            Write::Count(field) => self.native_hincrby(key, field),
        }
    }

    #[cold]
    fn failure(&mut self, key: &ServerString, write: &Write<'_>, writes_made: usize) -> Error {
        if writes_made > 0 {
            report_bug(c"the server rejected a write in the middle of a transaction");
            Error::Internal
        } else if self.is_elsewhere(key) {
            Error::SlotMoving
        } else {
            Error::Rejected(native(write).label())
        }
    }
}
