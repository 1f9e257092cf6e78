//! The reply that ends a wait, for a user who may still have it.

use crate::server::acl::Permission;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::OwnedString;
use crate::server::settings::settings;
use crate::server::wait::state::{BlockedClient, STATE};
use crate::server::wait::turn::{look_again_soon, observe};
use model::error::{Error, Result};
use model::request::wait::Wait;
use model::wait::ending::{self, Ending};
use model::wait::waiters::Waiter;
use redis_module::raw;

impl Ctx {
    /// Nil if no key ends the wait.
    pub(super) fn reply_ending(&self, wait: &Wait, ending: Ending, names: &[impl AsRef<[u8]>]) {
        if ending.is_empty() {
            self.reply_nil();
        } else if wait.names_keys {
            self.reply_array(ending.len());
        }
        for (index, outcome) in ending {
            let name = names.get(index).filter(|_| wait.names_keys).map(AsRef::as_ref);
            self.reply_outcome_after(name, &outcome);
        }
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
            Permission::Granted | Permission::NoSuchCommand | Permission::Unknown => {
                self.require_category(false, || names.iter().map(|name| &**name))
            }
        }
    }

    /// Replies with what a turn has found. Nil tells nothing, so it needs no right.
    pub(super) fn reply_found(
        &mut self,
        waiter: &Waiter<BlockedClient>,
        ending: Result<Ending>,
    ) -> Result<()> {
        if ending.as_ref().is_ok_and(Vec::is_empty) {
            self.reply_nil();
            return Ok(());
        }
        let names = names_of(waiter);
        self.require_rights(&waiter.wait, &names)?;
        self.reply_ending(&waiter.wait, ending?, &names);
        Ok(())
    }

    /// What the keys hold now, if the waiter may know that. It is empty if the check still passes.
    /// With `notes_read` the server tracks the keys for the client that it is serving.
    pub(super) fn check_afresh(
        &mut self,
        waiter: &Waiter<BlockedClient>,
        notes_read: bool,
    ) -> Result<Ending> {
        let names = names_of(waiter);
        if names.iter().any(|name| self.is_elsewhere(name)) {
            waiter.keys.iter().for_each(|key| look_again_soon(self, key));
            return Err(Error::UncheckedWhileMoving);
        }
        let rights = self.require_rights(&waiter.wait, &names);
        if notes_read {
            self.note_read(names.iter().map(|name| &**name));
        }
        let now_ms = self.now_ms();
        let (ctx, keys) = self.open_across(
            names.iter().map(|name| (None, &**name)),
            Purpose::Watch,
            |_, key| key.deadline(),
        )?;
        let values: Vec<_> = keys.iter().map(|&key| observe(key, now_ms).0).collect();
        let ending = STATE.with(ctx, |state| {
            ending::check(&waiter.wait, &values, &mut state.tracking_allowance, &settings())
        });
        match ending.unwrap_or(Err(Error::Internal("a reply came without waiters"))) {
            Ok(ending) if ending.is_empty() => Ok(ending),
            ending => rights.and(ending),
        }
    }

    /// The reply for `CLIENT UNBLOCK`: a key may have changed since the last turn.
    pub(super) fn reply_unblocked(&mut self, waiter: &Waiter<BlockedClient>) -> Result<()> {
        // A wait never sees the middle of these.
        let half_done = self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_LUA
                | raw::REDISMODULE_CTX_FLAGS_LOADING,
        );
        if half_done {
            return Err(Error::Unchecked);
        }
        let ending = self.check_afresh(waiter, false)?;
        // What a tracking client was told here would never be invalidated.
        if waiter.client.tracking && !ending.is_empty() {
            return Err(Error::Unchecked);
        }
        self.reply_ending(&waiter.wait, ending, &names_of(waiter));
        Ok(())
    }
}

pub(super) fn names_of(waiter: &Waiter<BlockedClient>) -> Vec<OwnedString> {
    waiter.keys.iter().map(|key| OwnedString::new(&key.key)).collect()
}
