//! `INFO vstate`.

use crate::server::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use model::decide::decision::Write;
use model::entry::witness::Status;
use redis_module::raw;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub enum Stat {
    Writes,
    Stale,
    Missing,
    Exists,
    Malformed,
    Adoptions,
    Replays,
    Waiters,
    InternalErrors,
}

/// The server puts `vstate_` in front of each.
const FIELDS: [(Stat, &CStr); 9] = [
    (Stat::Writes, c"writes"),
    (Stat::Stale, c"refused_stale"),
    (Stat::Missing, c"refused_missing"),
    (Stat::Exists, c"refused_exists"),
    (Stat::Malformed, c"refused_malformed"),
    (Stat::Adoptions, c"legacy_adoptions"),
    (Stat::Replays, c"replays"),
    (Stat::Waiters, c"waiters"),
    (Stat::InternalErrors, c"internal_errors"),
];

/// Atomics, since a crash report may read them from any thread.
static VALUES: [AtomicU64; FIELDS.len()] = [const { AtomicU64::new(0) }; FIELDS.len()];

impl Stat {
    pub fn count_refusal(status: Status) {
        match status {
            Status::Ok => {}
            Status::Stale => Self::Stale.add(1),
            Status::Missing => Self::Missing.add(1),
            Status::Exists => Self::Exists.add(1),
            Status::Malformed => Self::Malformed.add(1),
        }
    }

    pub(in crate::server) fn count_write(write: &Write<'_>) {
        if let Write::Entry { .. } | Write::Delete = write {
            Self::Writes.add(1);
        }
        if let Write::Entry { adopts_legacy: true, .. } = write {
            Self::Adoptions.add(1);
        }
    }

    /// There is one writer at a time, so this needs no locked instruction.
    pub fn add(self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    pub(in crate::server) fn get(self) -> u64 {
        VALUES.get(self as usize).map_or(0, |value| value.load(Relaxed))
    }

    pub(in crate::server) fn set(self, to: u64) {
        if let Some(value) = VALUES.get(self as usize) {
            value.store(to, Relaxed);
        }
    }
}

pub(in crate::server) fn register(ctx: &Ctx) -> bool {
    FIELDS.iter().for_each(|(stat, _)| stat.set(0));
    // SAFETY: the context is the load's.
    unsafe { api!(RedisModule_RegisterInfoFunc)(ctx.raw(), Some(report)) == OK }
}

unsafe extern "C" fn report(info: *mut raw::RedisModuleInfoCtx, _for_crash_report: libc::c_int) {
    // SAFETY: the server passes a live info context, and the names are static.
    guard(|| unsafe {
        if api!(RedisModule_InfoAddSection)(info, c"".as_ptr()) == OK {
            for (stat, name) in FIELDS {
                api!(RedisModule_InfoAddFieldULongLong)(info, name.as_ptr(), stat.get());
            }
        }
    });
}
