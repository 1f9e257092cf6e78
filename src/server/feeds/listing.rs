//! Goes through the keys of the databases, a few at each tick.

use crate::server::compat;
use crate::server::feeds::state::STATE;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::peek::Peeked;
use crate::server::ffi::scan::Cursor;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::journal::{Feed, Journal};

/// This keeps one turn of a scan to a few milliseconds.
const SCANNED_KEYS: usize = 8192;
/// A patrol never ends, so it is slower.
const PATROLLED_KEYS: usize = 128;
/// So many entries take up to two milliseconds to look at.
const SWEPT_KEYS: usize = 1024;
/// A long string counts as several keys.
const BYTES_PER_KEY: usize = 4096;
/// A key that is looked at may expire, and its record has its payload. A turn ends when those have this size.
const MOST_EXPIRED_BYTES: usize = 2 << 20;

impl Ctx {
    /// Goes on listing the entries that the feeds don't know yet.
    pub(super) fn scan_on(&mut self) {
        let (mut scan, mut left) =
            (STATE.with(self, |state| state.scan.take()).flatten(), SCANNED_KEYS);
        while left > 0 {
            let begin = || Some((self.journal(Journal::begin_scan)?, Cursor::new()));
            let Some((db, mut cursor)) = scan.take().or_else(begin) else { break };
            match self.walk(db, &mut cursor, &mut left, Feed::needs, Self::learn) {
                true => scan = Some((db, cursor)),
                false => self.journal(|journal| journal.end_scan(db)),
            }
        }
        STATE.with(self, |state| state.scan = scan);
    }

    fn learn(&mut self, key: &ServerString) -> usize {
        // A scan can begin in a client's command. If opening the key made it expire, another module's callback
        // for that could leave the client in this database. A call has a client of its own.
        if compat::misplaces_client_on_events() && self.peek(key, usize::MAX).1 == Peeked::Missing {
            return self.read_string(key.as_ref()).map_or(0, |_| BYTES_PER_KEY);
        }
        self.tell_feed_of(key)
    }

    pub(super) fn make_rounds(&mut self) {
        if STATE.with(self, |state| std::mem::take(&mut state.is_round_due)) == Some(true) {
            self.sweep();
            self.patrol();
        }
    }

    /// Opens the entries in turn, which deletes those whose deadline has passed. The server itself only samples
    /// its keys, and among many with later deadlines it can take minutes to find one.
    fn sweep(&mut self) {
        let mut left = SWEPT_KEYS;
        let next = |journal: &mut Journal| {
            journal.next_known().map(|(db, key)| (db, OwnedString::new(key)))
        };
        while left > 0
            && let Some((db, key)) = self.journal(next)
        {
            left = left.saturating_sub(1 + key.as_ref().len() / BYTES_PER_KEY);
            if self.select(db)
                && self.open(&key, Purpose::Watch).1.is_missing()
                && self.has_expired_enough()
            {
                break;
            }
        }
    }

    fn has_expired_enough(&self) -> bool {
        self.journal(|journal| journal.waiting_bytes()) > MOST_EXPIRED_BYTES
    }

    /// Looks for changes that raised no event, as those of `PFCOUNT`, of debugging commands and of careless modules.
    fn patrol(&mut self) {
        let at = STATE.with(self, |state| state.patrol.take()).flatten();
        let (db, mut cursor) = at.unwrap_or_else(|| (0, Cursor::new()));
        let check = |ctx: &mut Self, key: &ServerString| {
            let (ctx, open) = ctx.open(key, Purpose::Watch);
            let stored = open.stored().text().ok().flatten();
            ctx.record(key.as_ref(), |feed, entry| feed.check(entry, stored)).unwrap_or(0)
        };
        let is_known = |feed: &Feed, _: &[u8]| feed.knows_all();
        let next = match self.walk(db, &mut cursor, &mut { PATROLLED_KEYS }, is_known, check) {
            true => Some((db, cursor)),
            false => self.journal(|journal| journal.db_after(db)).map(|db| (db, Cursor::new())),
        };
        STATE.with(self, |state| state.patrol = next);
    }

    /// Reads each recorded key that is wanted, until nothing is `left`. `read` gives the bytes that it went
    /// through. False at the end of the database.
    fn walk(
        &mut self,
        db: i32,
        cursor: &mut Cursor,
        left: &mut usize,
        is_wanted: impl Fn(&Feed, &[u8]) -> bool,
        read: impl Fn(&mut Self, &ServerString) -> usize,
    ) -> bool {
        let mut goes_on = self.select(db);
        while goes_on && *left > 0 {
            let (mut wanted, mut cost) = (Vec::new(), 1);
            goes_on = cursor.step(self, &mut |key| {
                cost += 1;
                if self.record(key, |feed, _| is_wanted(feed, key)) == Some(true) {
                    wanted.push(OwnedString::new(key));
                }
            });
            cost += wanted.iter().map(|key| read(self, key) / BYTES_PER_KEY).sum::<usize>();
            *left = if self.has_expired_enough() { 0 } else { left.saturating_sub(cost) };
        }
        goes_on
    }
}
