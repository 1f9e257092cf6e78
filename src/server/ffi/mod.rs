//! Safe wrappers of the server's module API.

#[cfg(not(test))]
mod alloc;
pub mod call;
pub mod context;
pub mod events;
pub mod filter;
pub mod guard;
pub mod in_place;
pub mod join;
pub mod key;
pub mod keys;
pub mod peek;
pub mod scan;
pub mod string;
pub mod uncounted;

use libc::c_int;
use redis_module::raw;

pub const OK: c_int = raw::REDISMODULE_OK as c_int;
pub const ERR: c_int = raw::REDISMODULE_ERR as c_int;

#[expect(clippy::expect_used, reason = "loading refuses older servers, and callbacks are guarded")]
pub fn required<F>(function: Option<F>) -> F {
    function.expect("the server lacks a function of the Redis 7.0 module API")
}
