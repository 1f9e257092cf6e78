//! Who waits for what, and what ends a wait.

pub mod ending;
#[cfg(test)]
mod tests;
pub mod turn;
pub mod waiters;
