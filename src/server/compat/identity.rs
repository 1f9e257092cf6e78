//! Which server the module runs in.

use crate::server::ffi::context::Ctx;
use libc::c_int;
use redis_module::raw;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

static VALKEY: AtomicBool = AtomicBool::new(false);
static VERSION: AtomicI32 = AtomicI32::new(0);
static CLUSTER: AtomicBool = AtomicBool::new(false);
static DATABASES: AtomicBool = AtomicBool::new(false);

/// Finds out which server this is. The module must have taken its name first.
pub fn detect(ctx: &mut Ctx) {
    VALKEY.store(!ctx.info(c"server", &[c"valkey_version"]).is_empty(), Relaxed);
    VERSION.store(ask_version(), Relaxed);
    CLUSTER.store(ctx.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER), Relaxed);
    let selected = ctx.db();
    DATABASES.store(ctx.select(1) && ctx.select(selected), Relaxed);
}

/// Kept from the load: it can't change while the server runs, and is slow to ask.
pub fn in_cluster() -> bool {
    CLUSTER.load(Relaxed)
}

pub(super) fn has_several_databases() -> bool {
    DATABASES.load(Relaxed)
}

pub(super) fn is_valkey() -> bool {
    VALKEY.load(Relaxed)
}

/// The version of Redis, or Valkey's own, as `0x00MMmmpp`. 0 before Redis 6.0.9.
pub(super) fn version() -> c_int {
    VERSION.load(Relaxed)
}

/// The same, for use before [`detect`].
pub(super) fn ask_version() -> c_int {
    // SAFETY: the API table is written only while loading, and the function takes no arguments.
    unsafe { raw::RedisModule_GetServerVersion.map_or(0, |version| version()) }
}
