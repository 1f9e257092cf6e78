//! What wakes `VSTATE.WAIT`, and what doesn't.

use crate::environment::other_types;
use std::thread;
use testkit::{Client, LUA_CAS, Launch, Server, eventually, must, run, words};

pub const ENTRY: &str = r#"SET k {"@v":5,"a":1}"#;

/// A client that is blocked in `VSTATE.WAIT <args>`.
pub fn waiter(server: &Server, db: i32, args: &str) -> Client {
    let mut c = server.client();
    must!(c, "SELECT", db);
    blocked_in(server, c, &format!("WAIT {args}"))
}

/// The client `c`, once it is blocked in `VSTATE.<command>`.
pub fn blocked_in(server: &Server, mut c: Client, command: &str) -> Client {
    let (id, mut observer) = (run!(c, "CLIENT ID").int(), server.client());
    c.send(&words!(format!("VSTATE.{command}")));
    eventually("the client blocks", || {
        let line = run!(observer, "CLIENT LIST ID", id);
        line.text()
            .split(' ')
            .any(|field| field.strip_prefix("flags=").is_some_and(|flags| flags.contains('b')))
    });
    c
}

/// Each round trip takes the server through its look at the marked keys.
#[track_caller]
pub fn assert_asleep(c: &mut Client, waiters: i64) {
    (0..3).for_each(|_| assert_eq!(c.stat("vstate", "vstate_waiters"), waiters));
}

#[test]
fn every_change_that_makes_the_witness_false_wakes_it_on_a_primary_and_a_replica() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new(""));
    let mut c = primary.client();
    must!(c, r#"SET k {"@v":8}"#);
    let dump = run!(c, "DUMP k");
    let lines = [
        "VSTATE.SET k {}",
        "VSTATE.CAS k 5 {}",
        r#"VSTATE.PATCH k 5 {"b":2}"#,
        "VSTATE.EDIT k 5 INCR /a 1",
        "VSTATE.RENEW k 5 PX 20",
        "VSTATE.DEL k 5",
        "VSTATE.TXN 1 k CAS 5 {}",
        "SET k plain",
        r#"SET k {"@v":05}"#,
        "MSET k {}",
        "SETRANGE k 6 7",
        "SETBIT k 55 0",
        "DEL k",
        "UNLINK k",
        "GETDEL k",
        "RENAME k elsewhere",
        "RENAME other k",
        "COPY other k REPLACE",
        "MOVE k 9",
        "PEXPIRE k 20",
        "PEXPIREAT k 1",
        "SUNIONSTORE k set",
        "SORT set ALPHA STORE k",
        "FLUSHALL",
        "FLUSHALL ASYNC",
        "FLUSHDB",
        "SWAPDB 0 3",
        "SWAPDB 3 0",
    ];
    let others = [
        words!("EVAL", LUA_CAS, r#"1 k 5 {"@v":6} 90000"#),
        words!("RESTORE k 0", dump, "REPLACE"),
    ];
    for change in lines.map(|line| words!(line)).iter().chain(&others) {
        for db in [0, 3] {
            c.must_pipeline(&[
                words!("FLUSHALL"),
                words!("SELECT", db),
                words!(ENTRY),
                words!(r#"SET other {"@v":7}"#),
                words!("SADD set x"),
            ]);
            primary.sync(&replica);
            let mut waiters = [&primary, &replica].map(|server| waiter(server, db, "k 5 0 GET"));
            c.must(change);
            for waiter in &mut waiters {
                let answer = waiter.receive();
                assert_eq!(
                    answer,
                    run!(c, "VSTATE.CHECK k 5 GET"),
                    "{}",
                    change.concat().escape_ascii()
                );
                assert!(answer.is_error("WRONGTYPE") || answer[0] != "OK");
            }
        }
    }
}

#[test]
fn absent_ends_when_a_key_of_any_type_appears_and_present_when_it_goes() {
    let server = Server::start();
    let mut c = server.client();
    for maker in other_types(&mut c) {
        let mut absent = waiter(&server, 0, "k ABSENT 0");
        must!(c, maker);
        absent.receive().assert_error("WRONGTYPE");
        must!(c, "DEL k");
    }
    let mut absent = waiter(&server, 0, "k ABSENT 0 GET");
    must!(c, ENTRY);
    assert_eq!(absent.receive(), r#"[EXISTS 5 {"a":1}]"#);
    assert_eq!(run!(c, "VSTATE.WAIT k 4 0"), "[STALE 5]");
    let mut present = waiter(&server, 0, "k PRESENT 0");
    must!(c, "VSTATE.SET k {}");
    assert_asleep(&mut c, 1);
    must!(c, "DEL k");
    assert_eq!(present.receive(), "[MISSING nil]");
}

#[test]
fn eviction_wakes_it() {
    let server = Server::with("maxmemory-policy allkeys-random");
    let mut c = server.client();
    must!(c, ENTRY);
    let mut waiter = waiter(&server, 0, "k 5 0");
    must!(c, "CONFIG SET maxmemory 1");
    assert_eq!(waiter.receive(), "[MISSING nil]");
    assert_eq!(c.stat("stats", "evicted_keys"), 1);
}

#[test]
fn expiry_wakes_it_even_if_the_servers_sweep_never_gets_to_the_key() {
    let server = Server::with("enable-debug-command yes");
    let mut c = server.client();
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    assert_eq!(
        c.pipeline(&[words!(ENTRY, "PX 30"), words!("VSTATE.WAIT k 5 0")])[1],
        "[MISSING nil]"
    );

    for shortening in [&format!("{ENTRY} PX 30"), "VSTATE.RENEW k 5 PX 30"] {
        must!(c, ENTRY, "PX 600000");
        let mut waiter = waiter(&server, 0, "k 5 0");
        must!(c, shortening);
        assert_eq!(waiter.receive(), "[MISSING nil]");
    }
}

#[test]
fn absent_ends_when_a_key_arrives_from_elsewhere_and_the_sender_keeps_its_database() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new(""));
    let mut c = primary.client();
    must!(c, ENTRY);
    let restore = words!("RESTORE new 0", run!(c, "DUMP k"));
    let arrivals = [
        (0, "new", restore),
        (0, "new", words!("RENAME k new")),
        (2, "new", words!("COPY k new DB 2")),
        (2, "k", words!("MOVE k 2")),
    ];
    for (db, key, arrival) in arrivals {
        c.must_pipeline(&[words!("FLUSHALL"), words!(ENTRY)]);
        primary.sync(&replica);
        let waiters =
            [&primary, &replica].map(|server| waiter(server, db, &format!("{key} ABSENT 0")));
        c.must(&arrival);
        assert!(run!(c, "CLIENT INFO").text().contains(" db=0 "));
        waiters.into_iter().for_each(|mut waiter| assert_eq!(waiter.receive(), "[EXISTS 5]"));
    }
}

#[test]
fn a_full_resync_wakes_only_those_whose_key_differs() {
    for mode in ["disabled", "swapdb"] {
        let (primary, replica) =
            (Server::start(), Server::with(&format!("repl-diskless-load {mode}")));
        let mut old_primary = Server::start();
        must!(old_primary.client(), r#"MSET same {"@v":1} changed {"@v":1} gone {"@v":1}"#);
        must!(primary.client(), r#"MSET same {"@v":1} changed {"@v":2} new {"@v":3}"#);
        let mut c = replica.client();
        must!(c, "REPLICAOF 127.0.0.1", old_primary.port);
        old_primary.sync(&replica);
        let mut waiters = ["changed 1 0", "gone 1 0", "new ABSENT 0", "same 1 0"]
            .map(|args| waiter(&replica, 0, args));

        // The new dataset takes the old one's port, since REPLICAOF would end every wait.
        must!(primary.client(), "SAVE");
        old_primary.kill();
        std::fs::copy(primary.path("dump.rdb"), old_primary.path("dump.rdb")).unwrap();
        old_primary.restart();

        for (waiter, expected) in
            waiters.iter_mut().zip(["[STALE 2]", "[MISSING nil]", "[EXISTS 3]"])
        {
            assert_eq!(waiter.receive(), expected);
        }
        c.await_waiters(1);
        assert_asleep(&mut c, 1);
        assert_eq!(replica.log().contains("Swapping active DB"), mode == "swapdb");
    }
}

#[test]
fn it_sleeps_through_changes_that_leave_the_witness_true() {
    let server = Server::with("enable-debug-command yes");
    let mut c = server.client();
    must!(c, ENTRY);
    must!(c, "SET legacy one");
    let mut waiters = ["k 5 0", "legacy 0 0", "none ABSENT 0"].map(|args| waiter(&server, 0, args));
    let changes = [
        "EXPIRE k 900",
        "VSTATE.RENEW k 5 EX 800",
        "PERSIST k",
        ENTRY,
        "APPEND k x",
        "SET legacy two",
        "DEL none",
        "SET other x",
        "SWAPDB 1 2",
        "DEBUG RELOAD",
        "SELECT 1",
        "SET k x",
        "SET none x",
        "FLUSHDB",
    ];
    assert_eq!(run!(c, "VSTATE.CAS k 4 {}"), "[STALE 5]");
    assert_asleep(&mut c, 3);
    for change in changes {
        must!(c, change);
        assert_asleep(&mut c, 3);
    }
    must!(c, "CONFIG SET vstate.legacy digest");
    assert!(waiters[1].receive()[1].number() < 0);
    c.await_waiters(2);
}

#[test]
fn it_never_sees_the_middle_of_a_multi_script_or_transaction() {
    let server = Server::with("busy-reply-threshold 1");
    let mut c = server.client();
    must!(c, ENTRY);
    let mut waiting = waiter(&server, 0, "k 5 0 GET");
    c.must_multi(&[words!("DEL k"), words!("LPUSH k x"), words!("FLUSHALL"), words!(ENTRY)]);
    assert_asleep(&mut c, 1);
    // A script this slow lets the event loop run while it is half done.
    let slow =
        "local kept = redis.call('GETDEL', 'k') for _ = 1, 2e7 do end redis.call('SET', 'k', kept)";
    assert_eq!(run!(c, "EVAL", slow.as_bytes(), 0), "nil");
    assert!(server.log().contains("Slow script"));
    assert_asleep(&mut c, 1);
    c.must_multi(&[words!(r#"SET k {"@v":6}"#), words!(r#"SET k {"@v":7}"#)]);
    assert_eq!(waiting.receive(), "[STALE 7 {}]");

    let mut waiting = waiter(&server, 0, "k 7 0");
    waiting.send(&words!("VSTATE.GET last"));
    let reply = run!(c, "VSTATE.TXN 2 k last CAS 7 {} CAS ANY {}");
    assert_eq!((&waiting.receive()[1], &waiting.receive()[0]), (&reply[1][1], &reply[2][1]));
}

#[test]
fn it_does_not_block_inside_multi_or_a_script() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, ENTRY);
    assert_eq!(
        c.multi(&[words!("VSTATE.WAIT k 5 0"), words!("VSTATE.WAIT k 4 0")]),
        "[nil [STALE 5]]"
    );
    let script = b"return {redis.call('VSTATE.WAIT', KEYS[1], 5, 0), redis.call('VSTATE.WAIT', KEYS[1], 4, 0)}";
    assert_eq!(run!(c, "EVAL", script, "1 k"), "[nil [STALE 5]]");
    let script = b"return redis.call('VSTATE.MWAIT', 2, KEYS[1], KEYS[2], 5, ARGV[1], 0)";
    assert_eq!(run!(c, "EVAL", script, "2 k none ABSENT"), "nil");
    assert_eq!(run!(c, "EVAL", script, "2 k none 1"), "[[none MISSING nil]]");
    assert_asleep(&mut c, 0);
}

#[test]
fn waiters_that_rearm_against_racing_writers_all_reach_the_final_version() {
    let server = Server::start();
    let first = run!(server.client(), "VSTATE.SET k {}").number();
    let follow = || {
        let (mut c, mut seen) = (server.client(), first);
        loop {
            let outcome = run!(c, "VSTATE.WAIT k", seen, "0 GET");
            assert!(outcome[0] == "STALE" && outcome[1].number() > seen);
            seen = outcome[1].number();
            if outcome[2] == r#"{"last":true}"# {
                return seen;
            }
        }
    };
    thread::scope(|scope| {
        let followers: Vec<_> = (0..8).map(|_| scope.spawn(follow)).collect();
        let write = |command: &'static str| {
            let mut c = server.client();
            scope.spawn(move || (0..1000).for_each(|_| must!(c, command)))
        };
        ["VSTATE.SET k {}", "VSTATE.PATCH k ANY {}", "VSTATE.TXN 1 k CAS ANY {}"]
            .map(write)
            .into_iter()
            .for_each(|writer| writer.join().unwrap());
        let last = run!(server.client(), r#"VSTATE.SET k {"last":true}"#).number();
        followers.into_iter().for_each(|follower| assert_eq!(follower.join().unwrap(), last));
    });
}

#[test]
fn a_write_by_a_client_that_was_just_woken_wakes_the_next_without_a_tick_of_the_clock() {
    let server = Server::with("hz 1\ndynamic-hz no");
    let mut c = server.client();
    let mut chain: Vec<_> =
        (0..100).map(|link| waiter(&server, 0, &format!("{link} ABSENT 0"))).collect();
    chain
        .iter_mut()
        .enumerate()
        .for_each(|(link, waiter)| waiter.send(&words!("SET", link + 1, "x")));
    must!(c, "SET 0 x");
    // With a second per link, this would outlast the client's patience.
    assert_eq!(chain[99].receive(), format!("[EXISTS {}]", crate::legacy::digest("x")));
}
