//! What every store must do, described once.

mod arguments;
mod blocking;
mod faults;
mod feeds;
mod many;
mod mirror_costs;
mod mirror_faults;
mod mirrors;
mod operations;
mod paths;
mod receipts;
mod records;
mod replicas;
mod resends;
mod transactions;
mod updates;
mod values;

use crate::driver::{Driver, Store, with};
use crate::rig::Rig;
use crate::shell::Shell;
use crate::watcher::{Subject, recording};
use serde_json::{Value, json};
use std::thread;
use testkit::Server;

/// Is given a key of its own, which doesn't exist yet. Keys that start with it share its slot.
type Case = fn(Store, &str);

fn add(value: &Value) -> Value {
    json!({"n": value["n"].as_i64().unwrap() + 1})
}

/// The arguments of an edit that adds 1 to `n`, and carries `marker`.
fn increment(marker: &str) -> Value {
    json!({"witness": "ANY", "edit": {"incr": {"/n": 1}, "put": {"/marker": marker}}})
}

/// Equals an ending with this status, whatever else that carries.
#[derive(Debug)]
struct Refused(&'static str);

impl PartialEq<Refused> for Value {
    fn eq(&self, expected: &Refused) -> bool {
        self["refused"] == expected.0
    }
}

#[track_caller]
fn assert_ending(ending: &Value, kind: &str, part: &str) {
    assert!(ending[kind].as_str().is_some_and(|text| text.contains(part)), "{ending}");
}

/// Runs the cases in turn for each store, and the stores side by side. A thread's name tells which
/// store a failure is from.
fn run<'a>(stores: impl Iterator<Item = Store<'a>>, cases: &[Case]) {
    thread::scope(|scope| {
        for store in stores {
            let name = format!("{}, cluster: {}", store.name, store.cluster);
            let key = || format!("{{{:x}}}:a", fastrand::u64(..));
            let work = move || cases.iter().for_each(|case| case(store, &key()));
            thread::Builder::new().name(name).spawn_scoped(scope, work).unwrap();
        }
    });
}

pub fn check(rig: &Rig, driver: &str, names: &[&str]) {
    let driver = &Driver::start(&rig.shell, driver);
    let both = |name| [false, true].map(|cluster| Store { rig, driver, name, cluster });
    let cases = [
        operations::CASES,
        paths::CASES,
        records::CASES,
        updates::CASES,
        transactions::CASES,
        many::CASES,
        blocking::CASES,
        feeds::CASES,
        receipts::CASES,
        resends::CASES,
        replicas::CASES,
        values::CASES,
        arguments::CASES,
        faults::CASES,
    ]
    .concat();
    let on_own_servers = &[
        faults::ON_OWN_SERVERS,
        resends::ON_OWN_SERVERS,
        replicas::ON_OWN_SERVERS,
        blocking::ON_OWN_SERVERS,
    ]
    .concat();
    let while_a_slot_moves =
        [faults::a_slot_move_delays_and_loses_nothing, resends::a_resend_follows_its_receipt];
    thread::scope(|scope| {
        // These mostly sleep, and leave the shared servers' counters alone.
        let singles = || names.iter().map(|name| both(name)[0]);
        scope.spawn(move || run(singles(), on_own_servers));
        let all = names.iter().flat_map(|name| both(name));
        run(all, &[blocking::no_default_timeout_ends_a_call]);
    });
    // These read the servers' counters, so the stores take turns.
    names.iter().for_each(|name| run(both(name).into_iter(), &cases));
    // After a lost connection ioredis tries a random node. Every other command must find its own.
    assert!(rig.network.losses() >= rig.errors("MOVED"), "keys were misrouted");
    for name in names {
        run(both(name).into_iter().skip(1), &while_a_slot_moves);
    }
    println!(
        "{}: {} shared cases passed",
        names.join(" and "),
        cases.len() + on_own_servers.len() + while_a_slot_moves.len() + 1
    );
}

/// The mirror's cases start servers of their own, and run side by side.
pub fn check_mirrors(shell: &Shell, driver: &str, names: &[&str]) {
    // In one process, Python's threads would starve its event loop.
    let drivers = Vec::from_iter(names.iter().map(|name| (name, Driver::start(shell, driver))));
    let stores = &Vec::from_iter(drivers.iter().map(|(name, driver)| Subject { driver, name }));
    stores.iter().copied().for_each(mirrors::a_prefix_without_a_rule_is_refused);
    if !Server::start().can_record() {
        return println!("{}: this server can't record, and mirrors say so", names.join(" and "));
    }
    let groups = [mirrors::CASES, mirror_costs::CASES].concat();
    thread::scope(|scope| {
        for fault in mirror_faults::CASES {
            // In turn, since each brings a load that all its mirrors must keep up with.
            scope.spawn(move || ["native", "in-place"].map(|way| fault(stores, &recording(way))));
        }
        for (&store, cases) in stores.iter().flat_map(|s| groups.iter().map(move |c| (s, c))) {
            let work = move || cases.iter().for_each(|case| case(store));
            thread::Builder::new().name(store.name.into()).spawn_scoped(scope, work).unwrap();
        }
    });
    let count = 1 + groups.concat().len() + mirror_faults::CASES.len();
    println!("{}: {count} shared cases of the mirror passed", names.join(" and "));
}
