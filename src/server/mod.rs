//! The only code that talks to the server, and the only `unsafe`.
//!
//! It uses redis-module's raw bindings: the crate's wrappers abort the server on a NUL byte or
//! an unknown key type, and allocate on every call.

/// A function of the server's API that every supported server has. Use it inside `unsafe`.
macro_rules! api {
    ($name:ident) => {
        crate::server::required(redis_module::raw::$name)
    };
}

mod ffi;
mod module;
mod routing;
mod wait;
mod write;

pub use ffi::context::Ctx;
pub use ffi::key::Purpose;
pub use ffi::string::ServerString;
pub use module::info::Stat;
pub use module::load::{load, unload};
pub use module::register::{Command, Registration};
pub use module::spec::{Access, Keys, Param, Spec};

// Allocating through the server puts the module's memory under `maxmemory` and in `INFO`.
#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: redis_module::alloc::RedisAlloc = redis_module::alloc::RedisAlloc;

const OK: libc::c_int = redis_module::raw::REDISMODULE_OK as libc::c_int;
const ERR: libc::c_int = redis_module::raw::REDISMODULE_ERR as libc::c_int;

#[expect(clippy::expect_used, reason = "loading refuses older servers, and callbacks are guarded")]
fn required<F>(function: Option<F>) -> F {
    function.expect("the server lacks a function of the Redis 7.0 module API")
}

/// Defines the two functions that the server looks up in the library.
macro_rules! export_module {
    ($commands:expr) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn RedisModule_OnLoad(
            ctx: *mut redis_module::raw::RedisModuleCtx,
            _argv: *mut *mut redis_module::raw::RedisModuleString,
            argc: libc::c_int,
        ) -> libc::c_int {
            // SAFETY: the server passes the context of the load.
            unsafe { $crate::server::load(ctx, argc, $commands) }
        }

        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn RedisModule_OnUnload(
            _ctx: *mut redis_module::raw::RedisModuleCtx,
        ) -> libc::c_int {
            $crate::server::unload()
        }
    };
}
pub(crate) use export_module;
