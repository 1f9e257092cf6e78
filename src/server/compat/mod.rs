//! Every way in which the supported servers differ, each with its versions and its reason.

mod identity;

use identity::{ask_version, has_several_databases, is_valkey, version};
use libc::c_int;
use redis_module::raw;

pub use identity::{detect, in_cluster};

pub fn is_supported() -> bool {
    ask_version() >= 0x07_00_00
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
///
/// Valkey 8 does so only in a cluster. Elsewhere it gets the callback, since with specs it would
/// allocate room for `numkeys` keys before it checks that number.
pub fn finds_keys_by_callback() -> bool {
    version() < if is_valkey() && !in_cluster() { 0x09_00_00 } else { 0x08_00_00 }
}

/// After any module's or script's call across slots, Valkey 9.1 rejects all later calls: it reuses
/// a client that still has the failed route. A call that a command filter changes clears that.
pub fn may_keep_stale_route() -> bool {
    is_valkey() && in_cluster()
}

/// These servers crash when a key is opened for a woken client that has `CLIENT NO-TOUCH`: they
/// look at the running command, and there is none. Some releases in each range have the fix.
pub fn crashes_on_no_touch() -> bool {
    if is_valkey() { 0x07_02_08..0x08_01_04 } else { 0x08_00_00..0x08_04_00 }.contains(&version())
}

/// To deliver a keyspace event, Valkey 8.1 to 9.1.0 selects the event's database on the running
/// client and leaves it there. After a `MOVE` or `COPY`, that client's next commands and what is
/// propagated of this one then hit the wrong database.
pub fn misplaces_client_on_events() -> bool {
    is_valkey() && (0x08_01_00..0x09_01_01).contains(&version()) && has_several_databases()
}

/// Redis 7.0 has no way to write after an event's command. Up to 7.2.3 an expiry or an eviction is no command in
/// this sense, so the write would come while the key is half deleted.
pub fn can_write_after_events() -> bool {
    version() >= 0x07_02_04
}

/// The longest string that the server may keep in an encoding from which it can't lend the bytes.
pub fn longest_encoded_string() -> usize {
    match (is_valkey(), version() >> 8) {
        (false, ..=0x08_08) => 44,
        (true, ..=0x09_01) => 128,
        // What the length field of that encoding can hold.
        _ => 255,
    }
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

/// The release lines on which a string that a module changes in place has been compared with one
/// that `SET` replaces. Another may keep other books: Redis 8.6 counts the write as a keyspace hit.
pub fn is_known_for_in_place() -> bool {
    let line = version() >> 8;
    if is_valkey() {
        matches!(line, 0x08_00 | 0x08_01 | 0x09_00 | 0x09_01)
    } else {
        matches!(line, 0x07_00 | 0x07_02 | 0x07_04 | 0x08_00 | 0x08_08) && can_set_deadlines()
    }
}

/// Before Redis 7.0.5 a module can't set an exact deadline.
pub fn can_set_deadlines() -> bool {
    version() >= 0x07_00_05
}

/// From Redis 8.2, `SET` on an existing key raises `overwritten` before `set`.
pub fn has_overwritten_event() -> bool {
    !is_valkey() && version() >= 0x08_02_00
}

/// A Redis 7.0 replica whose link is down shows expired keys to a module.
pub(super) fn has_expired(deadline: Option<i64>, now_ms: i64) -> bool {
    deadline.is_some_and(|deadline| deadline < now_ms)
}
