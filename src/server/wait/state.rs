//! What is kept about waiters between callbacks.

use crate::server::ffi::context::{Ctx, Global};
use crate::server::stats::Stat;
use crate::server::wait::alarm::Alarm;
use model::error::Result;
use model::wait::allowance::Allowance;
use model::wait::ending::Ending;
use model::wait::waiters::{Waiter, Waiters};
use model::wait::watchlist::WaiterId;
use redis_module::raw;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// How long until a key is looked at again, where no event would tell of its change.
pub const RECHECK_MS: i64 = 100;

pub struct BlockedClient {
    handle: *mut raw::RedisModuleBlockedClient,
    /// It uses `CLIENT TRACKING`, on a server that can note a read for it when it wakes.
    pub tracking: bool,
}

// SAFETY: the handle is only ever passed to the server, under its lock.
unsafe impl Send for BlockedClient {}
// SAFETY: the same.
unsafe impl Sync for BlockedClient {}

impl BlockedClient {
    /// # Safety
    /// The handle must stay live for as long as the state has this client's waiter.
    pub unsafe fn new(handle: *mut raw::RedisModuleBlockedClient, tracking: bool) -> Self {
        Self { handle, tracking }
    }

    pub fn handle(&self) -> *mut raw::RedisModuleBlockedClient {
        self.handle
    }
}

/// Stands in for the events that vstate can't listen to on some servers.
pub struct ArrivalWatch {
    /// What the server last said of the commands that bring a key from elsewhere.
    pub counts: Vec<String>,
    pub next_ms: i64,
}

#[derive(Default)]
pub struct State {
    pub waiters: Waiters<BlockedClient>,
    /// Those that a turn has found, until the server calls for them.
    pub endings: BTreeMap<WaiterId, Result<Ending>>,
    /// Tracking clients whose waits a turn has found to be over. Each is judged again for its reply.
    pub to_signal: BTreeSet<WaiterId>,
    /// For those second judgements. Each turn renews it.
    pub tracking_allowance: Allowance,
    pub arrivals: Option<ArrivalWatch>,
    pub alarm: Alarm,
}

/// Unset, and subscribed to nothing, until the first wait: a subscription taxes every write.
pub static STATE: Global<State> = Global::new();

pub fn stop(ctx: &Ctx) {
    STATE.replace(ctx, None);
}

impl State {
    /// Forgets a waiter, and the ending that a turn may have found for it.
    pub fn take(
        &mut self,
        id: WaiterId,
    ) -> (Option<Arc<Waiter<BlockedClient>>>, Option<Result<Ending>>) {
        self.to_signal.remove(&id);
        (self.waiters.remove(id), self.endings.remove(&id))
    }

    /// When the next turn is due. With no waiter there is none, so that the module can unload.
    pub fn next_turn(&self) -> Option<i64> {
        let signals = self.to_signal.first().map(|_| i64::MIN);
        let watch = self.arrivals.as_ref().map(|watch| watch.next_ms);
        let due = [self.waiters.next_due(), signals, watch].into_iter().flatten().min();
        due.filter(|_| self.waiters.count() > 0)
    }

    pub fn publish_count(&self) {
        Stat::Waiters.set(self.waiters.count() as u64);
        Stat::WaitMemory.set(self.waiters.memory() as u64);
    }
}
