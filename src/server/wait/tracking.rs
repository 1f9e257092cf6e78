//! `CLIENT TRACKING`. The server notes a client's keys when its command runs, and forgets each at
//! the next write. So the write that ends a wait also ends the tracking, unless it is noted anew.

use crate::server::ffi::OK;
use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::ServerString;
use redis_module::raw;

impl Ctx {
    /// `None` for a client that isn't a connection, such as a script's.
    pub(super) fn is_tracking(&self) -> Option<bool> {
        // Valkey 9.1 crashes if it is asked about any other client.
        self.connection_user()?;
        // SAFETY: the client is a connection. The struct holds only integers, and
        // the server fills in as much as its version says.
        unsafe {
            let mut client: raw::RedisModuleClientInfo = std::mem::zeroed();
            client.version = 1;
            let known =
                api!(RedisModule_GetClientInfoById)((&raw mut client).cast(), self.client_id());
            (known == OK)
                .then_some(client.flags & u64::from(raw::REDISMODULE_CLIENTINFO_FLAG_TRACKING) != 0)
        }
    }

    /// Has the server note that the client which it is serving has read these keys.
    pub(super) fn note_read<'s>(&mut self, keys: impl IntoIterator<Item = &'s ServerString>) {
        for key in keys {
            self.routed(key, |ctx| ctx.call(c"EXISTS", Mode::Local, [key]));
        }
    }
}
