//! Real servers for tests and benchmarks: on loopback, on free ports, in temporary folders.
#![forbid(unsafe_code)]

mod client;
mod cluster;
mod documents;
mod feed;
mod natives;
mod process;
mod proxy;
mod reply;
mod server;
mod traffic;

pub use client::{Client, Words};
pub use cluster::Cluster;
pub use documents::Documents;
pub use feed::Follower;
pub use natives::Natives;
pub use process::Running;
pub use proxy::Proxy;
pub use reply::Reply;
pub use server::{Launch, Server, c_library, cli_path, free_port, module_path, server_path};
pub use traffic::random_traffic;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub const LUA_CAS: &[u8] = include_bytes!("../cas.lua");

/// A value of this many bytes reaches the server's `SET` another way than a small one, and is past
/// the sizes at which servers change how they allocate.
pub const LARGE: usize = 2_200_000;

/// How long anything may take before it counts as never.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(relative)
}

/// Polls until `ready` is true.
#[track_caller]
pub fn eventually(what: &str, mut ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !ready() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// `long` under `make soak`.
pub fn scale(quick: usize, long: usize) -> usize {
    if std::env::var_os("VSTATE_SOAK").is_some() { long } else { quick }
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

/// A TSID as a client would stamp it at `unix_ms`.
pub fn tsid(unix_ms: i64, low_bits: i64) -> i64 {
    (unix_ms - 1_577_836_800_000) << 22 | low_bits
}

/// The stored form, as a client would frame a payload that has members.
pub fn frame(version: impl std::fmt::Display, payload: &str) -> Vec<u8> {
    format!("{{\"@v\":{version},{}", &payload[1..]).into_bytes()
}

/// A command. Text is split into arguments at its spaces, and bytes make one argument.
#[macro_export]
macro_rules! words {
    ($($part:expr),+ $(,)?) => {{
        let mut words = Vec::new();
        $($crate::Words::add_to(&$part, &mut words);)+
        words
    }};
}

/// Sends [`words!`] and gives the reply.
#[macro_export]
macro_rules! run {
    ($client:expr, $($part:expr),+ $(,)?) => {{
        let words = $crate::words!($($part),+);
        $client.call(&words)
    }};
}

/// Sends [`words!`] as a step of a test's set-up: an error or a refusal fails the test.
#[macro_export]
macro_rules! must {
    ($client:expr, $($part:expr),+ $(,)?) => {{
        let words = $crate::words!($($part),+);
        $client.must(&words)
    }};
}
