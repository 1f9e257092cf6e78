//! How the server finds the keys of `VSTATE.TXN`, and the routing that it then leaves to vstate.
//!
//! Before version 8 it asks a callback. From 8 on, Redis and Valkey would run that callback on I/O
//! threads, and its context alone corrupts what the main thread propagates. There the keys come
//! from specs, of which some servers route by the first key only.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::ServerString;
use crate::server::module::load::server_version;
use crate::server::write::native::succeeded;
use libc::c_int;
use model::error::{Error, Result};
use redis_module::raw;

/// As `0x00MMmmpp`, for Redis and for Valkey.
const FIRST_THREADED_LOOKUP: c_int = 0x0008_0000;

pub(in crate::server) fn by_callback() -> bool {
    server_version() < Some(FIRST_THREADED_LOOKUP)
}

impl Ctx {
    /// Fails where the server would have redirected a native command with these keys.
    pub fn require_local(&mut self, keys: &[ServerString]) -> Result<()> {
        if keys.len() < 2 || by_callback() || !self.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER) {
            return Ok(());
        }
        // SAFETY: the key is live, and every server from version 8 has the function.
        let mut slots =
            keys.iter().map(|key| unsafe { api!(RedisModule_ClusterKeySlot)(key.raw()) });
        let first = slots.next();
        // Not left to the dry run: after one call across slots, Valkey 9.1 fails all later ones.
        if !slots.all(|slot| Some(slot) == first) {
            return Err(Error::CrossSlot);
        }
        // A dry run, which is routed and not carried out. If it passes, the reply is null or empty.
        let (name, format) = (c"VSTATE.MGET".as_ptr(), c"vDE".as_ptr());
        // SAFETY: `ServerString` is a transparent wrapper, so `keys` is an array of live strings, as the
        // format says. The reply is fresh.
        let routed = unsafe {
            let reply = api!(RedisModule_Call)(self.raw(), name, format, keys.as_ptr(), keys.len());
            reply.is_null() || succeeded(reply)
        };
        routed.then_some(()).ok_or(Error::SlotMoving)
    }
}
