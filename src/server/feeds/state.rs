//! What is kept between callbacks, besides the journal.

use crate::server::ffi::context::Global;
use crate::server::ffi::scan::Cursor;
use model::feeds::arrivals::Arrivals;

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
    pub last_round_ms: i64,
    pub arrivals: Arrivals,
    /// The server sends its keyspace events.
    pub is_subscribed: bool,
}

/// Unset, and subscribed to nothing, until the first rule: a subscription taxes every write.
pub static STATE: Global<State> = Global::new();
