//! Who waits for what, and what ends a wait.
//!
//! A change only marks its key. Later, when no transaction is half done, a turn reads the marked
//! keys and queues their waiters, and then judges a batch from the front of the queue.
//!
//! Each file uses only those below it.

#[cfg(test)]
mod tests;

pub mod batch;
pub mod waiters;

mod screen;

pub mod ending;
pub mod watchlist;

pub mod allowance;
mod reading;
