use super::{Case, Refused, with};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use testkit::{now_ms, run};

pub const CASES: &[Case] = &[
    paths_pick_test_and_edit_records,
    defaults_bounds_and_the_servers_time_are_written,
    a_limit_keeps_the_deadline_of_its_first_hit,
    a_write_that_changes_nothing_keeps_the_version,
    was_picks_from_before_a_swap_or_a_removal,
    paths_work_in_waits_and_feeds,
];

const QUEUED: &str = r#"$.tasks[?@.state == "queued"]"#;

fn tasks() -> Value {
    json!({"tasks": [{"id": 1, "state": "done"}, {"id": 2, "state": "queued"}, {"id": 3, "state": "queued"}]})
}

fn paths_pick_test_and_edit_records(store: Store, key: &str) {
    store.put(key, tasks());
    let [ids, next, left, taken] = ["#.id", "FIRST #.id", "COUNT #", "WAS FIRST #.id"]
        .map(|source| source.replace('#', QUEUED));
    let picked = store.ok("pick", key, json!({"pick": [ids, next, left]}));
    assert_eq!(picked["value"], json!({&ids: [2, 3], &next: [2], &left: 2}));

    let claim = |when: Value| {
        let put = json!({format!("FIRST {QUEUED}.state"): "running"});
        store.ending(
            "edit",
            key,
            json!({"edit": {"when": when, "put": put, "pick": [taken, left]}}),
        )
    };
    assert_eq!(ok(claim(json!([[left, "EQ", 2]])))["value"], json!({&taken: [2], &left: 1}));
    assert_eq!(claim(json!([["NOT", QUEUED, "PRESENT"]])), Refused("UNMET"));
    assert_eq!(ok(claim(json!([["NOT", left, "GE", 2]])))["value"], json!({&taken: [3], &left: 0}));
    assert_eq!(claim(json!([])), Refused("UNMET"));

    let edit =
        json!({"put": {format!("OPTIONAL {QUEUED}.late"): true}, "remove": ["$.tasks[?@.id<3]"]});
    store.ok("edit", key, json!({"edit": edit}));
    assert_eq!(store.get(key)["value"], json!({"tasks": [{"id": 3, "state": "running"}]}));
}

fn defaults_bounds_and_the_servers_time_are_written(store: Store, key: &str) {
    store.put(key, json!({"kept": 1, "low": 5, "lower": 5, "high": 5, "higher": 5}));
    let edit = json!({
        "default": {"/kept": 2, "/new": 2}, "min": {"/low": 7, "/lower": 3}, "max": {"/high": 3, "/higher": 7},
        "put": {"/at": {"$now": 0}, "/since": {"$now": -5}, "/until": {"$now": 30_000}, "/text": "NOW"},
    });
    let before = now_ms();
    store.ok("edit", key, json!({"edit": edit}));
    let value = &store.get(key)["value"];
    let at = value["at"].as_i64().unwrap();
    assert!((before..=now_ms()).contains(&at));
    let times = json!({"at": at, "since": at - 5, "until": at + 30_000, "text": "NOW"});
    let others = json!({"kept": 1, "new": 2, "low": 5, "lower": 3, "high": 5, "higher": 7});
    assert_eq!(*value, with(times, others));

    let remove = |source| {
        let options = json!({"when": [[source, "LT", {"$now": 0}]]});
        store.ending("removeIf", key, json!({"witness": "PRESENT", "options": options}))
    };
    assert_eq!(remove("/until"), Refused("UNMET"));
    ok(remove("/since"));
}

fn a_limit_keeps_the_deadline_of_its_first_hit(store: Store, key: &str) {
    let hit = |ttl: i32| {
        let edit = json!({"when": [["NOT", "/n", "GE", 2]], "incr": {"/n": 1}});
        store.ending(
            "edit",
            key,
            json!({"witness": "ANY", "edit": edit, "options": {"ttlMs": ttl, "ifNew": true}}),
        )
    };
    ok(hit(600_000));
    ok(hit(9_000_000));
    assert_eq!(hit(600_000), Refused("UNMET"));
    let options = json!({"ttlMs": 9_000_000, "ifNew": true});
    store.ok("putIf", key, json!({"witness": "ANY", "value": {}, "options": options}));
    let mut update = store.begin("updateMany", key, json!({"keys": [key], "options": options}));
    ok(update.changing(Value::clone));
    assert!((1..=600).contains(&run!(store.server(key), "TTL", key).int()));
}

fn a_write_that_changes_nothing_keeps_the_version(store: Store, key: &str) {
    let (entry, options) = (store.put(key, json!({"n": 1})), json!({"ifChanged": true}));
    let edit =
        |n: i32| store.ok("edit", key, json!({"edit": {"max": {"/n": n}}, "options": options}));
    assert_eq!(edit(0)["version"], entry["version"]);
    let same = json!({"witness": "PRESENT", "value": {"n": 1}, "options": options});
    assert_eq!(store.ok("putIf", key, same), entry);
    for op in ["update", "updateMany"] {
        ok(store.begin(op, key, json!({"keys": [key], "options": options})).changing(Value::clone));
        assert_eq!(store.get(key), entry, "{op}");
    }
    assert_ne!(edit(2)["version"], entry["version"]);
}

fn was_picks_from_before_a_swap_or_a_removal(store: Store, key: &str) {
    store.put(key, json!({"n": 1}));
    let options = json!({"pick": ["WAS /n", "/n"]});
    let patch =
        json!({"op": "patch", "key": key, "witness": "ANY", "value": {"n": 2}, "options": options});
    let results = store.ok("commit", key, json!({"steps": [patch]}));
    assert_eq!(results[0]["value"], json!({"WAS /n": 1, "/n": 2}));
    let removed = store.ok("removeIf", key, json!({"witness": "PRESENT", "options": options}));
    assert_eq!(removed, json!({"WAS /n": 2}));
}

fn paths_work_in_waits_and_feeds(store: Store, key: &str) {
    let (feed, left) = (format!("{key}:feed"), format!("COUNT {QUEUED}"));
    store.put(key, tasks());
    let mut waiter = store.begin("wait", key, json!({"witness": "ANY", "when": [[left, "GT", 0]]}));
    let log = json!({"new": false, "old": false, "pick": [left], "fields": {}});
    let edit = json!({"put": {format!("{QUEUED}.state"): "done"}});
    store.ok("edit", key, json!({"edit": edit, "feed": feed, "log": log, "feedLength": null}));
    assert_eq!(waiter.ok(), store.get(key));
    let record = &run!(store.server(key), "XRANGE", feed, "- +")[0][1];
    assert_eq!(record.field(&left).unwrap().text(), "0");
}
