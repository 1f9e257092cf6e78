use super::{Case, add};
use crate::driver::{Store, ok};
use serde_json::{Map, Value, json};
use testkit::must;

pub const CASES: &[Case] =
    &[many_keys_are_read_whatever_their_slots, a_listing_has_each_entry_once_and_nothing_else];

fn untagged(key: &str) -> String {
    key.replace(['{', '}'], "")
}

fn many_keys_are_read_whatever_their_slots(store: Store, key: &str) {
    let key = &untagged(key);
    let keys =
        ["none", "a", "{t}b", "c", "{t}none", "{t}d", "a"].map(|name| format!("{key}{name}"));
    for (n, key) in keys.iter().enumerate().filter(|(_, key)| !key.ends_with("none")) {
        store.put(key, json!({"n": n}));
    }
    let one_by_one = keys.each_ref().map(|key| store.get(key));
    assert_eq!(store.ok("getMany", key, json!({"keys": keys})), json!(one_by_one));
    assert_eq!(store.ok("getMany", key, json!({"keys": []})), json!([]));
}

fn a_listing_has_each_entry_once_and_nothing_else(store: Store, key: &str) {
    let prefix = &format!(r"{}[*?\]", untagged(key));
    let set = |name: &str, command: &str, value: &str| {
        let key = format!("{prefix}{name}");
        must!(store.server(&key), command, key, value);
        key
    };
    // More than are read at a time, in a cluster on every node.
    let mut keys: Vec<_> = (0..30).map(|n| set(&n.to_string(), "VSTATE.SET", "{}")).collect();
    let tagged = format!("{prefix}{{t}}");
    let mut server = store.server(&tagged);
    for n in 0..120 {
        keys.push(format!("{tagged}{n}"));
        must!(server, "VSTATE.SET", keys[keys.len() - 1], format!(r#"{{"n":{n}}}"#));
    }
    // More than one SCAN looks at.
    let filler: Vec<_> = (0..1500).map(|n| format!("{{t}}{key}{n} x")).collect();
    must!(server, "MSET", filler.join(" "));
    keys.push(set("legacy", "SET", r#"{"n":1}"#));
    keys.push(set("empty", "SET", "{}"));
    set("index", "SET", "job:7");
    set("tagged-index", "SET", "{jobs}:7");
    set("hash", "HSET", "a b");
    store.put(&format!("{}*x", untagged(key)), json!({}));
    store.ok("edit", &keys[0], json!({"edit": {"incr": {"/n": 1}}}));
    let named = json!({"once": format!("{tagged}receipt")});
    ok(store.begin("update", &keys[30], named).changing(add));

    let listed = store.ok("scan", prefix, json!({}));
    let pairs = listed.as_array().unwrap().iter();
    let found: Map<_, _> =
        pairs.map(|pair| (pair[0].as_str().unwrap().into(), pair[1].clone())).collect();
    assert_eq!(listed.as_array().unwrap().len(), keys.len());
    let entries = store.ok("getMany", prefix, json!({"keys": keys}));
    assert_eq!(Value::from_iter(keys.iter().map(|key| found[key].clone())), entries);
    assert_eq!(found[&keys[31]]["value"], json!({"n": 1}));
}
