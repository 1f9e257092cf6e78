//! Races on one key.

use std::sync::Barrier;
use std::thread;
use testkit::{Server, eventually, must, run};

#[test]
fn of_sixteen_racers_on_one_version_exactly_one_wins() {
    let server = Server::start();
    let mut c = server.client();
    let mut racers: Vec<_> = (0..16).map(|_| server.client()).collect();
    let mut version = run!(c, "VSTATE.SET k {}").number();
    for _ in 0..100 {
        let start = &Barrier::new(16);
        let outcomes: Vec<_> = thread::scope(|scope| {
            let threads = racers.iter_mut().enumerate().map(|(id, racer)| {
                scope.spawn(move || {
                    start.wait();
                    run!(racer, "VSTATE.CAS k", version, format!(r#"{{"by":{id}}}"#))
                })
            });
            threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let winners: Vec<_> = (0..16).filter(|&id| outcomes[id][0] == "OK").collect();
        assert_eq!(winners.len(), 1);
        version = outcomes[winners[0]].ok_version();
        assert_eq!(
            outcomes.iter().filter(|&outcome| *outcome == format!("[STALE {version}]")).count(),
            15
        );
        assert_eq!(run!(c, "VSTATE.GET k")[1], format!(r#"{{"by":{}}}"#, winners[0]));
    }
}

#[test]
fn writers_converge_although_each_encodes_differently() {
    let server = Server::start();
    must!(server.client(), r#"VSTATE.SET k {"n":0}"#);
    let count = |payload: &[u8]| {
        serde_json::from_slice::<serde_json::Value>(payload).unwrap()["n"].as_u64().unwrap()
    };
    thread::scope(|scope| {
        for seed in 0..8 {
            let mut c = server.client();
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                let mut done = 0;
                while done < 50 {
                    let entry = run!(c, "VSTATE.GET k");
                    let space = " \r\n".repeat(random.usize(..4));
                    let mut members = [
                        format!("\"n\":{space}{}", count(entry[1].bytes()) + 1),
                        "\"a\":1".into(),
                        "\"b\":2".into(),
                    ];
                    random.shuffle(&mut members);
                    let payload = format!("{space}{{{space}{}}}{space}", members.join(","));
                    done += usize::from(
                        run!(c, "VSTATE.CAS k", entry[0], payload.as_bytes())[0] == "OK",
                    );
                }
            });
        }
    });
    assert_eq!(count(run!(server.client(), "VSTATE.GET k")[1].bytes()), 400);
}

#[test]
fn a_version_from_an_earlier_life_of_the_key_never_matches() {
    let server = Server::start();
    let mut c = server.client();
    for round in 0..300 {
        let old = run!(c, "VSTATE.SET k {}");
        match round % 3 {
            0 => assert_eq!(run!(c, "VSTATE.DEL k", old), "[OK nil]"),
            1 => assert_eq!(run!(c, "DEL k"), ":1"),
            _ => assert_eq!(run!(c, "PEXPIRE k 1"), ":1"),
        }
        eventually("the key is gone", || run!(c, "VSTATE.CHECK k", old) == "[MISSING nil]");
        let new = run!(c, "VSTATE.CAS k ABSENT {}").ok_version();
        assert_eq!(run!(c, "VSTATE.CAS k", old, "{}"), format!("[STALE {new}]"));
    }
}

#[test]
fn a_hundred_writes_chain_with_no_read_between() {
    let server = Server::start();
    let mut c = server.client();
    let mut version = run!(c, "VSTATE.SET k {}").number();
    for n in 1..=100 {
        let next = run!(c, "VSTATE.CAS k", version, format!(r#"{{"n":{n}}}"#)).ok_version();
        assert!(next > version);
        version = next;
    }
    assert_eq!(run!(c, "VSTATE.GET k"), format!(r#"[{version} {{"n":100}}]"#));
}
