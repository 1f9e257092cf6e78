//! Remembers the latest call of each session, for a server that may evict the session's key.
//!
//! Without that key a copy of the call would be taken for a new one. The outcomes aren't kept, so all
//! that such a copy can be told is that its outcome is unknown.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use std::hash::BuildHasher;

/// It knows at least so many of the sessions that were used last, and at most twice as many.
const GENERATION: usize = 28_000;

/// A session is known by a hash of its database and its key.
#[derive(Default)]
pub struct Sessions {
    hasher: RandomState,
    recent: HashMap<u64, Latest>,
    older: HashMap<u64, Latest>,
}

/// What a session's key holds, or held.
#[derive(Clone, Copy, Debug)]
pub struct Latest {
    pub number: i64,
    /// The key's deadline.
    pub until_ms: i64,
}

impl Sessions {
    pub fn note(&mut self, db: i32, key: &[u8], latest: Latest) {
        if self.recent.len() == GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(self.hasher.hash_one((db, key)), latest);
    }

    /// Whether the session's key, if it were still there, would have this number or a higher one.
    pub fn has_served(&self, db: i32, key: &[u8], number: i64, now_ms: i64) -> bool {
        let session = self.hasher.hash_one((db, key));
        let latest = self.recent.get(&session).or_else(|| self.older.get(&session));
        latest.is_some_and(|latest| number <= latest.number && now_ms <= latest.until_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_knows_the_recent_sessions_for_as_long_as_their_keys_would_live() {
        let (mut sessions, count) = (Sessions::default(), 3 * GENERATION);
        (0..count).for_each(|key| {
            sessions.note(0, &key.to_le_bytes(), Latest { number: 7, until_ms: 50 })
        });
        let served = |db, key: usize, number, now_ms| {
            sessions.has_served(db, &key.to_le_bytes(), number, now_ms)
        };
        assert!(
            (count - GENERATION..count).all(|key| served(0, key, 7, 50) && served(0, key, 6, 0))
        );
        assert!(
            !(served(0, count - 1, 8, 0)
                || served(0, count - 1, 7, 51)
                || served(1, count - 1, 7, 0))
        );
        assert!(!served(0, 0, 7, 0));
    }
}
