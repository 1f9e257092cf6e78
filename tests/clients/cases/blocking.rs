use super::{Case, Refused, add, with};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use std::thread;
use std::time::Instant;
use testkit::{Client, Server, eventually, must};

pub const CASES: &[Case] = &[
    a_wait_reports_what_ended_it,
    waiters_and_followers_stall_no_other_caller,
    a_wait_can_return_the_end_of_a_lease,
    a_wait_on_many_keys_reports_those_that_changed,
    one_wait_after_another_opens_no_connection,
];

pub const ON_OWN_SERVERS: &[Case] = &[a_crowd_that_waits_uses_up_no_pool];

fn a_wait_reports_what_ended_it(store: Store, key: &str) {
    let wait = |arguments| store.begin("wait", key, arguments);
    let mut creation = wait(json!({"witness": "ABSENT"}));
    let mut two = wait(json!({"witness": "ANY", "when": [["/n", "NE", 2]]}));
    let first = store.put(key, json!({"n": 0}));
    assert_eq!(creation.ok(), first);
    assert_eq!(wait(json!({"witness": first["version"], "timeoutMs": 0})).ok(), Value::Null);

    let (mut change, mut removal) =
        (wait(json!({"witness": first["version"]})), wait(json!({"witness": "PRESENT"})));
    let second = store.put(key, json!({"n": 1}));
    assert_eq!(change.ok(), second);
    let third = store.put(key, json!({"n": 2}));
    assert_eq!(two.ok(), third);
    wait(json!({"witness": third["version"]})).cancel();

    store.ok("remove", key, json!({}));
    assert_eq!(removal.receive(), Refused("MISSING"));
    let unmet = wait(json!({"witness": "ANY", "when": [["/n", "PRESENT"]]})).receive();
    assert_eq!(unmet, Refused("UNMET"));
}

fn waiters_and_followers_stall_no_other_caller(store: Store, key: &str) {
    crowd(store, key, 16, store.server(key), json!({}));
}

/// redis-py's pool, the largest, has 100 connections by default.
fn a_crowd_that_waits_uses_up_no_pool(store: Store, key: &str) {
    let server = Server::start();
    crowd(store, key, 120, server.client(), json!({"port": server.port}));
}

/// Updates an entry while `size` calls wait for it, and as many follow its feed.
fn crowd(store: Store, key: &str, size: i64, mut server: Client, at: Value) {
    let begin = |op, key, arguments| store.begin(op, key, with(arguments, at.clone()));
    let (entry, feed) = (begin("put", key, json!({"value": {"n": 0}})).ok(), format!("{key}:feed"));
    let many = |op, key, arguments: Value| {
        Vec::from_iter((0..size).map(|_| begin(op, key, arguments.clone())))
    };
    let waiters = many("wait", key, json!({"witness": entry["version"]}));
    let followers = many("follow", &feed, json!({"after": "0"}));
    eventually("all are blocked at once", || server.stat("clients", "blocked_clients") >= 2 * size);

    let updated = ok(begin("update", key, json!({"feed": feed})).changing(add));
    for mut waiter in waiters {
        assert_eq!(waiter.ok(), updated);
    }
    thread::scope(|scope| {
        for mut follower in followers {
            assert_eq!(follower.record()["fields"]["version"], updated["version"]);
            scope.spawn(move || follower.cancel());
        }
    });
}

fn a_wait_can_return_the_end_of_a_lease(store: Store, key: &str) {
    let lease = store.put(key, json!({}));
    let wait =
        |ms| store.begin("waitChange", key, json!({"witness": lease["version"], "timeoutMs": ms}));
    assert_eq!(wait(0).ok(), Value::Null);
    let mut expiry = wait(60_000);
    must!(store.server(key), "PEXPIRE", key, 50);
    assert_eq!(expiry.ok(), json!({"key": key, "status": "MISSING", "entry": null}));
    let next = store.put(key, json!({"by": "w2"}));
    assert_eq!(wait(60_000).ok(), json!({"key": key, "status": "STALE", "entry": next}));
}

fn a_wait_on_many_keys_reports_those_that_changed(store: Store, key: &str) {
    let keys = ["a", "b", "c"].map(|name| format!("{key}:{name}"));
    let running = store.put(&keys[0], json!({"state": "running"}));
    store.put(&keys[1], json!({"state": "running"}));
    let wait = |ms| {
        let (witnesses, when) =
            (json!([running["version"], "PRESENT", "ABSENT"]), json!([["/state", "NE", "done"]]));
        store.begin(
            "waitAny",
            key,
            json!({"keys": keys, "witnesses": witnesses, "when": when, "timeoutMs": ms}),
        )
    };
    assert_eq!(wait(0).ok(), json!([]));
    let mut waiting = wait(60_000);
    store.put(&keys[1], json!({"state": "running", "progress": 1}));
    let done = json!({"key": keys[1], "status": "UNMET", "entry": store.put(&keys[1], json!({"state": "done"}))});
    assert_eq!(waiting.ok(), json!([done]));
    store.ok("remove", &keys[0], json!({}));
    assert_eq!(wait(0).ok(), json!([{"key": keys[0], "status": "MISSING", "entry": null}, done]));
}

fn one_wait_after_another_opens_no_connection(store: Store, key: &str) {
    let (entry, mut server) = (store.put(key, json!({})), store.server(key));
    let wait = || assert_eq!(store.ok("wait", key, json!({"witness": "ABSENT"})), entry);
    wait();
    let before = server.stat("stats", "total_connections_received");
    (0..20).for_each(|_| wait());
    // A cluster client may look at the topology meanwhile.
    assert!(server.stat("stats", "total_connections_received") < before + 5);
}

/// The longest timeout of a driver's client is five seconds.
pub fn no_default_timeout_ends_a_call(store: Store, key: &str) {
    let (feed, start) = (format!("{key}:feed"), Instant::now());
    let mut follower = store.begin("follow", &feed, json!({"after": "0"}));
    let ending = store.ok("wait", key, json!({"witness": "ABSENT", "timeoutMs": 6000}));
    assert_eq!(ending, Value::Null);
    assert!(start.elapsed().as_millis() >= 6000, "the wait was cut short");
    let entry = store.ok("put", key, json!({"value": {}, "feed": feed}));
    assert_eq!(follower.record()["fields"]["version"], entry["version"]);
    follower.cancel();
}
