//! `CLIENT TRACKING`. The server notes a client's keys when its command runs, and forgets each at
//! the next write. So the write that ends a wait also ends the tracking, unless it is noted anew.

use crate::server::compat;
use crate::server::ffi::OK;
use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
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

    /// Whether the client uses tracking, and its keys can be read and noted for it when it wakes.
    pub(super) fn is_tracked_on_waking(&mut self) -> bool {
        compat::tracks_after_blocking()
            && self.is_tracking() == Some(true)
            && !(compat::crashes_on_no_touch() && self.may_have_no_touch())
    }

    /// True unless the server says that the client lacks `CLIENT NO-TOUCH`. The API can't tell.
    fn may_have_no_touch(&mut self) -> bool {
        let id = self.client_id().to_string();
        let args = ["LIST", "ID", &id].map(|arg| OwnedString::new(arg.as_bytes()));
        let list = self.call(c"CLIENT", Mode::Local, args.iter().map(|arg| &**arg));
        let mut fields = list.text().unwrap_or_default().split(|&byte| byte == b' ');
        let flags = fields.find_map(|field| field.strip_prefix(b"flags="));
        flags.is_none_or(|flags| flags.contains(&b'T'))
    }

    /// Has the server note that the client which it is serving has read these keys.
    pub(super) fn note_read<'s>(&mut self, keys: impl IntoIterator<Item = &'s ServerString>) {
        for key in keys {
            self.routed(|ctx| ctx.call(c"EXISTS", Mode::Local, [key]), |_| ());
        }
    }
}
