//! Unloading, which is refused wherever it could harm the server.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::events;
use crate::server::ffi::guard::{guard, warn};
use crate::server::ffi::{ERR, OK};
use crate::server::module::feeds_config;
use crate::server::settings::{settings, writes_in_place};
use crate::server::write::{versions, words};
use crate::server::{feeds, sessions, wait};
use libc::c_int;
use model::settings::Settings;
use redis_module::raw;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The server doesn't say which of two loads of one library it is unloading.
pub(super) static LOADED_TWICE: AtomicBool = AtomicBool::new(false);

/// The server itself refuses while clients wait, so none do.
///
/// # Safety
/// `ctx` must be the context that the server passed to `RedisModule_OnUnload`.
pub unsafe fn unload(ctx: *mut raw::RedisModuleCtx) -> c_int {
    // SAFETY: the caller vouches for the context.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let unloaded = guard(|| {
        if let Some(reason) = obstacle(&mut ctx) {
            warn(&format!("not unloaded: {reason}"));
            return false;
        }
        if settings() != Settings::DEFAULT || writes_in_place() || feeds::has_rules(&ctx) {
            warn("the unload resets its configs: give them again with MODULE LOADEX");
        }
        feeds::stop(&mut ctx);
        feeds_config::store(None);
        wait::stop(&ctx);
        events::forget(&ctx);
        words::stop(&ctx);
        sessions::stop(&ctx);
        // SAFETY: this is the main thread, and the server's other threads don't use the environment.
        unsafe { versions::stop(&ctx) };
        true
    });
    if unloaded == Some(true) { OK } else { ERR }
}

fn obstacle(ctx: &mut Ctx) -> Option<&'static str> {
    if LOADED_TWICE.load(Relaxed) {
        return Some("it was loaded twice at startup, so restart the server instead");
    }
    match ctx.acl_names_vstate() {
        Some(false) => feeds::unload_obstacle(ctx),
        Some(true) => Some(
            "an ACL rule names a vstate command, and the server would abort without that command. \
             Restart the server instead, or reset those users first",
        ),
        None => {
            Some("ACL LIST doesn't work, so it can't tell whether a rule names a vstate command")
        }
    }
}
