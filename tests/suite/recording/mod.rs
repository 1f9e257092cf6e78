//! `vstate.feeds`. The packages' mirrors are in `tests/clients`.

mod cluster;
mod neighbours;
mod pressure;
mod records;
mod resets;
mod rules;
mod traffic;

use testkit::{Client, Follower, Reply, Server, eventually, must, run};

/// Sets the rules. A server that can't record must refuse them, and then there is nothing more to test.
#[must_use]
fn set_rules(server: &Server, rules: &str) -> bool {
    let reply = run!(server.client(), "CONFIG SET vstate.feeds", rules.as_bytes());
    match server.can_record() {
        true => assert_eq!(reply, "+OK"),
        false => reply.assert_error_among(&["rule 1: recording needs Redis 7.2.4 or later"]),
    }
    reply == "+OK"
}

/// A server that records the prefix `k` in `feed`, which has been read up to its first reset.
fn recording(config: &str, mode: &str) -> Option<(Server, Client, Tail)> {
    let server = Server::with(&format!("enable-debug-command yes\n{config}"));
    set_rules(&server, &format!("k feed 1gb {mode}")).then_some(())?;
    let (mut c, mut tail) = (server.client(), Tail::of("feed"));
    assert_eq!(tail.shown(&mut c), [RESET]);
    Some((server, c, tail))
}

const RESET: &str = "op reset";

/// Reads a stream on from where it last stopped.
struct Tail {
    stream: &'static str,
    after: String,
}

impl Tail {
    fn of(stream: &'static str) -> Self {
        Self { stream, after: "0".to_owned() }
    }

    fn read(&mut self, c: &mut Client) -> Vec<Reply> {
        let records = run!(c, "XRANGE", self.stream, format!("({} +", self.after)).items().to_vec();
        records.last().into_iter().for_each(|last| self.after = last[0].to_string());
        records
    }

    /// Each record as its names and values.
    fn shown(&mut self, c: &mut Client) -> Vec<String> {
        let show =
            |record: &Reply| record[1].items().iter().map(Reply::to_string).collect::<Vec<_>>();
        self.read(c).iter().map(|record| show(record).join(" ")).collect()
    }

    /// Waits for the next records, which must be resets.
    #[track_caller]
    fn await_reset(&mut self, c: &mut Client) {
        eventually("there is a reset", || {
            let shown = self.shown(c);
            assert!(shown.iter().all(|record| record == RESET), "{shown:?}");
            !shown.is_empty()
        });
    }

    /// Waits until the records that come have made the follower what the server holds under the prefix.
    #[track_caller]
    fn catch_up(&mut self, c: &mut Client, follower: &mut Follower, prefix: &str) {
        let start = std::time::Instant::now();
        eventually("the follower has caught up", || {
            let server = Follower::snapshot(c, prefix);
            follower.apply(&self.read(c));
            let difference = follower.difference(&server);
            assert!(difference.is_none() || start.elapsed().as_secs() < 10, "{difference:?}");
            difference.is_none()
        });
    }
}

/// Records, resets and losses.
fn counts(c: &mut Client) -> [i64; 3] {
    ["records", "resets", "losses"].map(|name| c.stat("vstate", &format!("vstate_feed_{name}")))
}

/// A payload that is too long for any server's compact encodings.
fn long(a: impl std::fmt::Display) -> String {
    format!(r#"{{"a":{a},"pad":"{}"}}"#, "x".repeat(300))
}

fn in_database(server: &Server, db: i32) -> Client {
    let mut c = server.client();
    must!(c, "SELECT", db);
    c
}
