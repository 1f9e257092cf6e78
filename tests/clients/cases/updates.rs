use super::{Case, add};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use std::thread;
use testkit::{eventually, must, run};

pub const CASES: &[Case] = &[
    contending_updates_all_land,
    a_replay_starts_from_the_rivals_state,
    a_legacy_entry_is_adopted_without_losing_an_old_clients_write,
    it_stops_at_once_where_a_retry_cannot_help,
    giving_up_names_the_bound,
    cancelling_ends_a_pause_of_hours,
    the_change_never_sees_its_own_result,
    an_entry_with_a_version_is_read_by_a_plain_get,
];

/// An update that `rival` gets ahead of the first few times: its ending, and each `n` that it saw.
fn beaten(
    store: Store,
    key: &str,
    arguments: Value,
    times: usize,
    rival: impl Fn(&Value),
) -> (Value, Value) {
    let mut seen = Vec::new();
    let ending = store.begin("update", key, arguments).changing(|value| {
        seen.push(value["n"].clone());
        if seen.len() <= times {
            rival(value);
        }
        add(value)
    });
    (ending, seen.into())
}

fn contending_updates_all_land(store: Store, key: &str) {
    store.put(key, json!({"n": 0}));
    let update = |()| ok(store.begin("update", key, json!({})).changing(add));
    let mut entries = thread::scope(|scope| {
        let workers = [(); 8].map(|()| scope.spawn(|| [(); 10].map(update)));
        workers.map(|worker| worker.join().unwrap()).concat()
    });
    entries.sort_by_key(|entry| entry["value"]["n"].as_i64());
    assert!(entries.iter().zip(1..).all(|(entry, n)| entry["value"]["n"] == n));
    assert_eq!(store.get(key), entries[79]);
    assert!(run!(store.server(key), "PTTL", key).int() > 0);
}

fn a_replay_starts_from_the_rivals_state(store: Store, key: &str) {
    store.put(key, json!({"n": 0}));
    let (ending, seen) = beaten(store, key, json!({}), 3, |value| _ = store.put(key, add(value)));
    assert_eq!((&ok(ending)["value"], seen), (&json!({"n": 4}), json!([0, 1, 2, 3])));
}

fn a_legacy_entry_is_adopted_without_losing_an_old_clients_write(store: Store, key: &str) {
    let set = |text: &str| must!(store.server(key), "SET", key, text);
    set(r#"{"n":1}"#);
    let (ending, _) = beaten(store, key, json!({}), 1, |_| set(r#"{"n":7}"#));
    assert_eq!(ok(ending)["value"], json!({"n": 8}));

    set(r#"{"n":1}"#);
    let swap = json!({"witness": store.get(key)["version"], "value": {"n": 2}});
    set(r#"{"n":7}"#);
    assert_eq!(store.ending("putIf", key, swap), super::Refused("STALE"));
}

fn it_stops_at_once_where_a_retry_cannot_help(store: Store, key: &str) {
    for (status, spoil) in [("MISSING", "DEL #"), ("MALFORMED", r#"SET # {"@v":1"#)] {
        store.put(key, json!({"n": 0}));
        let spoil = |_: &Value| must!(store.server(key), spoil.replace('#', key));
        for expected in [json!([0]), json!([])] {
            let (ending, seen) = beaten(store, key, json!({}), 9, spoil);
            assert_eq!((&ending["refused"], seen), (&json!(status), expected));
        }
    }
    let entry = store.put(key, json!({"n": 0}));
    let ending = store.begin("update", key, json!({})).changing(|_| Value::Null);
    assert!(ending["error"].to_string().contains("the change threw"), "{ending}");
    assert_eq!(store.get(key), entry);
}

fn giving_up_names_the_bound(store: Store, key: &str) {
    let rival = |value: &Value| _ = store.put(key, add(value));
    store.put(key, json!({"n": 0}));
    // One replay is allowed past the window.
    for (bounds, attempts, bound) in
        [(json!({"attempts": 4}), 4, "attempt cap"), (json!({"windowMs": 0}), 2, "time window")]
    {
        let (ending, seen) = beaten(store, key, bounds, 99, rival);
        let message = ending["gaveUp"].to_string();
        assert!(message.contains(&format!("after {attempts} attempts")), "{ending}");
        assert!(message.contains(bound), "{ending}");
        assert_eq!(seen.as_array().unwrap().len(), attempts);
    }
}

fn cancelling_ends_a_pause_of_hours(store: Store, key: &str) {
    store.put(key, json!({"n": 0}));
    let mut server = store.server(key);
    let mut stale = || server.stat("vstate", "vstate_refused_stale");
    let before = stale();
    let mut call = store.begin("update", key, json!({"windowMs": 1 << 30, "pauseMs": 1 << 25}));
    for answer in [json!({"value": {}}), json!({"value": {}, "last": true})] {
        store.put(key, add(&call.receive()["change"]));
        call.send(answer);
    }
    eventually("both attempts are refused", || stale() == before + 2);
    call.cancel();
}

fn the_change_never_sees_its_own_result(store: Store, key: &str) {
    let claim = |job: &Value| if job["n"] == 1 { Value::Null } else { json!({"n": 1}) };
    let once = |id: &str| json!({"once": format!("{key}:{id}"), "pauseMs": 500});
    let update = |id| ok(store.begin("update", key, once(id)).changing(claim));

    store.put(key, json!({"n": 0}));
    let won = update("again");
    assert_eq!(update("again"), won);

    // A twin of the operation lands while this one runs its change.
    store.put(key, json!({"n": 0}));
    let (ending, seen) = beaten(store, key, once("racing"), 1, |_| _ = update("racing"));
    assert_eq!((ok(ending), seen), (store.get(key), json!([0])));

    // Or while it pauses.
    store.put(key, json!({"n": 0}));
    let mut server = store.server(key);
    let before = server.stat("vstate", "vstate_refused_stale");
    let mut call = store.begin("update", key, once("pausing"));
    for _ in 0..2 {
        store.put(key, call.receive()["change"].clone());
        call.send(json!({"value": {"n": 1}}));
    }
    eventually("it pauses", || server.stat("vstate", "vstate_refused_stale") == before + 2);
    let won = update("pausing");
    assert_eq!(ok(call.changing(claim)), won);
}

fn an_entry_with_a_version_is_read_by_a_plain_get(store: Store, key: &str) {
    store.put(key, json!({"n": 0}));
    let checks = || store.server(key).info("commandstats", "cmdstat_vstate.check");
    let before = checks();
    assert_eq!(ok(store.begin("update", key, json!({})).changing(add)), store.get(key));
    assert_eq!(checks(), before);
}
