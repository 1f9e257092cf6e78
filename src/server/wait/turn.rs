//! A turn: reads the keys that are due, and wakes the clients whose waits they end.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::{catch, guard, report_if_bug};
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::OwnedString;
use crate::server::settings::settings;
use crate::server::wait::state::{RECHECK_MS, STATE, State};
use libc::c_void;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::wait::turn::Allowance;
use model::wait::waiters::{DbKey, Seen, WaiterId};
use redis_module::raw;
use std::ffi::CStr;

/// The commands that make a key without a keyspace event of its type, and the one that resets
/// their counts.
const ARRIVALS: [&CStr; 7] = [
    c"cmdstat_rename",
    c"cmdstat_renamenx",
    c"cmdstat_restore",
    c"cmdstat_restore-asking",
    c"cmdstat_copy",
    c"cmdstat_move",
    c"cmdstat_config|resetstat",
];

/// Changes the state, and sets the timer for what is then due. `None` before the first wait.
pub fn update<R>(ctx: &Ctx, change: impl FnOnce(&mut State) -> R) -> Option<R> {
    STATE.with(ctx, |state| {
        let result = change(state);
        state.publish_count();
        let next_turn = state.next_turn();
        state.alarm.set(ctx, next_turn, Some(on_alarm));
        result
    })
}

/// What a waiter's key holds, and what to remember of it.
pub fn observe((stored, until): (KeyValue<'_>, Option<i64>), now_ms: i64) -> (KeyValue<'_>, Seen) {
    match stored {
        stored if matches!(stored, KeyValue::Missing) || compat::has_expired(until, now_ms) => {
            (KeyValue::Missing, Seen { missing: true, until: None })
        }
        stored => (stored, Seen { missing: false, until }),
    }
}

/// For a key whose slot is moving. The server will send `-MOVED` when the slot has gone, but if the
/// move is called off, no event tells.
pub fn look_again_soon(ctx: &Ctx, key: &DbKey) {
    let seen = Seen { missing: true, until: Some(ctx.now_ms().saturating_add(RECHECK_MS)) };
    update(ctx, |state| state.waiters.saw(key, seen));
}

unsafe extern "C" fn on_alarm(ctx: *mut raw::RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the server passes the timer's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let turn = catch(|| {
        STATE.with(&ctx, |state| {
            state.alarm.fired();
            state.allowance = Allowance::default();
        });
        ctx.watch_arrivals();
        ctx.settle()?.into_iter().for_each(|id| ctx.wake(id));
        Ok(())
    });
    guard(|| {
        turn.unwrap_or_else(|error| report_if_bug(&error));
        // Also after a bug, or all other waiters would sleep on.
        update(&ctx, |_| ());
    });
}

impl Ctx {
    /// One question to the server, however many missing keys are awaited.
    fn watch_arrivals(&mut self) {
        let now_ms = self.now_ms();
        let soon = now_ms.saturating_add(1)..=now_ms.saturating_add(RECHECK_MS);
        let is_due = |state: &mut State| Some(!soon.contains(&state.arrivals.as_ref()?.next_ms));
        if STATE.with(self, is_due).flatten() != Some(true) {
            return;
        }
        let counts = self.info(c"commandstats", &ARRIVALS);
        STATE.with(self, |state| {
            let Some(watch) = &mut state.arrivals else { return };
            watch.next_ms = *soon.end();
            if watch.counts != counts {
                watch.counts = counts;
                state.waiters.mark_where(|seen| seen.missing);
            }
        });
    }

    /// Finds the waits that end, and keeps their replies.
    fn settle(&mut self) -> Result<Vec<WaiterId>> {
        let now_ms = self.now_ms();
        let due = STATE.with(self, |state| state.waiters.take_due(now_ms)).into_iter().flatten();
        let due: Vec<_> = due.filter_map(|key| self.if_here(key)).collect();
        let names = due.iter().map(|(key, name)| (Some(key.db), &**name));
        let (ctx, open) = self.open_across(names, Purpose::Watch, |_, key| key.deadline())?;
        let ended = STATE.with(ctx, |state| {
            let mut values = Vec::with_capacity(due.len());
            for ((key, _), open) in due.iter().zip(&open) {
                let (stored, seen) = observe(*open, now_ms);
                state.waiters.saw(key, seen);
                values.push((key, stored));
            }
            let endings = state.waiters.settle(&values, &mut state.allowance, &settings());
            let ended = endings.iter().map(|(id, _)| *id).collect();
            state.endings.extend(endings);
            ended
        });
        ended.ok_or(Error::Internal("a turn came without waiters"))
    }

    /// The key and its name, unless its entry may well be on another node.
    fn if_here(&mut self, key: DbKey) -> Option<(DbKey, OwnedString)> {
        let name = OwnedString::new(&key.key);
        if self.select(key.db) && self.is_elsewhere(&name) {
            look_again_soon(self, &key);
            return None;
        }
        Some((key, name))
    }

    /// Unblocking runs the client's callback at once, which may open keys.
    fn wake(&mut self, id: WaiterId) {
        let Some(waiter) = STATE.with(self, |state| state.waiters.get(id).cloned()).flatten()
        else {
            return;
        };
        // SAFETY: the context is live, and so is the handle of a waiter that the state still has.
        // A client that is unblocked already is ignored.
        unsafe {
            match waiter.keys.first() {
                // Only in the callback for a ready key does the server act for the blocked client.
                Some(first) if waiter.client.tracking && self.select(first.db) => {
                    api!(RedisModule_SignalKeyAsReady)(
                        self.raw(),
                        OwnedString::new(&first.key).raw(),
                    );
                }
                _ => {
                    _ = api!(RedisModule_UnblockClient)(waiter.client.handle, std::ptr::null_mut())
                }
            }
        }
    }
}
