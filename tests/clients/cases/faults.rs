use super::{Case, Refused, add, with};
use crate::driver::{Store, ok};
use crate::rig::DATABASE;
use serde_json::{Value, json};
use std::thread;
use testkit::{Launch, Server, eventually, must, run};

pub const CASES: &[Case] = &[a_large_payload_is_sent_once];

/// These start servers of their own.
pub const ON_OWN_SERVERS: &[Case] =
    &[removals_and_renewals_work_when_memory_is_full, a_replica_that_is_behind_is_not_asked];

fn a_large_payload_is_sent_once(store: Store, key: &str) {
    let rig = store.rig;
    let servers =
        if store.cluster { &rig.cluster.nodes } else { std::slice::from_ref(&rig.single) };
    let received = || {
        servers
            .iter()
            .map(|server| server.client().stat("stats", "total_net_input_bytes"))
            .sum::<i64>()
    };
    let before = received();
    store.ok(
        "create",
        key,
        json!({"value": {"text": "x".repeat(270_000)}, "feed": format!("{key}:feed")}),
    );
    assert!((270_000..400_000).contains(&(received() - before)));
}

fn removals_and_renewals_work_when_memory_is_full(store: Store, key: &str) {
    let (server, other) = (Server::start(), format!("{key}:other"));
    let call =
        |op, key, arguments| store.ending(op, key, with(arguments, json!({"port": server.port})));
    let [first, second] = [key, &other].map(|key| ok(call("put", key, json!({"value": {}}))));
    must!(server.client(), "CONFIG SET maxmemory 1");
    assert!(call("put", key, json!({"value": {}}))["error"].to_string().contains("maxmemory"));

    assert_eq!(ok(call("renew", key, json!({"witness": first["version"]}))), true);
    assert_eq!(call("removeIf", &other, json!({"witness": first["version"]})), Refused("STALE"));
    ok(call("removeIf", &other, json!({"witness": second["version"]})));
    ok(call("remove", key, json!({})));
    assert_eq!(ok(call("getMany", key, json!({"keys": [key, other]}))), json!([null, null]));
}

/// Spring is given both servers, as a RedisStaticMasterReplicaConfiguration that reads from replicas.
fn a_replica_that_is_behind_is_not_asked(store: Store, key: &str) {
    let (primary, feed) = (Server::start(), format!("{key}:feed"));
    let replica = primary.replica(Launch::new(""));
    let ports = json!({"port": primary.port, "replicaPort": replica.port, "feed": feed});
    let begin = |op, key, arguments| store.begin(op, key, with(arguments, ports.clone()));
    assert_eq!(begin("get", key, json!({})).ok(), Value::Null);
    must!(replica.client(), "CLIENT PAUSE 60000 WRITE");

    let mut waiter = begin("wait", key, json!({"witness": "ANY", "when": [["/n", "NE", 1]]}));
    primary.client().await_waiters(1);
    begin("create", key, json!({"value": {"n": 0}})).ok();
    let entry = ok(begin("update", key, json!({})).changing(add));
    assert_eq!(waiter.ok(), entry);
    assert_eq!(begin("scan", key, json!({})).ok(), json!([[key, entry]]));
    let mut follower = begin("follow", &feed, json!({"after": "0"}));
    assert_eq!([(); 2].map(|()| follower.record()["fields"]["op"].clone()), ["create", "update"]);
    follower.cancel();
    let mut direct = primary.client();
    must!(direct, "SELECT", DATABASE);
    assert_eq!(run!(direct, "VSTATE.GET", key)[0].text(), entry["version"]);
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
