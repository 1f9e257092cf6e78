//! What transactions are for, their syntax and their limits.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use testkit::{Reply, Server, must, run, words};

pub fn balance(entry: &Reply) -> i64 {
    serde_json::from_slice::<serde_json::Value>(entry[1].bytes()).unwrap()["balance"]
        .as_i64()
        .unwrap()
}

/// The two steps that move `amount` between two entries, as `MGET` gave them.
pub fn transfer(entries: &Reply, amount: i64) -> Vec<Vec<u8>> {
    let step = |entry: &Reply, change| {
        words!("CAS", entry[0], format!(r#"{{"balance":{}}}"#, balance(entry) + change))
    };
    words!(step(&entries[0], -amount), step(&entries[1], amount))
}

#[test]
fn concurrent_transfers_keep_the_total_and_are_never_seen_in_part() {
    let server = Server::start();
    let mut c = server.client();
    (0..4).for_each(|account| must!(c, "VSTATE.SET", account, r#"{"balance":1000}"#));
    let committed = AtomicUsize::new(0);
    thread::scope(|scope| {
        let writers: Vec<_> = (0..6)
            .map(|seed| {
                let (mut c, mut random, committed) =
                    (server.client(), fastrand::Rng::with_seed(seed), &committed);
                scope.spawn(move || {
                    while committed.load(Relaxed) < 1000 {
                        let from = random.usize(..4);
                        let keys = words!(from, (from + random.usize(1..4)) % 4);
                        let steps = transfer(&run!(c, "VSTATE.MGET", keys), random.i64(1..50));
                        committed.fetch_add(
                            usize::from(run!(c, "VSTATE.TXN 2", keys, steps)[0] == "OK"),
                            Relaxed,
                        );
                    }
                })
            })
            .collect();
        loop {
            let done = writers.iter().all(|writer| writer.is_finished());
            assert_eq!(
                run!(c, "VSTATE.MGET 0 1 2 3").items().iter().map(balance).sum::<i64>(),
                4000
            );
            if done {
                break;
            }
        }
    });
    assert_eq!(c.stat("vstate", "vstate_writes"), 4 + 2 * committed.into_inner() as i64);
}

#[test]
fn a_worker_with_an_old_ticket_can_not_write_a_result() {
    let server = Server::start();
    let mut c = server.client();
    let (old, new) = (run!(c, "VSTATE.SET ticket {}"), run!(c, "VSTATE.SET ticket {}"));
    let finish = |ticket: &Reply| words!("VSTATE.TXN 2 ticket result CHECK", ticket, "CAS ANY {}");
    let result = c.call(&finish(&new))[2].ok_version();
    assert_eq!(c.call(&finish(&old)), format!("[REFUSED [STALE {new}] [OK {result}]]"));
    must!(c, "DEL result");
    assert_eq!(c.call(&finish(&old)), format!("[REFUSED [STALE {new}] [OK nil]]"));
    assert_eq!(run!(c, "EXISTS result"), ":0");
}

#[test]
fn outcomes_describe_each_key() {
    let server = Server::start();
    let mut c = server.client();
    must!(
        c,
        r#"MSET a {"@v":1,"a":1} b {"@v":2,"b":2} c {"@v":3,"c":3} d {"@v":4,"d":4} e {"@v":5,"e":5}"#
    );
    must!(c, "HSET n f 8");
    let steps = r#"cas 1 {} get patch 2 {"x":0} GET Del 3 GET check 4 GET CHECK PRESENT GET count f index GET once 9000 CHECK"#;
    assert_eq!(
        run!(c, "VSTATE.TXN 9 a b c d e n i r x", steps, "PRESENT GET"),
        r#"[REFUSED [OK 1 {"a":1}] [OK 2 {"b":2}] [OK 3 {"c":3}] [OK 4 nil] [OK 5 {"e":5}] [OK 8] [OK nil] [OK nil] [MISSING nil nil]]"#
    );
    let reply = run!(c, "VSTATE.TXN 9 a b c d e n i r x", steps, "ABSENT");
    let (a, b) = (reply[1].ok_version(), reply[2].ok_version());
    let rest = r#"[OK nil nil] [OK 4 nil] [OK 5 {"e":5}] [OK 9] [OK nil] [OK nil] [OK nil]"#;
    assert_eq!(reply, format!(r#"[OK [OK {a} nil] [OK {b} {{"b":2,"x":0}}] {rest}]"#));
    assert_eq!(
        run!(c, "MGET a b c i"),
        format!(r#"[{{"@v":{a}}} {{"@v":{b},"b":2,"x":0}} nil GET]"#)
    );
}

#[test]
fn a_malformed_transaction_names_its_fault() {
    let server = Server::start();
    let mut c = server.client();
    let cases = [
        ("0 a DEL ANY", "invalid numkeys"),
        ("01 a DEL ANY", "invalid numkeys"),
        ("5 a DEL ANY", "as many keys as numkeys says"),
        ("2 a a DEL ANY DEL ANY", "the same key is named twice"),
        ("2 a b DEL ANY", "one step per key"),
        ("1 a DEL ANY DEL ANY", "one step per key"),
        ("1 a SET ANY {}", "one step per key"),
        ("1 a COUNT f GET", "one step per key"),
        ("2 a b DEL ANY EX 5 DEL ANY", "one step per key"),
        ("2 a b DEL ANY CAS ANY", "expected a payload (step 2)"),
        ("1 a INDEX x", "a CAS, PATCH, EDIT or RENEW as the first step"),
        ("2 a b CHECK ANY INDEX x", "a CAS, PATCH, EDIT or RENEW as the first step"),
        ("2 a b PATCH ANY {} COUNT f INTO /n", "a CAS as the first step"),
        ("2 a b CAS ANY {} COUNT f INTO", "a JSON Pointer after INTO"),
        ("2 a b CAS ANY {} COUNT f INTO n", "a JSON Pointer after INTO"),
        ("2 a b CAS ANY {} COUNT f INTO /~2", "a JSON Pointer after INTO"),
        ("2 a b ONCE 5 ONCE 5", "at most one ONCE (step 2)"),
        ("1 a ONCE 0", "invalid expire time"),
    ];
    for (args, fault) in cases {
        let reply = run!(c, "VSTATE.TXN", args);
        assert!(reply.is_error("ERR") && reply.to_string().contains(fault), "{args}: {reply}");
    }
    assert_eq!(run!(c, "DBSIZE"), ":0");
}

#[test]
fn a_transaction_takes_1024_keys() {
    let server = Server::start();
    let mut c = server.client();
    let txn = |count: usize| {
        let keys: Vec<_> = (0..count).flat_map(|key| words!(key)).collect();
        words!("VSTATE.TXN", count, keys, "CAS ABSENT {} ".repeat(count - 1), "ONCE 90000")
    };
    assert_eq!(c.call(&txn(1025)), "!ERR invalid numkeys: expected an integer from 1 to 1024");
    let reply = c.call(&txn(1024));
    assert_eq!((reply[0].text(), reply.items().len()), ("OK", 1025));
    assert_eq!(c.call(&txn(1024)), reply);
    assert_eq!(run!(c, "DBSIZE"), ":1024");
}
