//! Blocks the client of a `WAIT` or an `MWAIT`, and replies to it when the server calls back.

use crate::server::acl::Permission;
use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::{catch, guard};
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::ffi::{ERR, OK};
use crate::server::settings::settings;
use crate::server::wait::events;
use crate::server::wait::state::{BlockedClient, STATE};
use crate::server::wait::turn::{look_again_soon, observe, update};
use libc::{c_int, c_void};
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::request::wait::Wait;
use model::wait::ending::{self, Ending};
use model::wait::waiters::{DbKey, Seen, Waiter, WaiterId};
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
        let (ctx, keys) = self.open_all(names, Purpose::Read)?;
        let (values, seen): (Vec<_>, Vec<_>) = keys.iter().map(|key| observe(key, now_ms)).unzip();
        let ending = ending::check(&wait, &values, &settings())?;
        if !ending.is_empty() || !ctx.can_block() {
            return ctx.reply_ending(&wait, ending, names, &values);
        }
        drop(keys);
        self.block(names, wait, &seen)
    }

    fn can_block(&self) -> bool {
        !self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
                | raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_LUA,
        )
    }

    fn block(&mut self, names: &[ServerString], wait: Wait, seen: &[Seen]) -> Result<()> {
        events::start(self)?;
        let id = STATE.with(self, |state| state.waiters.next_id());
        let (id, first) = id.zip(names.first()).ok_or(Error::Internal("a wait has no key"))?;
        let tracking = compat::tracks_after_blocking() && self.is_tracking() == Some(true);
        // The server adds its own reading of the clock, which must not overflow.
        let timeout_ms = wait.timeout_ms.min(i64::MAX / 2);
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
        let waiter = Waiter { client: BlockedClient { handle, tracking }, wait, keys };
        update(self, |state| state.waiters.add(id, waiter, seen));
        Ok(())
    }

    /// Nil if no key ends the wait. `values` may be empty if the ending has its own payloads.
    fn reply_ending(
        &self,
        wait: &Wait,
        ending: Ending,
        names: &[impl AsRef<[u8]>],
        values: &[KeyValue<'_>],
    ) -> Result<()> {
        if ending.is_empty() {
            self.reply_nil();
        } else if wait.names_keys {
            self.reply_array(ending.len());
        }
        for (index, outcome) in ending {
            let name = names.get(index).filter(|_| wait.names_keys).map(AsRef::as_ref);
            self.reply_outcome_after(
                name,
                &outcome,
                values.get(index).copied().unwrap_or(KeyValue::Missing),
            );
        }
        Ok(())
    }

    /// The waiter whose callback this is.
    fn waiter_id(&self) -> WaiterId {
        // SAFETY: the context is live. Outside a blocked client's callback this gives null.
        unsafe { api!(RedisModule_GetBlockedClientPrivateData)(self.raw()) }.addr()
    }

    /// Fails if the waiter's user has lost the right to its command or to one of its keys.
    fn require_rights(&mut self, wait: &Wait, names: &[OwnedString]) -> Result<()> {
        let count = OwnedString::number(names.len() as i64);
        let keys = names.iter().map(|name| &**name);
        // Only the arity and the keys matter.
        let args: Vec<_> = wait
            .names_keys
            .then_some(&*count)
            .into_iter()
            .chain(keys)
            .chain([&*count, &*count])
            .collect();
        match self.permission(if wait.names_keys { c"VSTATE.MWAIT" } else { c"VSTATE.WAIT" }, &args)
        {
            Permission::Denied => Err(Error::Forbidden("this wait on its keys any longer")),
            Permission::Granted | Permission::Unknown => Ok(()),
        }
    }

    /// Replies with what a turn has found.
    fn reply_found(
        &mut self,
        waiter: &Waiter<BlockedClient>,
        ending: Result<Ending>,
    ) -> Result<()> {
        let names = names_of(waiter);
        self.require_rights(&waiter.wait, &names)?;
        self.reply_ending(&waiter.wait, ending?, &names, &[])
    }

    /// Replies with what the keys hold now, if that ends the wait. False if it doesn't.
    fn reply_afresh(&mut self, waiter: &Waiter<BlockedClient>) -> Result<bool> {
        let names = names_of(waiter);
        if names.iter().any(|name| self.is_elsewhere(name)) {
            waiter.keys.iter().for_each(|key| look_again_soon(self, key));
            return Ok(false);
        }
        let rights = self.require_rights(&waiter.wait, &names);
        if waiter.client.tracking {
            self.note_read(names.iter().map(|name| &**name));
        }
        let now_ms = self.now_ms();
        let (ctx, keys) =
            self.open_across(names.iter().map(|name| (None, &**name)), Purpose::Watch)?;
        let values: Vec<_> = keys.iter().map(|key| observe(key, now_ms).0).collect();
        update(ctx, |state| state.allowance.spend_on_look(&waiter.wait, &values));
        match ending::check(&waiter.wait, &values, &settings()) {
            Ok(ending) if ending.is_empty() => Ok(false),
            ending => {
                ctx.reply_ending(&waiter.wait, rights.and(ending)?, &names, &values).map(|()| true)
            }
        }
    }

    /// The reply for a wait that the server ends: a key may have changed since the last turn.
    fn reply_at_timeout(&mut self, waiter: &Waiter<BlockedClient>) -> Result<()> {
        // `CLIENT UNBLOCK` can come in the middle of these.
        let half_done = self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_LUA
                | raw::REDISMODULE_CTX_FLAGS_LOADING,
        );
        let affordable = STATE.with(self, |state| !state.allowance.is_spent()) == Some(true);
        // What a tracking client was told here would never be invalidated.
        if half_done || !affordable || waiter.client.tracking || !self.reply_afresh(waiter)? {
            self.reply_nil();
        }
        Ok(())
    }
}

fn names_of(waiter: &Waiter<BlockedClient>) -> Vec<OwnedString> {
    waiter.keys.iter().map(|key| OwnedString::new(&key.key)).collect()
}

/// The server comes here for a timeout, for `UnblockClient` and for `CLIENT UNBLOCK`.
unsafe extern "C" fn on_ended(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the server passes the blocked client's context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let replied = catch(|| {
        let id = ctx.waiter_id();
        match update(&ctx, |state| (state.waiters.remove(id), state.endings.remove(&id))) {
            Some((Some(waiter), Some(ending))) if !waiter.client.tracking => {
                ctx.reply_found(&waiter, ending)
            }
            Some((Some(waiter), _)) => ctx.reply_at_timeout(&waiter),
            // Redis 7.2 comes twice if the timeout passes just after a wake.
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
        let signalled =
            STATE.with(&ctx, |state| state.endings.remove(&id).and(state.waiters.get(id).cloned()));
        let Some(waiter) = signalled.flatten() else { return false };
        // The turn's reply may be older than the read that is noted now.
        let ended = catch(|| ctx.reply_afresh(&waiter)).inspect_err(|error| ctx.reply_error(error))
            != Ok(false);
        if ended {
            update(&ctx, |state| state.waiters.remove(id));
        }
        ended
    });
    if ended == Some(true) { OK } else { ERR }
}

/// Runs once for every wait, however it ended.
unsafe extern "C" fn on_released(ctx: *mut raw::RedisModuleCtx, id: *mut c_void) {
    // SAFETY: the server passes a context, though its client may be gone.
    let ctx = unsafe { Ctx::new(ctx) };
    guard(|| {
        update(&ctx, |state| (state.waiters.remove(id.addr()), state.endings.remove(&id.addr())))
    });
}
