//! What a store's codec can't hold stays as it is stored.

use super::with;
use super::{Case, assert_ending};
use crate::driver::{Store, ok};
use crate::network::{KEEP_COPY, marker};
use serde_json::json;
use testkit::{must, run};

pub const CASES: &[Case] = &[
    an_update_keeps_what_its_type_does_not_know,
    an_update_that_loses_nothing_sends_no_base,
    numbers_are_read_and_written_exactly,
    bytes_that_are_not_text_are_an_error,
];

fn payload(store: Store, key: &str) -> String {
    run!(store.server(key), "VSTATE.GET", key)[1].text().into()
}

fn an_update_keeps_what_its_type_does_not_know(store: Store, key: &str) {
    let other = format!("{key}:other");
    let stored = r#"{"region":"eu","status":"queued","id":924350378579310534,"eur":0.10000000000000000001,"to":{"a":[1.50,"\u00e9"]}}"#;
    for (keys, arguments) in [
        (vec![key], json!({})),
        (vec![key], json!({"feed": format!("{key}:feed")})),
        (vec![key, &other], json!({"keys": [key, other]})),
    ] {
        // An entry without a frame is kept as well.
        for command in ["VSTATE.SET", "SET"] {
            keys.iter().for_each(|key| must!(store.server(key), command, key, stored));
            store.ok("narrow", key, arguments.clone());
            for key in &keys {
                assert_eq!(payload(store, key), stored.replace("queued", "done"));
            }
        }
    }
}

fn an_update_that_loses_nothing_sends_no_base(store: Store, key: &str) {
    let marker = marker(KEEP_COPY);
    store.put(key, json!({"n": 1, "old": true}));
    ok(store.begin("update", key, json!({})).changing(|_| json!({"n": marker})));
    let sent = String::from_utf8(store.rig.network.copy_of(&marker).unwrap()).unwrap();
    assert!(!sent.contains("BASE"), "{sent}");
    assert_eq!(store.get(key)["value"], json!({"n": marker}));

    // What the function removes is removed, also where a base is sent.
    must!(store.server(key), "VSTATE.SET", key, br#"{"n": 1, "old": true}"#);
    let entry = ok(store.begin("update", key, json!({})).changing(|_| json!({"n": 2})));
    assert_eq!((&entry["value"], &entry), (&json!({"n": 2}), &store.get(key)));
}

fn bytes_that_are_not_text_are_an_error(store: Store, key: &str) {
    must!(store.server(key), "SET", key, b"{\"@v\":5,\"name\":\"caf\xe9\"}");
    let read = store.begin("get", key, json!({})).receive();
    assert!(read["error"].is_string(), "{read}");
    // Go's function sees what its type makes of them, as with a number that it rounds. The others fail.
    store.begin("update", key, json!({})).changing(|value| with(value.clone(), json!({"n": 1})));
    let stored = run!(store.server(key), "GET", key);
    assert!(stored.bytes().contains(&0xe9), "{stored}");
}

fn numbers_are_read_and_written_exactly(store: Store, key: &str) {
    let to = format!("{key}:copy");
    for number in [
        "924350378579310534",
        "-9007199254740993",
        "123456789012345678901234567890",
        "0.10000000000000000001",
        "9007199254740993.5",
        "1e-400",
        "0.1",
    ] {
        must!(store.server(key), "VSTATE.SET", key, format!(r#"{{"a":[{{"amount":{number}}}]}}"#));
        let ending = store.ending("copy", key, json!({"to": to}));
        if ending.get("ok").is_some() {
            must!(store.server(key), "VSTATE.CHECK", to, "PRESENT IF /a/0/amount EQ", number);
        } else {
            assert_ending(&ending, "error", "amount");
        }
    }
}
