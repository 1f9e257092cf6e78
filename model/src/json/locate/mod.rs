//! The locator finds the values that pointers and paths address, without parsing the whole document.
//!
//! It reads 64 bytes at a time, and turns them into bit masks that say where the quotes and brackets
//! are, as the first stage of simdjson does. It checks the syntax of each object and array that it
//! enters. It steps over every other value by counting brackets, and so doesn't check that one.
//!
//! A [`Query`] holds all the pointers of a step, or of many waiters, and a [`Search`] finds them in one
//! pass. If the pass meets broken JSON, only the pointers that lead through that place fail. So one
//! waiter's error doesn't become another's. A path with a filter, a wildcard, a slice or an index can
//! match many values, and a `walk` gives them one at a time.
//!
//! Most such paths are some names and then a filter. The query holds those filters too, and the pass
//! applies all that a list has in one go through it (`shared.rs`). Their walks then visit only the
//! records that passed.
//!
//! The modules below stand in groups, and each uses only its own group and the later ones.

mod reaches;
mod records;
mod search;

mod pass;
mod shared;
mod walk;

mod filter;
mod gates;
mod lookup;
mod sieve;
mod sifter;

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
pub use records::Records;
pub use search::Search;
pub use value::{Reach, Record, Value};
