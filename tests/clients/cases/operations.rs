use super::{Case, Refused, add, assert_ending, with};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use std::thread;
use testkit::{must, now_ms, run};

pub const CASES: &[Case] = &[
    values_and_versions_come_back_exactly,
    picks_tell_null_from_missing,
    one_of_many_creators_wins,
    an_edit_changes_members_and_keeps_the_ttl,
    an_operand_that_is_text_stays_text,
    an_edit_says_why_it_was_refused,
    contending_edits_each_get_their_own_sum,
    a_renewal_keeps_the_version,
    a_write_at_a_version_is_refused_with_the_current_state,
    each_write_sets_or_keeps_the_ttl,
    a_misspelled_edit_changes_nothing,
    a_malformed_entry_is_refused_and_not_decoded,
    a_payload_that_cannot_be_decoded_is_named,
    json_that_an_editor_has_saved_is_read_and_updated,
    a_version_tells_its_time,
    decimals_and_large_integers_survive,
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

fn an_operand_that_is_text_stays_text(store: Store, key: &str) {
    store.put(key, json!({}));
    for text in ["", "7", "GET", "a\",\"b\":\"\\", "é\0\r\n😀"] {
        store.ok("edit", key, json!({"edit": {"put": {"/a": text}}}));
        assert_eq!(store.get(key)["value"], json!({"a": text}));
    }
}

fn an_edit_says_why_it_was_refused(store: Store, key: &str) {
    let edit = json!({"when": [["/n", "GT", 0]], "incr": {"/n": -1}});
    for arguments in [json!({"edit": edit}), json!({"edit": edit, "once": format!("{key}:op")})] {
        let edit = || store.begin("edit", key, arguments.clone()).receive();
        assert_eq!(edit(), Refused("MISSING"));
        let entry = store.put(key, json!({"n": 0}));
        assert_eq!(edit(), Refused("UNMET"));
        assert_eq!(store.get(key), entry);
        must!(store.server(key), "SET", key, r#"{"@v":1"#);
        assert_eq!(edit(), Refused("MALFORMED"));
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

fn a_write_at_a_version_is_refused_with_the_current_state(store: Store, key: &str) {
    for op in ["putIf", "edit", "removeIf"] {
        let (old, entry) = (store.put(key, json!({"n": 0})), store.put(key, json!({"n": 1})));
        let write = |held: &Value, n: i32| {
            let options = json!({"when": [["/n", "EQ", n]], "pick": ["/n", "/none"]});
            let arguments = match op {
                "edit" => json!({"edit": with(options, json!({"incr": {"/n": 1}}))}),
                _ => json!({"options": options, "value": {"n": 2}}),
            };
            store.ending(op, key, with(arguments, json!({"witness": held["version"]})))
        };
        let current =
            json!({"key": key, "version": entry["version"], "picked": {"/n": 1}, "step": 0});
        assert_eq!(write(&old, 1), with(json!({"refused": "STALE"}), current.clone()));
        assert_eq!(write(&entry, 0), with(json!({"refused": "UNMET"}), current));
        assert_eq!(store.get(key), entry);

        let written = ok(write(&entry, 1));
        let expected = json!({"version": written["version"], "value": {"n": 2}});
        assert_eq!(store.get(key), if op == "removeIf" { Value::Null } else { expected });
        store.ok("remove", key, json!({}));
        let missing =
            json!({"refused": "MISSING", "key": key, "version": null, "picked": {}, "step": 0});
        assert_eq!(write(&entry, 1), missing);
    }
}

fn each_write_sets_or_keeps_the_ttl(store: Store, key: &str) {
    let hours = || (run!(store.server(key), "PTTL", key).int() + 1_800_000) / 3_600_000;
    let write = |op, more: Value| {
        let arguments = json!({"value": {"n": 0}, "witness": "PRESENT", "keys": [key]});
        let edit = if op == "edit" { json!({"edit": {"incr": {"/n": 1}}}) } else { json!({}) };
        let change = |old: &Value| if op == "update" { add(old) } else { old.clone() };
        ok(store.begin(op, key, with(with(arguments, edit), more)).changing(change));
    };
    write("create", json!({"ttlMs": 7_200_000}));
    assert_eq!(hours(), 2);
    for op in ["putIf", "update", "updateMany", "edit"] {
        write(op, json!({"options": {"ttlMs": 10_800_000}}));
        assert_eq!(hours(), 3, "{op}");
        // The Jedis store has a TTL of its own, which every write of a whole value sets.
        write(op, json!({"ttlMs": 3_600_000}));
        assert_eq!(hours(), if store.name == "jedis" && op != "edit" { 1 } else { 3 }, "{op}");
        write("put", json!({"ttlMs": 7_200_000}));
        assert_eq!(hours(), 2);
    }
}

fn a_misspelled_edit_changes_nothing(store: Store, key: &str) {
    let entry = store.put(key, json!({"n": 0}));
    for fault in [json!({"set": {"/a": 1}}), json!({"when": [["/n", "EQUALS", 0]]})] {
        let ending =
            store.ending("edit", key, json!({"edit": with(fault, json!({"incr": {"/n": 1}}))}));
        assert!(ending["error"].is_string(), "{ending}");
    }
    assert_eq!(store.get(key), entry);
}

/// What a store gives for `{"n":1}` without a frame: its version is its digest.
fn legacy_entry(store: Store, key: &str) -> Value {
    let digest = run!(store.server(key), "VSTATE.GET", key)[0].number();
    assert!(digest < 0);
    json!({"version": digest.to_string(), "value": {"n": 1}})
}

fn a_malformed_entry_is_refused_and_not_decoded(store: Store, key: &str) {
    for stored in [&br#"{"@v":99999999999999999999,"n":1}"#[..], b""] {
        must!(store.server(key), "SET", key, stored);
        assert_eq!(store.ending("get", key, json!({})), Refused("MALFORMED"));
        assert_eq!(store.ending("getMany", key, json!({"keys": [key]})), Refused("MALFORMED"));
        assert_eq!(store.ending("wait", key, json!({"witness": "ABSENT"})), Refused("MALFORMED"));
        assert_eq!(store.put(key, json!({})), store.get(key));
    }
    must!(store.server(key), "SET", key, r#"{"n":1}"#);
    assert_eq!(store.get(key), legacy_entry(store, key));
}

fn a_payload_that_cannot_be_decoded_is_named(store: Store, key: &str) {
    let broken = format!("{key}:broken");
    store.put(key, json!({}));
    must!(store.server(key), "VSTATE.SET", broken, r#"{"n":1,}"#);
    for (op, key) in [("get", &*broken), ("update", &broken), ("getMany", key), ("scan", key)] {
        let ending = store.ending(op, key, json!({"keys": [key, broken]}));
        assert_ending(&ending, "error", &broken);
    }
}

fn json_that_an_editor_has_saved_is_read_and_updated(store: Store, key: &str) {
    for saved in ["\u{feff}{\"n\":1}", "\r\n{\r\n\t\"n\": 1\r\n}\r\n"] {
        must!(store.server(key), "SET", key, saved.as_bytes());
        let entry = legacy_entry(store, key);
        assert_eq!(store.get(key), entry);
        assert_eq!(store.ok("scan", key, json!({})), json!([[key, entry]]));
        let updated = ok(store.begin("update", key, json!({})).changing(add));
        assert_eq!(updated["value"], json!({"n": 2}));
    }
}

fn a_version_tells_its_time(store: Store, key: &str) {
    let time = |version: &Value| store.ok("time", key, json!({"witness": version}));
    let (before, entry) = (now_ms(), store.put(key, json!({})));
    assert!((before..=now_ms()).contains(&time(&entry["version"]).as_i64().unwrap()));
    assert_eq!([time(&json!("0")), time(&json!("-7"))], [Value::Null, Value::Null]);
}

/// The driver has a type of its own for the account, and adds to both numbers.
fn decimals_and_large_integers_survive(store: Store, key: &str) {
    let account = r#"{"id":9007199254740994,"balance":0.10000000000000000001}"#;
    must!(store.server(key), "VSTATE.SET", key, account);
    let sums = ["9007199254740995", "0.30000000000000000002"];
    assert_eq!(store.ok("exact", key, json!({})), json!(sums));
    let stored = run!(store.server(key), "VSTATE.GET", key, "PICK /id PICK /balance");
    assert_eq!(stored[1], format!("[{}]", sums.join(" ")));
}
