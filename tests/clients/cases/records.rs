//! Edits that choose their records with `FOR`.

use super::{Case, Refused, assert_ending, with};
use crate::driver::{Store, ok};
use crate::network::{KEEP_COPY, LOSE_REPLY, marker};
use serde_json::{Value, json};
use testkit::{must, run};

pub const CASES: &[Case] = &[
    a_claim_takes_a_batch_and_tells_which,
    picked_records_are_decoded_exactly_also_from_a_refusal,
    an_optional_choice_may_be_empty,
    or_starts_a_record_that_is_missing,
    only_chosen_stands_for_the_record,
    a_path_from_a_record_takes_any_name,
    a_transaction_is_refused_for_a_step_without_a_record,
    a_resend_tells_what_the_first_send_claimed,
    a_feed_has_a_member_as_it_was,
    a_bad_choice_is_an_error_and_is_not_sent,
];

const QUEUED: &str = r#"$.tasks[?@.state == "queued"]"#;

fn queue(store: Store, key: &str, count: i32) -> Value {
    let tasks = (1..=count).map(|id| json!({"id": id, "state": "queued"}));
    store.put(key, json!({"tasks": Value::from_iter(tasks)}))
}

fn claim(most: i32, owner: &str) -> Value {
    let put = json!({"@.state": "running", "@.owner": owner});
    json!({"for": QUEUED, "first": most, "put": put, "pick": ["@.id"]})
}

fn edit(store: Store, key: &str, edit: Value) -> Value {
    store.ending("edit", key, json!({"edit": edit}))
}

fn picks(store: Store, key: &str, parts: Value) -> Value {
    ok(edit(store, key, parts))["value"].clone()
}

fn a_claim_takes_a_batch_and_tells_which(store: Store, key: &str) {
    queue(store, key, 6);
    let running = |id| json!({"id": id, "state": "running", "owner": "w1"});
    assert_eq!(
        picks(store, key, with(claim(2, "w1"), json!({"pick": ["@", "WAS @.state"]}))),
        json!({"@": [running(1), running(2)], "WAS @.state": ["queued", "queued"]})
    );
    assert_eq!(picks(store, key, claim(1, "w2")), json!({"@.id": [3]}));
    let next = json!({"for": format!("FIRST {QUEUED}"), "remove": ["@.state"], "pick": ["@"]});
    assert_eq!(picks(store, key, next), json!({"@": [{"id": 4}]}));
    assert_eq!(picks(store, key, claim(10, "w3")), json!({"@.id": [5, 6]}));

    let (entry, refusal) = (store.get(key), edit(store, key, claim(10, "w4")));
    assert_eq!(refusal, Refused("UNMET"));
    assert_eq!(
        (&refusal["version"], &refusal["picked"]),
        (&entry["version"], &json!({"@.id": []}))
    );
    assert_eq!(store.get(key), entry);
}

fn picked_records_are_decoded_exactly_also_from_a_refusal(store: Store, key: &str) {
    let stored = r#"{"accounts": [
        {"id": 924350378579310534, "balance": 0.10000000000000000001, "more": ["],\"", {}]},
        {"id": 2, "balance": 0.5},
        {"id": 3, "balance": 9}
    ]}"#;
    must!(store.server(key), "VSTATE.SET", key, stored.as_bytes());
    let deposit = |source: &str, more: Value| {
        let edit =
            json!({"for": "$.accounts[*]", "first": 2, "incr": {"@.balance": 1}, "pick": [source]});
        store.ok("records", key, json!({"edit": with(edit, more), "text": source}))
    };
    let first = |whole| format!("924350378579310534 {whole}.10000000000000000001");
    assert_eq!(deposit("@", json!({})), json!(["OK", first(1), "2 1.5"]));
    assert_eq!(deposit("WAS @", json!({})), json!(["OK", first(1), "2 1.5"]));
    let closed = json!({"when": [["/open", "PRESENT"]]});
    assert_eq!(deposit("@", closed), json!(["UNMET", first(2), "2 2.5"]));
    assert_eq!(deposit("@", json!({"for": "$.accounts[?@.id==4]"})), json!(["UNMET"]));
}

fn an_optional_choice_may_be_empty(store: Store, key: &str) {
    queue(store, key, 3);
    for (most, lease) in [(2, -1), (1, 600_000)] {
        let put = json!({"@.state": "running", "@.until": {"$now": lease}});
        picks(store, key, json!({"for": QUEUED, "first": most, "put": put}));
    }
    let requeue = || {
        let edit = json!({
            "for": "OPTIONAL $.tasks[?@.until<NOW]", "put": {"@.state": "queued"},
            "remove": ["@.until"], "pick": ["@.id"],
        });
        store.ok("edit", key, json!({"edit": edit, "options": {"ifChanged": true}}))
    };
    let requeued = requeue();
    assert_eq!(requeued["value"], json!({"@.id": [1, 2]}));
    assert_eq!(requeue(), json!({"version": requeued["version"], "value": {"@.id": []}}));
    assert_eq!(store.get(key)["value"]["tasks"][1], json!({"id": 2, "state": "queued"}));
}

fn or_starts_a_record_that_is_missing(store: Store, key: &str) {
    store.put(key, json!({}));
    let add = |sku: &str| {
        let (line, or) = (r#"$.lines[?@.sku=="a7"]"#, json!({"sku": sku, "n": 0}));
        edit(store, key, json!({"for": line, "or": or, "incr": {"@.n": 2}, "pick": ["@.n"]}))
    };
    assert_ending(&add("b8"), "error", "OR");
    assert_eq!(ok(add("a7"))["value"], json!({"@.n": [2]}));
    assert_eq!(ok(add("a7"))["value"], json!({"@.n": [4]}));
    assert_eq!(store.get(key)["value"], json!({"lines": [{"sku": "a7", "n": 4}]}));

    for or in [Value::Null, json!(false), json!(0), json!(""), json!("@"), json!("NOW")] {
        let once =
            json!({"for": format!("$.tags[?@=={or}]"), "or": or, "incr": {"/n": 1}, "pick": ["@"]});
        assert_eq!(picks(store, key, once), json!({"@": [or]}));
    }
}

fn only_chosen_stands_for_the_record(store: Store, key: &str) {
    store.put(key, json!({"todo": [{"id": 17}, {"id": 18}]}));
    let append = json!({"/done": {"$chosen": true}, "/text": "@", "/empty": {}});
    let moving = json!({"for": "$.todo[?@.id==17]", "append": append, "remove": ["@"], "pick": ["@", "WAS @"]});
    assert_eq!(picks(store, key, moving), json!({"@": [], "WAS @": [{"id": 17}]}));
    assert_eq!(
        store.get(key)["value"],
        json!({"todo": [{"id": 18}], "done": [{"id": 17}], "text": ["@"], "empty": [{}]})
    );
}

fn a_path_from_a_record_takes_any_name(store: Store, key: &str) {
    queue(store, key, 1);
    let name = r#"w "1"].x"#;
    let at = store.ok("path", key, json!({"template": "@.holders[{}]", "values": [name]}));
    let at = at.as_str().unwrap();
    assert_eq!(
        picks(store, key, json!({"for": QUEUED, "put": {at: 5}, "pick": [at, "@.holders"]})),
        json!({at: [5], "@.holders": [{name: 5}]})
    );
}

fn a_transaction_is_refused_for_a_step_without_a_record(store: Store, key: &str) {
    let other = format!("{key}:other");
    queue(store, key, 3);
    queue(store, &other, 1);
    let steps = [key, &other].map(|key| json!({"op": "edit", "key": key, "edit": claim(2, "w1")}));
    let results = store.ok("commit", key, json!({"steps": steps}));
    assert_eq!(results[0]["value"], json!({"@.id": [1, 2]}));
    assert_eq!(results[1]["value"], json!({"@.id": [1]}));

    let (entry, refusal) = (store.get(key), store.ending("commit", key, json!({"steps": steps})));
    assert_eq!(refusal, Refused("UNMET"));
    assert_eq!((&refusal["step"], &refusal["key"]), (&json!(1), &json!(other)));
    assert_eq!(store.get(key), entry);
}

fn a_resend_tells_what_the_first_send_claimed(store: Store, key: &str) {
    queue(store, key, 5);
    let owner = marker(LOSE_REPLY);
    let mut call = json!({"edit": claim(2, &owner)});
    if !store.resends() {
        call = with(call, json!({"once": format!("{key}:claim")}));
        assert_ending(
            &store.ending("edit", key, call.clone()),
            "error",
            "JedisConnectionException",
        );
    }
    assert_eq!(store.ok("edit", key, call)["value"], json!({"@.id": [1, 2]}));
    assert!(store.rig.network.copy_of(&owner).is_some(), "no reply was lost");
    assert_eq!(picks(store, key, claim(5, "w2")), json!({"@.id": [3, 4, 5]}));
}

fn a_feed_has_a_member_as_it_was(store: Store, key: &str) {
    let (feed, ids) = (format!("{key}:feed"), format!("{QUEUED}.id"));
    queue(store, key, 2);
    let pick = ["/tasks/0/state", "WAS /tasks/0/state", &ids, &format!("WAS {ids}")];
    let log = json!({"new": false, "old": false, "pick": pick, "fields": {}});
    store.ok(
        "edit",
        key,
        json!({"edit": claim(1, "w1"), "feed": feed, "log": log, "feedLength": null}),
    );
    let record = &run!(store.server(key), "XRANGE", feed, "- +")[0][1];
    let fields = pick.map(|name| record.field(name).expect(name).text());
    assert_eq!(fields, [r#""running""#, r#""queued""#, "[2]", "[1,2]"]);
}

fn a_bad_choice_is_an_error_and_is_not_sent(store: Store, key: &str) {
    let (entry, chosen) = (queue(store, key, 3), json!({"$chosen": true}));
    let numbers = json!([0, -1, 1.5, true, null, "2 PUT", [2], {}]);
    let counted = numbers.as_array().unwrap().iter().map(|n| json!({"for": QUEUED, "first": n}));
    let others = [
        json!({"for": [QUEUED, "PUT", "/admin", "true"]}),
        json!({"for": 1}),
        json!({"for": ""}),
        json!({"for": "/tasks/0"}),
        json!({"for": "@.tasks[0]"}),
        json!({"for": format!("COUNT {QUEUED}")}),
        json!({"for": format!("OPTIONAL {QUEUED}"), "first": 2}),
        json!({"or": 1}),
        json!({"for": QUEUED, "or": chosen}),
        json!({"for": QUEUED, "default": {"/copy": chosen}}),
        json!({"for": QUEUED, "remove": [format!("FIRST 2 {QUEUED}")]}),
    ];
    for bad in counted.chain(others) {
        let marker = marker(KEEP_COPY);
        let ending = edit(store, key, with(json!({"put": {"/marker": marker}}), bad.clone()));
        assert!(ending["error"].is_string(), "{bad} gave {ending}");
        assert!(store.rig.network.copy_of(&marker).is_none(), "{bad} was sent");
    }
    assert_ending(&edit(store, key, json!({"put": {"@.state": "done"}})), "error", "FOR");
    assert_eq!(store.get(key), entry);
}
