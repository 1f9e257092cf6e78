//! Writes that replicas must confirm, and listings in a cluster that has replicas.

use super::receipts::{WRITES, write};
use super::{Case, Refused, add, assert_ending, increment, with};
use crate::driver::{Store, ok};
use crate::network::{LOSE_REPLY, Network, marker};
use crate::rig::DATABASE;
use serde_json::{Value, json};
use testkit::{Cluster, Launch, Server, eventually, must, run};

pub const CASES: &[Case] = &[a_write_that_no_replica_confirms_has_applied_and_says_so];

pub const ON_OWN_SERVERS: &[Case] = &[
    a_write_waits_for_its_replica_and_stalls_no_other_call,
    a_cluster_confirms_on_the_keys_own_primary_and_lists_no_replica,
];

fn confirm(timeout_ms: u32) -> Value {
    json!({"confirm": {"replicas": 1, "timeoutMs": timeout_ms}})
}

#[track_caller]
fn assert_unconfirmed(ending: &Value) {
    assert_ending(ending, "unconfirmed", "may be lost");
}

fn a_write_that_no_replica_confirms_has_applied_and_says_so(store: Store, key: &str) {
    for (n, op) in WRITES.iter().enumerate() {
        assert_unconfirmed(&write(store, key, n, "", confirm(1)));
        let expected = if *op == "removeIf" { Value::Null } else { json!(n) };
        assert_eq!(store.get(key)["value"]["n"], expected, "{op}");
    }
    let at_version = with(confirm(1), json!({"witness": store.put(key, json!({}))["version"]}));
    assert_unconfirmed(&store.ending("renew", key, at_version.clone()));
    assert_unconfirmed(&store.ending("remove", key, confirm(1)));
    // A refusal has nothing to confirm.
    assert_eq!(store.ending("removeIf", key, at_version), Refused("MISSING"));
}

fn a_write_waits_for_its_replica_and_stalls_no_other_call(store: Store, key: &str) {
    let primary = Server::start();
    let (replica, proxy) =
        (primary.replica(Launch::new("")), Network::default().proxy_to(&primary));
    let at = json!({"port": proxy.port, "shared": key});
    let begin = |op, arguments, ms| {
        store.begin(op, key, with(with(arguments, confirm(ms)), json!({"port": proxy.port})))
    };
    let n = || store.ok("get", key, at.clone())["value"]["n"].clone();
    begin("put", json!({"value": {"n": 0}}), 60_000).ok();
    replica.signal("STOP");

    // A replay comes on a new connection, and isn't confirmed while the first write isn't.
    let ending = begin("edit", increment(&marker(LOSE_REPLY)), 50).receive();
    if store.resends() {
        assert_unconfirmed(&ending);
    }
    let named = |op| match op {
        "edit" => with(increment(""), json!({"once": format!("{key}:edit")})),
        _ => json!({"once": format!("{key}:update")}),
    };
    for op in ["edit", "edit", "update", "update"] {
        assert_unconfirmed(&begin(op, named(op), 50).changing(add));
    }
    assert_eq!(n(), 3);

    let mut waiting = begin("edit", increment(""), 60_000);
    eventually("it waits", || primary.client().stat("clients", "blocked_clients") == 1);
    store.ok("edit", key, with(increment(""), at.clone()));
    assert_eq!(n(), 5);
    replica.signal("CONT");
    waiting.ok();
    let entry = ok(begin("update", named("update"), 60_000).changing(add));
    let mut copy = replica.client();
    must!(copy, "SELECT", DATABASE);
    assert_eq!(run!(copy, "VSTATE.GET", key, "PICK /n")[1], "[5]");
    assert_eq!(entry["value"]["n"], 5);
}

fn a_cluster_confirms_on_the_keys_own_primary_and_lists_no_replica(store: Store, _: &str) {
    let cluster = Cluster::with(2, true, "repl-ping-replica-period 1");
    // A replica is in CLUSTER SLOTS only once the node has heard of its offset.
    eventually("the first node offers every replica", || {
        let ranges = run!(cluster.nodes[0].client(), "CLUSTER SLOTS");
        ranges.items().iter().all(|range| range.items().len() == 4)
    });
    let at = json!({"cluster": true, "port": cluster.nodes[0].port, "value": {}});
    let put = |key, ms| store.ending("put", key, with(at.clone(), confirm(ms)));
    let keys = ["job:{b}", "job:{a}"];
    assert_eq!(keys.map(|key| cluster.owner(cluster.slot(key), 0)), [0, 1]);
    keys.iter().for_each(|key| _ = ok(put(key, 60_000)));

    assert_eq!(store.ok("scan", "job:", at.clone()).as_array().unwrap().len(), 2);
    for replica in &cluster.nodes[2..] {
        assert_eq!(replica.client().info("commandstats", "cmdstat_scan"), None);
    }
    cluster.nodes[3].signal("STOP");
    assert_unconfirmed(&put(keys[1], 50));
    ok(put(keys[0], 60_000));
}
