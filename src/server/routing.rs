//! In a cluster: whether this node may serve a key. The API has no such question, but it routes
//! every call before it runs.

use crate::server::compat;
use crate::server::ffi::call::{CallReply, Mode};
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use redis_module::raw;

impl Ctx {
    /// Makes a call on `key`, and makes it again if the server may have misrouted it.
    #[inline(always)]
    pub(super) fn routed(
        &mut self,
        key: &ServerString,
        mut call: impl FnMut(&mut Self) -> CallReply,
    ) -> CallReply {
        let reply = call(self);
        if reply.succeeded() || !compat::may_keep_stale_route() || !compat::in_cluster() {
            return reply;
        }
        self.call_filtered(c"VSTATE.MGET", Mode::DryRun, [key], None);
        call(self)
    }

    /// Fails where the server would have redirected a native command with these keys.
    pub fn require_local(&mut self, keys: &[ServerString]) -> Result<()> {
        let [first, _, ..] = keys else { return Ok(()) };
        if compat::finds_keys_by_callback() || !compat::in_cluster() {
            return Ok(());
        }
        // SAFETY: the key is live, and every server from version 8 has the function.
        let slot = |key: &ServerString| unsafe { api!(RedisModule_ClusterKeySlot)(key.raw()) };
        let first_slot = slot(first);
        // Not left to the dry run, which would leave a stale route for other modules' calls.
        if keys.iter().any(|key| slot(key) != first_slot) {
            return Err(Error::CrossSlot);
        }
        let reply = self.routed(first, |ctx| ctx.call(c"VSTATE.MGET", Mode::DryRun, keys));
        reply.succeeded().then_some(()).ok_or(Error::SlotMoving)
    }

    pub(super) fn is_missing(&mut self, key: &ServerString) -> bool {
        matches!(self.open(key, Purpose::Write).1.stored(), KeyValue::Missing)
    }

    /// Whether the key is missing, and this cluster primary would redirect a command on it.
    pub(super) fn is_elsewhere(&mut self, key: &ServerString) -> bool {
        if !(compat::in_cluster()
            && self.has_flag(raw::REDISMODULE_CTX_FLAGS_MASTER)
            && self.is_missing(key))
        {
            return false;
        }
        // On a missing key this has no effect, not even that of a miss.
        let [empty, only_if_there] = [&b""[..], b"XX"].map(OwnedString::new);
        let reply =
            self.routed(key, |ctx| ctx.call(c"SET", Mode::Local, [key, &empty, &only_if_there]));
        // `ENOENT` says that `SET` is renamed.
        !reply.succeeded() && !reply.was_refused_with(libc::ENOENT)
    }
}
