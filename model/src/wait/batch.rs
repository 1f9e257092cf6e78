//! The waiters from the front of the queue that one turn judges. They share one pass over each key.

use super::allowance::{Allowance, price};
use super::ending::{self, Ending};
use super::reading::Reading;
use super::waiters::{Waiter, Waiters};
use super::watchlist::{DbKey, Moment, WaiterId};
use crate::entry::frame::KeyValue;
use crate::error::{Error, Result};
use crate::request::wait::Wait;
use crate::settings::Settings;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::sync::Arc;

const MOST_WAITERS: usize = 1024;

pub struct Batch<C> {
    /// The keys to read, each once.
    pub keys: Vec<DbKey>,
    members: Vec<Batched<C>>,
    /// The keys are read after this moment.
    taken_at: Moment,
}

struct Batched<C> {
    id: WaiterId,
    waiter: Arc<Waiter<C>>,
    /// For each key to judge, its index among the waiter's keys, and among the batch's.
    keys: SmallVec<[(usize, usize); 1]>,
}

impl<C> Batch<C> {
    pub fn ids(&self) -> impl Iterator<Item = WaiterId> {
        self.members.iter().map(|member| member.id)
    }

    fn readings<'t>(&self, values: &[Option<KeyValue<'t>>]) -> Vec<Option<Reading<'t>>> {
        let mut waits = vec![SmallVec::<[&Wait; 1]>::new(); values.len()];
        for member in &self.members {
            for (_, place) in &member.keys {
                waits.get_mut(*place).into_iter().for_each(|waits| waits.push(&member.waiter.wait));
            }
        }
        let reading = |(stored, waits): (&Option<_>, &SmallVec<_>)| {
            Some(Reading::new((*stored)?, ending::query(waits, true)))
        };
        values.iter().zip(&waits).map(reading).collect()
    }
}

impl<C> Waiters<C> {
    /// They stay in the queue until they are judged.
    pub fn next_batch(&mut self) -> Batch<C> {
        let taken_at = self.watchlist.tick();
        let mut batch = Batch { keys: Vec::new(), members: Vec::new(), taken_at };
        let (mut places, mut allowance) = (HashMap::default(), Allowance::default());
        for &(_, id) in self.queue.iter().take(MOST_WAITERS) {
            let Some(standing) = self.standings.get(&id) else { continue };
            let (waiter, mut keys) = (standing.waiter.clone(), SmallVec::new());
            for (index, key) in standing.keys_to_judge() {
                allowance.spend(price::KEY + key.key.len() + waiter.wait.footprint);
                let place = *places.entry(key).or_insert_with(|| {
                    batch.keys.push(key.clone());
                    batch.keys.len() - 1
                });
                keys.push((index, place));
            }
            batch.members.push(Batched { id, waiter, keys });
            if allowance.is_spent() {
                break;
            }
        }
        batch
    }

    /// The waits that end, given what the batch's keys hold: `None` for one that is on another node.
    /// An empty ending is a timeout. Those that the allowance doesn't cover stay in the queue.
    pub fn judge(
        &mut self,
        batch: &Batch<C>,
        values: &[Option<KeyValue<'_>>],
        settings: &Settings,
    ) -> Vec<(WaiterId, Result<Ending>)> {
        let readings = batch.readings(values);
        let (mut endings, mut allowance) = (Vec::new(), Allowance::default());
        for Batched { id, waiter, keys } in &batch.members {
            let Some(standing) = self.dequeue(*id) else { continue };
            let is_elsewhere =
                |&(_, place): &(usize, usize)| matches!(readings.get(place), Some(None));
            let is_unchecked = keys.iter().any(is_elsewhere);
            let keys = keys
                .iter()
                .filter_map(|&(index, place)| Some((index, readings.get(place)?.as_ref()?)));
            match ending::check_keys(&waiter.wait, keys, &mut allowance, settings) {
                Ok(ending) if ending.is_empty() && !standing.overdue => {
                    standing.passed_at = batch.taken_at;
                }
                Ok(ending) if ending.is_empty() && is_unchecked => {
                    allowance.spend(price::WAKE);
                    endings.push((*id, Err(Error::UncheckedWhileMoving)));
                }
                ending => {
                    allowance.spend(price::WAKE);
                    endings.push((*id, ending));
                }
            }
            if allowance.is_spent() {
                break;
            }
        }
        endings
    }
}
