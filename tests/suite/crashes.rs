//! `kill -9` under load, and AOF files that end too early.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::thread;
use testkit::{Client, Follower, Server, eventually, must, run, scale, words};

const AOF: &str = "appendonly yes\nappendfsync always\nauto-aof-rewrite-percentage 0";

/// Takes every key of a writer from `n - 1` to `n`.
fn advance(writer: usize, n: i64) -> Vec<Vec<u8>> {
    let keys =
        ["a", "b", "count", "index", "feed"].map(|name| format!("{writer}:{name}")).join(" ");
    let steps = format!(
        r#"CAS ANY {{"n":0}} EX 9000 PATCH ANY {{"n":{n}}} COUNT f INTO /n INDEX {n} LOG NEW ONCE 9000000"#
    );
    words!("VSTATE.TXN 6", keys, format!("{writer}:receipt:{n}"), steps)
}

/// The writer's `n`, on which all of its keys and its feed must agree.
fn reached(c: &mut Client, writer: usize) -> i64 {
    let n = run!(c, format!("HGET {writer}:count f")).number();
    let follower = Follower::replay(&run!(c, format!("XRANGE {writer}:feed - +")));
    assert_eq!(follower.transactions as i64, n);
    for key in ["a", "b"].map(|name| format!("{writer}:{name}")) {
        assert_eq!(follower.entry(&key)[1], format!(r#"{{"n":{n}}}"#));
        assert_eq!(run!(c, "VSTATE.GET", key), follower.entry(&key));
    }
    assert_eq!(run!(c, format!("GET {writer}:index")).number(), n);
    assert_eq!(run!(c, format!("EXISTS {writer}:receipt:{n}")), ":1");
    assert_eq!(run!(c, format!("EXISTS {writer}:receipt:{}", n + 1)), ":0");
    n
}

#[test]
fn no_acknowledged_write_is_lost_and_no_transaction_is_half_applied() {
    let mut server = Server::with(AOF);
    let mut random = fastrand::Rng::with_seed(6);
    let acknowledged = [(); 4].map(|()| AtomicI64::new(0));
    let single = AtomicI64::new(0);
    for round in 0..scale(6, 100) {
        let (port, mut c) = (server.port, server.client());
        let mut load = |goal: i64| {
            let goals = acknowledged.each_ref().map(|n| n.load(SeqCst) + random.i64(1..goal));
            eventually("the writers have got on", || {
                acknowledged.iter().zip(goals).all(|(n, goal)| n.load(SeqCst) >= goal)
            });
        };
        thread::scope(|scope| {
            for (writer, acknowledged) in acknowledged.iter().enumerate() {
                let mut c = Client::connect(port);
                // After a crash this first resends the transaction whose fate is unknown.
                scope.spawn(move || {
                    while let Ok(reply) =
                        c.try_call(&advance(writer, acknowledged.load(SeqCst) + 1))
                    {
                        assert_eq!(reply[3].ok_version(), acknowledged.fetch_add(1, SeqCst) + 1);
                    }
                });
            }
            let (mut setter, single) = (Client::connect(port), &single);
            scope.spawn(move || {
                while let Ok(reply) = setter.try_call(&words!("VSTATE.SET single {}")) {
                    single.store(reply.number(), SeqCst);
                }
            });
            load(30);
            // A third of the crashes come during a rewrite, and a third soon after one.
            if round % 3 != 0 {
                must!(c, "CONFIG SET rdb-key-save-delay", if round % 3 == 1 { 2000 } else { 0 });
                must!(c, "BGREWRITEAOF");
                eventually("the rewrite is over", || {
                    round % 3 == 1 || c.stat("persistence", "aof_rewrite_in_progress") == 0
                });
                load(5);
            }
            server.kill();
        });
        server.restart();
        let mut c = server.client();
        for (writer, acknowledged) in acknowledged.iter().enumerate() {
            assert!(
                (0..=1).contains(&(reached(&mut c, writer) - acknowledged.load(SeqCst))),
                "round {round}"
            );
        }
        assert!(run!(c, "VSTATE.GET single")[0].number() >= single.load(SeqCst));
    }
}

#[test]
fn a_transaction_that_the_aof_cuts_off_is_dropped_whole() {
    let mut server = Server::with(AOF);
    let path = server.path("appendonlydir/appendonly.aof.1.incr.aof");
    let [before, whole] = [1, 2].map(|n| {
        assert_eq!(server.client().call(&advance(0, n))[0], "OK");
        std::fs::read(&path).unwrap()
    });
    for cut in (before.len()..=whole.len()).rev().step_by(scale(61, 1)).chain([whole.len() - 1]) {
        server.kill();
        std::fs::write(&path, &whole[..cut]).unwrap();
        server.restart();
        let mut c = server.client();
        assert_eq!(reached(&mut c, 0), if cut == whole.len() { 2 } else { 1 }, "cut at {cut}");
        assert_eq!(c.call(&advance(0, 2))[3], "[OK 2]");
    }
}
