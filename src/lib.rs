//! vstate: optimistic concurrency for JSON state, as a Redis module.
#![deny(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

mod commands;
#[allow(unsafe_code)]
mod server;

server::export_module!(commands::ALL);
