//! Concurrent histories of every command must have a sequential explanation.

mod model;
mod traffic;

use model::{Call, Contract, Fetch, Step, Verb, Witness};
use porcupine_rs::{CheckResult, Operation, check_operations_timeout};
use std::time::Instant;
use testkit::{PATIENCE, Server, must, scale};
use traffic::Recorder;

/// A timeout is `Unknown`, which no test accepts.
fn check(history: &[Operation<Contract>]) -> CheckResult {
    check_operations_timeout(history, PATIENCE)
}

#[test]
fn concurrent_histories_with_lost_replies_are_linearizable() {
    let server = Server::with("hz 500");
    let (mut lost, mut overlaps) = (0, 0);
    for seed in 0..scale(40, 3000) as u64 {
        must!(server.client(), "FLUSHALL");
        let history = traffic::record(server.port, seed);
        assert_eq!(check(&history), CheckResult::Ok, "seed {seed}: {history:#?}");
        let answered: Vec<_> =
            history.iter().filter(|operation| operation.op.1.is_some()).collect();
        lost += history.len() - answered.len();
        overlaps += answered
            .iter()
            .filter(|a| {
                answered.iter().any(|b| b.call_time < a.call_time && a.call_time < b.return_time)
            })
            .count();
    }
    assert!(lost > 0 && overlaps > 0);
    println!("{lost} lost replies, {overlaps} calls that began during another");
}

#[test]
fn the_checker_rejects_a_lost_update() {
    let server = Server::start();
    let cas = |witness, n| {
        Call::Single(Step {
            key: 0,
            witness,
            verb: Verb::Cas(n),
            condition: None,
            fetch: Fetch::Get,
        })
    };
    let mut recorder = Recorder::new(server.port, 0, Instant::now());
    let version = recorder.call(cas(Witness::Any, 1)).ok_version();
    recorder.call(cas(Witness::Version(version), 2)).ok_version();
    recorder.call(cas(Witness::Any, 3)).ok_version();
    let mut history = recorder.history;
    assert_eq!(check(&history), CheckResult::Ok);

    // As if a store had let two writers of one version win, even at the same time.
    history[2].op.0 = cas(Witness::Version(version), 3);
    history[2].call_time = history[1].call_time;
    assert_eq!(check(&history), CheckResult::Illegal);
}
