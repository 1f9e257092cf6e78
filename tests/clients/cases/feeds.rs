use super::{Case, add, assert_ending, increment, with};
use crate::driver::{Call, Store, ok};
use crate::network::{KEEP_COPY, marker};
use serde_json::{Value, json};
use testkit::{Client, eventually, must, run, words};

pub const CASES: &[Case] = &[
    a_follower_resumes_from_its_saved_id,
    a_feed_logs_and_keeps_what_it_is_told_to,
    a_follower_can_start_at_the_end,
    a_follower_can_start_at_a_time,
    a_gap_is_an_error,
    a_follower_may_delete_what_it_has_handled,
    the_end_is_where_it_was_at_the_call,
    a_feed_is_bounded_by_bytes,
    a_length_of_zero_wipes_no_stream,
    each_write_reaches_its_own_stores_feed_or_none_applies,
];

fn a_follower_resumes_from_its_saved_id(store: Store, key: &str) {
    let feed = format!("{key}:feed");
    let write = |op, mut arguments: Value| {
        arguments["feed"] = feed.as_str().into();
        ok(store.begin(op, key, arguments).changing(add))["version"].clone()
    };
    let mut follower = store.begin("follow", &feed, json!({"after": "0"}));
    let created = write("create", json!({"value": {"n": 0}}));
    let first = follower.record();
    let fields =
        json!({"key": key, "op": "create", "version": created, "more": "0", "new": r#"{"n":0}"#});
    assert_eq!(first["fields"], fields);
    follower.cancel();

    assert_eq!(write("create", json!({"value": {}})), Value::Null);
    let mut missed = vec![
        write("put", json!({"value": {"n": 1}})),
        write("update", json!({"once": format!("{key}:op")})),
    ];
    // More than a store reads at a time.
    missed.extend((0..101).map(|_| write("edit", json!({"edit": {"incr": {"/n": 1}}}))));
    let mut follower = store.begin("follow", &feed, json!({"after": first["id"]}));
    for version in missed {
        assert_eq!(follower.record()["fields"]["version"], version);
    }
    write("remove", json!({}));
    assert_eq!(follower.record()["fields"]["op"], "delete");
    follower.cancel();
}

fn a_feed_logs_and_keeps_what_it_is_told_to(store: Store, key: &str) {
    let (feed, mut server) = (format!("{key}:feed"), store.server(key));
    let log = json!({"new": false, "old": true, "pick": ["/n"], "fields": {"by": "w 1"}});
    let put = |length: Value| {
        store.ok(
            "put",
            key,
            json!({"value": {"n": 1}, "feed": feed, "log": log, "feedLength": length}),
        )
    };
    let (old, new) = (store.put(key, json!({"n": 0})), put(Value::Null));
    let fields = json!({
        "key": key, "op": "update", "version": new["version"], "previous": old["version"],
        "more": "0", "old": r#"{"n":0}"#, "/n": "1", "by": "w 1",
    });
    let mut follower = store.begin("follow", &feed, json!({"after": "0"}));
    assert_eq!(follower.record()["fields"], fields);
    follower.cancel();

    server.must_pipeline(&vec![words!("XADD", feed, "* a b"); 500]);
    put(Value::Null);
    assert_eq!(run!(server, "XLEN", feed), ":502");
    put(json!(200));
    // The server trims whole nodes, of up to 100 records.
    assert!((200..300).contains(&run!(server, "XLEN", feed).int()));
}

/// Adds a record, and trims the feed to exactly `length` in the same step.
fn append(store: Store, feed: &str, length: i32) -> Value {
    run!(store.server(feed), "XADD", feed, "MAXLEN", length, "* a b").text().into()
}

fn waiting(server: &mut Client) -> usize {
    let clients = run!(server, "CLIENT LIST");
    let waits = |client: &&str| client.contains("flags=b") && client.contains("cmd=xread");
    clients.text().lines().filter(waits).count()
}

/// Gives the follower once it has read all that there is.
fn caught_up(store: Store, feed: &str, after: &Value) -> Call {
    let mut server = store.server(feed);
    eventually("no other follower waits", || waiting(&mut server) == 0);
    let follower = store.begin("follow", feed, json!({"after": after}));
    eventually("the follower waits", || waiting(&mut server) == 1);
    follower
}

fn a_follower_can_start_at_the_end(store: Store, key: &str) {
    let feed = format!("{key}:feed");
    assert_eq!(store.ok("position", &feed, json!({})), "0-0");
    // At first there is no stream, then it has a record, and then it is trimmed to nothing.
    for length in [9, 0, 9] {
        let mut follower = caught_up(store, &feed, &json!("$"));
        let id = append(store, &feed, 9);
        assert_eq!(follower.record()["id"], id);
        follower.cancel();
        must!(store.server(key), "XTRIM", feed, "MAXLEN", length);
        assert_eq!(store.ok("position", &feed, json!({})), id);
    }
}

fn the_end_is_where_it_was_at_the_call(store: Store, key: &str) {
    let feed = format!("{key}:feed");
    // At first there is no stream, and then it has records.
    for _ in 0..2 {
        let mut follower = store.begin("follow", &feed, json!({"after": "$", "hold": true}));
        assert_eq!(follower.receive(), json!({"called": true}));
        let written = [(); 2].map(|()| store.ok("put", key, json!({"value": {}, "feed": feed})));
        follower.send(json!({}));
        for entry in written {
            assert_eq!(follower.record()["fields"]["version"], entry["version"]);
        }
        follower.cancel();
    }
}

fn a_feed_is_bounded_by_bytes(store: Store, key: &str) {
    let (feed, marker) = (format!("{key}:feed"), marker(KEEP_COPY));
    store.ok("edit", key, with(increment(&marker), json!({"feed": feed})));
    let sent = String::from_utf8(store.rig.network.copy_of(&marker).unwrap()).unwrap();
    assert!(sent.contains("MAXBYTES\r\n$9\r\n134217728\r\n") && !sent.contains("MAXLEN"), "{sent}");

    let large = json!({"value": {"text": "x".repeat(20_000)}, "feed": feed, "feedBytes": 200_000});
    (0..40).for_each(|_| _ = store.ok("put", key, large.clone()));
    let length = run!(store.server(key), "XLEN", feed).int();
    assert!((5..=20).contains(&length), "{length}");
}

/// It is an error, or where 0 is the language's way to say so, no length.
fn a_length_of_zero_wipes_no_stream(store: Store, key: &str) {
    let (feed, mut server) = (format!("{key}:feed"), store.server(key));
    server.must_pipeline(&vec![words!("XADD", feed, "* a b"); 300]);
    let emit = json!({"op": "emit", "key": feed, "fields": {"a": "b"}, "length": 0});
    let log = json!({"new": true, "old": false, "pick": [], "fields": {}});
    let endings = [
        store.ending("commit", key, json!({"steps": [emit]})),
        store.ending("put", key, json!({"value": {}, "feed": feed, "log": log, "feedLength": 0})),
    ];
    let added = endings.iter().filter(|ending| ending.get("error").is_none()).count();
    assert_eq!(run!(server, "XLEN", feed).int(), 300 + added as i64);
}

fn each_write_reaches_its_own_stores_feed_or_none_applies(store: Store, key: &str) {
    let [ours, theirs, other] = ["ours", "theirs", "other"].map(|name| format!("{key}:{name}"));
    let put = |key: &str, feed: Value| json!({"op": "put", "key": key, "value": {}, "feed": feed});
    let commit = |steps: Value| store.ending("commit", key, json!({"steps": steps, "feed": ours}));
    let lengths = || [&ours, &theirs].map(|feed| run!(store.server(key), "XLEN", feed).int());
    for feed in [json!(theirs), Value::Null] {
        let ending = commit(json!([put(key, json!(ours)), put(&other, feed)]));
        assert_ending(&ending, "error", "different feeds");
    }
    assert_eq!((store.get(key), lengths()), (Value::Null, [0, 0]));

    let check = json!({"op": "check", "key": key, "witness": "ABSENT"});
    ok(commit(json!([check, put(&other, json!(theirs))])));
    assert_eq!(lengths(), [0, 1]);
    ok(commit(json!([put(key, json!(ours)), put(&other, json!(ours))])));
    ok(commit(json!([put(key, Value::Null)])));
    assert_eq!(lengths(), [2, 1]);
}

fn a_follower_can_start_at_a_time(store: Store, key: &str) {
    let (feed, mut server) = (format!("{key}:feed"), store.server(key));
    let follow = |ms: &str| store.begin("follow", &feed, json!({"after": ms}));
    let starts_with = |ms, id: &str| {
        let mut follower = follow(ms);
        assert_eq!(follower.record()["id"], id);
        follower
    };
    must!(server, "XADD", feed, "20-1 a b");
    let mut early = starts_with("10", "20-1");
    must!(server, "XADD", feed, "40-1 a b");
    assert_eq!(early.record()["id"], "40-1");
    early.cancel();
    starts_with("30", "40-1").cancel();
    must!(server, "XTRIM", feed, "MAXLEN 1");
    assert_ending(&follow("10").receive(), "gap", "take a new snapshot");
}

/// If it has read to the end, nothing can be missing after the record that it has deleted.
fn a_follower_may_delete_what_it_has_handled(store: Store, key: &str) {
    let (feed, mut server) = (format!("{key}:feed"), store.server(key));
    let add = |count| vec![words!("XADD", feed, "* a b"); count];
    eventually("no other follower waits", || waiting(&mut server) == 0);
    server.must_pipeline(&add(90));
    let mut follower = store.begin("follow", &feed, json!({"after": "0", "step": true}));
    for (count, next) in [(90, 1), (1, 1), (1, 20), (20, 1)] {
        for _ in 0..count {
            let record = follower.record();
            must!(server, "XDEL", feed, record["id"].as_str().unwrap());
            follower.send(json!({}));
        }
        eventually("the follower waits", || waiting(&mut server) == 1);
        // The first of these wakes it.
        server.must_pipeline(&add(next));
    }
    follower.record();
    follower.send(json!({"last": true}));
    follower.cancel();
}

fn a_gap_is_an_error(store: Store, key: &str) {
    let feed = format!("{key}:feed");
    let follow = |after: &Value| store.begin("follow", &feed, json!({"after": after}));
    let is_gap =
        |mut follower: Call| assert_ending(&follower.receive(), "gap", "take a new snapshot");
    let burst = || store.server(key).must_multi(&vec![words!("XADD", feed, "MAXLEN 1 * a b"); 2]);

    // While it waits for its first record, and while it waits for a later one.
    let follower = caught_up(store, &feed, &json!("0"));
    burst();
    is_gap(follower);
    let saved = store.ok("position", &feed, json!({}));
    let follower = caught_up(store, &feed, &saved);
    burst();
    is_gap(follower);

    // While it was away. Only "0" asks for whatever is left.
    let oldest = append(store, &feed, 1);
    is_gap(follow(&saved));
    is_gap(follow(&json!("0-0")));
    let mut follower = follow(&json!("0"));
    assert_eq!(follower.record()["id"], oldest);
    must!(store.server(key), "DEL", feed);
    is_gap(follower);
}
