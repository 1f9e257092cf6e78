//! The server's events that tell waiters of a change.

use crate::server::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::ServerString;
use crate::server::module::info::Stat;
use crate::server::wait::blocking::{self, Coverage};
use libc::{c_char, c_int, c_void};
use redis_module::raw;

/// Events that change nothing, or that always come with another. Each would cost a callback.
const REDUNDANT: c_int = raw::REDISMODULE_NOTIFY_KEY_MISS
    | raw::REDISMODULE_NOTIFY_LOADED
    | raw::REDISMODULE_NOTIFY_OVERWRITTEN
    | raw::REDISMODULE_NOTIFY_TYPE_CHANGED;

/// Events that `MOVE` and `COPY` can raise in another database than their client's.
const CROSS_DATABASE: c_int =
    raw::REDISMODULE_NOTIFY_GENERIC | raw::REDISMODULE_NOTIFY_NEW | raw::REDISMODULE_NOTIFY_EXPIRED;

/// As `0x00MMmmpp`. To deliver a keyspace event, Valkey 9.1.0 selects the event's database on the
/// running client and leaves it there, so that its next commands, and what is propagated of this
/// one, hit the wrong database. The fix came after the 9.1 branch.
const FIRST_SOUND_VALKEY: c_int = 0x0009_0200;

/// `None` if the server refused.
pub fn subscribe(ctx: &Ctx) -> Option<Coverage> {
    let unsound = ctx.is_valkey()
        && crate::server::module::load::server_version() < Some(FIRST_SOUND_VALKEY)
        && ctx.has_several_databases();
    let mut events: Vec<(u64, raw::RedisModuleEventCallback)> = vec![
        (raw::REDISMODULE_EVENT_EVENTLOOP, Some(on_event_loop)),
        (raw::REDISMODULE_EVENT_FLUSHDB, Some(on_dataset_event)),
        (raw::REDISMODULE_EVENT_SWAPDB, Some(on_dataset_event)),
        (raw::REDISMODULE_EVENT_LOADING, Some(on_dataset_event)),
    ];
    let (mut left_out, mut coverage) = (REDUNDANT, Coverage::Full);
    if unsound {
        events.push((raw::REDISMODULE_EVENT_KEY, Some(on_key_unlinked)));
        (left_out, coverage) = (REDUNDANT | CROSS_DATABASE, Coverage::NoArrivals);
    }
    // SAFETY: the context is live, and the server drops the subscriptions when it unloads.
    let subscribed = unsafe {
        // The server's own list, so that types newer than this build are covered.
        let types = api!(RedisModule_GetKeyspaceNotificationFlagsAll)() & !left_out;
        events.into_iter().all(|(id, callback)| {
            api!(RedisModule_SubscribeToServerEvent)(
                ctx.raw(),
                raw::RedisModuleEvent { id, dataver: 1 },
                callback,
            ) == OK
        }) && api!(RedisModule_SubscribeToKeyspaceEvents)(ctx.raw(), types, Some(on_keyspace_event))
            == OK
    };
    subscribed.then_some(coverage)
}

/// # Safety
/// `ctx` must be the running event's context, and `key` a live string.
unsafe fn key_changed(ctx: *mut raw::RedisModuleCtx, key: *mut raw::RedisModuleString) {
    if Stat::Waiters.get() > 0 {
        // SAFETY: the caller vouches for both, and neither is kept.
        let (ctx, key) = unsafe { (Ctx::new(ctx), ServerString::borrow(key)) };
        guard(|| blocking::mark_key(ctx.db(), key.as_ref()));
    }
}

unsafe extern "C" fn on_keyspace_event(
    ctx: *mut raw::RedisModuleCtx,
    _type: c_int,
    _event: *const c_char,
    key: *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes this event's context and key.
    unsafe { key_changed(ctx, key) };
    OK
}

/// A key is about to be deleted or overwritten, for whatever reason.
unsafe extern "C" fn on_key_unlinked(
    ctx: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    _: u64,
    info: *mut c_void,
) {
    // SAFETY: this event's data is a `KeyInfo` with an open key, and its context has that database.
    guard(|| unsafe {
        let key = (*info.cast::<raw::RedisModuleKeyInfo>()).key;
        key_changed(ctx, api!(RedisModule_GetKeyNameFromModuleKey)(key).cast_mut());
    });
}

extern "C" fn on_dataset_event(
    _: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    _: u64,
    _: *mut c_void,
) {
    guard(blocking::mark_all);
}

unsafe extern "C" fn on_event_loop(
    ctx: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    phase: u64,
    _: *mut c_void,
) {
    // SAFETY: the server passes this event's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    guard(|| match phase {
        raw::REDISMODULE_SUBEVENT_EVENTLOOP_BEFORE_SLEEP => blocking::before_sleep(&mut ctx),
        _ => blocking::after_sleep(),
    });
}
