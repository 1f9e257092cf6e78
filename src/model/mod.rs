//! The rules, in plain Rust. Time and stored state are passed in, and nothing here writes.
#![forbid(unsafe_code)]

pub mod decision;
pub mod entry;
pub mod error;
pub mod expiry;
pub mod integer;
pub mod json;
pub mod patch;
pub mod payload;
pub mod pointer;
pub mod receipt;
pub mod request;
pub mod settings;
pub mod stamp;
pub mod step;
pub mod txn;
pub mod txn_request;
pub mod version;
pub mod waiters;
pub mod witness;

/// The same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x7673),
        failure_persistence: None,
        ..Default::default()
    }
}
