use super::{Case, Refused, assert_ending, with};
use crate::driver::{Store, ok};
use crate::network::{LOSE_REPLY, marker};
use serde_json::{Value, json};
use testkit::{must, run};

pub const CASES: &[Case] = &[
    a_write_whose_reply_is_lost_applies_once,
    a_named_receipt_makes_every_write_safe_to_repeat,
    a_different_commands_receipt_is_an_error,
    a_job_that_is_claimed_again_has_one_owner,
    null_names_no_receipt_and_an_empty_name_is_an_error,
    an_update_leaves_only_its_receipt_which_any_package_knows,
    own_receipts_lie_beside_any_key_and_can_be_turned_off,
];

pub const WRITES: [&str; 8] =
    ["create", "put", "putIf", "update", "updateMany", "edit", "commit", "removeIf"];

/// Makes the write whose place in `WRITES` is `n`, on the result of the one before it. That is the
/// only state that it accepts, and it carries `marker`.
pub fn write(store: Store, key: &str, n: usize, marker: &str, more: Value) -> Value {
    let (op, value) = (WRITES[n], json!({"n": n, "marker": marker}));
    let when = json!([["/n", "EQ", n as i64 - 1], ["/none", "NE", marker]]);
    let edit = json!({"when": when, "incr": {"/n": 1}, "put": {"/marker": marker}});
    let arguments = match op {
        "edit" => json!({"edit": edit}),
        "commit" => json!({"steps": [{"op": "edit", "key": key, "edit": edit}]}),
        "putIf" | "removeIf" => {
            json!({"value": value, "witness": "PRESENT", "options": {"when": when}})
        }
        _ => json!({"value": value, "keys": [key]}),
    };
    store.begin(op, key, with(arguments, more)).changing(|old| match op {
        "update" if old["n"] == n - 1 => value.clone(),
        "updateMany" if old[key]["n"] == n - 1 => json!({key: value}),
        _ => Value::Null,
    })
}

/// The write was made, and has the only record after those of the writes before it.
#[track_caller]
fn assert_applied_once(store: Store, key: &str, n: usize) {
    let expected = if WRITES[n] == "removeIf" { Value::Null } else { json!(n) };
    assert_eq!(store.get(key)["value"]["n"], expected, "{}", WRITES[n]);
    assert_eq!(run!(store.server(key), "XLEN", format!("{key}:feed")).int(), n as i64 + 1);
}

fn a_write_whose_reply_is_lost_applies_once(store: Store, key: &str) {
    let replays = || store.server(key).stat("vstate", "vstate_replays");
    for n in 0..WRITES.len() {
        let (before, marker) = (replays(), marker(LOSE_REPLY));
        let ending = write(store, key, n, &marker, json!({"feed": format!("{key}:feed")}));
        assert!(store.rig.network.copy_of(&marker).is_some(), "no reply was lost");
        assert_applied_once(store, key, n);
        if store.resends() {
            let version = &store.get(key)["version"];
            assert!(ok(ending).to_string().contains(version.as_str().unwrap_or("{}")));
            assert_eq!(replays(), before + 1, "nothing was resent");
        } else {
            assert_ending(&ending, "error", "JedisConnectionException");
        }
    }
}

fn a_named_receipt_makes_every_write_safe_to_repeat(store: Store, key: &str) {
    for (n, op) in WRITES.iter().enumerate() {
        let named = json!({"feed": format!("{key}:feed"), "once": format!("{key}:{op}")});
        let marker = marker(LOSE_REPLY);
        let [first, again] = [(); 2].map(|()| write(store, key, n, &marker, named.clone()));
        assert!(first == again || !store.resends(), "{first} and then {again}");
        let version = &store.get(key)["version"];
        assert!(ok(again).to_string().contains(version.as_str().unwrap_or("{}")));
        assert_applied_once(store, key, n);
    }
    let remove = || store.ok("remove", key, json!({"once": format!("{key}:remove")}));
    remove();
    let later = store.put(key, json!({}));
    remove();
    assert_eq!(store.get(key), later);
}

fn a_different_commands_receipt_is_an_error(store: Store, key: &str) {
    let named = json!({"once": format!("{key}:op")});
    let entry = ok(write(store, key, 0, "first", named.clone()));
    // Some of these would apply, and some have a condition that fails.
    for n in 0..WRITES.len() {
        assert_ending(
            &write(store, key, n, "second", named.clone()),
            "receipt",
            "different command",
        );
    }
    assert_ending(&store.ending("remove", key, named), "receipt", "different command");
    assert_eq!(store.get(key), entry);

    // Nor does an update's receipt answer for an edit, or for an update of other keys.
    let named = json!({"once": format!("{key}:update")});
    let entry = ok(store.begin("update", key, named.clone()).changing(super::add));
    let both = json!({"keys": [key, format!("{key}:other")]});
    for ending in [
        write(store, key, 5, "", named.clone()),
        store.ending("updateMany", key, with(named, both)),
    ] {
        assert_ending(&ending, "receipt", "different command");
    }
    assert_eq!(store.get(key), entry);

    // An update that failed leaves no claim on the name.
    let named = json!({"once": format!("{key}:failed")});
    assert_ending(
        &store.begin("update", key, named.clone()).changing(|_| Value::Null),
        "error",
        "threw",
    );
    store.ok("put", key, with(named.clone(), json!({"value": {}})));
    assert_ending(&store.ending("update", key, named), "receipt", "different command");
}

fn a_job_that_is_claimed_again_has_one_owner(store: Store, key: &str) {
    let claim = |worker| {
        let edit =
            json!({"when": [["/owner", "ABSENT"]], "put": {"/owner": worker}, "pick": ["/owner"]});
        store.ending("edit", key, json!({"edit": edit}))
    };
    for worker in ["w1", "w2"] {
        store.put(key, json!({}));
        assert_eq!(ok(claim(worker))["value"], json!({"/owner": worker}));
    }
    let late = claim("w1");
    assert_eq!(late, Refused("UNMET"));
    assert_eq!(late["picked"], json!({"/owner": "w2"}));
}

fn null_names_no_receipt_and_an_empty_name_is_an_error(store: Store, key: &str) {
    for n in 1..=2 {
        store.ok("edit", key, with(super::increment(""), json!({"once": null})));
        assert_eq!(store.get(key)["value"]["n"], n);
    }
    let entry = store.get(key);
    for n in 0..WRITES.len() {
        assert_ending(&write(store, key, n, "", json!({"once": ""})), "error", "empty");
    }
    assert_ending(&store.ending("remove", key, json!({"once": ""})), "error", "empty");
    assert_eq!(store.get(key), entry);
}

fn an_update_leaves_only_its_receipt_which_any_package_knows(store: Store, key: &str) {
    let (key, mut server) = (&format!("{key}<é>"), store.server(key));
    let (name, same) = (format!("{key}:op"), json!(["update", key]).to_string());
    // The Jedis store takes an operation's id, and makes the receipt's key of it.
    let receipt = match key.split_once(':') {
        Some((prefix, own)) if store.name == "jedis" => format!("{prefix}/once:{own}:{name}"),
        _ => name.clone(),
    };
    must!(server, "VSTATE.SET", key, r#"{"n":0}"#);
    let named = json!({"once": name, "resendMs": 0});
    ok(store.begin("update", key, named).changing(super::add));
    assert_eq!(run!(server, "KEYS", format!("*{key}:*")), format!("[{receipt}]"));
    let look = run!(server, "VSTATE.TXN 2", key, receipt, "CHECK ANY ONCE 0 AS", same);
    assert_eq!(look[2][0].text(), "APPLIED");
}

fn own_receipts_lie_beside_any_key_and_can_be_turned_off(store: Store, key: &str) {
    let id = key.replace(['{', '}'], "");
    for name in ["", "é", "{tag}", "{}", "{}{tag}", "{", "}", "}{", "}{tag}"] {
        let key = &format!("{id}{name}");
        let mut server = store.server(key);
        let edit = |more| store.ok("edit", key, with(super::increment(""), more));
        edit(json!({"resendMs": 0}));
        assert_eq!(run!(server, "KEYS", format!("{key}:*")), "[]");
        edit(json!({"shared": key}));
        edit(json!({"shared": format!("{key} for long"), "resendMs": 900_000}));

        let receipts = run!(server, "KEYS", format!("{key}:*"));
        let mut lives: Vec<_> =
            receipts.items().iter().map(|receipt| run!(server, "TTL", receipt).int()).collect();
        lives.sort();
        assert!(matches!(lives[..], [1..=90, 800..=900]), "{lives:?}");
        must!(server, "DEL", key, receipts[0], receipts[1]);
    }
}
