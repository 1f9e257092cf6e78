//! Wherever changes may have gone unrecorded, a reset follows.

use super::{RESET, Tail, counts, in_database, long, recording};
use testkit::{Client, Follower, Launch, eventually, frame, must, run, words};

/// After the reset, the feed must take a snapshot through changes of every kind.
#[track_caller]
fn assert_recovers(c: &mut Client, tail: &mut Tail) {
    tail.await_reset(c);
    let mut follower = Follower::snapshot(c, "k");
    for write in ["APPEND k x", "SET k1 {}", "VSTATE.SET k2 {}", "DEL k3"] {
        must!(c, write);
    }
    tail.catch_up(c, &mut follower, "k");
}

fn fill(c: &mut Client, version: i64) {
    for key in ["k", "k1", "k2", "k3"] {
        must!(c, "SET", key, frame(version, &long(1)));
    }
}

#[test]
fn after_a_flush() {
    let Some((_server, mut c, _)) = recording("", "changes") else { return };
    for flush in ["FLUSHALL", "FLUSHDB", "FLUSHALL ASYNC"] {
        fill(&mut c, 5);
        must!(c, flush);
        assert_eq!(run!(c, "XLEN feed"), ":1", "{flush}");
        assert_recovers(&mut c, &mut Tail::of("feed"));
    }
    c.must_multi(&[words!("SET k {}"), words!("FLUSHDB"), words!(r#"SET k1 {"@v":5}"#)]);
    let shown = Tail::of("feed").shown(&mut c);
    assert_eq!(shown, [RESET, "key k1 op create version 5 more 0 new {}"]);
}

#[test]
fn and_what_the_module_knew_of_the_keys_is_freed() {
    let Some((_server, mut c, _)) = recording("", "new") else { return };
    let before = c.stat("memory", "used_memory");
    must!(c, "EVAL", b"for n = 1, 50000 do redis.call('SET', 'k' .. n, '{}') end", 0);
    must!(c, "FLUSHALL ASYNC");
    eventually("the memory is back", || c.stat("memory", "used_memory") < before + 1_000_000);
}

#[test]
fn after_swapdb() {
    let Some((server, mut c, _)) = recording("", "changes") else { return };
    let mut other = in_database(&server, 1);
    fill(&mut c, 5);
    fill(&mut other, 6);
    let [mut first, mut second] = [(); 2].map(|()| Tail::of("feed"));
    assert_eq!([first.read(&mut c).len(), second.read(&mut other).len()], [5, 5]);
    must!(c, "SWAPDB 0 1");
    assert_recovers(&mut c, &mut second);
    assert_recovers(&mut other, &mut first);
}

#[test]
fn after_a_restart_in_which_an_entry_has_expired() {
    for (config, save) in [("", "SAVE"), ("appendonly yes\nappendfsync always", "PING")] {
        let Some((mut server, mut c, mut tail)) = recording(config, "new") else { return };
        fill(&mut c, 5);
        must!(c, "SET k9 {} EX 100");
        tail.read(&mut c);
        must!(c, save);
        server.launch.config += "\nvstate.feeds \"k feed 1gb new\"";
        server.launch.clock_shift_s = 1000;
        server.restart();
        let mut c = server.client();
        let mut shown = Vec::new();
        eventually("the feed goes on", || {
            shown.extend(tail.shown(&mut c));
            !shown.is_empty()
        });
        assert_eq!((&*shown[0], run!(c, "GET k9").to_string()), (RESET, "nil".to_owned()));
    }
}

#[test]
fn after_a_reload() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    fill(&mut c, 5);
    tail.read(&mut c);
    must!(c, "SAVE");
    fill(&mut c, 6);
    must!(c, "DEBUG RELOAD NOSAVE");
    assert_recovers(&mut c, &mut tail);
}

#[test]
fn after_a_promotion_and_until_then_a_replica_records_nothing() {
    let Some((server, mut c, mut tail)) = recording("", "new") else { return };
    let config = "replica-read-only no\nvstate.feeds \"k feed 1gb new\"";
    let replica = server.replica(Launch::new(config));
    fill(&mut c, 5);
    server.sync(&replica);
    let (mut on_replica, before) = (replica.client(), counts(&mut replica.client()));
    must!(on_replica, "SET k1", frame(9, &long(2)));
    assert_eq!(run!(on_replica, "XRANGE feed - +"), run!(c, "XRANGE feed - +"));
    assert_eq!(counts(&mut on_replica), before);
    run!(on_replica, "VSTATE.FEED k").assert_error("READONLY this is a replica");
    tail.read(&mut on_replica);
    must!(on_replica, "REPLICAOF NO ONE");
    assert_recovers(&mut on_replica, &mut tail);
}

#[test]
fn after_the_stream_is_taken_away_or_replaced() {
    let Some((_server, mut c, _)) = recording("", "new") else { return };
    for command in ["DEL feed", "UNLINK feed", "PEXPIRE feed 1", "RENAME feed old", "MOVE feed 1"] {
        fill(&mut c, 5);
        must!(c, command);
        eventually("the stream is new", || run!(c, "XLEN feed") == ":1");
        assert_recovers(&mut c, &mut Tail::of("feed"));
    }
    let mut tail = Tail::of("old");
    tail.read(&mut c);
    must!(c, "RENAME old feed");
    assert_recovers(&mut c, &mut Tail { stream: "feed", ..tail });
}

#[test]
fn after_records_could_not_be_added_which_fails_no_write() {
    let max = u64::MAX;
    for (block, cause) in [
        ("SET feed text".to_owned(), "its key holds another type than a stream"),
        (format!("XADD feed {max}-{max} f v"), "the server rejects XADD"),
    ] {
        let Some((server, mut c, _)) = recording("", "new") else { return };
        must!(c, block);
        fill(&mut c, 5);
        assert_eq!(counts(&mut c), [0, 1, 4]);
        eventually("the loss is logged", || server.log().contains("loses records"));
        assert_eq!(
            server.log().matches(&format!("in database 0 loses records: {cause}")).count(),
            1
        );
        // A follower that reads a string fails by itself. One that reads a spent stream would wait for ever.
        assert_eq!(
            run!(c, "VSTATE.FEED k").is_error("ERR the feed's stream"),
            block.starts_with("XADD")
        );
        must!(c, "DEL feed");
        assert_recovers(&mut c, &mut Tail::of("feed"));
        assert_eq!(run!(c, "VSTATE.FEED k"), "feed");
    }
}

#[test]
fn after_a_script_whose_records_would_fill_the_memory() {
    let server = Launch::new("").within_megabytes(1000).start();
    // The stream must hold a record of the long string, or a trim could take that before it is read.
    if !super::set_rules(&server, "k feed 64mb new") {
        return;
    }
    let (mut c, mut tail) = (server.client(), Tail::of("feed"));
    must!(c, "SETRANGE k 8000000 x");
    tail.read(&mut c);
    must!(c, "EVAL", b"for _ = 1, 1000 do redis.call('APPEND', KEYS[1], 'x') end", "1 k");
    assert_recovers(&mut c, &mut tail);
    assert_eq!(counts(&mut c)[2], 1000);
}

#[test]
fn with_an_id_above_any_that_a_follower_has_read() {
    let Some((server, mut c, _)) = recording("", "new") else { return };
    must!(in_database(&server, 1), "SET k {}");
    let mut follower = server.client();
    for upset in ["FLUSHALL", "FLUSHDB ASYNC", "SWAPDB 0 1", "DEL feed"].repeat(10) {
        follower.send(&words!("XREAD BLOCK 0 STREAMS feed $"));
        eventually("the follower waits", || c.stat("clients", "blocked_clients") == 1);
        c.must_pipeline(&[words!("MSET k1 1 k2 2"), words!(upset), words!("SET k3 3")]);
        let read = follower.receive()[0][1].items().to_vec();
        let mut tail = Tail { stream: "feed", after: read.last().unwrap()[0].to_string() };
        assert!(tail.shown(&mut c).contains(&RESET.to_owned()), "{upset}");
    }
}

#[test]
fn after_a_rule_is_removed_just_as_the_server_is_promoted() {
    let Some((server, _, mut tail)) = recording("", "new") else { return };
    let replica = server.replica(Launch::new("vstate.feeds \"k feed 1gb new\""));
    let mut c = replica.client();
    c.must_pipeline(&[words!("REPLICAOF NO ONE"), words!("CONFIG SET vstate.feeds", b"")]);
    tail.await_reset(&mut c);
}

#[test]
fn after_a_record_is_deleted() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    must!(c, "XGROUP CREATE feed workers $");
    for command in ["XDEL feed", "XDELEX feed IDS 1", "XACKDEL feed workers IDS 1"] {
        fill(&mut c, 5);
        must!(c, "XREADGROUP GROUP workers w STREAMS feed >");
        let reply = run!(c, command, tail.read(&mut c)[1][0]);
        if !reply.is_error("ERR unknown command") {
            assert_recovers(&mut c, &mut tail);
        }
    }
}
