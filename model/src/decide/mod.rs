//! From requests and stored bytes to writes and outcomes.

pub mod decision;
pub mod step;
pub mod txn;
