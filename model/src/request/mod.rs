//! From arguments to typed requests.

pub mod command;
mod edits;
pub mod fingerprint;
mod members;
pub mod once;
pub mod parser;
pub mod step;
pub mod stream;
#[cfg(test)]
mod tests;
pub mod txn;
pub mod wait;
