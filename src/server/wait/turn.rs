//! A turn: reads the marked keys, judges a batch of waiters, and wakes those whose waits end.

use crate::server::compat;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::{catch, guard};
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::OwnedString;
use crate::server::settings::settings;
use crate::server::wait::state::{BlockedClient, RECHECK_MS, STATE, State};
use libc::c_void;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::wait::allowance::Allowance;
use model::wait::batch::Batch;
use model::wait::ending::Ending;
use model::wait::watchlist::{DbKey, Existence, WaiterId};
use redis_module::raw;
use std::collections::BTreeSet;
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

/// No more tracking clients than this can be answered in a turn.
const MOST_SIGNALS: usize = 1024;

/// Changes the state, and sets the timer for what is then due. `None` before the first wait.
pub fn update<R>(lock: &Lock, change: impl FnOnce(&mut State) -> R) -> Option<R> {
    STATE.with(lock, |state| {
        let result = change(state);
        state.publish_count();
        let next_turn = state.next_turn();
        // SAFETY: the callback takes a timer's context, and no data.
        unsafe { state.alarm.set(lock, next_turn, on_alarm) };
        result
    })
}

/// What a waiter's key holds, and what to remember of it.
pub fn observe(
    (stored, until): (KeyValue<'_>, Option<i64>),
    now_ms: i64,
) -> (KeyValue<'_>, Existence) {
    match stored {
        stored if matches!(stored, KeyValue::Missing) || compat::has_expired(until, now_ms) => {
            (KeyValue::Missing, Existence { missing: true, until: None })
        }
        stored => (stored, Existence { missing: false, until }),
    }
}

/// For a key whose slot is moving. The server will send `-MOVED` when the slot has gone, but if the
/// move is called off, no event tells.
pub fn look_again_soon(ctx: &Ctx, key: &DbKey) {
    let until = Some(ctx.now_ms().saturating_add(RECHECK_MS));
    update(ctx, |state| state.waiters.watchlist.record(key, Existence { missing: true, until }));
}

unsafe extern "C" fn on_alarm(ctx: *mut raw::RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the server passes the timer's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    guard(|| {
        STATE.with(&ctx, |state| {
            state.alarm.fired();
            state.tracking_allowance = Allowance::default();
            state.waiters.begin_turn(ctx.now_ms());
        });
        ctx.watch_arrivals();
        ctx.read_marked_keys();
    });
    // Each goes on after a bug in the one before, or all other waiters would sleep on.
    guard(|| {
        ctx.judge_next_batch().into_iter().for_each(|(id, ending)| ctx.wake(id, ending));
        ctx.signal_tracking_clients();
    });
    guard(|| update(&ctx, |_| ()));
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
                state.waiters.watchlist.mark_missing();
            }
        });
    }

    fn read_marked_keys(&mut self) {
        let (now_ms, settings, mut allowance) = (self.now_ms(), settings(), Allowance::default());
        while !allowance.is_spent()
            && let Some(Some(mark)) =
                STATE.with(self, |state| state.waiters.watchlist.take_marked())
        {
            let (ctx, holds) = match self.name_if_here(&mark.0) {
                Some(name) => {
                    let (ctx, key) = self.open(&name, Purpose::Watch);
                    (ctx, Some(observe((key.stored(), key.deadline()), now_ms)))
                }
                None => (&*self, None),
            };
            STATE.with(ctx, |state| state.waiters.notice(&mark, holds, &mut allowance, &settings));
        }
    }

    /// The waits that end. After a bug that is all of the batch, or each turn would run into it again.
    fn judge_next_batch(&mut self) -> Vec<(WaiterId, Result<Ending>)> {
        let Some(batch) = STATE.with(self, |state| state.waiters.next_batch()) else {
            return Vec::new();
        };
        catch(|| self.judge(&batch))
            .unwrap_or_else(|error| batch.ids().map(|id| (id, Err(error.clone()))).collect())
    }

    fn judge(&mut self, batch: &Batch<BlockedClient>) -> Result<Vec<(WaiterId, Result<Ending>)>> {
        let now_ms = self.now_ms();
        let names: Vec<_> = batch.keys.iter().map(|key| self.name_if_here(key)).collect();
        let here = batch.keys.iter().zip(&names);
        let here = here.filter_map(|(key, name)| Some((Some(key.db), name.as_deref()?)));
        let (ctx, open) = self.open_across(here, Purpose::Watch, |_, key| key.deadline())?;
        let mut open = open.iter().map(|&key| observe(key, now_ms).0);
        let values: Vec<_> =
            names.iter().map(|name| name.as_ref().and_then(|_| open.next())).collect();
        STATE
            .with(ctx, |state| state.waiters.judge(batch, &values, &settings()))
            .ok_or(Error::Internal("a turn came without waiters"))
    }

    /// Selects the key's database. `None` if its entry may well be on another node.
    fn name_if_here(&mut self, key: &DbKey) -> Option<OwnedString> {
        let name = OwnedString::new(&key.key);
        if !self.select(key.db) || self.is_elsewhere(&name) {
            look_again_soon(self, key);
            return None;
        }
        Some(name)
    }

    /// Unblocking runs the client's callback at once, which may open keys.
    fn wake(&mut self, id: WaiterId, ending: Result<Ending>) {
        let to_unblock = STATE.with(self, |state| {
            let client = &state.waiters.get(id)?.client;
            if client.tracking && ending.as_ref().is_ok_and(|ending| !ending.is_empty()) {
                state.to_signal.insert(id);
                return None;
            }
            let handle = client.handle();
            state.endings.insert(id, ending);
            Some(handle)
        });
        if let Some(handle) = to_unblock.flatten() {
            // SAFETY: the handle of a waiter that the state still has is live. A client that is
            // unblocked already is ignored.
            unsafe { api!(RedisModule_UnblockClient)(handle, std::ptr::null_mut()) };
        }
    }

    /// Only in the callback for a ready key does the server act for the blocked client, so that a
    /// read can be noted for it. The server makes those calls right after this turn.
    fn signal_tracking_clients(&mut self) {
        let first_keys = STATE.with(self, |state| {
            let waiters = state.to_signal.iter().filter_map(|id| state.waiters.get(*id));
            let keys = waiters.take(MOST_SIGNALS).filter_map(|waiter| waiter.keys.first());
            keys.cloned().collect::<BTreeSet<_>>()
        });
        for key in first_keys.into_iter().flatten().filter(|key| self.select(key.db)) {
            // SAFETY: the context is live, and the server retains the name if it needs it.
            unsafe {
                api!(RedisModule_SignalKeyAsReady)(self.raw(), OwnedString::new(&key.key).raw());
            }
        }
    }
}
