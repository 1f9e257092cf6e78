use super::{Case, add, refused};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use std::thread;
use std::time::Instant;
use testkit::eventually;

pub const CASES: &[Case] = &[
    a_wait_reports_what_ended_it,
    waiters_and_followers_stall_no_other_caller,
    a_follower_resumes_from_its_saved_id,
];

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
    assert_eq!(removal.receive(), refused("MISSING"));
    let unmet = wait(json!({"witness": "ANY", "when": [["/n", "PRESENT"]]})).receive();
    assert_eq!(unmet, refused("UNMET"));
}

/// There are more of each than a pool of the drivers has connections for ordinary calls.
fn waiters_and_followers_stall_no_other_caller(store: Store, key: &str) {
    let (entry, feed) = (store.put(key, json!({"n": 0})), format!("{key}:feed"));
    let waiters = [(); 16].map(|()| store.begin("wait", key, json!({"witness": entry["version"]})));
    let followers = [(); 16].map(|()| store.begin("follow", &feed, json!({"after": "0"})));
    let mut server = store.server(key);
    eventually("all are blocked at once", || server.stat("clients", "blocked_clients") >= 32);

    let updated = ok(store.begin("update", key, json!({"feed": feed})).changing(add));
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

    // Sent again and again, "$" would skip what comes between two calls.
    let ending = store.begin("follow", &feed, json!({"after": "$"})).receive();
    assert!(ending["error"].is_string(), "{ending}");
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
