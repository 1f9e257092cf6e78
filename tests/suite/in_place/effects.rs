//! Each way of writing under `in-place`, beside the `SET` that it must be indistinguishable from.

use super::{changes_in_place, launch, native_sets, padded, splices};
use crate::native::{Effects, Stage};
use crate::wait::waiter;
use testkit::{Client, Documents, Launch, eventually, frame, must, run, words};

/// The entry `k` at version 5, and an edit of it, with how many native `SET`s and splices it takes.
fn ways() -> [(String, String, (i64, i64)); 7] {
    let entry =
        |len| format!("SET k {} EX 1000", str::from_utf8(&frame(5, &padded("1", len))).unwrap());
    let edit = |len| format!("VSTATE.EDIT k 5 PUT /a {:?}", "x".repeat(len));
    [
        (entry(116), format!("VSTATE.EDIT k 5 PUT /pad {:?}", "y".repeat(120)), (0, 0)),
        (entry(100), format!("VSTATE.CAS k 5 {}", padded("2", 85)), (0, 0)),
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
        let sets = if changes_in_place(&mut c) { sets } else { 1 };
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
                expected.dirty += sets * sent;
                assert_eq!(effects, expected, "{command:.40} {expiry} on {}", observed.port);
            }
        }
        stage.assert_like(&setup, &format!("{command} PXAT 1"), "SET k x PXAT 1");
    }
}

#[test]
fn a_splice_that_does_not_match_has_no_effect() {
    let stage = Stage::writing("in-place");
    for expected in ["6 14", "5 15"] {
        let splice = words!("VSTATE.SPLICE k", expected, "6,1,1:7;");
        let (reply, effects) = stage.observe(r#"SET k {"@v":5,"a":1} EX 1000"#, &splice);
        reply.assert_error("ERR nothing was spliced");
        assert_eq!(effects, Effects::default());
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

#[test]
fn noloop_spares_a_writer_its_own_invalidation_except_from_a_set_in_broadcast_mode() {
    for write in ["native", "in-place"] {
        let server = Launch { write, ..launch("") }.start();
        must!(server.client(), "VSTATE.SET k", padded("1", 9000));
        for mode in ["", "BCAST"] {
            let mut c = server.client();
            let runs_set = write == "native" || !changes_in_place(&mut c);
            must!(c, "HELLO 3");
            must!(c, "CLIENT TRACKING ON NOLOOP", mode);
            must!(c, "VSTATE.CHECK k ANY");
            must!(c, "VSTATE.EDIT k ANY INCR /a 1");
            let is_told = run!(c, "PING") != "+PONG";
            assert_eq!(is_told, runs_set && mode == "BCAST", "{write} {mode}");
        }
    }
}

/// From Redis 8.6, keys can be evicted by when they were last modified. Elsewhere this is about LRU.
#[test]
fn a_write_counts_as_a_modification_for_eviction() {
    let server = launch("").start();
    let mut c = server.client();
    let has_policy = run!(c, "CONFIG SET maxmemory-policy allkeys-lrm") == "+OK";
    assert_eq!(has_policy, server.redis_version() >= (8, 6));
    for (setup, command, _) in ways() {
        must!(c, setup);
        must!(c, "RESTORE k 0", run!(c, "DUMP k"), "REPLACE IDLETIME 5000");
        assert!(run!(c, "OBJECT IDLETIME k").int() >= 5000);
        must!(c, command);
        assert!(run!(c, "OBJECT IDLETIME k").int() < 100, "{command:.40}");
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

/// From Redis 8.4, a cluster's node can keep count of the memory of each slot.
#[test]
fn no_memory_is_left_on_the_books_once_the_keys_are_gone() {
    let counts = launch("").start().redis_version() >= (8, 4);
    let stats = if counts { "cluster-slot-stats-enabled yes" } else { "" };
    let bus = testkit::free_port();
    let server = launch(&format!("cluster-enabled yes\ncluster-port {bus}\n{stats}")).start();
    let mut c = server.client();
    must!(c, "CLUSTER ADDSLOTSRANGE 0 16383");
    eventually("the cluster is up", || run!(c, "CLUSTER INFO").text().contains("state:ok"));
    let empty = run!(c, "INFO keysizes");
    c.must_pipeline(&Documents::new(5).writes(600));
    must!(c, "VSTATE.SET {b}large", padded("1", 1_500_000));
    must!(c, "VSTATE.EDIT {b}large ANY PUT /a 1234");
    let slot = run!(c, "CLUSTER KEYSLOT {b}").int();
    let memory = |c: &mut Client| {
        counts.then(|| {
            let stats = run!(c, "CLUSTER SLOT-STATS SLOTSRANGE", slot, slot);
            stats[0][1].field("memory-bytes").unwrap().int()
        })
    };
    assert!(memory(&mut c).is_none_or(|bytes| bytes > 1_500_000));
    run!(c, "KEYS *").items().iter().for_each(|key| must!(c, "DEL", key));
    assert_eq!(memory(&mut c).unwrap_or(0), 0);
    assert_eq!(run!(c, "INFO keysizes"), empty);
}
