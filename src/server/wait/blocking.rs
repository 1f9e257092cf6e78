//! Blocks and wakes the clients of `VSTATE.WAIT`.
//!
//! String writes don't wake a client that is blocked on a key, so events mark keys, and the
//! marked keys are read just before the event loop sleeps. No `MULTI`, script or load is under
//! way then. Blocking on the key still buys `-MOVED` and `-UNBLOCKED` from the server.

use crate::server::ERR;
use crate::server::OK;
use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::guard::guard;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::module::info::Stat;
use crate::server::wait::events;
use libc::{c_int, c_void};
use model::decide::step::Step;
use model::entry::frame::KeyValue;
use model::entry::witness::Witness;
use model::error::{Error, Result};
use model::wait::waiters::{DbKey, WaitReply, WaiterId, Waiters};
use redis_module::raw;
use std::ptr::null_mut;
use std::rc::Rc;

/// How long until a missing key is looked at again, where no event would tell of its return.
const RECHECK_MS: i64 = 100;

/// Which changes the subscribed events tell of.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::server) enum Coverage {
    Full,
    /// Not a new deadline, nor a key that `RENAME`, `RESTORE`, `COPY` or `MOVE` creates.
    NoArrivals,
}

struct State {
    waiters: Waiters<*mut raw::RedisModuleBlockedClient>,
    coverage: Coverage,
    /// The event loop is past the look at marked keys, and will sleep unless it is roused.
    dozing: bool,
}

/// Unset, and subscribed to nothing, until the first wait: a subscription taxes every write.
static STATE: Global<State> = Global::new();

pub(in crate::server) fn stop() {
    STATE.replace(None);
}

pub(in crate::server) fn mark_all() {
    mark(Waiters::mark_all);
}

pub(in crate::server) fn mark_key(db: i32, key: &[u8]) {
    mark(|waiters| waiters.mark(db, key));
}

pub(in crate::server) fn before_sleep(ctx: &mut Ctx) {
    let now_ms = ctx.now_ms();
    let due = STATE.with(|state| {
        state.dozing = true;
        state.waiters.take_due(now_ms)
    });
    due.iter().flatten().for_each(|place| ctx.look(place));
}

pub(in crate::server) fn after_sleep() {
    STATE.with(|state| state.dozing = false);
}

impl Ctx {
    pub fn can_block(&self) -> bool {
        !self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
                | raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_LUA,
        )
    }

    /// Blocks the client while `check` holds on `key`, which expires at `deadline`.
    pub fn block(
        &mut self,
        key: &ServerString,
        check: &Step<'_>,
        deadline: Option<i64>,
        timeout_ms: i64,
    ) -> Result<()> {
        if STATE.with(|_| ()).is_none() {
            let coverage = events::subscribe(self).ok_or(Error::Internal)?;
            STATE.replace(Some(State { waiters: Waiters::default(), coverage, dozing: true }));
        }
        let id = STATE.with(|state| state.waiters.next_id()).ok_or(Error::Internal)?;
        let place = DbKey { db: self.db(), key: key.as_ref().into() };
        // SAFETY: the context is that of a command that may block, and the server retains the one
        // key. The data is a number, and is never dereferenced.
        let client = unsafe {
            api!(RedisModule_BlockClientOnKeys)(
                self.raw(),
                Some(on_key_ready),
                Some(on_timeout_or_wake),
                Some(on_released),
                // The server adds its own reading of the clock, which must not overflow.
                timeout_ms.min(i64::MAX / 2),
                &mut key.raw(),
                1,
                std::ptr::without_provenance_mut(id),
            )
        };
        let look_at = self.next_look(check.witness == Witness::Absent, deadline);
        change_waiters(|waiters| waiters.add(id, client, place, check, look_at));
        Ok(())
    }

    pub fn reply_answer(&self, answer: &WaitReply) {
        match answer {
            WaitReply::Outcome(outcome) => self.reply_outcome(outcome),
            WaitReply::WrongType => self.reply_error(&Error::WrongType),
        }
    }

    fn waiter(&self) -> WaiterId {
        // SAFETY: only the callbacks of a blocked client call this, with their own context.
        unsafe { api!(RedisModule_GetBlockedClientPrivateData)(self.raw()) }.addr()
    }

    /// When a key is due even if no event marks it.
    fn next_look(&self, missing: bool, deadline: Option<i64>) -> Option<i64> {
        let blind = missing && STATE.with(|state| state.coverage) == Some(Coverage::NoArrivals);
        if blind { Some(self.now_ms().saturating_add(RECHECK_MS)) } else { deadline }
    }

    /// What a key holds and when it expires, unless the entry may well be on another node.
    fn observe<R>(
        &mut self,
        place: &DbKey,
        visit: impl FnOnce(&Self, KeyValue<'_>, Option<i64>) -> R,
    ) -> Option<R> {
        let name = OwnedString::new(&place.key);
        self.select(place.db);
        let key = self.open(&name, Purpose::Watch);
        if matches!(key.stored(), KeyValue::Missing) {
            drop(key);
            return (!self.is_elsewhere(&name)).then(|| visit(self, KeyValue::Missing, None));
        }
        Some(match key.deadline() {
            // A Redis 7.0 replica whose link is down shows expired keys to a module.
            Some(deadline) if deadline < self.now_ms() => visit(self, KeyValue::Missing, None),
            deadline => visit(self, key.stored(), deadline),
        })
    }

    /// The answer for a wait that the server ends: its key may have changed since the last look.
    fn last_look(&mut self, id: WaiterId) -> Option<WaitReply> {
        // `CLIENT UNBLOCK` can come in the middle of these.
        if self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_LUA
                | raw::REDISMODULE_CTX_FLAGS_LOADING,
        ) {
            return None;
        }
        let (place, check) = STATE.with(|state| state.waiters.request(id))??;
        self.observe(&place, |ctx, stored, _| WaitReply::of(&check, stored, &ctx.settings()))?
    }

    /// Reads a key that is due, and wakes those whose witness it no longer bears out.
    fn look(&mut self, place: &DbKey) {
        let woken = self.observe(place, |ctx, stored, deadline| {
            let look_at = ctx.next_look(matches!(stored, KeyValue::Missing), deadline);
            let settings = ctx.settings();
            STATE.with(|state| {
                state.waiters.look_at(place, look_at);
                state.waiters.settle(place, stored, &settings)
            })
        });
        let Some(woken) = woken else {
            // The server will send `-MOVED` when the slot has gone. If the move is called off,
            // no event tells.
            let again = self.now_ms().saturating_add(RECHECK_MS);
            STATE.with(|state| state.waiters.look_at(place, Some(again)));
            return;
        };
        for client in woken.unwrap_or_default() {
            // SAFETY: a handle lives until `on_released`, which removes its waiter and can't run
            // before this callback returns. One that is already unblocked is ignored.
            unsafe { api!(RedisModule_UnblockClient)(client, null_mut()) };
        }
    }
}

fn change_waiters(change: impl FnOnce(&mut Waiters<*mut raw::RedisModuleBlockedClient>)) {
    STATE.with(|state| {
        change(&mut state.waiters);
        Stat::Waiters.set(state.waiters.count() as u64);
    });
}

fn mark(mark: impl FnOnce(&mut Waiters<*mut raw::RedisModuleBlockedClient>) -> bool) {
    if STATE.with(|state| mark(&mut state.waiters) && std::mem::take(&mut state.dozing))
        == Some(true)
    {
        // Any callback rouses the loop. `free(NULL)` does nothing, and unlike a function of this
        // library it is still there if the module is unloaded first.
        // SAFETY: the server calls the function once, with the null pointer.
        unsafe { api!(RedisModule_EventLoopAddOneShot)(Some(libc::free), null_mut()) };
    }
}

/// The server also comes here for `UnblockClient` and `CLIENT UNBLOCK`.
unsafe extern "C" fn on_timeout_or_wake(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the server passes the blocked client's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    guard(|| {
        let id = ctx.waiter();
        // Redis 7.2 comes twice if the timeout passes just after a wake.
        let Some(found) = STATE.with(|state| state.waiters.take_reply(id)).flatten() else {
            return;
        };
        match found.or_else(|| ctx.last_look(id).map(Rc::new)) {
            Some(answer) => ctx.reply_answer(&answer),
            None => ctx.reply_nil(),
        }
    });
    OK
}

/// The key has become a list or the like, which an event tells too. The client stays blocked: after
/// a reply from here, `CLIENT UNBLOCK` or a demotion in the same turn would add a second one.
extern "C" fn on_key_ready(
    _: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    ERR
}

/// Runs once for every wait, however it ended.
extern "C" fn on_released(_: *mut raw::RedisModuleCtx, id: *mut c_void) {
    guard(|| change_waiters(|waiters| waiters.remove(id.addr())));
}
