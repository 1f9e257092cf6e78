//! Recorded prefixes: `vstate.feeds`.
//!
//! The server's events fill the journal, and write nothing. They leave a job, which the server runs when
//! the command, `MULTI`, script, expiry or eviction has ended, and whose writes it propagates with that.
//!
//! Each file uses only those below it.

mod query;
mod rules;

mod events;
mod filter;

mod job;

mod tending;

mod listing;
mod publish;

mod state;

pub use rules::{apply, has_rules, parse, start, stop, unload_obstacle};
