//! From requests and stored bytes to writes and outcomes.

pub mod apply;
pub mod decision;
pub mod outcome;
pub mod picks;
pub mod receipt;
pub mod records;
mod ruling;
#[cfg(test)]
mod tests;
pub mod trial;
pub mod txn;
pub mod work;
