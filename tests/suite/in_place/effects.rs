//! Each way of writing under `in-place`, beside the `SET` that it must be indistinguishable from.

use super::{launch, native_sets, padded, splices};
use crate::native::Stage;
use crate::wait::waiter;
use testkit::{Launch, frame, must, run, words};

/// The entry `k` at version 5, and an edit of it, with how many native `SET`s and splices it takes.
fn ways() -> [(String, String, (i64, i64)); 5] {
    let entry =
        |len| format!("SET k {} EX 1000", str::from_utf8(&frame(5, &padded("1", len))).unwrap());
    let edit = |len| format!("VSTATE.EDIT k 5 PUT /a {:?}", "x".repeat(len));
    [
        (entry(9000), edit(5), (0, 1)),
        (entry(1_500_000), edit(5), (0, 1)),
        (entry(9000), format!("VSTATE.CAS k 5 {}", padded("22", 8900)), (0, 1)),
        (entry(3000), format!("VSTATE.SET k {{{}}}", "x".repeat(3000)), (0, 0)),
        (entry(9000), edit(3000), (1, 1)),
    ]
}

#[test]
fn writes_have_the_effects_of_set_on_the_primary_and_on_its_replica() {
    let stage = Stage::writing("in-place");
    let mut c = stage.server.client();
    for (setup, command, (sets, sent)) in ways() {
        // Without an expiry, `EDIT` keeps the deadline and the others clear it.
        let default = if command.contains("EDIT") { "KEEPTTL" } else { "" };
        for (expiry, same) in [("", default), ("KEEPTTL", "KEEPTTL"), ("PX 500000", "PX 500000")] {
            for observed in [&stage.server, &stage.replica] {
                let (_, mut expected) =
                    stage.observe_on(observed, &setup, &words!("SET k x", same));
                let before = (native_sets(&mut c), splices(&mut c));
                let (reply, effects) = stage.observe_on(observed, &setup, &words!(command, expiry));
                // The set-up has made one `SET` too.
                let taken = (native_sets(&mut c) - before.0 - 1, splices(&mut c) - before.1);
                assert_eq!(taken, (sets, sent), "{command:.40} {expiry}: {reply}");
                // The manual lists this difference.
                expected.dirty += sets;
                assert_eq!(effects, expected, "{command:.40} {expiry} on {}", observed.port);
            }
        }
        stage.assert_like(&setup, &format!("{command} PXAT 1"), "SET k x PXAT 1");
    }
}

#[test]
fn a_write_wakes_waiters_on_the_primary_and_on_replicas_under_either_setting() {
    let primary = launch("").start();
    let replicas =
        ["in-place", "native"].map(|write| primary.replica(Launch { write, ..launch("") }));
    let mut c = primary.client();
    for (setup, command, _) in ways() {
        must!(c, setup);
        replicas.iter().for_each(|replica| primary.sync(replica));
        let waiters =
            [&primary, &replicas[0], &replicas[1]].map(|server| waiter(server, 0, "k 5 0"));
        must!(c, command);
        let version = run!(c, "VSTATE.CHECK k ANY").ok_version();
        for mut waiter in waiters {
            assert_eq!(waiter.receive(), format!("[STALE {version}]"));
        }
    }
}

#[test]
fn a_write_resets_the_idle_time_unless_its_client_touches_no_key() {
    let server = launch("").start();
    let mut c = server.client();
    for touches in [true, false] {
        // Redis 7.0 has no such mode.
        let touches = touches || run!(c, "CLIENT NO-TOUCH ON") != "+OK";
        for (setup, command, _) in ways() {
            must!(c, setup);
            must!(c, "RESTORE k 0", run!(c, "DUMP k"), "REPLACE IDLETIME 5000");
            must!(c, command);
            assert_eq!(run!(c, "OBJECT IDLETIME k").int() < 100, touches, "{command:.40}");
        }
    }
}

/// Only Redis 8 has the section. Elsewhere this compares two empty ones.
#[test]
fn the_histogram_of_key_sizes_is_that_of_freshly_loaded_data() {
    let primary = launch("").start();
    let replica = primary.replica(launch(""));
    let mut c = primary.client();
    for (key, len) in (0..).zip((4000..4130).step_by(3)) {
        must!(c, "VSTATE.SET", key, padded("1", len));
        for grown in [9, 2, 30, key % 40] {
            must!(c, "VSTATE.EDIT", key, "ANY PUT /a", format!("{:?}", "x".repeat(grown as usize)));
        }
    }
    primary.sync(&replica);
    let histograms = [&primary, &replica].map(|server| run!(server.client(), "INFO keysizes"));
    must!(c, "DEBUG RELOAD");
    assert_eq!(histograms, [(); 2].map(|()| run!(c, "INFO keysizes")));
    assert_eq!(histograms[0].text().contains("4K="), primary.redis_version() >= (8, 0));
}
