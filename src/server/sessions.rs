//! The calls that this process has served, while the server may evict their sessions.

use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::string::ServerString;
use model::sessions::{Latest, Sessions};
use redis_module::raw;

static SESSIONS: Global<Sessions> = Global::new();

impl Ctx {
    pub fn note_call(&self, session: &ServerString, latest: Latest) {
        if self.has_flag(raw::REDISMODULE_CTX_FLAGS_EVICT) {
            SESSIONS.with(self, |sessions| sessions.note(self.db(), session.as_ref(), latest));
        }
    }

    /// Whether a session whose key is missing has had this call, or a later one.
    pub fn has_served(&self, session: &ServerString, number: i64) -> bool {
        let ask = |sessions: &mut Sessions| {
            sessions.has_served(self.db(), session.as_ref(), number, self.now_ms())
        };
        SESSIONS.with(self, ask) == Some(true)
    }
}

pub(super) fn start(ctx: &Ctx) {
    SESSIONS.replace(ctx, Some(Sessions::default()));
}

pub(super) fn stop(ctx: &Ctx) {
    SESSIONS.replace(ctx, None);
}
