//! In a cluster: whether this node may serve a key. The API has no such question, but it routes
//! every call before it runs.

use crate::server::compat;
use crate::server::ffi::call::{CallReply, Mode};
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use model::error::{Error, Result};
use model::feeds::rules::Stream;
use redis_module::raw;

impl Ctx {
    /// Makes a call, and makes it again if the server may have misrouted it. `read` gets the last reply.
    #[inline]
    pub(super) fn routed<R>(
        &mut self,
        mut call: impl FnMut(&mut Self) -> CallReply<'_>,
        read: impl FnOnce(CallReply<'_>) -> R,
    ) -> R {
        let reply = call(self);
        if !(compat::may_keep_stale_route() && reply.was_refused()) {
            return read(reply);
        }
        drop(reply);
        self.rerouting(|ctx| read(call(ctx)))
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
        let is_local = self
            .routed(|ctx| ctx.call(c"VSTATE.MGET", Mode::DryRun, keys), |reply| reply.succeeded());
        is_local.then_some(()).ok_or(Error::SlotMoving)
    }

    /// Whether this node serves all of a stream's slot, of which no key is on its way.
    pub(super) fn has_whole_slot(&mut self, stream: &Stream) -> bool {
        if !compat::in_cluster() {
            return true;
        }
        let [one, two] = stream.probes().map(|key| OwnedString::new(&key));
        self.routed(
            |ctx| ctx.call(c"VSTATE.MGET", Mode::DryRun, [&*one, &two]),
            |reply| reply.succeeded(),
        )
    }

    pub(super) fn is_missing(&mut self, key: &ServerString) -> bool {
        self.open(key, Purpose::Write).1.is_missing()
    }

    /// Whether the key is missing, and this cluster primary would redirect a command on it.
    pub(super) fn is_elsewhere(&mut self, key: &ServerString) -> bool {
        if !(compat::in_cluster()
            && self.has_flag(raw::REDISMODULE_CTX_FLAGS_MASTER)
            && self.is_missing(key))
        {
            return false;
        }
        // The server routes this as a write, but it can't write, even where it has to be run.
        let [one, check, any] = [&b"1"[..], b"CHECK", b"ANY"].map(OwnedString::new);
        let mode = if compat::has_dry_runs() { Mode::DryRun } else { Mode::Local };
        self.routed(
            |ctx| ctx.call(c"VSTATE.TXN", mode, [&one, key, &check, &any]),
            |reply| reply.was_refused(),
        )
    }
}
