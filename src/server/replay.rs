//! Commands that come from a primary or an AOF, and whose errors no client sees.

use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::warn;
use crate::server::ffi::string::ServerString;
use crate::server::stats::Stat;
use libc::c_int;
use model::error::{Error, Result};
use redis_module::raw;

/// The id of the client that loads an AOF.
const AOF_CLIENT: u64 = u64::MAX;
/// The server cuts a line of its log at 1 KB, and an escaped byte takes four.
const LONGEST_LOGGED_KEY: usize = 128;

impl Ctx {
    /// Whether the command was made earlier, or on another server, and must be made here as it is.
    pub fn is_replaying(&self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_REPLICATED)
            || self.client_id() == AOF_CLIENT
            || self.is_importing_slots()
    }

    /// Only Valkey's own API tells the client that streams a migrating slot from any other.
    fn is_importing_slots(&self) -> bool {
        let mut must_obey: Option<unsafe extern "C" fn(*mut raw::RedisModuleCtx) -> c_int> = None;
        let name = c"ValkeyModule_MustObeyClient".as_ptr();
        // SAFETY: if the server has that function it stores its address, and this is its type.
        unsafe {
            api!(RedisModule_GetApi)(name, (&raw mut must_obey).cast()) == OK
                && must_obey.is_some_and(|must_obey| must_obey(self.raw()) != 0)
        }
    }

    /// What the flag `deny-oom` does, for a command that mustn't be refused when it is replayed. A full
    /// server queues nothing in a `MULTI`, so one that runs may finish. A script may have written too, and
    /// is stopped only for a write that `grows` its key.
    pub fn require_memory(&self, grows: bool) -> Result<()> {
        let may_go_on = self.has_flag(raw::REDISMODULE_CTX_FLAGS_MULTI)
            || !grows && self.has_flag(raw::REDISMODULE_CTX_FLAGS_LUA);
        if self.has_flag(raw::REDISMODULE_CTX_FLAGS_OOM) && !may_go_on {
            Err(Error::OutOfMemory)
        } else {
            Ok(())
        }
    }

    pub(super) fn is_writable_replica(&self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_SLAVE)
            && !self.has_flag(raw::REDISMODULE_CTX_FLAGS_READONLY)
    }

    /// A replayed `VSTATE.SPLICE` has failed, and so will all later ones for its key.
    #[cold]
    pub fn report_divergence(&self, key: &ServerString, error: &Error) {
        Stat::SpliceMismatches.add(1);
        let (shown, rest) = key.as_ref().split_at(key.as_ref().len().min(LONGEST_LOGGED_KEY));
        warn(&format!(
            "a VSTATE.SPLICE from the primary or the AOF failed in database {}, so the key \"{}\"{} \
             is out of date here. A replica needs a full resync. The error was: {error}",
            self.db(),
            shown.escape_ascii(),
            if rest.is_empty() { "" } else { "..." },
        ));
    }
}
