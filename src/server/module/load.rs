//! Loading.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::{guard, warn};
use crate::server::ffi::{ERR, OK};
use crate::server::module::register::{Registration, register_acl_probe};
use crate::server::module::unload::LOADED_TWICE;
use crate::server::module::{config, feeds_config, info};
use crate::server::write::{native, versions, words};
use crate::server::{feeds, sessions};
use libc::c_int;
use redis_module::raw;
use std::ffi::{CStr, CString};
use std::sync::atomic::Ordering::Relaxed;

/// # Safety
/// `ctx` must be the context that the server passed to `RedisModule_OnLoad`.
pub unsafe fn load(ctx: *mut raw::RedisModuleCtx, argc: c_int, commands: &[Registration]) -> c_int {
    // SAFETY: the caller vouches for the context. This fills the API table, which allocating needs.
    let mut ctx = unsafe {
        raw::Export_RedisModule_InitAPI(ctx);
        Ctx::new(ctx)
    };
    match guard(|| start(&mut ctx, argc, commands)) {
        Some(Ok(())) => return OK,
        Some(Err(reason)) => warn(&format!("not loaded: {reason}")),
        None => {}
    }
    ERR
}

fn start(ctx: &mut Ctx, argc: c_int, commands: &[Registration]) -> Result<(), &'static str> {
    if !compat::is_supported() {
        return Err("it needs Redis 7.0 or later, or Valkey");
    }
    if argc > 0 {
        return Err("it takes no arguments, use configs such as vstate.max-payload");
    }
    if !take_name(ctx, c"vstate") {
        return stand_aside(ctx);
    }
    if !(commands.iter().all(|command| command.register(ctx))
        && register_acl_probe(ctx)
        && info::register(ctx))
    {
        return Err("the server refused one of its commands");
    }
    native::start(ctx);
    feeds::start(ctx);
    if !config::register(ctx) {
        feeds_config::store(None);
        return Err("one of its configs has an invalid value");
    }
    versions::start(ctx);
    sessions::start(ctx);
    words::start(ctx);
    feeds_config::apply(ctx, true).then_some(()).ok_or("the server refused to send its events")
}

/// A second load, which may share the first one's statics and so leaves them as they are. A failed
/// `loadmodule` would stop the server from starting, so at startup it becomes an empty module.
fn stand_aside(ctx: &mut Ctx) -> Result<(), &'static str> {
    let is_startup = ctx.info(c"clients", &[c"connected_clients"]) == ["0"];
    let mut names = (1..100).flat_map(|number| CString::new(format!("vstate-duplicate-{number}")));
    if !(is_startup && names.any(|name| take_name(ctx, &name))) {
        return Err("it is loaded already");
    }
    LOADED_TWICE.store(true, Relaxed);
    warn("it is named in more than one loadmodule: only the first counts, remove the others");
    Ok(())
}

/// False if a module has this name already.
fn take_name(ctx: &mut Ctx, name: &CStr) -> bool {
    // SAFETY: the context is the load's, and the server copies the name.
    if unsafe { raw::Export_RedisModule_Init(ctx.raw(), name.as_ptr(), module_version(), 1) } != OK
    {
        return false;
    }
    compat::detect(ctx);
    // Opening a key for writing must not abort a `WATCH`, and without the second option the
    // server would give up `repl-diskless-load swapdb`.
    let options = raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
        | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD
        | compat::own_module_options();
    // SAFETY: the context is the load's, and has its module now.
    unsafe { api!(RedisModule_SetModuleOptions)(ctx.raw(), options as c_int) };
    true
}

/// `MODULE LIST` shows 1.2.3 as 10203.
fn module_version() -> c_int {
    let parts = env!("CARGO_PKG_VERSION").split('.').take(3);
    parts.fold(0, |version, part| version * 100 + part.parse().unwrap_or(0))
}
