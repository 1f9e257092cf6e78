//! One turn of waking: which waits the keys that are due bring to an end.

use super::ending::{self, Ending, Look, Objection};
use super::waiters::{DbKey, Group, WaiterId, Waiters, Watched};
use crate::decide::work::Work;
use crate::entry::frame::KeyValue;
use crate::error::Result;
use crate::json::locate::Query;
use crate::request::step::Fetch;
use crate::request::wait::Wait;
use crate::settings::Settings;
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
        let mut objections = BTreeMap::new();
        for (key, stored) in due {
            if let Some(watched) = self.watched(key) {
                self.judge(watched, *stored, settings, &mut objections);
            }
        }
        let (mut endings, mut postponed) = (Vec::new(), Vec::new());
        for (id, objections) in objections {
            let Some(waiter) = self.get(id) else { continue };
            if allowance.is_spent() {
                let keys = objections.iter().filter_map(|(index, _)| waiter.keys.get(*index));
                postponed.extend(keys.cloned());
                continue;
            }
            let trials = objections.iter().filter_map(|(_, trial)| trial.as_ref().ok());
            allowance.spend(trials.map(|trial| trial.reply_len()).sum::<usize>() + BYTES_PER_WAKE);
            let ending = ending::reply(&waiter.wait, objections, settings);
            endings.push((id, ending));
        }
        postponed.iter().for_each(|key| _ = self.mark(key.db, &key.key));
        endings
    }

    /// Adds what one key has against each of its waiters. Nothing is copied yet.
    fn judge<'t>(
        &'t self,
        watched: &'t Watched,
        stored: KeyValue<'t>,
        settings: &Settings,
        objections: &mut BTreeMap<WaiterId, Vec<Objection<'t>>>,
    ) {
        let query = watched.query.get_or_init(|| {
            let waiters =
                watched.groups.values().flat_map(BTreeMap::keys).flat_map(|id| self.get(*id));
            Rc::new(Query::new(waiters.flat_map(|waiter| waiter.wait.check.pointers()), []))
        });
        let look = Look::new(stored, query, *settings);
        for (group, members) in &watched.groups {
            if matches!(group, Group::Holding(witness) if look.bears_out(*witness)) {
                continue;
            }
            for (&id, &index) in members {
                let work = &mut Work::within(settings);
                let objection =
                    self.get(id).map(|waiter| look.objection(&waiter.wait, index, work));
                if let Some(objection) = objection.and_then(Result::transpose) {
                    objections.entry(id).or_default().push((index, objection));
                }
            }
        }
    }
}
