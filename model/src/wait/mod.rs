//! Who waits for what.

pub mod waiters;
