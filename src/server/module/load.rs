//! Loading and unloading.

use crate::server::ERR;
use crate::server::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::{guard, warn};
use crate::server::module::config;
use crate::server::module::info;
use crate::server::module::register::Registration;
use crate::server::wait::blocking;
use crate::server::write::native;
use crate::server::write::versions;
use libc::c_int;
use redis_module::raw;
use std::ffi::CStr;

/// As `0x00MMmmpp`.
const OLDEST_SERVER: c_int = 0x0007_0000;
/// Without this option Valkey refuses `CLUSTER MIGRATESLOTS` while the module is loaded.
const VALKEY_HANDLE_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;

/// # Safety
/// `ctx` must be the context that the server passed to `RedisModule_OnLoad`.
pub unsafe fn load(ctx: *mut raw::RedisModuleCtx, argc: c_int, commands: &[Registration]) -> c_int {
    // SAFETY: the caller vouches for the context. This fills the API table, which allocating needs.
    let ctx = unsafe {
        raw::Export_RedisModule_InitAPI(ctx);
        Ctx::new(ctx)
    };
    match guard(|| start(&ctx, argc, commands)) {
        Some(Ok(())) => return OK,
        Some(Err(reason)) => warn(ctx.raw(), reason),
        None => {}
    }
    ERR
}

/// The server refuses to unload while clients wait, so none do.
pub fn unload() -> c_int {
    guard(|| {
        blocking::stop();
        native::stop();
        versions::stop();
    });
    OK
}

fn start(ctx: &Ctx, argc: c_int, commands: &[Registration]) -> Result<(), &'static CStr> {
    if server_version() < Some(OLDEST_SERVER) {
        return Err(c"not loaded: it needs Redis 7.0 or later, or Valkey");
    }
    if argc > 0 {
        return Err(c"not loaded: it takes no arguments, use configs such as vstate.max-payload");
    }
    // SAFETY: the context is the load's, and the server copies the name.
    if unsafe { raw::Export_RedisModule_Init(ctx.raw(), c"vstate".as_ptr(), module_version(), 1) }
        != OK
    {
        // The loaded module may share these very statics, so they stay as they are.
        return Err(c"not loaded: it is loaded already");
    }
    // Opening a key for writing must not abort a `WATCH`, and without the second option the
    // server would give up `repl-diskless-load swapdb`.
    let mut options = raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
        | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD;
    if ctx.is_valkey() {
        options |= VALKEY_HANDLE_ATOMIC_SLOT_MIGRATION;
    }
    // SAFETY: the context is the load's.
    unsafe { api!(RedisModule_SetModuleOptions)(ctx.raw(), options as c_int) };

    if !(commands.iter().all(|command| command.register(ctx)) && info::register(ctx)) {
        return Err(c"not loaded: the server refused one of its commands");
    }
    if !config::register(ctx) {
        return Err(c"not loaded: one of its configs has an invalid value");
    }
    native::start(ctx);
    versions::start();
    Ok(())
}

/// `MODULE LIST` shows 1.2.3 as 10203.
fn module_version() -> c_int {
    let parts = env!("CARGO_PKG_VERSION").split('.').take(3);
    parts.fold(0, |version, part| version * 100 + part.parse().unwrap_or(0))
}

pub(in crate::server) fn server_version() -> Option<c_int> {
    // SAFETY: the API table is filled, and the function takes no arguments.
    unsafe { raw::RedisModule_GetServerVersion.map(|version| version()) }
}
