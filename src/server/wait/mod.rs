//! Blocked clients, and what wakes them.
//!
//! String writes don't wake a client that is blocked on a key. So an event marks its key and sets
//! a timer, and the timer's turn reads the marked keys. No `MULTI`, script or load is under way
//! then. Blocking on a key still buys `-MOVED` and `-UNBLOCKED` from the server.
//!
//! Each file uses only those below it.

mod blocking;

mod events;
mod replies;

mod turn;

mod alarm;
mod state;
mod tracking;

pub use events::{mark_all, mark_key};
pub use state::stop;
