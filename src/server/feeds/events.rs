//! The server's events that tell feeds of a change.

use crate::server::compat;
use crate::server::feeds::job;
use crate::server::feeds::state::STATE;
use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::events::{self, Event, Listener, Unlinking};
use crate::server::ffi::guard::guard;
use crate::server::ffi::peek::Peeked;
use crate::server::ffi::string::ServerString;
use crate::server::journal::{self, Journal};
use libc::{c_char, c_int};
use model::decide::records::Cause;
use model::feeds::feed::Held;
use redis_module::raw;
use std::ffi::CStr;

/// Only the first costs a command anything.
const EVENTS: &[u64] = &[
    raw::REDISMODULE_EVENT_KEY,
    raw::REDISMODULE_EVENT_FLUSHDB,
    raw::REDISMODULE_EVENT_SWAPDB,
    raw::REDISMODULE_EVENT_LOADING,
    raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
    raw::REDISMODULE_EVENT_CRON_LOOP,
    raw::REDISMODULE_EVENT_SHUTDOWN,
];

/// Subscribes while there are rules. Without any it gives up what the server lets it.
pub fn subscribe(ctx: &Ctx, has_rules: bool) -> bool {
    let arrivals =
        if compat::misplaces_client_on_events() { 0 } else { raw::REDISMODULE_NOTIFY_NEW };
    let types = raw::REDISMODULE_NOTIFY_STRING
        | raw::REDISMODULE_NOTIFY_STREAM
        | raw::REDISMODULE_NOTIFY_EVICTED
        | arrivals;
    // SAFETY: the context is live, the API table is written only while loading, and the server drops the
    // subscription when it unloads.
    let is_subscribed = STATE.with(ctx, |state| unsafe {
        let change = match (state.is_subscribed, has_rules) {
            (false, true) => raw::RedisModule_SubscribeToKeyspaceEvents,
            (true, false) => raw::RedisModule_UnsubscribeFromKeyspaceEvents,
            _ => None,
        };
        state.is_subscribed ^=
            change.is_some_and(|change| change(ctx.raw(), types, Some(on_keyspace_event)) == OK);
        state.is_subscribed
    });
    let ids = if has_rules { EVENTS } else { EVENTS.split_at(1).1 };
    events::listen(ctx, Listener::Feeds, ids, on_event)
        && (!has_rules || is_subscribed == Some(true))
}

fn on_event(ctx: &Ctx, event: &Event<'_>) {
    match *event {
        Event::Unlinking(key) => return job::doubt_after(ctx, guard(|| ctx.note_unlinking(key))),
        // Valkey 9.1 unloads its modules next, when it is too late for a last reset.
        Event::ShuttingDown => {
            STATE.replace(ctx, None);
            return journal::replace(ctx, None);
        }
        Event::Flushed(db) => journal::with(ctx, |journal| journal.flushed(db)),
        Event::Swapped(dbs) => {
            journal::with(ctx, |journal| dbs.into_iter().for_each(|db| journal.replaced(Some(db))))
        }
        Event::Replaced => journal::with(ctx, |journal| journal.replaced(None)),
        Event::Tick => {
            ctx.journal(Journal::tidy);
            STATE.with(ctx, |state| match ctx.is_recording() {
                true if ctx.is_paused() => state.arrivals.hold(),
                true => {
                    state.arrivals.tick(|client| ctx.is_in_multi(client));
                    state.call_round(ctx.now_ms());
                }
                false => state.arrivals = Default::default(),
            })
        }
    };
    // A load or a promotion is still under way during its event, so the next tick sees to those.
    if ctx.is_recording() && !matches!(event, Event::Replaced) {
        job::schedule(ctx, true);
    }
}

unsafe extern "C" fn on_keyspace_event(
    ctx: *mut raw::RedisModuleCtx,
    class: c_int,
    event: *const c_char,
    key: *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes this event's context, name and key, and none is kept.
    let (mut ctx, key) = unsafe { (Ctx::new(ctx), ServerString::borrow(key)) };
    let done = guard(|| {
        // SAFETY: the event's name is a C string.
        let (name, event) = (key.as_ref(), || unsafe { CStr::from_ptr(event) });
        let is_recorded = match class {
            raw::REDISMODULE_NOTIFY_NEW => {
                journal::with(&ctx, |journal| journal.doubt_stream(ctx.db(), name));
                // Redis holds a place in its table during this event, which a lookup could move.
                ctx.record(name, |feed, entry| feed.arriving(entry)).is_some()
            }
            raw::REDISMODULE_NOTIFY_EVICTED => true,
            raw::REDISMODULE_NOTIFY_STREAM => {
                // No follower can see that a record is missing from the middle.
                if event() == c"xdel" {
                    journal::with(&ctx, |journal| journal.doubt_stream(ctx.db(), name));
                }
                false
            }
            _ => ctx.note_write(&key, || event() == c"set"),
        };
        if is_recorded {
            job::follow_up(&ctx);
        }
    });
    job::doubt_after(&ctx, done);
    OK
}

impl Ctx {
    #[inline]
    fn note_unlinking(&self, key: &Unlinking) {
        let name = key.name.as_ref();
        let is_recorded = journal::with(self, |journal| {
            journal.doubt_stream(self.db(), name);
            journal.rules().rule_for(name).is_some()
        });
        if !(is_recorded == Some(true) && self.is_recording()) {
            return;
        }
        let held = match key.held(compat::longest_encoded_string() + 1) {
            Peeked::Text(stored) => Held::Text(stored),
            Peeked::ShortText => Held::UnreadableText,
            _ => Held::OtherType,
        };
        if key.cause == Some(Cause::Evicted) {
            // The job is left to the keyspace event that follows, since it too takes memory.
            return self.record_eviction(name, held);
        }
        self.record(name, |feed, entry| feed.unlinking(entry, held, key.cause));
        job::follow_up(self);
    }

    /// Tells whether the key is recorded.
    #[inline]
    fn note_write(&mut self, key: &ServerString, is_set: impl Fn() -> bool) -> bool {
        let name = key.as_ref();
        let Some(is_news) = self.record(name, |feed, _| !is_set() || feed.is_news(name)) else {
            return false;
        };
        if !is_news {
            return true;
        }
        let copy;
        let (ctx, stored) = match self.peek(key, compat::longest_encoded_string() + 1) {
            (ctx, Peeked::Text(stored)) => (ctx, Ok(Some(stored))),
            (_, Peeked::ShortText) => {
                copy = self.read_string(name);
                (&*self, copy.as_ref().map(Option::as_deref))
            }
            (ctx, _) => (ctx, Ok(None)),
        };
        ctx.record(name, |feed, entry| match stored {
            Ok(stored) => feed.written(entry, stored, is_set()),
            Err(_) => feed.miss(),
        });
        true
    }
}
