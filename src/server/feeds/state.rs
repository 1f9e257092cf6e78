//! What is kept between callbacks, besides the journal.

use crate::server::ffi::context::Global;
use crate::server::ffi::scan::Cursor;
use model::feeds::arrivals::Arrivals;

/// The rounds of the keys go no faster with a higher `hz`.
const ROUND_PAUSE_MS: i64 = 90;

#[derive(Default)]
pub struct State {
    /// The server has a job of vstate's to run.
    pub has_job: bool,
    /// That job will run between commands or at the end of one, where it may touch any key.
    pub may_tend: bool,
    /// The database whose keys are being listed.
    pub scan: Option<(i32, Cursor)>,
    /// The one in which changes without an event are being looked for.
    pub patrol: Option<(i32, Cursor)>,
    /// Only a tick sets it, so the job that sees it follows no client's command.
    pub is_round_due: bool,
    last_round_ms: i64,
    pub arrivals: Arrivals,
    /// The server sends its keyspace events.
    pub is_subscribed: bool,
}

impl State {
    pub fn call_round(&mut self, now_ms: i64) {
        self.is_round_due = !(0..ROUND_PAUSE_MS).contains(&(now_ms - self.last_round_ms));
        if self.is_round_due {
            self.last_round_ms = now_ms;
        }
    }
}

/// Unset, and subscribed to nothing, until the first rule: a subscription taxes every write.
pub static STATE: Global<State> = Global::new();
