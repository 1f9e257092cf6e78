//! A full memory, a pause, and clients in modes that change how the server opens keys.

use super::{RESET, Tail, counts, long, recording};
use testkit::{Client, Follower, Launch, eventually, must, now_ms, run, words};

fn fill(c: &mut Client, count: usize, deadline: &str) {
    let payload = format!(r#"{{"a":"{}"}}"#, "x".repeat(10_000));
    let set = |n| words!(format!("SET k{n}"), payload, deadline);
    c.must_pipeline(&(0..count).map(set).collect::<Vec<_>>());
}

#[test]
fn an_eviction_is_recorded_and_its_record_evicts_no_other_entry() {
    let config = "maxmemory-policy volatile-lru";
    let Some((server, mut c, mut tail)) = recording(config, "new") else { return };
    assert!(super::set_rules(&server, "k feed 1mb new"));
    fill(&mut c, 2000, "EX 9000");
    let mut follower = Follower::snapshot(&mut c, "k");
    tail.read(&mut c);
    let used = c.stat("memory", "used_memory");
    must!(c, "CONFIG SET maxmemory", used - 300_000);
    eventually("there is room", || run!(c, "SET outside 1") == "+OK");
    tail.catch_up(&mut c, &mut follower, "k");
    let evicted = c.stat("stats", "evicted_keys");
    assert_eq!(follower.seen["evicted"] as i64, evicted);
    assert!((10..100).contains(&evicted), "{evicted}");
}

#[test]
fn nor_does_that_of_a_short_entry() {
    let config = "maxmemory-policy volatile-random\nmaxmemory-eviction-tenacity 100";
    let Some((server, mut c, _)) = recording(config, "new") else {
        return;
    };
    assert!(super::set_rules(&server, "k feed 100kb new"));
    c.must_pipeline(
        &(0..20_000).map(|n| words!(format!("SETEX k{n} 9000 short"))).collect::<Vec<_>>(),
    );
    let used = c.stat("memory", "used_memory");
    must!(c, "CONFIG SET maxmemory", used - 100_000);
    eventually("there is room", || run!(c, "SET outside 1") == "+OK");
    must!(c, "CONFIG SET maxmemory 0");
    let evicted = c.stat("stats", "evicted_keys");
    assert!((1..5000).contains(&evicted), "{evicted}");
    assert_eq!(counts(&mut c), [20_000 + evicted, 1, 0]);
}

#[test]
fn a_deletion_is_recorded_when_the_memory_is_full() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    must!(c, r#"SET k {"@v":5}"#);
    must!(c, "CONFIG SET maxmemory 1");
    run!(c, "SET k {}").assert_error("OOM");
    must!(c, "DEL k");
    assert_eq!(tail.shown(&mut c)[1..], ["key k op delete previous 5 more 0 old {} cause removed"]);
}

#[test]
fn a_stream_that_is_evicted_begins_again_with_a_reset() {
    let config = "maxmemory-policy allkeys-random";
    let Some((server, mut c, _)) = recording(config, "new") else { return };
    let replica = server.replica(Launch::new(""));
    must!(c, "CONFIG SET maxmemory", c.stat("memory", "used_memory") + 2_000_000);
    let payload = format!(r#"{{"a":"{}"}}"#, "x".repeat(10_000));
    for n in 0..2000 {
        let reply = run!(c, format!("SET k{n}"), payload);
        assert!(reply == "+OK" || reply.is_error("OOM"), "{reply}");
    }
    must!(c, "CONFIG SET maxmemory 0");
    let mut tail = Tail::of("feed");
    must!(c, "SET k {}");
    assert!(counts(&mut c)[1] > 1 && tail.shown(&mut c)[0] == RESET);
    server.sync(&replica);
    assert_eq!(run!(replica.client(), "DBSIZE"), run!(c, "DBSIZE"));
    assert!(run!(replica.client(), "XRANGE feed - +") == run!(c, "XRANGE feed - +"));
    let mut follower = Follower::snapshot(&mut c, "k");
    fill(&mut c, 2000, "");
    tail.catch_up(&mut c, &mut follower, "k");
}

#[test]
fn many_keys_that_expire_at_once_each_have_a_record() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    c.must_pipeline(
        &(0..10_000).map(|n| words!(format!("SET k{n} {{}} PX 1"))).collect::<Vec<_>>(),
    );
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 1");
    eventually("all have expired", || run!(c, "DBSIZE") == ":1");
    let mut follower = Follower::default();
    tail.catch_up(&mut c, &mut follower, "k");
    assert_eq!(follower.seen["expired"], 10_000);
}

#[test]
fn nothing_is_written_during_a_pause_and_nothing_is_missed() {
    let config = "enable-module-command yes";
    let Some((server, mut c, mut tail)) = recording(config, "new") else { return };
    let replica = server.replica(Launch::new(""));
    must!(c, r#"SET outside {"@v":5}"#);
    c.must_pipeline(&[words!("SET k {} PX 200"), words!("CLIENT PAUSE 60000 WRITE")]);
    let mut writer = server.client();
    writer.send(&words!("RENAME outside k2"));
    assert!(super::set_rules(&server, "k feed 1gb new l second 1gb new"));
    run!(c, "MODULE UNLOAD vstate").assert_error("ERR");
    // Several of the server's ticks.
    let (start, before) = (now_ms(), run!(c, "XLEN feed"));
    eventually("time has passed", || run!(c, "EXISTS k") == ":0" && now_ms() > start + 400);
    assert_eq!((run!(c, "XLEN feed"), run!(c, "EXISTS second").int()), (before, 0));
    must!(c, "CLIENT UNPAUSE");
    assert_eq!(writer.receive(), "+OK");
    Tail::of("second").await_reset(&mut c);
    let mut follower = Follower::default();
    tail.catch_up(&mut c, &mut follower, "k");
    assert_eq!((follower.seen["expired"], follower.entry("k2").to_string()), (1, "[5 {}]".into()));
    server.sync(&replica);
    assert_eq!(run!(replica.client(), "XRANGE feed - +"), run!(c, "XRANGE feed - +"));
}

#[test]
fn a_write_that_ends_after_its_own_pause_has_begun_gets_a_reset_later() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    c.must_multi(&[words!("SET k {}"), words!("CLIENT PAUSE 60000 WRITE")]);
    assert_eq!((tail.read(&mut c).len(), counts(&mut c)[2]), (0, 1));
    must!(c, "CLIENT UNPAUSE");
    tail.await_reset(&mut c);
}

#[test]
fn a_client_that_touches_no_key_or_caches_them_is_recorded_like_any_other() {
    let config = "maxmemory-policy volatile-random";
    let Some((server, mut c, mut tail)) = recording(config, "changes") else { return };
    let mut odd = server.client();
    odd.must_pipeline(&[words!("CLIENT NO-TOUCH ON"), words!("CLIENT TRACKING ON BCAST")]);
    for write in ["SET k 1", "INCR k", "RENAME k k1", "SET k2 1 PX 1", "SET k3 1 EX 900"] {
        must!(odd, write);
    }
    must!(odd, "VSTATE.SET k4", long(1), "PX 1");
    eventually("two have expired", || run!(odd, "EXISTS k2 k4") == ":0");
    must!(odd, "CONFIG SET maxmemory 1");
    eventually("one is evicted", || run!(odd, "EXISTS k3") == ":0");
    must!(odd, "CONFIG SET maxmemory 0");
    let mut follower = Follower::default();
    tail.catch_up(&mut c, &mut follower, "k");
    assert_eq!([follower.seen["expired"], follower.seen["evicted"]], [2, 1]);
}

#[test]
fn such_a_client_may_bring_keys_between_evictions() {
    let config = "maxmemory-policy volatile-lru\nlazyfree-lazy-eviction no";
    let Some((_server, mut c, mut tail)) = recording(config, "new") else { return };
    let spare = |n| words!(format!("SETEX spare{n} 900"), "x".repeat(5000));
    c.must_pipeline(&(0..2000).map(spare).collect::<Vec<_>>());
    c.must_pipeline(&[words!("SET outside {}"), words!("CLIENT NO-TOUCH ON")]);
    let used = c.stat("memory", "used_memory");
    must!(c, "CONFIG SET maxmemory", used);
    let pair =
        |n| [words!(format!("SETRANGE large{n} 100000 x")), words!(format!("COPY outside k{n}"))];
    c.must_pipeline(&(0..20).flat_map(pair).collect::<Vec<_>>());
    let mut follower = Follower::default();
    tail.catch_up(&mut c, &mut follower, "k");
    assert!(follower.seen["create"] == 20 && c.stat("stats", "evicted_keys") > 100);
}

#[test]
fn recording_a_long_string_counts_as_no_hit_or_miss() {
    let Some((_server, mut c, _)) = recording("", "new") else { return };
    let writes = [words!("SET k1", long(1)), words!("SET k1", long(2)), words!("DEL k1")];
    must!(c, "CONFIG RESETSTAT");
    c.must_pipeline(&writes);
    assert_eq!(["hits", "misses"].map(|name| c.stat("stats", &format!("keyspace_{name}"))), [0, 0]);
}
