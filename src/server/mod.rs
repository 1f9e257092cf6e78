//! The only code that talks to the server, and the only `unsafe`.
//!
//! It uses redis-module's raw bindings: the crate's wrappers abort the server on a NUL byte or
//! an unknown key type, and allocate on every call.

/// A function of the server's API that every supported server has. Use it inside `unsafe`.
macro_rules! api {
    ($name:ident) => {
        crate::server::ffi::required(redis_module::raw::$name)
    };
}

// Each group uses only itself and those below it.
mod module;

mod feeds;

mod write;

mod wait;

mod acl;
mod journal;
mod replay;
mod reply;
mod routing;
mod sessions;

mod compat;

mod ffi;

mod settings;
mod stats;

pub use ffi::context::Ctx;
pub use ffi::key::Purpose;
pub use ffi::string::ServerString;
pub use module::load::load;
pub use module::register::{Command, Registration};
pub use module::spec::{Access, Keys, Param, Spec};
pub use module::unload::unload;
pub use settings::{settings, work};
pub use stats::Stat;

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
            ctx: *mut redis_module::raw::RedisModuleCtx,
        ) -> libc::c_int {
            // SAFETY: the server passes the context of the unload.
            unsafe { $crate::server::unload(ctx) }
        }
    };
}
pub(crate) use export_module;
