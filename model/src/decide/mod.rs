//! From requests and stored bytes to writes and outcomes.
//!
//! A step and its entry make a [`case::Case`]. [`judge::judge`] gives a refusal or a plan for it, and
//! [`build::build`] turns a plan into a write. Single commands, transactions and waits all go that way.

pub mod build;
pub mod case;
pub mod decision;
mod draft;
pub mod judge;
pub mod outcome;
pub mod picks;
pub mod receipt;
pub mod records;
pub mod refusal;
pub mod single;
#[cfg(test)]
mod tests;
pub mod txn;
