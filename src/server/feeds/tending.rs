//! What feeds need that no event tells of.

use crate::server::compat;
use crate::server::feeds::state::STATE;
use crate::server::ffi::OK;
use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::scan::Cursor;
use crate::server::ffi::string::OwnedString;
use crate::server::journal::{self, Journal};
use crate::server::write::native::Native;
use model::error::{Error, Result};
use model::feeds::journal::FeedId;
use redis_module::raw;

/// These keep one turn of a scan to a few milliseconds. A long string counts as several keys.
const SCANNED_KEYS: usize = 8192;
const BYTES_PER_KEY: usize = 4096;
/// How many of a feed's keys that can change without an event are looked at in one turn.
const RESTLESS_KEYS: usize = 64;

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
            self.select(id.db);
            if compat::in_cluster()
                && let Some(stream) = self.journal(|journal| journal.stream(id).cloned())
            {
                let is_local = self.has_whole_slot(&stream);
                self.journal(|journal| journal.set_local(id, is_local));
            }
            self.look_at_restless(id);
        }
        // Before the scan, which would take such a key for one that has always been there.
        self.look_for_arrivals();
        self.scan_on();
        self.journal(Journal::call_in_debts);
    }

    pub(super) fn retire_streams(&mut self) {
        for (db, stream) in self.journal(|journal| std::mem::take(&mut journal.retired)) {
            self.retire(db, &stream);
        }
    }

    /// Records the keys that the command filter expects, in whichever database they have arrived.
    #[inline]
    pub(super) fn look_for_arrivals(&mut self) {
        let due = STATE.with(self, |state| std::mem::take(&mut state.arrivals.due));
        for key in due.unwrap_or_default() {
            let mut db = 0;
            while self.select(db) {
                if self.has_keys()
                    && self.record(&key, |feed, _| feed.has(&key)) == Some(false)
                    && let Ok(stored) = self.read_string(&key)
                {
                    self.record(&key, |feed, entry| feed.found(entry, stored.as_deref()));
                }
                db += 1;
            }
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

    fn look_at_restless(&mut self, id: FeedId) {
        let last = STATE.with(self, |state| state.looked_at.remove(&id)).flatten();
        let mut keys = self.journal(|journal| journal.restless(id, last.as_deref(), RESTLESS_KEYS));
        for key in &keys {
            let (ctx, open) = self.open(&OwnedString::new(key), Purpose::Watch);
            ctx.record(key, |feed, entry| feed.found(entry, open.stored().text().ok().flatten()));
        }
        if keys.len() == RESTLESS_KEYS {
            STATE.with(self, |state| keys.pop().map(|last| state.looked_at.insert(id, last)));
        }
    }

    /// Goes on listing the entries that the feeds don't know yet.
    fn scan_on(&mut self) {
        let (mut scan, mut left) =
            (STATE.with(self, |state| state.scan.take()).flatten(), SCANNED_KEYS);
        while left > 0 {
            let begin = || Some((self.journal(Journal::begin_scan)?, Cursor::new()));
            let Some((db, mut cursor)) = scan.take().or_else(begin) else { break };
            self.select(db);
            let (mut needed, mut cost) = (Vec::new(), 1);
            let goes_on = cursor.step(self, &mut |key| {
                cost += 1;
                if self.record(key, |feed, _| feed.needs(key)) == Some(true) {
                    needed.push(OwnedString::new(key));
                }
            });
            cost += needed.iter().map(|key| self.tell_feed_of(key) / BYTES_PER_KEY).sum::<usize>();
            left = left.saturating_sub(cost);
            match goes_on {
                true => scan = Some((db, cursor)),
                false => self.journal(|journal| journal.end_scan(db)),
            }
        }
        STATE.with(self, |state| state.scan = scan);
    }

    fn journal<R: Default>(&self, visit: impl FnOnce(&mut Journal) -> R) -> R {
        journal::with(self, visit).unwrap_or_default()
    }
}
