//! The locator: finds many pointers in one pass over a document, 64 bytes at a time.
//!
//! It checks the objects and arrays on the way, and steps over all else by its quotes and brackets.
//! The method is that of simdjson's first stage. A fault is noted where it is, and fails only the
//! pointers that lead through it, so that waiters with different pointers can share a pass.

mod blocks;
mod grammar;
mod lists;
mod members;
mod pass;
mod query;
mod scanner;
mod search;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod twin;

pub use query::Query;
pub use search::{Reach, Search, Value};
