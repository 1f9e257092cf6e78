//! Blocks the client of a `WAIT` or an `MWAIT`, and takes the server's calls about it.

use crate::server::compat;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::{catch, guard};
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::ServerString;
use crate::server::ffi::{ERR, OK};
use crate::server::settings::settings;
use crate::server::wait::events;
use crate::server::wait::replies::names_of;
use crate::server::wait::state::{BlockedClient, STATE};
use crate::server::wait::turn::{observe, update};
use libc::{c_int, c_void};
use model::error::{Error, Result};
use model::request::wait::Wait;
use model::wait::allowance::Allowance;
use model::wait::ending;
use model::wait::waiters::Waiter;
use model::wait::watchlist::{DbKey, Existence, WaiterId};
use redis_module::raw;

impl Ctx {
    /// Replies if the wait on these keys is over already, and otherwise blocks the client.
    pub fn wait(&mut self, names: &[ServerString], wait: Wait) -> Result<()> {
        if names.len() > 1 && !compat::finds_keys_by_callback() && self.is_tracking() != Some(false)
        {
            // The server itself knows of the first key only.
            self.note_read(names);
        }
        let now_ms = self.now_ms();
        let (ctx, keys) = self.open_all(names, Purpose::Read, |_, key| key.deadline())?;
        let (values, existences): (Vec<_>, Vec<_>) =
            keys.iter().map(|&key| observe(key, now_ms)).unzip();
        let ending = ending::check(&wait, &values, &mut Allowance::default(), &settings())?;
        if !ending.is_empty() || !ctx.can_block() {
            ctx.reply_ending(&wait, ending, names);
            return Ok(());
        }
        // SAFETY: the client may block.
        unsafe { self.block(names, wait, &existences) }
    }

    fn can_block(&self) -> bool {
        !self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
                | raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_LUA,
        )
    }

    /// # Safety
    /// [`Self::can_block`] must hold.
    unsafe fn block(
        &mut self,
        names: &[ServerString],
        wait: Wait,
        existences: &[Existence],
    ) -> Result<()> {
        events::start(self)?;
        let id = STATE.with(self, |state| {
            state.waiters.admit(&wait, names, &settings()).map(|()| state.waiters.next_id())
        });
        let (id, first) =
            id.transpose()?.zip(names.first()).ok_or(Error::Internal("a wait has no key"))?;
        let tracking = self.is_tracked_on_waking();
        // None for the server: a turn ends the wait when it has judged the keys once more.
        let timeout_ms = 0;
        let (ctx, key, data) = (self.raw(), &mut first.raw(), std::ptr::without_provenance_mut(id));
        // SAFETY: the context is that of a command that may block, and the server retains the one
        // key, whose slot is that of all. The data is a number, and is never dereferenced.
        let handle = unsafe {
            let (ready, ended, released) =
                (Some(on_key_ready as _), Some(on_ended as _), Some(on_released as _));
            if tracking {
                // Without this flag a missing key is never ready.
                let flags = raw::REDISMODULE_BLOCK_UNBLOCK_DELETED as c_int;
                api!(RedisModule_BlockClientOnKeysWithFlags)(
                    ctx, ready, ended, released, timeout_ms, key, 1, data, flags,
                )
            } else {
                api!(RedisModule_BlockClientOnKeys)(
                    ctx, ready, ended, released, timeout_ms, key, 1, data,
                )
            }
        };
        if handle.is_null() {
            return Err(Error::CannotBlock);
        }
        let db = self.db();
        let keys = names.iter().map(|name| DbKey { db, key: name.as_ref().into() }).collect();
        // SAFETY: the handle is that of the wait `id`, which `on_released` removes from the state.
        let waiter = Waiter { client: unsafe { BlockedClient::new(handle, tracking) }, wait, keys };
        update(self, |state| state.waiters.add(id, waiter, existences));
        Ok(())
    }

    /// The waiter whose callback this is.
    fn waiter_id(&self) -> WaiterId {
        // SAFETY: the context is live. Outside a blocked client's callback this gives null.
        unsafe { api!(RedisModule_GetBlockedClientPrivateData)(self.raw()) }.addr()
    }
}

/// The server comes here for `UnblockClient` and for `CLIENT UNBLOCK`.
unsafe extern "C" fn on_ended(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the server passes the blocked client's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let replied = catch(|| {
        let id = ctx.waiter_id();
        match update(&ctx, |state| state.take(id)) {
            Some((Some(waiter), Some(ending))) => ctx.reply_found(&waiter, ending),
            Some((Some(waiter), None)) => ctx.reply_unblocked(&waiter),
            // Redis 7.2 comes twice if an unblock follows right on a wake.
            _ => Ok(()),
        }
    });
    guard(|| replied.inspect_err(|error| ctx.reply_error(error)));
    OK
}

/// A turn has signalled the key of a tracking client, or the key has become a list or the like.
/// For the latter the client stays blocked: after a reply in the midst of other clients' commands,
/// `CLIENT UNBLOCK` or a demotion would add a second one.
unsafe extern "C" fn on_key_ready(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the server passes the blocked client's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let ended = guard(|| {
        let id = ctx.waiter_id();
        let signalled = STATE.with(&ctx, |state| {
            // One that must wait for the next turn's allowance is signalled again then.
            let now = !state.tracking_allowance.is_spent() && state.to_signal.remove(&id);
            Some((state.waiters.get(id).filter(|_| now)?.clone(), state.waiters.is_overdue(id)))
        });
        let Some((waiter, overdue)) = signalled.flatten() else { return false };
        // What the turn has found may be older than the read that is noted now.
        match catch(|| ctx.check_afresh(&waiter, true)) {
            Ok(ending) if ending.is_empty() && !overdue => return false,
            Err(Error::UncheckedWhileMoving) if !overdue => return false,
            Ok(ending) => ctx.reply_ending(&waiter.wait, ending, &names_of(&waiter)),
            Err(error) => ctx.reply_error(&error),
        }
        update(&ctx, |state| state.take(id));
        true
    });
    if ended == Some(true) { OK } else { ERR }
}

/// Runs once for every wait, however it ended.
unsafe extern "C" fn on_released(ctx: *mut raw::RedisModuleCtx, id: *mut c_void) {
    // SAFETY: the server passes a context, though its client may be gone.
    let lock = unsafe { Lock::new(ctx) };
    guard(|| update(&lock, |state| state.take(id.addr())));
}
