//! The counters that `INFO vstate` shows.

use model::entry::witness::Status;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub enum Stat {
    Writes,
    Stale,
    Missing,
    Exists,
    Malformed,
    Unmet,
    Adoptions,
    Replays,
    Waiters,
    WaitMemory,
    InternalErrors,
    Splices,
    SpliceMismatches,
    FeedRecords,
    FeedResets,
    FeedLosses,
}

/// The server puts `vstate_` in front of each.
pub(super) const FIELDS: [(Stat, &CStr); 16] = [
    (Stat::Writes, c"writes"),
    (Stat::Stale, c"refused_stale"),
    (Stat::Missing, c"refused_missing"),
    (Stat::Exists, c"refused_exists"),
    (Stat::Malformed, c"refused_malformed"),
    (Stat::Unmet, c"refused_unmet"),
    (Stat::Adoptions, c"legacy_adoptions"),
    (Stat::Replays, c"replays"),
    (Stat::Waiters, c"waiters"),
    (Stat::WaitMemory, c"wait_memory"),
    (Stat::InternalErrors, c"internal_errors"),
    (Stat::Splices, c"splices"),
    (Stat::SpliceMismatches, c"splice_mismatches"),
    (Stat::FeedRecords, c"feed_records"),
    (Stat::FeedResets, c"feed_resets"),
    (Stat::FeedLosses, c"feed_losses"),
];

/// Atomics, since a crash report may read them from any thread.
static VALUES: [AtomicU64; FIELDS.len()] = [const { AtomicU64::new(0) }; FIELDS.len()];

impl Stat {
    pub fn count_refusal(status: Status) {
        match status {
            Status::Ok => {}
            Status::Stale => Self::Stale.add(1),
            Status::Missing => Self::Missing.add(1),
            Status::Exists | Status::Applied => Self::Exists.add(1),
            Status::Malformed => Self::Malformed.add(1),
            Status::Unmet => Self::Unmet.add(1),
        }
    }

    /// There is one writer at a time, so this needs no locked instruction.
    pub fn add(self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    pub(super) fn get(self) -> u64 {
        VALUES.get(self as usize).map_or(0, |value| value.load(Relaxed))
    }

    pub(super) fn set(self, to: u64) {
        if let Some(value) = VALUES.get(self as usize) {
            value.store(to, Relaxed);
        }
    }
}
