//! The waiters, their timeouts, and the queue of those that are to be judged.

use super::allowance::{Allowance, price};
use super::reading::Reading;
use super::screen::{self, Screen};
use super::watchlist::{DbKey, Existence, Group, Mark, Moment, WaiterId, Watchlist};
use crate::entry::frame::KeyValue;
use crate::error::{Error, Result};
use crate::request::wait::Wait;
use crate::settings::{MAX_WAITER, Settings};
use crate::work::Work;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Bytes of memory: a waiter's entries in the tables, those for each of its keys, and those of a key
/// that is waited on.
const WAITER: usize = 768;
const KEY_OF_WAITER: usize = 192;
const WATCHED_KEY: usize = 768;

pub struct Waiter<C> {
    /// What the server knows of the blocked client.
    pub client: C,
    pub wait: Wait,
    /// One per witness.
    pub keys: Vec<DbKey>,
}

/// How far a waiter's keys have been judged.
pub(super) struct Standing<C> {
    pub waiter: Arc<Waiter<C>>,
    /// One per key.
    changed_at: SmallVec<[Arc<AtomicU64>; 1]>,
    /// All its keys passed, as they were at this moment.
    pub passed_at: Moment,
    /// The turn in which it joined the queue.
    queued_in: Option<u64>,
    /// Its timeout has passed, so the next judgement ends its wait either way.
    pub overdue: bool,
}

pub struct Waiters<C> {
    pub watchlist: Watchlist,
    pub(super) standings: HashMap<WaiterId, Standing<C>>,
    /// By the turn in which each joined, so that none starves, and then the longest waiter first.
    pub(super) queue: BTreeSet<(u64, WaiterId)>,
    /// The server isn't told of these: it would end a wait before its keys are judged.
    timeouts: BTreeSet<(i64, WaiterId)>,
    screen: Screen,
    /// The sum of the waiters' footprints.
    footprints: usize,
    turn: u64,
    last_id: WaiterId,
}

impl<C> Default for Waiters<C> {
    fn default() -> Self {
        let (watchlist, standings, queue, timeouts, screen) = Default::default();
        Self { watchlist, standings, queue, timeouts, screen, footprints: 0, turn: 0, last_id: 0 }
    }
}

/// The bytes of memory that a wait on these keys holds at most while it is blocked, but for what all the
/// waiters of a key share.
fn footprint<'k>(wait: &Wait, keys: impl Iterator<Item = &'k [u8]>) -> usize {
    WAITER + wait.footprint + keys.map(|key| KEY_OF_WAITER + 2 * key.len()).sum::<usize>()
}

impl<C> Waiter<C> {
    fn footprint(&self) -> usize {
        footprint(&self.wait, self.keys.iter().map(|key| &*key.key))
    }

    fn groups(&self) -> impl Iterator<Item = (&DbKey, Group)> {
        let group = |&witness| match (&self.wait.check.conditions[..], self.keys.len()) {
            ([], _) => Group::Holding(witness),
            (_, 1) => Group::WithConditions,
            _ => Group::Wide,
        };
        self.keys.iter().zip(self.wait.witnesses.iter().map(group))
    }
}

impl<C> Standing<C> {
    /// The keys that must be judged, each with its index. Nil promises that all still pass.
    pub fn keys_to_judge(&self) -> impl Iterator<Item = (usize, &DbKey)> {
        let keys = self.waiter.keys.iter().enumerate().zip(&self.changed_at);
        keys.filter(|(_, changed_at)| self.overdue || changed_at.load(Relaxed) > self.passed_at)
            .map(|(key, _)| key)
    }

    fn join(&mut self, queue: &mut BTreeSet<(u64, WaiterId)>, turn: u64, id: WaiterId) {
        if self.queued_in.is_none() {
            self.queued_in = Some(turn);
            queue.insert((turn, id));
        }
    }
}

impl<C> Waiters<C> {
    /// Never 0, which the server would take for no data.
    pub fn next_id(&mut self) -> WaiterId {
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        self.last_id
    }

    /// The bytes of memory that all the waiters hold at most.
    pub fn memory(&self) -> usize {
        self.footprints + WATCHED_KEY * self.watchlist.key_count()
    }

    /// Fails unless there is room for one more wait, on these keys.
    pub fn admit(&self, wait: &Wait, keys: &[impl AsRef<[u8]>], settings: &Settings) -> Result<()> {
        let needed = footprint(wait, keys.iter().map(AsRef::as_ref)) + WATCHED_KEY * keys.len();
        if needed > MAX_WAITER {
            Err(Error::WaitTooLarge)
        } else if self.memory() + needed > settings.max_wait_memory {
            Err(Error::NoRoomToWait(settings.max_wait_memory))
        } else {
            Ok(())
        }
    }

    /// For a waiter whose keys have just passed. `existences` has one element for each.
    pub fn add(&mut self, id: WaiterId, waiter: Waiter<C>, existences: &[Existence]) {
        self.footprints += waiter.footprint();
        let keys = waiter.groups().zip(existences);
        let changed_at = keys
            .map(|((key, group), existence)| self.watchlist.join(key, group, id, *existence))
            .collect();
        self.timeouts.extend(waiter.wait.deadline_ms.map(|at| (at, id)));
        let (waiter, passed_at) = (Arc::new(waiter), self.watchlist.tick());
        let standing = Standing { waiter, changed_at, passed_at, queued_in: None, overdue: false };
        self.standings.insert(id, standing);
    }

    /// `None` if its wait has ended already.
    pub fn remove(&mut self, id: WaiterId) -> Option<Arc<Waiter<C>>> {
        self.dequeue(id);
        let Standing { waiter, .. } = self.standings.remove(&id)?;
        self.footprints -= waiter.footprint();
        waiter.wait.deadline_ms.map(|at| self.timeouts.remove(&(at, id)));
        if self.standings.is_empty() {
            self.standings.shrink_to_fit();
            self.watchlist.clear();
            self.screen = Screen::default();
        } else {
            waiter.groups().for_each(|(key, group)| self.watchlist.leave(key, group, id));
        }
        Some(waiter)
    }

    pub fn count(&self) -> usize {
        self.standings.len()
    }

    pub fn get(&self, id: WaiterId) -> Option<&Arc<Waiter<C>>> {
        self.standings.get(&id).map(|standing| &standing.waiter)
    }

    pub fn is_overdue(&self, id: WaiterId) -> bool {
        self.standings.get(&id).is_some_and(|standing| standing.overdue)
    }

    /// The time from which a turn has work, if it ever has without another change.
    pub fn next_due(&self) -> Option<i64> {
        let queued = self.queue.first().map(|_| i64::MIN);
        let timeout = self.timeouts.first().map(|(at, _)| at.saturating_add(1));
        [queued, timeout, self.watchlist.next_due()].into_iter().flatten().min()
    }

    /// Marks the keys that have expired, and queues the waiters whose timeouts have passed.
    pub fn begin_turn(&mut self, now_ms: i64) {
        self.turn += 1;
        self.watchlist.mark_due(now_ms);
        while let Some(&(_, id)) = self.timeouts.first().filter(|(at, _)| *at < now_ms) {
            self.timeouts.pop_first();
            if let Some(standing) = self.standings.get_mut(&id) {
                standing.overdue = true;
                standing.join(&mut self.queue, self.turn, id);
            }
        }
    }

    /// Queues those whose waits a marked key may end, given what it holds now. With `None` it is on
    /// another node, and ends none.
    pub fn notice(
        &mut self,
        (key, change): &(DbKey, Mark),
        holds: Option<(KeyValue<'_>, Existence)>,
        allowance: &mut Allowance,
        settings: &Settings,
    ) {
        allowance.spend(price::MARK + key.key.len());
        let Some((stored, existence)) = holds else { return };
        let (reading, work) = (Reading::new(stored, None), Work::within(settings));
        let groups = self.watchlist.waiters_after(key, *change, existence);
        for (group, members) in groups.into_iter().flatten() {
            if matches!(group, Group::Holding(witness) if reading.satisfies(*witness, &work)) {
                continue;
            }
            allowance.spend(price::QUEUING * members.len());
            let screens =
                *group == Group::WithConditions && members.len() >= screen::FEWEST_WAITERS;
            let screened = members.last().filter(|_| screens).and_then(|&newest| {
                let waits =
                    members.iter().filter_map(|id| Some(&self.standings.get(id)?.waiter.wait));
                Some(Reading::new(stored, Some(self.screen.query(key, newest, waits, allowance)?)))
            });
            for &id in members {
                if let Some(standing) = self.standings.get_mut(&id)
                    && !screened.as_ref().is_some_and(|reading| {
                        screen::goes_on(&standing.waiter.wait, reading, allowance, settings)
                    })
                {
                    standing.join(&mut self.queue, self.turn, id);
                }
            }
        }
        allowance.spend(work.spent());
    }

    /// Takes a waiter out of the queue. `None` if its wait has ended.
    pub(super) fn dequeue(&mut self, id: WaiterId) -> Option<&mut Standing<C>> {
        let standing = self.standings.get_mut(&id)?;
        standing.queued_in.take().map(|turn| self.queue.remove(&(turn, id)));
        Some(standing)
    }

    #[cfg(test)]
    pub(super) fn table_sizes(&self) -> [usize; 5] {
        let [keys, schedule] = self.watchlist.table_sizes();
        [self.count(), self.queue.len(), self.timeouts.len(), keys, schedule]
    }
}
