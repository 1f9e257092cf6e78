//! What feeds need that no event tells of.

use crate::server::compat;
use crate::server::feeds::state::STATE;
use crate::server::ffi::OK;
use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::OwnedString;
use crate::server::journal::Journal;
use crate::server::write::native::Native;
use model::error::{Error, Result};
use redis_module::raw;

impl Ctx {
    pub(super) fn tend_feeds(&mut self) {
        if self.is_paused() {
            return;
        }
        self.retire_streams();
        if self.journal(|journal| !journal.is_surveyed) {
            // A follower that finds entries must find a stream, or it has no place to follow from.
            for db in
                (0..).take_while(|&db| self.select(db)).filter(|&db| db == 0 || self.has_keys())
            {
                self.journal(|journal| journal.add_feeds(db));
            }
            self.journal(|journal| journal.is_surveyed = true);
        }
        for id in self.journal(|journal| journal.ids()) {
            if compat::in_cluster()
                && self.select(id.db)
                && let Some(stream) = self.journal(|journal| journal.stream(id).cloned())
            {
                let is_local = self.has_whole_slot(&stream);
                self.journal(|journal| journal.set_local(id, is_local));
            }
        }
        // Before the scan, which would take such a key for one that has always been there.
        self.look_for_arrivals();
        self.scan_on();
        self.make_rounds();
        self.journal(Journal::call_in_debts);
    }

    pub(super) fn retire_streams(&mut self) {
        let retired = self.journal(|journal| std::mem::take(&mut journal.retired));
        if !retired.is_empty() {
            self.in_each_used_db(|ctx| retired.iter().for_each(|name| ctx.retire(name)));
        }
    }

    /// Selects each database that has keys in turn.
    fn in_each_used_db(&mut self, mut visit: impl FnMut(&mut Self)) {
        let mut db = 0;
        while self.select(db) {
            if self.has_keys() {
                visit(self);
            }
            db += 1;
        }
    }

    /// Records the keys that the command filter expects, in whichever database they have arrived.
    #[inline]
    pub(super) fn look_for_arrivals(&mut self) {
        let due = STATE.with(self, |state| std::mem::take(&mut state.arrivals.due));
        for key in due.unwrap_or_default() {
            self.in_each_used_db(|ctx| {
                if ctx.record(&key, |feed, _| feed.has(&key)) == Some(false)
                    && let Ok(stored) = ctx.read_string(&key)
                {
                    ctx.record(&key, |feed, entry| feed.found(entry, stored.as_deref()));
                }
            });
        }
    }

    pub(super) fn is_in_multi(&self, client: u64) -> bool {
        // SAFETY: the struct holds only numbers, and the server fills in the version of it that it is told.
        unsafe {
            let mut info = raw::RedisModuleClientInfo { version: 1, ..std::mem::zeroed() };
            api!(RedisModule_GetClientInfoById)((&raw mut info).cast(), client) == OK
                && info.flags & u64::from(raw::REDISMODULE_CLIENTINFO_FLAG_MULTI) != 0
        }
    }

    /// A copy of the key's string, if it has one. It fails where a cluster would redirect.
    pub(super) fn read_string(&mut self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let key = OwnedString::new(key);
        self.routed(
            |ctx| ctx.call(Native::Mget.name(), Mode::Local, [&*key]),
            |reply| reply.succeeded().then(|| reply.first_text().map(<[u8]>::to_vec)),
        )
        .ok_or(Error::SlotMoving)
    }
}
