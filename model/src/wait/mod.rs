//! Who waits for what, and what ends a wait.

pub mod ending;
mod reading;
#[cfg(test)]
mod tests;
pub mod turn;
pub mod waiters;
