//! Who waits on which key, and which keys are due for another look.
//!
//! A change only marks its key. The look comes later, when no transaction is half done.

use crate::entry::witness::Witness;
use crate::json::locate::Query;
use crate::request::wait::Wait;
use foldhash::HashMap;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A key in a database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DbKey {
    pub db: i32,
    pub key: Rc<[u8]>,
}

/// Rises with each wait, so the lowest has waited longest.
pub type WaiterId = usize;

pub struct Waiter<C> {
    /// What the server knows of the blocked client.
    pub client: C,
    pub wait: Wait,
    /// One per witness.
    pub keys: Vec<DbKey>,
}

/// Waiters without conditions who hold one witness are judged together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    Holding(Witness),
    WithConditions,
}

#[derive(Default)]
pub(super) struct Watched {
    /// Each waiter with the index that this key has among its own.
    pub groups: BTreeMap<Group, BTreeMap<WaiterId, usize>>,
    /// The pointers of all its waiters.
    pub query: OnceCell<Rc<Query>>,
    marked: bool,
    seen: Seen,
}

/// What the last look at a key has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    pub missing: bool,
    /// After this time the key is due even if nothing marks it.
    pub until: Option<i64>,
}

pub struct Waiters<C> {
    waiters: HashMap<WaiterId, Rc<Waiter<C>>>,
    watched: BTreeMap<i32, HashMap<Rc<[u8]>, Watched>>,
    marked: Vec<DbKey>,
    /// Keys to look at when they expire: the server's own sweep may take minutes to reach them.
    schedule: BTreeSet<(i64, DbKey)>,
    last_id: WaiterId,
}

impl<C> Default for Waiters<C> {
    fn default() -> Self {
        Self {
            waiters: HashMap::default(),
            watched: BTreeMap::new(),
            marked: Vec::new(),
            schedule: BTreeSet::new(),
            last_id: 0,
        }
    }
}

impl<C> Waiter<C> {
    fn places(&self) -> impl Iterator<Item = (&DbKey, Group)> {
        let alone = !self.wait.check.conditions.is_empty();
        let group =
            move |&witness| if alone { Group::WithConditions } else { Group::Holding(witness) };
        self.keys.iter().zip(self.wait.witnesses.iter().map(group))
    }

    fn has_pointers(&self) -> bool {
        self.wait.check.pointers().next().is_some()
    }
}

impl<C> Waiters<C> {
    /// Never 0, which the server would take for no data.
    pub fn next_id(&mut self) -> WaiterId {
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        self.last_id
    }

    /// `seen` has one element for each of its keys.
    pub fn add(&mut self, id: WaiterId, waiter: Waiter<C>, seen: &[Seen]) {
        for (index, ((key, group), seen)) in waiter.places().zip(seen).enumerate() {
            let watched =
                self.watched.entry(key.db).or_default().entry(key.key.clone()).or_default();
            watched.groups.entry(group).or_default().insert(id, index);
            if waiter.has_pointers() {
                watched.query.take();
            }
            // A look that earlier waiters are owed stays.
            let until = seen.until.iter().chain(&watched.seen.until).min().copied();
            let missing = seen.missing || watched.seen.missing;
            self.saw(key, Seen { missing, until });
        }
        self.waiters.insert(id, Rc::new(waiter));
    }

    /// `None` if its wait has ended already.
    pub fn remove(&mut self, id: WaiterId) -> Option<Rc<Waiter<C>>> {
        let waiter = self.waiters.remove(&id)?;
        for (key, group) in waiter.places() {
            let Some(watched) = self.watched_mut(key) else { continue };
            if let Some(members) = watched.groups.get_mut(&group)
                && members.remove(&id).is_some()
                && members.is_empty()
            {
                watched.groups.remove(&group);
            }
            if waiter.has_pointers() {
                watched.query.take();
            }
            if watched.groups.is_empty() {
                self.saw(key, Seen::default());
                self.watched.get_mut(&key.db).and_then(|keys| keys.remove(&key.key));
            }
        }
        if self.waiters.is_empty() {
            // Gives back what a burst of waiters made the tables grow to.
            *self = Self { last_id: self.last_id, ..Self::default() };
        }
        Some(waiter)
    }

    pub fn count(&self) -> usize {
        self.waiters.len()
    }

    pub fn get(&self, id: WaiterId) -> Option<&Rc<Waiter<C>>> {
        self.waiters.get(&id)
    }

    /// Notes that a key changed. This runs for every write on the server, so a key that nobody
    /// waits on costs one lookup. True if the key wasn't marked yet.
    pub fn mark(&mut self, db: i32, key: &[u8]) -> bool {
        let watched = self.watched.get_mut(&db).and_then(|keys| keys.get_mut(key));
        let fresh = watched.is_some_and(|watched| !std::mem::replace(&mut watched.marked, true));
        if fresh {
            self.marked.push(DbKey { db, key: key.into() });
        }
        fresh
    }

    /// Notes that any key may have changed whose last look fits.
    pub fn mark_where(&mut self, fits: impl Fn(Seen) -> bool) {
        for (&db, keys) in &mut self.watched {
            for (key, watched) in keys {
                if fits(watched.seen) && !std::mem::replace(&mut watched.marked, true) {
                    self.marked.push(DbKey { db, key: key.clone() });
                }
            }
        }
    }

    /// The time from which a key is due, if any ever is without another change.
    pub fn next_due(&self) -> Option<i64> {
        if self.marked.is_empty() {
            self.schedule.first().map(|(at, _)| at.saturating_add(1))
        } else {
            Some(i64::MIN)
        }
    }

    /// Takes the keys that were marked, or whose time has come. Each is there once.
    pub fn take_due(&mut self, now_ms: i64) -> Vec<DbKey> {
        while let Some((_, key)) = self.schedule.first().filter(|(at, _)| *at < now_ms).cloned() {
            self.saw(&key, Seen::default());
            self.mark(key.db, &key.key);
        }
        let mut due = std::mem::take(&mut self.marked);
        due.retain(|key| {
            self.watched_mut(key).is_some_and(|watched| std::mem::take(&mut watched.marked))
        });
        due
    }

    pub fn saw(&mut self, key: &DbKey, seen: Seen) {
        let before =
            self.watched_mut(key).map(|watched| std::mem::replace(&mut watched.seen, seen));
        if let Some(before) = before.filter(|before| before.until != seen.until) {
            before.until.map(|at| self.schedule.remove(&(at, key.clone())));
            self.schedule.extend(seen.until.map(|at| (at, key.clone())));
        }
    }

    pub(super) fn watched(&self, key: &DbKey) -> Option<&Watched> {
        self.watched.get(&key.db)?.get(&key.key)
    }

    fn watched_mut(&mut self, key: &DbKey) -> Option<&mut Watched> {
        self.watched.get_mut(&key.db)?.get_mut(&key.key)
    }

    #[cfg(test)]
    pub(super) fn table_sizes(&self) -> [usize; 3] {
        [self.count(), self.watched.values().map(HashMap::len).sum(), self.schedule.len()]
    }
}
