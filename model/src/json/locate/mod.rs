//! The locator: finds what pointers and paths address in a document, 64 bytes at a time.
//!
//! It checks the objects and arrays on the way, and steps over all else by its quotes and brackets.
//! The method is that of simdjson's first stage. All the pointers of a query are found in one pass. A
//! fault is noted where it is, and fails only the pointers that lead through it, so that waiters
//! with different pointers can share a pass. A path that selects values walks the document by itself,
//! with the same scanner.
//!
//! Each group uses only itself and those below it.

mod reaches;
mod search;

mod filter;
mod lookup;
mod pass;
mod sieve;
mod walk;

mod query;
mod value;

pub(super) mod blocks;
mod escaped;
pub(super) mod grammar;
mod lists;
mod members;
mod scanner;

#[cfg(test)]
mod tests;
#[cfg(test)]
mod twin;

pub use query::Query;
pub use reaches::Reaches;
pub use search::Search;
pub use value::{Reach, Value};
