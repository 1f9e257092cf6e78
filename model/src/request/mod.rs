//! From arguments to typed requests.

pub mod command;
pub mod txn;
