use super::{Case, Refused, assert_ending};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use std::thread;
use testkit::run;

pub const CASES: &[Case] = &[
    each_step_gives_its_result,
    a_refusal_names_its_step_and_changes_nothing,
    an_entry_its_count_and_its_index_are_written_together,
    contending_transfers_keep_the_total,
    an_update_of_many_keys_creates_removes_and_checks,
];

fn names<const N: usize>(key: &str) -> [String; N] {
    std::array::from_fn(|i| format!("{key}:{i}"))
}

fn each_step_gives_its_result(store: Store, key: &str) {
    let k = names::<10>(key);
    let held = [2, 3, 4, 5, 6, 7].map(|i| store.put(&k[i], json!({"n": i})));
    let pick = json!({"pick": ["/n"]});
    let steps = json!([
        {"op": "put", "key": k[0], "value": {"n": 0}},
        {"op": "create", "key": k[1], "value": {"n": 1}, "ttlMs": 9_000_000},
        {"op": "putIf", "key": k[2], "witness": held[0]["version"], "value": {}},
        {"op": "edit", "key": k[3], "edit": {"incr": {"/n": 10}, "pick": ["/n"]}},
        {"op": "patch", "key": k[4], "witness": "PRESENT", "value": {"n": 14}, "options": pick},
        {"op": "check", "key": k[5], "witness": held[3]["version"], "options": pick},
        {"op": "renew", "key": k[6], "witness": "PRESENT", "ttlMs": 9_000_000},
        {"op": "removeIf", "key": k[7], "witness": held[5]["version"]},
        {"op": "check", "key": k[8], "witness": "ABSENT"},
        {"op": "emit", "key": k[9], "fields": {"event": "all done"}},
    ]);
    let feed = format!("{key}:feed");
    let results = store.ok("commit", key, json!({"steps": steps, "feed": feed}));

    let (get, mut server) = (|i: usize| store.get(&k[i]), store.server(key));
    let picked = |i, members| json!({"version": get(i)["version"], "value": members});
    let event = &run!(server, "XRANGE", k[9], "- +")[0];
    let expected = json!([
        get(0),
        get(1),
        get(2),
        picked(3, json!({"/n": 13})),
        picked(4, json!({"/n": 14})),
        picked(5, json!({"/n": 5})),
        picked(6, json!({})),
        {},
        null,
        event[0].text(),
    ]);
    assert_eq!(results, expected);
    assert_eq!([get(5), get(6), get(7)], [held[3].clone(), held[4].clone(), Value::Null]);
    assert_eq!(event[1], "[event all done]");
    assert!([1, 6].iter().all(|&i| run!(server, "TTL", k[i]).int() > 900));
    assert_eq!(run!(server, "XLEN", feed), ":6");
    assert_eq!(store.ok("commit", key, json!({"steps": []})), json!([]));
}

fn a_refusal_names_its_step_and_changes_nothing(store: Store, key: &str) {
    let [new, account, missing] = names(key);
    let entry = store.put(&account, json!({"eur": 3}));
    let steps = json!([
        {"op": "create", "key": new, "value": {}},
        {"op": "edit", "key": account, "edit": {"when": [["/eur", "GE", 5]], "incr": {"/eur": -5}, "pick": ["/eur"]}},
        {"op": "check", "key": missing, "witness": "PRESENT"},
    ]);
    let refusal = json!({
        "refused": "UNMET", "step": 1, "key": account, "version": entry["version"], "picked": {"/eur": 3},
    });
    assert_eq!(store.ending("commit", key, json!({"steps": steps})), refusal);
    assert_eq!([store.get(&new), store.get(&account)], [Value::Null, entry]);
}

fn an_entry_its_count_and_its_index_are_written_together(store: Store, key: &str) {
    let ([counts, index], mut server) = (names(key), store.server(key));
    let steps = json!([
        {"op": "create", "key": key, "value": {"id": "build_0"}, "ttlMs": 900_000},
        {"op": "count", "key": counts, "text": "builds", "into": ["/id"]},
        {"op": "index", "key": index, "text": key},
    ]);
    let results = store.ok("commit", key, json!({"steps": steps}));
    assert_eq!(results, json!([store.get(key), 1, null]));
    assert_eq!(results[0]["value"], json!({"id": "build_1"}));
    assert_eq!(run!(server, "GET", index), key);
    assert_eq!(run!(server, "PEXPIRETIME", index), run!(server, "PEXPIRETIME", key));
    assert_eq!(store.ending("commit", key, json!({"steps": steps})), Refused("EXISTS"));
    assert_eq!(run!(server, "HGET", counts, "builds"), "1");
}

fn contending_transfers_keep_the_total(store: Store, key: &str) {
    let k = names::<3>(key);
    k.iter().for_each(|key| _ = store.put(key, json!({"n": 0})));
    let transfer = |from: &str, to: &str, amount: i64| {
        let moved =
            |old: &Value, key: &str, by: i64| json!({"n": old[key]["n"].as_i64().unwrap() + by});
        let mut call = store.begin("updateMany", key, json!({"keys": [from, to]}));
        ok(call
            .changing(|old| json!({from: moved(old, from, -amount), to: moved(old, to, amount)})));
    };
    thread::scope(|scope| {
        for i in 0..3 {
            let (from, to) = (&k[i], &k[(i + 1) % 3]);
            scope.spawn(move || (0..10).for_each(|_| transfer(from, to, i as i64 + 1)));
        }
    });
    assert_eq!(k.each_ref().map(|key| store.get(key)["value"]["n"].clone()), [20, -10, -10]);

    let mut call = store.begin("updateMany", key, json!({"keys": k, "attempts": 3}));
    let ending = call.changing(|old| {
        store.put(&k[2], json!({}));
        old.clone()
    });
    assert_ending(&ending, "gaveUp", "after 3 attempts");
}

fn an_update_of_many_keys_creates_removes_and_checks(store: Store, key: &str) {
    let [read, from, to, unread] = names(key);
    store.put(&from, json!({"n": 1}));
    let (mut seen, keys) = (Vec::new(), json!({"keys": [read, from, to]}));
    let entries = ok(store.begin("updateMany", key, keys.clone()).changing(|old| {
        seen.push(old[&read].clone());
        // A key that is only read makes it start again too, whether it is created or changed.
        if seen.len() < 3 {
            store.put(&read, json!({"n": seen.len()}));
        }
        assert_eq!(old.get(&to), Some(&Value::Null));
        json!({&from: null, &to: old[&from]})
    }));
    assert_eq!(seen, [Value::Null, json!({"n": 1}), json!({"n": 2})]);
    assert_eq!(entries, json!({&read: store.get(&read), &from: null, &to: store.get(&to)}));
    assert_eq!([&store.get(&from), &store.get(&to)["value"]], [&Value::Null, &json!({"n": 1})]);

    let ending = store.begin("updateMany", key, keys).changing(|_| json!({&unread: {}}));
    assert_ending(&ending, "error", "weren't read");
}
