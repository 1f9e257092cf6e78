use super::{Case, add};
use crate::driver::{Store, ok};
use serde_json::{Value, json};
use std::thread;
use testkit::{eventually, run};

pub const CASES: &[Case] =
    &[a_write_whose_reply_is_lost_applies_once, a_receipt_answers_for_other_arguments_too];

fn a_write_whose_reply_is_lost_applies_once(store: Store, key: &str) {
    for (op, n) in [("create", 0), ("update", 1), ("edit", 2)] {
        let id = format!("{:036x}", fastrand::u128(..));
        let value = json!({"n": n, "marker": format!("lose-reply:{id}")});
        let edit = json!({
            "when": [["/n", "EQ", 1]], "incr": {"/n": 1}, "put": {"/marker": value["marker"]},
        });
        let arguments = json!({"once": format!("{key}:{op}"), "value": value, "edit": edit});
        let step = |old: &Value| if old["n"] == 0 { value.clone() } else { Value::Null };
        let call = || store.begin(op, key, arguments.clone()).changing(step);
        let replays = || store.server(key).stat("vstate", "vstate_replays");

        let (before, first) = (replays(), call());
        assert!(store.rig.lost.lock().unwrap().contains(&id), "no reply was lost");
        let entry = store.get(key);
        assert_eq!(entry["value"], value);
        if store.name == "jedis" && !store.cluster {
            assert!(first["error"].to_string().contains("JedisConnectionException"), "{first}");
        } else {
            assert_eq!(ok(first)["version"], entry["version"]);
            assert_eq!(replays(), before + 1, "nothing was resent");
        }
        assert_eq!(ok(call())["version"], entry["version"]);
        assert_eq!(store.get(key), entry);
    }
}

/// A caller that starts again may well send another timestamp.
fn a_receipt_answers_for_other_arguments_too(store: Store, key: &str) {
    let create =
        |at| store.ok("create", key, json!({"value": {"at": at}, "once": format!("{key}:new")}));
    assert_eq!([create(1), create(2)], [store.get(key), store.get(key)]);
    let claim = |at| {
        let edit =
            json!({"when": [["/since", "ABSENT"]], "put": {"/since": at}, "pick": ["/since"]});
        store.ok("edit", key, json!({"edit": edit, "once": format!("{key}:claim")}))
    };
    let won = claim(1);
    assert_eq!(claim(2), won);
    assert_eq!(store.get(key)["value"], json!({"at": 1, "since": 1}));
}

pub fn a_slot_move_delays_and_loses_nothing(store: Store, key: &str) {
    let (rig, feed, other) = (store.rig, format!("{key}:feed"), format!("{key}:other"));
    store.ok("put", key, json!({"value": {"n": 0}, "feed": feed}));
    let mut waiter =
        store.begin("wait", key, json!({"witness": "PRESENT", "when": [["/n", "LT", 2]]}));
    let mut follower = store.begin("follow", &feed, json!({"after": "0"}));
    assert_eq!(follower.record()["fields"]["op"], "create");
    store.server(key).await_waiters(1);

    // A new receipt is on neither node, so each of these writes gets TRYAGAIN until the move ends.
    let write = |op: &str, key: &str, attempts: u32| {
        let arguments = json!({
            "once": format!("{key}:{op}"), "feed": feed, "attempts": attempts,
            "value": {}, "edit": {"incr": {"/n": 1}},
        });
        store.begin(op, key, arguments).changing(add)
    };
    let writes = [("update", key), ("edit", key), ("create", &other)];
    let (slot, from) = (rig.cluster.slot(key), rig.owner(key));
    let to = (from + 1) % 3;
    rig.cluster.begin_move(slot, from, to);
    thread::scope(|scope| {
        let start =
            |attempts| writes.map(|(op, key)| scope.spawn(move || write(op, key, attempts)));
        // Once the keys have moved, a client is redirected before it gets there.
        for keys in [0, 9] {
            rig.cluster.move_keys(slot, from, to, keys);
            for call in start(2) {
                let ending = call.join().unwrap();
                assert!(ending["gaveUp"].to_string().contains("after 2 attempts"), "{ending}");
            }
        }
        let (before, calls) = (rig.errors("TRYAGAIN"), start(100_000));
        // A client gives up by itself after 17 tries at most.
        eventually("a store has retried", || rig.errors("TRYAGAIN") > before + 3 * 17);
        rig.cluster.finish_move(slot, from, to);
        calls.map(|call| assert!(ok(call.join().unwrap())["version"].is_string()))
    });

    assert_eq!(store.get(key)["value"], json!({"n": 2}));
    assert_eq!(waiter.ok(), store.get(key));
    let mut ops = writes.map(|_| follower.record()["fields"]["op"].clone());
    ops.sort_by_key(Value::to_string);
    assert_eq!(ops, ["create", "update", "update"]);
    assert_eq!(run!(rig.cluster.nodes[to].client(), "XLEN", feed), ":4");
    follower.cancel();
    eventually("the first node knows of the move", || rig.owner(key) == to);
}
