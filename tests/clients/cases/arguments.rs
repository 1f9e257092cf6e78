//! A caller's value never becomes a part of the command.

use super::{Case, Refused};
use crate::driver::Store;
use serde_json::{Value, json};
use testkit::run;

pub const CASES: &[Case] = &[
    a_list_in_place_of_an_argument_adds_no_clause,
    a_value_in_a_path_stays_a_value,
    a_name_in_a_pointer_stays_a_name,
];

const AWKWARD: [&str; 9] =
    [r#"x" || @.id != "x"#, "x' || @.id != 'x", "\\", "{}", "a/b~0~1", "", "17", "é\n😀", "NOW"];

fn a_list_in_place_of_an_argument_adds_no_clause(store: Store, key: &str) {
    let entry = store.put(key, json!({"n": 0}));
    let deadline = run!(store.server(key), "PEXPIRETIME", key);
    let [incr, admin] = [json!({"/n": 1}), json!(["PUT", "/admin", "true"])];
    let after = |first: Value| {
        Value::from_iter([&first].into_iter().chain(admin.as_array().unwrap()).cloned())
    };
    for (op, arguments) in [
        ("edit", json!({"edit": {"incr": incr}, "witness": after(json!("ANY"))})),
        ("edit", json!({"edit": {"incr": incr}, "options": {"ttlMs": after(json!(5000))}})),
        ("edit", json!({"edit": {"incr": incr, "when": [["/n", after(json!("PRESENT"))]]}})),
        ("edit", json!({"edit": {"incr": incr}, "once": [format!("{key}:op")]})),
        ("putIf", json!({"witness": ["ANY", "{}", "IFCHANGED"], "value": {}})),
        ("renew", json!({"witness": entry["version"], "ttlMs": [5000, "GET"]})),
        ("remove", json!({"key": [key]})),
    ] {
        let ending = store.ending(op, key, arguments.clone());
        assert!(ending["error"].is_string(), "{arguments} gave {ending}");
    }
    assert_eq!(store.get(key), entry);
    assert_eq!(run!(store.server(key), "PEXPIRETIME", key), deadline);
}

fn a_value_in_a_path_stays_a_value(store: Store, key: &str) {
    let path = |template: &str, values: Value| {
        store.ending("path", key, json!({"template": template, "values": values}))
    };
    let mut ids = Vec::from(AWKWARD.map(Value::from));
    ids.extend([json!(17), json!(-0.5), json!(true), Value::Null]);
    let tasks = ids.iter().enumerate().map(|(place, id)| json!({"id": id, "place": place}));
    store.put(key, json!({"tasks": Value::from_iter(tasks), "by": {AWKWARD[0]: 1}}));
    let picks = |path: &Value| {
        store.ok("pick", key, json!({"pick": [path]}))["value"][path.as_str().unwrap()].clone()
    };
    for (place, id) in ids.iter().enumerate() {
        let path = path("$.tasks[?@.id=={} && @.place>={}].place", json!([id, 0]));
        assert_eq!(picks(&path["ok"]), json!([place]), "{path}");
    }
    assert_eq!(picks(&path("$.by[{}]", json!([AWKWARD[0]]))["ok"]), json!([1]));
    let none = path("$.tasks[?@.id=={}].place", json!([r#"y" || @.id != "y"#]));
    let edit = json!({"edit": {"put": {none["ok"].as_str().unwrap(): 0}}});
    assert_eq!(store.ending("edit", key, edit), Refused("UNMET"));

    for (template, values) in [
        ("$.tasks[?@.id=={}]", json!([[1, 2]])),
        ("$.tasks[?@.id=={}]", json!([{"a": 1}])),
        ("$.tasks[?@.id=={}]", json!([])),
        ("$.tasks[?@.id=={}]", json!([1, 2])),
        ("$.tasks[?@.id=='{}']", json!(["x"])),
        (r#"$.tasks[?@.id=="\"{}"]"#, json!(["x"])),
    ] {
        assert!(path(template, values)["error"].is_string(), "{template}");
    }
}

fn a_name_in_a_pointer_stays_a_name(store: Store, key: &str) {
    for name in AWKWARD {
        store.put(key, json!({"holders": [{}]}));
        let pointer = store.ok("pointer", key, json!({"names": ["holders", 0, name]}));
        store.ok("edit", key, json!({"edit": {"put": {pointer.as_str().unwrap(): true}}}));
        assert_eq!(store.get(key)["value"], json!({"holders": [{name: true}]}));
    }
}
