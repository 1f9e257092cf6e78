//! `vstate.write in-place` and `VSTATE.SPLICE`. These tests choose the setting themselves.

mod command;
mod consistency;
mod effects;
mod migration;
mod propagation;
mod replicas;
mod storage;

use testkit::{Client, Launch, Server, eventually, must, run};

fn launch(config: &str) -> Launch {
    Launch { write: "in-place", ..Launch::new(&format!("enable-debug-command yes\n{config}")) }
}

/// A payload with the member `a`, then `len` bytes of padding, then the member `z`.
fn padded(a: &str, len: usize) -> String {
    let pad: String =
        (0..).flat_map(|n: u32| n.to_string().into_bytes()).map(char::from).take(len).collect();
    format!(r#"{{"a":{a},"pad":"{pad}","z":1}}"#)
}

/// Whether the manual says that this server's strings change where they lie. On any other, the
/// server's `SET` makes each write.
fn changes_in_place(c: &mut Client) -> bool {
    let (version, lines) = match c.info("server", "valkey_version") {
        Some(version) => (version, &["8.0.", "8.1.", "9.0.", "9.1."][..]),
        None => (
            c.info("server", "redis_version").unwrap(),
            &["7.0.", "7.2.", "7.4.", "8.0.", "8.8."][..],
        ),
    };
    lines.iter().any(|line| version.starts_with(line))
        && !(0..5).any(|patch| version == format!("7.0.{patch}"))
}

fn splices(c: &mut Client) -> i64 {
    c.stat("vstate", "vstate_splices")
}

/// How often the server's own `SET` has run.
fn native_sets(c: &mut Client) -> i64 {
    c.calls("set")
}

/// The digest of all data, and each key with its deadline.
fn contents(c: &mut Client) -> String {
    // A cluster's replica redirects reads otherwise. Outside a cluster this is an error.
    _ = run!(c, "READONLY");
    let deadlines = c.snapshot().into_iter().map(|(key, _, deadline)| format!(" {key} {deadline}"));
    format!("{}{}", deadlines.collect::<String>(), run!(c, "DEBUG DIGEST"))
}

/// Waits until no key is about to expire, since servers that are the same would differ on it.
fn outlast_short_deadlines(c: &mut Client) {
    eventually("the short deadlines have passed", || {
        let keys = run!(c, "KEYS *");
        // Reading a key that has expired deletes it.
        testkit::Documents::keys().iter().for_each(|key| must!(c, "EXISTS", key));
        keys.items().iter().all(|key| {
            let left = run!(c, "PTTL", key).int();
            left == -1 || left > 60_000
        })
    });
}

/// Each server of the chain is a replica of the one before it.
#[track_caller]
fn assert_same(chain: &[&Server]) {
    let mut primary = chain[0].client();
    outlast_short_deadlines(&mut primary);
    let expected = contents(&mut primary);
    for (place, replica) in chain.iter().enumerate().skip(1) {
        chain[0].sync(replica);
        let mut c = replica.client();
        assert_eq!(c.stat("vstate", "vstate_splice_mismatches"), 0, "replica {place}");
        assert_eq!(contents(&mut c), expected, "replica {place}");
    }
}
