//! Who waits on which key, and which keys are due for another look.
//!
//! A change only marks its key. The look comes later, when no transaction is half done.

use crate::decide::decision::Outcome;
use crate::decide::step::Step;
use crate::entry::frame::KeyValue;
use crate::entry::witness::{Status, Witness};
use crate::settings::Settings;
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A key in a database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DbKey {
    pub db: i32,
    pub key: Rc<[u8]>,
}

/// A witness, and whether `GET` was given. Waiters who ask the same share one answer.
type Question = (Witness, bool);

/// Why a wait ends.
#[derive(Debug)]
pub enum WaitReply {
    Outcome(Outcome),
    WrongType,
}

impl WaitReply {
    /// What `CHECK` would reply, unless the witness holds.
    pub fn of(check: &Step<'_>, stored: KeyValue<'_>, settings: &Settings) -> Option<Self> {
        let Ok(entry) = stored.entry() else {
            return Some(Self::WrongType);
        };
        let (status, version) = check.judge(entry, settings);
        (status != Status::Ok).then(|| Self::Outcome(check.unchanged(status, version, entry)))
    }
}

pub type WaiterId = usize;

struct Waiter<C> {
    client: C,
    place: DbKey,
    question: Question,
    answer: Option<Rc<WaitReply>>,
    replied: bool,
}

#[derive(Default)]
struct Watched {
    questions: BTreeMap<Question, BTreeSet<WaiterId>>,
    marked: bool,
    look_at: Option<i64>,
}

/// `C` is the server's handle for a blocked client.
pub struct Waiters<C> {
    waiters: HashMap<WaiterId, Waiter<C>>,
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

impl<C: Copy> Waiters<C> {
    /// Never 0, which the server would take for no data.
    pub fn next_id(&mut self) -> WaiterId {
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        self.last_id
    }

    pub fn add(
        &mut self,
        id: WaiterId,
        client: C,
        place: DbKey,
        check: &Step<'_>,
        look_at: Option<i64>,
    ) {
        let question = (check.witness, check.get);
        let watched =
            self.watched.entry(place.db).or_default().entry(place.key.clone()).or_default();
        watched.questions.entry(question).or_default().insert(id);
        self.look_at(&place, look_at);
        self.waiters.insert(id, Waiter { client, place, question, answer: None, replied: false });
    }

    pub fn remove(&mut self, id: WaiterId) {
        let Some(Waiter { place, question, .. }) = self.waiters.remove(&id) else {
            return;
        };
        if let Some(watched) = self.watched(&place)
            && let Some(ids) = watched.questions.get_mut(&question)
        {
            ids.remove(&id);
            if ids.is_empty() {
                watched.questions.remove(&question);
            }
        }
        self.forget_if_unwatched(&place);
        if self.waiters.is_empty() {
            // Gives back what a burst of waiters made the tables grow to.
            *self = Self { last_id: self.last_id, ..Self::default() };
        }
    }

    pub fn count(&self) -> usize {
        self.waiters.len()
    }

    /// The waiter's key, and its request.
    pub fn request(&self, id: WaiterId) -> Option<(DbKey, Step<'static>)> {
        let Waiter { place, question: (witness, get), .. } = self.waiters.get(&id)?;
        Some((place.clone(), Step::check(*witness, *get)))
    }

    /// The waiter's answer, if it has one. `None` from the second call on.
    pub fn take_reply(&mut self, id: WaiterId) -> Option<Option<Rc<WaitReply>>> {
        let waiter = self.waiters.get_mut(&id)?;
        (!std::mem::replace(&mut waiter.replied, true)).then(|| waiter.answer.take())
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

    /// Notes that any key may have changed. True if that marked one.
    pub fn mark_all(&mut self) -> bool {
        let before = self.marked.len();
        for (&db, keys) in &mut self.watched {
            for (key, watched) in keys.iter_mut().filter(|(_, watched)| !watched.marked) {
                watched.marked = true;
                self.marked.push(DbKey { db, key: key.clone() });
            }
        }
        self.marked.len() > before
    }

    /// Takes the keys that were marked, or whose time has come.
    pub fn take_due(&mut self, now_ms: i64) -> Vec<DbKey> {
        while let Some((_, place)) = self.schedule.first().filter(|(at, _)| *at < now_ms).cloned() {
            self.look_at(&place, None);
            self.mark(place.db, &place.key);
        }
        let mut due = std::mem::take(&mut self.marked);
        due.retain(|place| {
            self.watched(place).is_some_and(|watched| std::mem::take(&mut watched.marked))
        });
        due
    }

    /// Answers the waiters whose witness no longer holds, and gives their clients.
    pub fn settle(&mut self, place: &DbKey, stored: KeyValue<'_>, settings: &Settings) -> Vec<C> {
        let mut woken = Vec::new();
        let Some(watched) =
            self.watched.get_mut(&place.db).and_then(|keys| keys.get_mut(&place.key))
        else {
            return woken;
        };
        watched.questions.retain(|&(witness, get), ids| {
            let Some(answer) =
                WaitReply::of(&Step::check(witness, get), stored, settings).map(Rc::new)
            else {
                return true;
            };
            for id in ids.iter() {
                if let Some(waiter) = self.waiters.get_mut(id) {
                    waiter.answer = Some(answer.clone());
                    woken.push(waiter.client);
                }
            }
            false
        });
        self.forget_if_unwatched(place);
        woken
    }

    /// Sets when a key is due even if nothing marks it.
    pub fn look_at(&mut self, place: &DbKey, at: Option<i64>) {
        let Some(watched) = self.watched(place) else {
            return;
        };
        if let Some(earlier) = std::mem::replace(&mut watched.look_at, at) {
            self.schedule.remove(&(earlier, place.clone()));
        }
        self.schedule.extend(at.map(|at| (at, place.clone())));
    }

    fn watched(&mut self, place: &DbKey) -> Option<&mut Watched> {
        self.watched.get_mut(&place.db)?.get_mut(&place.key)
    }

    fn forget_if_unwatched(&mut self, place: &DbKey) {
        if self.watched(place).is_some_and(|watched| watched.questions.is_empty()) {
            self.look_at(place, None);
            if let Some(keys) = self.watched.get_mut(&place.db) {
                keys.remove(&place.key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(key: &str) -> DbKey {
        DbKey { db: 0, key: key.as_bytes().into() }
    }

    fn add(waiters: &mut Waiters<char>, client: char, key: &str, witness: Witness) -> WaiterId {
        let id = waiters.next_id();
        waiters.add(id, client, place(key), &Step::check(witness, false), Some(100));
        id
    }

    #[test]
    fn a_key_is_due_once_however_often_it_changed() {
        let mut waiters = Waiters::default();
        add(&mut waiters, 'a', "k", Witness::Present);
        assert!(waiters.mark(0, b"k"));
        assert!(!waiters.mark(0, b"k") && !waiters.mark(1, b"k") && !waiters.mark(0, b"other"));
        assert_eq!(waiters.take_due(100), [place("k")]);
        assert_eq!(waiters.take_due(100), []);
        assert_eq!(waiters.take_due(101), [place("k")]);
        assert_eq!(waiters.take_due(102), []);
    }

    #[test]
    fn waiters_leave_nothing_behind_while_others_stay() {
        let mut waiters = Waiters::default();
        add(&mut waiters, 's', "stays", Witness::Present);
        let woken = add(&mut waiters, 'w', "k", Witness::Present);
        let asleep = add(&mut waiters, 'a', "k", Witness::Absent);
        assert_eq!(waiters.settle(&place("k"), KeyValue::Missing, &Settings::DEFAULT), ['w']);
        assert!(matches!(waiters.take_reply(woken), Some(Some(_))));
        assert!(matches!(waiters.take_reply(asleep), Some(None)));
        assert!(waiters.take_reply(woken).is_none());
        waiters.remove(woken);
        waiters.remove(asleep);
        assert_eq!((waiters.count(), waiters.watched[&0].len(), waiters.schedule.len()), (1, 1, 1));
    }
}
