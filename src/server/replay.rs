//! Commands that come from a primary or an AOF, and whose errors no client sees.

use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::warn;
use crate::server::stats::Stat;
use libc::c_int;
use model::error::Error;
use redis_module::raw;

/// The id of the client that loads an AOF.
const AOF_CLIENT: u64 = u64::MAX;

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

    /// A replayed `VSTATE.SPLICE` has failed, and so will all later ones for its key.
    #[cold]
    pub fn report_divergence(&self, error: &Error) {
        Stat::SpliceMismatches.add(1);
        warn(&format!(
            "a VSTATE.SPLICE from the primary or the AOF failed in database {}, so an entry here \
             is out of date. A replica needs a full resync. The error was: {error}",
            self.db()
        ));
    }
}
