//! From requests and stored bytes to writes and outcomes.
//!
//! A step and its entry make a [`case::Case`]. `judge::judge` gives a refusal, an error or a plan for
//! it, and [`build::build`] stamps a plan, which makes it a write. Single commands, transactions and
//! waits all go that way.

pub mod build;
pub mod case;
pub mod decision;
pub mod fetch;
pub mod judge;
mod operation;
pub mod outcome;
mod picks;
pub mod receipt;
pub mod records;
pub mod single;
#[cfg(test)]
mod tests;
pub mod txn;
