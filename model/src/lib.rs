//! The rules, in plain Rust. Time and stored state are passed in, and nothing here writes.
#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

pub mod buffer;
pub mod decide;
pub mod entry;
pub mod error;
pub mod feeds;
pub mod integer;
pub mod json;
pub mod request;
pub mod rewrite;
pub mod sessions;
pub mod settings;
pub mod splice;
pub mod trimming;
pub mod wait;
pub mod work;

/// The same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x7673),
        failure_persistence: None,
        ..Default::default()
    }
}
