//! Every way in which the supported servers differ, each with its versions and its reason.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Key;
use crate::server::ffi::string::use_blank_marker;
use libc::{c_char, c_int};
use redis_module::raw;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static VALKEY: AtomicBool = AtomicBool::new(false);
static CLUSTER: AtomicBool = AtomicBool::new(false);

/// Needs a context whose module has its name.
pub fn detect(ctx: &Ctx) {
    VALKEY.store(!ctx.info(c"server", &[c"valkey_version"]).is_empty(), Relaxed);
    CLUSTER.store(ctx.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER), Relaxed);
}

/// It can't change while the server runs, and is slow to ask.
pub fn in_cluster() -> bool {
    CLUSTER.load(Relaxed)
}

fn is_valkey() -> bool {
    VALKEY.load(Relaxed)
}

/// That of Redis, or Valkey's own, as `0x00MMmmpp`. 0 before Redis 6.0.9.
fn version() -> c_int {
    // SAFETY: the API table is written only while loading, and the function takes no arguments.
    unsafe { raw::RedisModule_GetServerVersion.map_or(0, |version| version()) }
}

pub fn is_supported() -> bool {
    version() >= 0x07_00_00
}

fn is_redis_7_0() -> bool {
    version() < 0x07_02_00
}

/// Valkey refuses `CLUSTER MIGRATESLOTS` while a module lacks this option.
pub fn own_module_options() -> u32 {
    const HANDLE_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;
    if is_valkey() { HANDLE_ATOMIC_SLOT_MIGRATION } else { 0 }
}

/// Redis 7.0 has no ACL categories for modules.
pub fn has_acl_categories() -> bool {
    !is_redis_7_0()
}

/// Redis 7.0 would ignore the flag, and carry the call out.
pub fn has_dry_runs() -> bool {
    !is_redis_7_0()
}

/// Redis 7.0 notes a read for `CLIENT TRACKING` only while the client's own command runs.
pub fn tracks_after_blocking() -> bool {
    !is_redis_7_0()
}

/// Redis 7.0 settles how long its event loop sleeps before the last commands of a turn have run,
/// so it misses a timer that they set.
pub fn oversleeps_late_timers() -> bool {
    is_redis_7_0()
}

/// Before version 8 a server asks a callback where the keys after `numkeys` are. From 8 on, Redis
/// and Valkey would run it on I/O threads, and its context alone corrupts what the main thread
/// propagates. There the keys come from specs, of which some servers use the first key only.
pub fn finds_keys_by_callback() -> bool {
    version() < 0x08_00_00
}

/// After any module's or script's call across slots, Valkey 9.1 rejects all later calls: it reuses
/// a client that still has the failed route. A call that a command filter changes clears that.
pub fn may_keep_stale_route() -> bool {
    is_valkey()
}

/// To deliver a keyspace event, Valkey 8.1 to 9.1.0 selects the event's database on the running
/// client and leaves it there. After a `MOVE` or `COPY`, that client's next commands and what is
/// propagated of this one then hit the wrong database.
pub fn misplaces_client_on_events(ctx: &Ctx) -> bool {
    let selected = ctx.db();
    is_valkey()
        && (0x08_01_00..0x09_01_01).contains(&version())
        && ctx.select(1)
        && ctx.select(selected)
}

/// The keyspace events that change nothing, or that always come with another. Each would cost a
/// callback. Redis 8.8 also stops trimming migrated slots in the background for a module that
/// listens to trimmed keys, whose waiters are redirected anyway.
pub fn needless_events() -> c_int {
    let redis_only = raw::REDISMODULE_NOTIFY_OVERWRITTEN
        | raw::REDISMODULE_NOTIFY_TYPE_CHANGED
        | raw::REDISMODULE_NOTIFY_KEY_TRIMMED;
    raw::REDISMODULE_NOTIFY_KEY_MISS
        | raw::REDISMODULE_NOTIFY_LOADED
        | if is_valkey() { 0 } else { redis_only }
}

/// The module API can only make a blank string by filling it with zeros, which costs a large write
/// about 7%. The servers' own marker for leaving it unfilled is no part of that API, so it is used
/// only up to the newest versions that the tests run on.
pub fn spare_zeroing() {
    let is_known = version() < if is_valkey() { 0x09_02_00 } else { 0x08_09_00 };
    // SAFETY: on these versions the symbol, if it is exported, is a constant pointer to that marker.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"SDS_NOINIT".as_ptr());
        if is_known && !symbol.is_null() {
            use_blank_marker(symbol.cast::<*mut c_char>().read());
        }
    }
}

impl Ctx {
    /// The wall clock in Unix milliseconds: from Redis 7.2, the reading that native commands use.
    pub fn now_ms(&self) -> i64 {
        // SAFETY: the API table is written only while loading, and neither call takes arguments.
        unsafe {
            match raw::RedisModule_CachedMicroseconds {
                Some(cached) => cached() / 1000,
                None => api!(RedisModule_Milliseconds)(),
            }
        }
    }
}

/// A Redis 7.0 replica whose link is down shows expired keys to a module.
pub(super) fn has_expired(deadline: Option<i64>, now_ms: i64) -> bool {
    deadline.is_some_and(|deadline| deadline < now_ms)
}

impl Key<'_> {
    /// When the key expires, in Unix milliseconds.
    pub fn deadline(&self) -> Option<i64> {
        // Redis 8.8 crashes if it is asked about a missing key.
        let handle = self.existing()?.as_ptr();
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
}
