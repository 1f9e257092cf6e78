use super::{Case, refused};
use crate::driver::Store;
use serde_json::{Value, json};
use std::thread;
use testkit::must;

pub const CASES: &[Case] = &[
    values_and_versions_come_back_exactly,
    picks_tell_null_from_missing,
    one_of_many_creators_wins,
    an_edit_changes_members_and_keeps_the_ttl,
    an_edit_says_why_it_was_refused,
    contending_edits_each_get_their_own_sum,
    a_renewal_keeps_the_version,
];

fn values_and_versions_come_back_exactly(store: Store, key: &str) {
    let value = json!({"text": "é\0😀"});
    let entry = store.put(key, value.clone());
    assert_eq!(entry["value"], value);
    assert_eq!(store.get(key), entry);
    assert_eq!(run!(store.server(key), "VSTATE.GET", key)[0].text(), entry["version"]);
    store.ok("remove", key, json!({}));
    assert_eq!(store.get(key), Value::Null);
}

fn picks_tell_null_from_missing(store: Store, key: &str) {
    let pick = || store.ok("pick", key, json!({"pick": ["/none", "/a/1", "/null", "/zero"]}));
    assert_eq!(pick(), Value::Null);
    let entry = store.put(key, json!({"a": [1, {"b": "é"}], "null": null, "zero": 0}));
    let found = json!({"/a/1": {"b": "é"}, "/null": null, "/zero": 0});
    assert_eq!(pick(), json!({"version": entry["version"], "value": found}));
}

fn one_of_many_creators_wins(store: Store, key: &str) {
    let calls = [0, 1, 2, 3].map(|n| store.begin("create", key, json!({"value": {"n": n}})));
    let results = calls.map(|mut call| call.ok());
    let winners: Vec<_> = results.into_iter().filter(|entry| !entry.is_null()).collect();
    assert_eq!(winners, [store.get(key)]);
    assert!(run!(store.server(key), "PTTL", key).int() > 0);
}

fn an_edit_changes_members_and_keeps_the_ttl(store: Store, key: &str) {
    store.put(key, json!({"status": "queued", "n": 1, "tags": [], "old": true}));
    let deadline = run!(store.server(key), "PEXPIRETIME", key);
    let edit = json!({
        "when": [["/status", "IN", ["queued"]], ["/worker", "ABSENT"], ["/n", "NE", null]],
        "put": {"/status": "running"}, "incr": {"/n": 2}, "append": {"/tags": {"by": "w1"}},
        "remove": ["/old"], "pick": ["/old", "/n"],
    });
    let picked = store.ok("edit", key, json!({"edit": edit}));
    assert_eq!(picked["value"], json!({"/n": 3}));
    let value = json!({"status": "running", "n": 3, "tags": [{"by": "w1"}]});
    assert_eq!(store.get(key), json!({"version": picked["version"], "value": value}));
    assert_eq!(run!(store.server(key), "PEXPIRETIME", key), deadline);
}

fn an_edit_says_why_it_was_refused(store: Store, key: &str) {
    let edit = json!({"when": [["/n", "GT", 0]], "incr": {"/n": -1}});
    for arguments in [json!({"edit": edit}), json!({"edit": edit, "once": format!("{key}:op")})] {
        let edit = || store.begin("edit", key, arguments.clone()).receive();
        assert_eq!(edit(), refused("MISSING"));
        let entry = store.put(key, json!({"n": 0}));
        assert_eq!(edit(), refused("UNMET"));
        assert_eq!(store.get(key), entry);
        must!(store.server(key), "SET", key, r#"{"@v":1"#);
        assert_eq!(edit(), refused("MALFORMED"));
        store.ok("remove", key, json!({}));
    }
    store.put(key, json!({"n": "text"}));
    let ending = store.begin("edit", key, json!({"edit": {"incr": {"/n": 1}}})).receive();
    assert!(ending["error"].to_string().contains("BADJSON"), "{ending}");
}

fn contending_edits_each_get_their_own_sum(store: Store, key: &str) {
    store.put(key, json!({}));
    let edit = || store.ok("edit", key, json!({"edit": {"incr": {"/n": 1}, "pick": ["/n"]}}));
    let mut sums = thread::scope(|scope| {
        let work = || [(); 10].map(|()| edit()["value"]["/n"].as_i64().unwrap());
        [(); 8].map(|()| scope.spawn(work)).map(|worker| worker.join().unwrap()).concat()
    });
    sums.sort();
    assert_eq!(sums, Vec::from_iter(1..=80));
}

fn a_renewal_keeps_the_version(store: Store, key: &str) {
    let (old, entry) = (store.put(key, json!({})), store.put(key, json!({})));
    let renew = |held: &Value| {
        store.ok("renew", key, json!({"witness": held["version"], "ttlMs": 9_000_000}))
    };
    let ttl = || run!(store.server(key), "TTL", key).int();
    assert!(renew(&old) == false && ttl() <= 900);
    assert!(renew(&entry) == true && ttl() > 900);
    assert_eq!(store.get(key), entry);
    store.ok("remove", key, json!({}));
    assert_eq!(renew(&entry), false);
}
