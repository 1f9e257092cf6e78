//! `vstate.feeds`: from the server's events to the changes that each stream is to get.
//!
//! The server says that a key is about to be replaced, and later that it has been written. The
//! [`journal::Journal`] pairs those, and keeps the changes until their command, `MULTI` or script has ended.

pub mod arrivals;
pub mod feed;
pub mod journal;
mod ledger;
pub mod rules;
#[cfg(test)]
mod tests;
