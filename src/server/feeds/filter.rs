//! Where vstate can't listen to the event for a new key (`compat::misplaces_client_on_events`), a command
//! filter tells which keys to look at. It changes no command.

use crate::server::feeds::job;
use crate::server::feeds::state::STATE;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::ServerString;
use crate::server::journal;
use model::feeds::arrivals::COMMANDS;
use redis_module::raw;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

static FILTER: AtomicPtr<raw::RedisModuleCommandFilter> = AtomicPtr::new(null_mut());
/// A filter gets no context, so it has one of its own.
static CONTEXT: AtomicPtr<raw::RedisModuleCtx> = AtomicPtr::new(null_mut());

pub fn set(ctx: &Ctx, is_on: bool) {
    let filter = FILTER.load(Relaxed);
    // SAFETY: the context is live. The filter and its own context are made and freed together.
    unsafe {
        if is_on && filter.is_null() {
            CONTEXT.store(api!(RedisModule_GetDetachedThreadSafeContext)(ctx.raw()), Relaxed);
            let register = api!(RedisModule_RegisterCommandFilter);
            FILTER.store(register(ctx.raw(), Some(on_command), 0), Relaxed);
        } else if !is_on && !filter.is_null() {
            api!(RedisModule_UnregisterCommandFilter)(ctx.raw(), FILTER.swap(null_mut(), Relaxed));
            api!(RedisModule_FreeThreadSafeContext)(CONTEXT.swap(null_mut(), Relaxed));
        }
    }
}

unsafe extern "C" fn on_command(command: *mut raw::RedisModuleCommandFilterCtx) {
    // SAFETY: the server passes a live command, and gives null for an argument that it lacks. It runs filters
    // under its lock, and the context, which has a client, lives as long as the filter.
    guard(|| unsafe {
        let word = |index: usize| {
            let word = api!(RedisModule_CommandFilterArgGet)(command, index as libc::c_int);
            (!word.is_null()).then(|| ServerString::borrow(word))
        };
        let name = word(0)?;
        let is = |known: &str| name.as_ref().eq_ignore_ascii_case(known.as_bytes());
        let key = match COMMANDS.iter().find(|(known, _)| is(known)) {
            Some((_, index)) => Some(word(*index)?),
            None if is("EXEC") || is("DISCARD") => None,
            None => return None,
        };
        let client = api!(RedisModule_CommandFilterGetClientId)(command);
        expect(&Ctx::new(CONTEXT.load(Relaxed)), client, key.as_ref().map(AsRef::as_ref))
    });
}

/// Without a `key`, the client ends its `MULTI`.
fn expect(ctx: &Ctx, client: u64, key: Option<&[u8]>) -> Option<()> {
    if let Some(key) = key {
        journal::with(ctx, |journal| journal.rules().rule_for(key).map(|_| ()))??;
        ctx.is_recording().then_some(())?;
    }
    let is_due = STATE.with(ctx, |state| {
        match key {
            Some(key) => state.arrivals.expect(client, key),
            None => state.arrivals.end_multi(client),
        }
        !state.arrivals.due.is_empty()
    })?;
    is_due.then(|| job::schedule(ctx, false))
}
