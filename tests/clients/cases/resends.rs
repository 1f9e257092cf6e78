//! The store's own receipts, when commands are lost, late or repeated.

use super::receipts::{WRITES, write};
use super::{Case, Refused, assert_ending, increment, with};
use crate::driver::{Store, ok};
use crate::network::{KEEP_COPY, LOSE_REQUEST, marker};
use serde_json::{Value, json};
use std::thread;
use testkit::{Launch, Reply, Server, eventually, must, run};

pub const CASES: &[Case] = &[
    receipts_grow_with_the_calls_in_flight_and_not_with_the_writes,
    a_late_copy_of_a_write_changes_nothing,
    a_refused_call_does_not_apply_when_its_first_send_arrives,
    a_resend_that_comes_too_late_has_an_unknown_outcome,
];

pub const ON_OWN_SERVERS: &[Case] = &[
    a_store_works_on_after_a_flush_or_a_restart_whatever_the_servers_clock,
    an_acl_that_allows_each_key_with_its_own_receipts_is_enough,
];

fn receipts(store: Store, key: &str) -> usize {
    run!(store.server(key), "KEYS", format!("{key}*:vstate-once:*")).items().len()
}

/// Has the first command with this marker reach the key's server now.
fn deliver(store: Store, key: &str, marker: &str) -> Reply {
    let mut server = store.server(key);
    server.send_encoded(&store.rig.network.copy_of(marker).expect("it was sent")).unwrap();
    server.receive()
}

fn receipts_grow_with_the_calls_in_flight_and_not_with_the_writes(store: Store, key: &str) {
    let work = |worker: usize| {
        for round in 0..3 {
            let key = format!("{key}:{worker}:{round}");
            (0..WRITES.len()).for_each(|n| _ = ok(write(store, &key, n, "", shared(&key))));
        }
    };
    work(0);
    assert_eq!(receipts(store, key), 1);
    thread::scope(|scope| (1..=4).for_each(|worker| _ = scope.spawn(move || work(worker))));
    assert!(receipts(store, key) <= 4);
}

/// The setting that gives all the keys of one hash tag one pool of sessions.
fn shared(key: &str) -> Value {
    json!({"shared": key.split('}').next()})
}

fn a_late_copy_of_a_write_changes_nothing(store: Store, key: &str) {
    let next_call = || store.ok("edit", key, with(increment(""), shared(key)));
    next_call();
    for op in ["put", "edit", "remove", "renew"] {
        let marker = marker(KEEP_COPY);
        let (entry, mut server) = (format!("{key}:{marker}"), store.server(key));
        let version = run!(server, "VSTATE.SET", entry, "{}");
        let arguments = match op {
            "edit" => increment(""),
            _ => json!({"value": {}, "witness": version.text()}),
        };
        store.ok(op, &entry, with(arguments, shared(key)));
        if op == "renew" {
            assert_eq!(run!(server, "PERSIST", entry), ":1");
        } else {
            must!(server, "VSTATE.SET", entry, r#"{"later":true}"#);
        }

        let mut state = || (run!(server, "GET", entry), run!(server, "PTTL", entry));
        let before = state();
        assert_eq!(deliver(store, key, &marker)[0].text(), "OK", "{op} isn't replayed");
        next_call();
        deliver(store, key, &marker).assert_error("TOOLATE");
        assert_eq!(state(), before, "{op}");
    }
}

fn a_refused_call_does_not_apply_when_its_first_send_arrives(store: Store, key: &str) {
    let marker = marker(LOSE_REQUEST);
    store.put(key, json!({"open": false}));
    let claim = json!({"edit": {"when": [["/open", "EQ", true]], "put": {"/by": marker}}});
    let ending = store.ending("edit", key, with(claim, shared(key)));
    if !store.resends() {
        return assert_ending(&ending, "error", "JedisConnectionException");
    }
    assert_eq!(ending, Refused("UNMET"));
    must!(store.server(key), "VSTATE.SET", key, r#"{"open":true}"#);
    assert!(deliver(store, key, &marker).is_failure());
    assert_eq!(store.get(key)["value"], json!({"open": true}));
}

fn a_resend_that_comes_too_late_has_an_unknown_outcome(store: Store, key: &str) {
    let brief = with(shared(key), json!({"resendMs": 1500}));
    let edit = |marker: &str| store.begin("edit", key, with(increment(marker), brief.clone()));
    let (marker, mut call) = store.rig.network.holding_resends(|marker| {
        let call = edit(marker);
        eventually("it has applied", || run!(store.server(key), "EXISTS", key) == ":1");
        eventually("its receipt has expired", || receipts(store, key) == 0);
        call
    });
    if store.resends() {
        assert_ending(&call.receive(), "unknown", "the outcome is unknown");
    }
    deliver(store, key, &marker).assert_error("TOOLATE");
    assert_eq!(store.get(key)["value"]["n"], 1);
    edit("").ok();
    assert_eq!(store.get(key)["value"]["n"], 2);
}

/// The first send applies on one node. Its resend finds the keys on another, in a move and after it.
pub fn a_resend_follows_its_receipt(store: Store, key: &str) {
    let (rig, slot) = (store.rig, store.rig.cluster.slot(key));
    for (n, finished) in [(1, false), (2, true)] {
        let from = rig.owner(key);
        let to = (from + 1) % 3;
        // Otherwise the reply that is lost would be a redirect.
        eventually("the client knows the owner", || {
            let before = rig.errors("MOVED");
            store.ok("get", key, shared(key));
            rig.errors("MOVED") == before
        });
        let (marker, mut call) = rig.network.holding_resends(|marker| {
            let call = store.begin("edit", key, with(increment(marker), shared(key)));
            eventually("it has applied", || {
                run!(store.server(key), "GET", key).to_string().contains(marker)
            });
            rig.cluster.begin_move(slot, from, to);
            rig.cluster.move_keys(slot, from, to, 9);
            if finished {
                rig.cluster.finish_move(slot, from, to);
            }
            call
        });
        let version = call.ok()["version"].clone();
        if !finished {
            rig.cluster.finish_move(slot, from, to);
        }
        let knows = |node| rig.cluster.owner_port(slot, node) == rig.cluster.owner_port(slot, to);
        eventually("every node knows of the move", || (0..3).all(knows));
        assert_eq!(deliver(store, key, &marker)[1][1].text(), version);
        assert_eq!(
            store.get(key),
            json!({"version": version, "value": {"n": n, "marker": marker}})
        );
    }
}

fn a_store_works_on_after_a_flush_or_a_restart_whatever_the_servers_clock(store: Store, key: &str) {
    const DAY: i64 = 86_400;
    let mut server = Launch { clock_shift_s: DAY, ..Launch::new("") }.start();
    let at = json!({"port": server.port, "shared": key});
    let edit = || store.ending("edit", key, with(increment(""), at.clone()));
    let counts_from_one = || {
        for n in 1..=2 {
            ok(edit());
            assert_eq!(store.ok("get", key, at.clone())["value"]["n"], n);
        }
    };
    let restart = |server: &mut Server, shift| {
        server.launch.clock_shift_s = shift;
        server.restart();
        eventually("the client is back", || {
            store.ending("get", key, at.clone())["error"].is_null()
        });
    };
    counts_from_one();
    must!(server.client(), "FLUSHALL");
    counts_from_one();
    restart(&mut server, -DAY);
    counts_from_one();
    // A clock that jumps ahead makes one call look late.
    restart(&mut server, 0);
    assert_ending(&edit(), "unknown", "the outcome is unknown");
    counts_from_one();
}

fn an_acl_that_allows_each_key_with_its_own_receipts_is_enough(store: Store, key: &str) {
    let server = Server::with("user default on nopass &* +@all (~a:* +@all) (~b:* +@all)");
    let arguments = with(increment(""), json!({"port": server.port, "shared": key}));
    for entry in ["a:1", "b:1", "a:1"] {
        store.ok("edit", entry, arguments.clone());
    }
    assert!(store.ending("edit", "c:1", arguments.clone())["error"].is_string());
    let at = json!({"port": server.port});
    assert_eq!(
        ["a:1", "b:1"].map(|entry| store.ok("get", entry, at.clone())["value"]["n"].clone()),
        [2, 1]
    );
}
