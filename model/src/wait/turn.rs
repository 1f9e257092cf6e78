//! One turn of waking: which waits the keys that are due bring to an end.

use super::ending::{self, Ending};
use super::reading::Reading;
use super::waiters::{DbKey, Group, WaiterId, Waiters, Watched};
use crate::entry::frame::KeyValue;
use crate::entry::witness::Status;
use crate::error::Result;
use crate::json::locate::Query;
use crate::request::step::Fetch;
use crate::request::wait::Wait;
use crate::settings::Settings;
use crate::work::Work;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Between two turns the server serves its other clients, sends replies, and applies its limits on
/// clients' memory. So this bounds both the stall and the memory of one write's wakes.
const BYTES_PER_TURN: usize = 16 << 20;
/// What waking a client counts as besides its reply, so that a turn wakes 1,024 at most.
const BYTES_PER_WAKE: usize = 16 << 10;

/// What a turn has spent. Whatever starts within it may finish, so that each turn gets on.
#[derive(Default)]
pub struct Allowance(usize);

impl Allowance {
    pub fn is_spent(&self) -> bool {
        self.0 >= BYTES_PER_TURN
    }

    pub fn is_whole(&self) -> bool {
        self.0 == 0
    }

    /// For a look outside a turn, at keys that hold these `values`.
    pub fn spend_on_look(&mut self, wait: &Wait, values: &[KeyValue<'_>]) {
        if !(wait.check.conditions.is_empty() && matches!(wait.check.fetch, Fetch::Nothing)) {
            let texts = values.iter().flat_map(|stored| stored.text().ok().flatten());
            texts.for_each(|text| self.spend(text.len()));
        }
    }

    fn spend(&mut self, bytes: usize) {
        self.0 = self.0.saturating_add(bytes);
    }
}

impl<C> Waiters<C> {
    /// The waits that end, the oldest first, given what the `due` keys hold. Those that the
    /// allowance doesn't cover get their keys marked again.
    pub fn settle(
        &mut self,
        due: &[(&DbKey, KeyValue<'_>)],
        allowance: &mut Allowance,
        settings: &Settings,
    ) -> Vec<(WaiterId, Result<Ending>)> {
        let due: Vec<_> =
            due.iter().flat_map(|(key, stored)| Some((self.watched(key)?, *stored))).collect();
        let readings: Vec<_> = due
            .iter()
            .map(|(watched, stored)| Reading::new(*stored, Some(self.query(watched))))
            .collect();
        let mut unsure = BTreeMap::<_, Vec<_>>::new();
        for ((watched, _), reading) in due.iter().zip(&readings) {
            for (group, members) in &watched.groups {
                let first = members.keys().next().and_then(|id| self.get(*id));
                if let (Group::Holding(witness), Some(first)) = (group, first)
                    && reading
                        .case(&first.wait.check, *witness, settings)
                        .is_ok_and(|case| case.status == Status::Ok)
                {
                    continue;
                }
                members
                    .iter()
                    .for_each(|(id, index)| unsure.entry(*id).or_default().push((*index, reading)));
            }
        }
        let (mut endings, mut postponed) = (Vec::new(), Vec::new());
        for (id, mut keys) in unsure {
            let Some(waiter) = self.get(id) else { continue };
            if allowance.is_spent() {
                postponed
                    .extend(keys.iter().filter_map(|(index, _)| waiter.keys.get(*index)).cloned());
                continue;
            }
            keys.sort_by_key(|(index, _)| *index);
            let ending = ending::check_keys(
                &waiter.wait,
                keys.into_iter(),
                &Work::within(settings),
                settings,
            );
            if !ending.as_ref().is_ok_and(Vec::is_empty) {
                let fetched = ending.iter().flatten().map(|(_, outcome)| outcome.fetched.size());
                allowance.spend(fetched.sum::<usize>() + BYTES_PER_WAKE);
                endings.push((id, ending));
            }
        }
        drop(readings);
        postponed.iter().for_each(|key| _ = self.mark(key.db, &key.key));
        endings
    }

    /// The pointers of all the waiters of a key.
    fn query(&self, watched: &Watched) -> Rc<Query> {
        let query = watched.query.get_or_init(|| {
            let waiters =
                watched.groups.values().flat_map(BTreeMap::keys).flat_map(|id| self.get(*id));
            Rc::new(Query::new(waiters.flat_map(|waiter| waiter.wait.check.pointers()), []))
        });
        query.clone()
    }
}
