//! The keys that are waited on, and which of them have changed.

use crate::entry::witness::Witness;
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// So that a turn stays short when very many keys expire at once.
const MOST_EXPIRIES_PER_TURN: usize = 16 << 10;

/// A key in a database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DbKey {
    pub db: i32,
    pub key: Arc<[u8]>,
}

/// Rises with each wait, so the lowest has waited longest.
pub type WaiterId = usize;

/// Tells whether a key's change came before or after a waiter was last judged.
pub(super) type Moment = u64;

/// What may be different about a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// Only when it expires, which needs no search of its entry.
    Deadline,
    Anything,
}

/// Whether a key existed when it was last read, and for how long that holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Existence {
    pub missing: bool,
    /// After this time the key counts as changed, even if no event says so.
    pub until: Option<i64>,
}

/// Waiters without conditions who hold one witness are all left asleep by one comparison.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    Holding(Witness),
    /// They have conditions, and no other key.
    WithConditions,
    /// They have conditions, and other keys too.
    Wide,
}

pub(super) type Groups = BTreeMap<Group, BTreeSet<WaiterId>>;

#[derive(Default)]
struct Watched {
    groups: Groups,
    /// Its waiters share this, so that one with 1,000 keys finds the changed ones without a lookup.
    changed_at: Arc<AtomicU64>,
    marked: Option<Mark>,
    existence: Existence,
}

#[derive(Default)]
pub struct Watchlist {
    watched: BTreeMap<i32, HashMap<Arc<[u8]>, Watched>>,
    marked: VecDeque<DbKey>,
    /// Their keys are marked once per turn, however often the database was flushed.
    marked_dbs: BTreeSet<i32>,
    /// Keys to read when they expire: the server's own sweep may take minutes to reach them.
    schedule: BTreeSet<(i64, DbKey)>,
    now: Moment,
}

impl Watched {
    /// True if it wasn't marked yet.
    fn mark(&mut self, change: Mark, now: Moment) -> bool {
        if change == Mark::Anything {
            self.changed_at.store(now, Relaxed);
        }
        let fresh = self.marked.is_none();
        self.marked = self.marked.max(Some(change));
        fresh
    }
}

impl Watchlist {
    /// This runs for every write on the server, so a key that nobody waits on costs one lookup. True
    /// if the key wasn't marked yet.
    pub fn mark(&mut self, db: i32, key: &[u8], change: Mark) -> bool {
        let watched = self.watched.get_mut(&db).and_then(|keys| keys.get_mut(key));
        let fresh = watched.is_some_and(|watched| watched.mark(change, self.now));
        if fresh {
            self.marked.push_back(DbKey { db, key: key.into() });
        }
        fresh
    }

    /// Notes that any key of a database may have changed, or with `None`, of every database.
    pub fn mark_db(&mut self, db: Option<i32>) {
        match db {
            Some(db) => self.marked_dbs.extend(self.watched.contains_key(&db).then_some(db)),
            None => self.marked_dbs.extend(self.watched.keys()),
        }
    }

    /// Notes that any key that was missing may have arrived.
    pub fn mark_missing(&mut self) {
        self.mark_where(|_| true, |existence| existence.missing);
    }

    fn mark_where(&mut self, in_db: impl Fn(i32) -> bool, fits: impl Fn(Existence) -> bool) {
        for (&db, keys) in self.watched.iter_mut().filter(|(db, _)| in_db(**db)) {
            for (key, watched) in keys {
                if fits(watched.existence) && watched.mark(Mark::Anything, self.now) {
                    self.marked.push_back(DbKey { db, key: key.clone() });
                }
            }
        }
    }

    /// Marks the keys of the marked databases, and those whose time has come.
    pub(super) fn mark_due(&mut self, now_ms: i64) {
        let dbs = std::mem::take(&mut self.marked_dbs);
        self.mark_where(|db| dbs.contains(&db), |_| true);
        for _ in 0..MOST_EXPIRIES_PER_TURN {
            let Some((_, key)) = self.schedule.first().filter(|(at, _)| *at < now_ms).cloned()
            else {
                break;
            };
            self.record(&key, Existence::default());
            self.mark(key.db, &key.key, Mark::Anything);
        }
    }

    /// The time from which a key must be read, if any ever must without another change.
    pub(super) fn next_due(&self) -> Option<i64> {
        if self.marked.is_empty() && self.marked_dbs.is_empty() {
            self.schedule.first().map(|(at, _)| at.saturating_add(1))
        } else {
            Some(i64::MIN)
        }
    }

    /// Takes the mark off the key that has had one longest.
    pub fn take_marked(&mut self) -> Option<(DbKey, Mark)> {
        loop {
            let key = self.marked.pop_front()?;
            if let Some(change) = self.get_mut(&key).and_then(|watched| watched.marked.take()) {
                return Some((key, change));
            }
        }
    }

    /// Records what the reading of a marked key has shown. Gives its waiters, unless the `change`
    /// has left its entry as it was.
    pub(super) fn waiters_after(
        &mut self,
        key: &DbKey,
        change: Mark,
        existence: Existence,
    ) -> Option<&Groups> {
        let (before, now) = (self.record(key, existence)?, self.now);
        let watched = self.get_mut(key)?;
        if change == Mark::Deadline {
            // On a replica, a new deadline can end an entry's life or give it back.
            (before.missing || existence.missing)
                .then(|| watched.changed_at.store(now, Relaxed))?;
        }
        Some(&watched.groups)
    }

    /// Gives what was recorded before, or `None` if nobody waits on the key.
    pub fn record(&mut self, key: &DbKey, existence: Existence) -> Option<Existence> {
        let before = std::mem::replace(&mut self.get_mut(key)?.existence, existence);
        if before.until != existence.until {
            before.until.map(|at| self.schedule.remove(&(at, key.clone())));
            self.schedule.extend(existence.until.map(|at| (at, key.clone())));
        }
        Some(before)
    }

    /// Gives a moment that is at or after every change so far, and before every later one.
    pub(super) fn tick(&mut self) -> Moment {
        self.now += 1;
        self.now - 1
    }

    /// Adds a waiter to a key, and gives what will say at which moment the key last changed.
    pub(super) fn join(
        &mut self,
        key: &DbKey,
        group: Group,
        id: WaiterId,
        existence: Existence,
    ) -> Arc<AtomicU64> {
        let watched = self.watched.entry(key.db).or_default().entry(key.key.clone()).or_default();
        watched.groups.entry(group).or_default().insert(id);
        // Earlier waiters may not have learnt yet that the key has expired or come back.
        let until = existence.until.iter().chain(&watched.existence.until).min().copied();
        let missing = existence.missing || watched.existence.missing;
        let changed_at = watched.changed_at.clone();
        self.record(key, Existence { missing, until });
        changed_at
    }

    pub(super) fn leave(&mut self, key: &DbKey, group: Group, id: WaiterId) {
        let Some(watched) = self.get_mut(key) else { return };
        if let Some(members) = watched.groups.get_mut(&group)
            && members.remove(&id)
            && members.is_empty()
        {
            watched.groups.remove(&group);
        }
        if watched.groups.is_empty() {
            self.record(key, Existence::default());
            self.watched.get_mut(&key.db).and_then(|keys| keys.remove(&key.key));
        }
    }

    /// Gives back the memory that a burst of waiters made the tables grow to.
    pub(super) fn clear(&mut self) {
        *self = Self { now: self.now, ..Self::default() };
    }

    pub(super) fn key_count(&self) -> usize {
        self.watched.values().map(HashMap::len).sum()
    }

    fn get_mut(&mut self, key: &DbKey) -> Option<&mut Watched> {
        self.watched.get_mut(&key.db)?.get_mut(&key.key)
    }

    #[cfg(test)]
    pub(super) fn table_sizes(&self) -> [usize; 2] {
        [self.key_count(), self.schedule.len()]
    }
}
