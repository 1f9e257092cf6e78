//! Puts the rules of `vstate.feeds` in force, and takes them out of it.

use crate::server::compat;
use crate::server::feeds::state::{STATE, State};
use crate::server::feeds::{events, filter, job};
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::journal::{self, Journal};
use crate::server::write::native::Native;
use model::feeds::arrivals::COMMANDS;
use model::feeds::journal::Traits;
use model::feeds::rules::{BadRule, Rules};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A command that the filter has to know goes by another name.
static HIDES_ARRIVALS: AtomicBool = AtomicBool::new(false);

/// Comes before the first [`parse`].
pub fn start(ctx: &mut Ctx) {
    let is_hidden = |(name, _): &(&str, _)| {
        !ctx.has_command(name.as_bytes(), if name.starts_with("RESTORE") { "k 0 v" } else { "k 1" })
    };
    let hides = compat::misplaces_client_on_events() && COMMANDS.iter().any(is_hidden);
    HIDES_ARRIVALS.store(hides, Relaxed);
}

pub fn parse(text: &[u8]) -> Result<Rules, BadRule> {
    let needed = [Native::Xadd, Native::Xtrim, Native::Xinfo, Native::Memory, Native::Mget];
    let obstacle = if !compat::can_write_after_events() {
        Some(
            "recording needs Redis 7.2.4 or later, or Valkey: this server can't write a record after its change",
        )
    } else if needed.into_iter().any(|native| native.require().is_err()) {
        Some("recording needs XADD, XTRIM, XINFO, MEMORY and MGET, and one is renamed or disabled")
    } else if HIDES_ARRIVALS.load(Relaxed) {
        Some(
            "before Valkey 9.1.1, recording needs RENAME, RENAMENX, COPY, MOVE and RESTORE under their own names, or databases 1",
        )
    } else {
        None
    };
    Rules::parse(text, compat::in_cluster(), obstacle)
}

/// False if the server won't send its events. Unless the module `is_loading`, the resets are added when the
/// running command ends.
pub fn apply(lock: &Lock, rules: Rules, is_loading: bool) -> bool {
    let has_rules = !rules.streams().is_empty();
    if STATE.with(lock, |_| ()).is_none() {
        if !has_rules {
            return true;
        }
        let longest_unreadable = compat::longest_encoded_string();
        journal::replace(
            lock,
            Some(Journal::new(Traits { seed: lock.seed(), longest_unreadable })),
        );
        STATE.replace(lock, Some(State::default()));
    }
    journal::with(lock, |journal| journal.set_rules(rules));
    lock.with_client(|ctx| {
        filter::set(ctx, has_rules && compat::misplaces_client_on_events());
        let is_subscribed = events::subscribe(ctx, has_rules);
        if !is_loading && ctx.is_recording() {
            job::schedule(ctx, true);
        }
        is_subscribed
    })
}

pub fn has_rules(lock: &Lock) -> bool {
    journal::with(lock, |journal| !journal.rules().streams().is_empty()) == Some(true)
}

pub fn unload_obstacle(ctx: &Ctx) -> Option<&'static str> {
    let owes = has_rules(ctx) || ctx.journal(|journal| !journal.retired.is_empty());
    if job::is_scheduled(ctx) {
        Some(
            "a feed's records are waiting for the end of this command, so send it again, by itself",
        )
    } else if owes && ctx.is_paused() && ctx.is_recording() {
        Some("writes are paused, and its feeds need a last reset")
    } else {
        None
    }
}

/// Ends each feed with a reset.
pub fn stop(ctx: &mut Ctx) {
    // First, so that the events of those resets leave no job.
    STATE.replace(ctx, None);
    journal::with(ctx, |journal| journal.set_rules(Rules::default()));
    filter::set(ctx, false);
    if ctx.is_recording() {
        ctx.retire_streams();
    }
    journal::replace(ctx, None);
}
