//! The server's events that tell waiters of a change.

use crate::server::compat;
use crate::server::ffi::OK;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::ServerString;
use crate::server::stats::Stat;
use crate::server::wait::state::{ArrivalWatch, STATE, State};
use crate::server::wait::turn::update;
use libc::{c_char, c_int, c_void};
use model::error::{Error, Result};
use model::wait::watchlist::Mark;
use redis_module::raw;
use std::ffi::CStr;

/// Events that `MOVE` and `COPY` can raise in another database than their client's.
const CROSS_DATABASE: c_int =
    raw::REDISMODULE_NOTIFY_GENERIC | raw::REDISMODULE_NOTIFY_NEW | raw::REDISMODULE_NOTIFY_EXPIRED;

/// Makes the state and subscribes, at the first wait.
pub fn start(ctx: &Ctx) -> Result<()> {
    if STATE.with(ctx, |_| ()).is_some() {
        return Ok(());
    }
    let mut events: Vec<(u64, raw::RedisModuleEventCallback)> = vec![
        (raw::REDISMODULE_EVENT_FLUSHDB, Some(on_flush)),
        (raw::REDISMODULE_EVENT_SWAPDB, Some(on_swap)),
        (raw::REDISMODULE_EVENT_LOADING, Some(on_loading)),
    ];
    let (mut left_out, mut arrivals) = (compat::needless_events(), None);
    if compat::misplaces_client_on_events(ctx) {
        events.push((raw::REDISMODULE_EVENT_KEY, Some(on_key_unlinked)));
        left_out |= CROSS_DATABASE;
        arrivals = Some(ArrivalWatch { counts: Vec::new(), next_ms: 0 });
    }
    // SAFETY: the context is live, and the server drops the subscriptions when it unloads.
    let subscribed = unsafe {
        // The server's own list, so that types newer than this build are covered.
        let types = api!(RedisModule_GetKeyspaceNotificationFlagsAll)() & !left_out;
        events.into_iter().all(|(id, callback)| {
            let event = raw::RedisModuleEvent { id, dataver: 1 };
            api!(RedisModule_SubscribeToServerEvent)(ctx.raw(), event, callback) == OK
        }) && api!(RedisModule_SubscribeToKeyspaceEvents)(ctx.raw(), types, Some(on_keyspace_event))
            == OK
    };
    if !subscribed {
        return Err(Error::Internal("the server refused to send its events"));
    }
    STATE.replace(ctx, Some(State { arrivals, ..State::default() }));
    Ok(())
}

/// Notes a change to a key of the selected database.
pub fn mark_key(ctx: &Ctx, key: &ServerString, change: Mark) {
    let mark = |state: &mut State| state.waiters.watchlist.mark(ctx.db(), key.as_ref(), change);
    if Stat::Waiters.get() > 0 && STATE.with(ctx, mark) == Some(true) {
        update(ctx, |_| ());
    }
}

pub fn mark_all(lock: &Lock) {
    mark_db(lock, None);
}

fn mark_db(lock: &Lock, db: Option<i32>) {
    update(lock, |state| state.waiters.watchlist.mark_db(db));
}

unsafe extern "C" fn on_keyspace_event(
    ctx: *mut raw::RedisModuleCtx,
    _type: c_int,
    event: *const c_char,
    key: *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes this event's context, name and key, and none is kept.
    let (ctx, event, key) =
        unsafe { (Ctx::new(ctx), CStr::from_ptr(event), ServerString::borrow(key)) };
    let change = match event.to_bytes() {
        b"expire" | b"persist" => Mark::Deadline,
        _ => Mark::Anything,
    };
    guard(|| mark_key(&ctx, &key, change));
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
        let name = ServerString::borrow(api!(RedisModule_GetKeyNameFromModuleKey)(key).cast_mut());
        mark_key(&Ctx::new(ctx), &name, Mark::Anything);
    });
}

unsafe extern "C" fn on_flush(
    ctx: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    _: u64,
    info: *mut c_void,
) {
    // SAFETY: the server passes this event's context, and a `FlushInfo`.
    let (lock, db) = unsafe { (Lock::new(ctx), (*info.cast::<raw::RedisModuleFlushInfo>()).dbnum) };
    // `FLUSHALL` has -1.
    guard(|| mark_db(&lock, (db >= 0).then_some(db)));
}

unsafe extern "C" fn on_swap(
    ctx: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    _: u64,
    info: *mut c_void,
) {
    // SAFETY: the server passes this event's context, and a `SwapDbInfo`.
    let (lock, swap) = unsafe { (Lock::new(ctx), *info.cast::<raw::RedisModuleSwapDbInfo>()) };
    guard(|| [swap.dbnum_first, swap.dbnum_second].map(|db| mark_db(&lock, Some(db))));
}

unsafe extern "C" fn on_loading(
    ctx: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    _: u64,
    _: *mut c_void,
) {
    // SAFETY: the server passes this event's context.
    let lock = unsafe { Lock::new(ctx) };
    guard(|| mark_all(&lock));
}
