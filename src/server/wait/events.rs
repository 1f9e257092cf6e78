//! The server's events that tell waiters of a change.

use crate::server::compat;
use crate::server::ffi::OK;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::events::{self, Event, Listener};
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::ServerString;
use crate::server::stats::Stat;
use crate::server::wait::state::{ArrivalWatch, STATE, State};
use crate::server::wait::turn::update;
use libc::{c_char, c_int};
use model::error::{Error, Result};
use model::wait::watchlist::Mark;
use redis_module::raw;
use std::ffi::CStr;

/// Events that `MOVE` and `COPY` can raise in another database than their client's.
const CROSS_DATABASE: c_int =
    raw::REDISMODULE_NOTIFY_GENERIC | raw::REDISMODULE_NOTIFY_NEW | raw::REDISMODULE_NOTIFY_EXPIRED;

/// The first stands in for [`CROSS_DATABASE`], where those can't be used.
const EVENTS: &[u64] = &[
    raw::REDISMODULE_EVENT_KEY,
    raw::REDISMODULE_EVENT_FLUSHDB,
    raw::REDISMODULE_EVENT_SWAPDB,
    raw::REDISMODULE_EVENT_LOADING,
];

/// Makes the state and subscribes, at the first wait.
pub fn start(ctx: &Ctx) -> Result<()> {
    if STATE.with(ctx, |_| ()).is_some() {
        return Ok(());
    }
    let (mut events, mut left_out, mut arrivals) =
        (EVENTS.split_at(1).1, compat::needless_events(), None);
    if compat::misplaces_client_on_events() {
        events = EVENTS;
        left_out |= CROSS_DATABASE;
        arrivals = Some(ArrivalWatch { counts: Vec::new(), next_ms: 0 });
    }
    // SAFETY: the context is live, and the server drops the subscription when it unloads.
    let subscribed = events::listen(ctx, Listener::Waits, events, on_event)
        && unsafe {
            // The server's own list, so that types newer than this build are covered.
            let types = api!(RedisModule_GetKeyspaceNotificationFlagsAll)() & !left_out;
            api!(RedisModule_SubscribeToKeyspaceEvents)(ctx.raw(), types, Some(on_keyspace_event))
        } == OK;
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

fn on_event(ctx: &Ctx, event: &Event<'_>) {
    match *event {
        Event::Flushed(db) => mark_db(ctx, db),
        Event::Swapped(dbs) => dbs.into_iter().for_each(|db| mark_db(ctx, Some(db))),
        Event::Replaced => mark_all(ctx),
        Event::Unlinking(key) => mark_key(ctx, &key.name, Mark::Anything),
        Event::Tick | Event::ShuttingDown => {}
    }
}
