//! `ONCE` with `CALL` or `AS`: receipts that don't go by a transaction's arguments alone.

use testkit::{Client, Launch, Reply, Server, eventually, must, now_ms, run, words};

const TOO_LATE: &str = "TOOLATE this copy of the call changed nothing, but the outcome is unknown";

/// A transaction of one step on `k`, as this call of the session `s`.
fn call(step: &str, number: i64, deadline: i64) -> Vec<Vec<u8>> {
    words!("VSTATE.TXN 2 k s", step, "ONCE 1 CALL", number, deadline)
}

fn increment(number: i64, deadline: i64) -> Vec<Vec<u8>> {
    call("EDIT ANY INCR /n 1 PICK /n", number, deadline)
}

fn count(c: &mut Client) -> String {
    run!(c, "VSTATE.GET k PICK /n")[1][0].to_string()
}

/// The transaction's status, and that of its last step.
fn statuses(reply: &Reply) -> String {
    format!("{} {}", reply[0], reply.items().last().unwrap()[0])
}

fn later() -> i64 {
    now_ms() + 600_000
}

#[test]
fn one_key_serves_call_after_call_and_no_copy_applies_twice() {
    let server = Server::start();
    let (mut c, deadline) = (server.client(), later());
    for number in 1..=50 {
        let first = c.call(&increment(number, deadline));
        assert_eq!(first[1][2], format!("[{number}]"));
        let again = c.call(&increment(number, deadline));
        assert_eq!((statuses(&again), &again[1]), ("OK OK".into(), &first[1]));
        (1..number)
            .take(2)
            .for_each(|old| c.call(&increment(old, deadline)).assert_error(TOO_LATE));
    }
    assert_eq!((count(&mut c), run!(c, "DBSIZE").int()), ("50".into(), 2));
    assert_eq!(c.stat("vstate", "vstate_replays"), 50);
}

#[test]
fn a_copy_that_comes_after_its_receipt_has_expired_is_turned_away() {
    let server = Server::start();
    let mut c = server.client();
    let (copy, deadline) = loop {
        let deadline = now_ms() + 200;
        if !c.call(&increment(1, deadline)).is_error(TOO_LATE) {
            break (increment(1, deadline), deadline);
        }
    };
    assert!(run!(c, "PEXPIRETIME s").int() > deadline);
    eventually("the copy is too late", || c.call(&copy).is_error(TOO_LATE));
    assert_eq!((count(&mut c), run!(c, "EXISTS s").int()), ("1".into(), 0));
}

#[test]
fn a_later_call_never_shortens_the_life_of_the_receipt() {
    let server = Server::start();
    let (mut c, far) = (server.client(), later() + 9_000_000);
    c.must(&increment(1, far));
    c.must(&increment(2, later()));
    assert!(run!(c, "PEXPIRETIME s").int() > far);
    must!(c, "VSTATE.TXN 1 other ONCE 90000000 CALL 1", later());
    assert!(run!(c, "PTTL other").int() > 80_000_000);
}

#[test]
fn a_call_that_was_refused_or_failed_never_applies_later() {
    let server = Server::start();
    let (mut c, deadline) = (server.client(), later());
    let step = "EDIT PRESENT IF /open EQ true INCR /n 1";
    for (number, obstacle) in
        (1..).zip(["DEL k", "SET k {}", r#"SET k {"open":true,"n":"x"}"#, "LPUSH k x"])
    {
        must!(c, "DEL k");
        must!(c, obstacle);
        let told = c.call(&call(step, number, deadline));
        assert!(told.is_error("") || statuses(&told) == "REFUSED OK", "{told}");
        must!(c, r#"SET k {"open":true,"n":0}"#);
        let before = c.snapshot();
        assert_eq!(statuses(&c.call(&call(step, number, deadline))), "REFUSED STALE");
        assert_eq!(c.snapshot(), before);
    }
    c.must(&call(step, 5, deadline));
    assert_eq!((count(&mut c), c.stat("vstate", "vstate_refused_stale")), ("1".into(), 0));
}

#[test]
fn the_deadline_0_applies_nothing_and_tells_the_servers_time() {
    let server = Launch { clock_shift_s: 7200, ..Launch::new("") }.start();
    let mut c = server.client();
    c.call(&increment(1, later())).assert_error(TOO_LATE);
    let asked = c.call(&increment(1, 0));
    assert_eq!((statuses(&asked), run!(c, "DBSIZE").int()), ("REFUSED STALE".into(), 0));
    let deadline = asked[2][1].number() + 60_000;
    c.must(&increment(2, deadline));
    must!(c, "FLUSHALL");
    assert_eq!(c.call(&increment(3, deadline))[1][2], "[1]");
}

#[test]
fn a_session_key_that_holds_something_else_refuses_the_call() {
    let server = Server::start();
    let (mut c, deadline) = (server.client(), later());
    for taken in [
        words!("VSTATE.SET s {}"),
        words!("VSTATE.TXN 1 s ONCE 900000"),
        call("DEL ANY", 1, deadline),
    ] {
        must!(c, "FLUSHALL");
        c.must(&taken);
        let before = c.snapshot();
        assert_eq!(statuses(&c.call(&increment(1, deadline))), "REFUSED EXISTS");
        assert_eq!(c.snapshot(), before);
    }
    must!(c, "DEL s");
    must!(c, "LPUSH s x");
    c.call(&increment(1, deadline)).assert_error("WRONGTYPE");
}

#[test]
fn a_named_receipt_beside_a_call_is_the_one_that_it_would_be_alone() {
    let server = Server::start();
    let mut c = server.client();
    let steps = "EDIT ANY INCR /n 1 PICK /n ONCE 900000";
    let guarded = |number: i64| words!("VSTATE.TXN 3 k r s", steps, "ONCE 1 CALL", number, later());
    let first = c.call(&guarded(1));
    assert_eq!(run!(c, "VSTATE.TXN 2 k r", steps)[1], first[1]);
    let repeated = guarded(2);
    for _ in 0..2 {
        assert_eq!(c.call(&repeated)[1], first[1]);
        must!(c, "DEL r");
    }
    assert_eq!(count(&mut c), "1");
}

#[test]
fn a_calls_receipt_reaches_a_replica_whether_it_was_applied_or_refused() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new(""));
    let (mut c, deadline) = (primary.client(), later());
    let refused = words!("VSTATE.TXN 2 new other CAS PRESENT {} ONCE 1 CALL 1", deadline);
    let first = c.call(&increment(1, deadline));
    assert_eq!(statuses(&c.call(&refused)), "REFUSED OK");
    primary.sync(&replica);
    let mut c = replica.client();
    must!(c, "REPLICAOF NO ONE");
    must!(c, "VSTATE.SET new {}");
    assert_eq!(c.call(&increment(1, deadline))[1], first[1]);
    assert_eq!(statuses(&c.call(&refused)), "REFUSED STALE");
}

#[test]
fn the_text_after_as_says_what_counts_as_the_same_operation() {
    let server = Server::start();
    let mut c = server.client();
    let look =
        |c: &mut Client, name: &str| run!(c, "VSTATE.TXN 2 k r CHECK ANY GET ONCE 0 AS", name);
    assert_eq!(look(&mut c, "update"), "[OK [OK nil nil] [OK nil]]");
    assert_eq!(run!(c, "DBSIZE"), ":0");
    let write = words!(r#"VSTATE.TXN 2 k r CAS ABSENT {"n":1} ONCE 900000 AS update"#);
    let first = c.call(&write);
    let (version, before) = (first[1].ok_version(), c.snapshot());
    assert_eq!(c.call(&write), first);
    let again = run!(c, "VSTATE.TXN 2 k r CAS", version, r#"{"n":2} ONCE 900000 AS update"#);
    assert_eq!(again, format!("[REFUSED [OK {version}] [APPLIED nil]]"));
    for (name, status) in [("update", "APPLIED"), ("other", "EXISTS")] {
        assert_eq!(
            look(&mut c, name),
            format!(r#"[REFUSED [OK {version} {{"n":1}}] [{status} nil]]"#)
        );
    }
    assert_eq!(run!(c, "VSTATE.TXN 2 k r DEL ANY ONCE 5")[2], "[EXISTS nil]");
    assert_eq!(c.snapshot(), before);
}

#[test]
fn a_misspelled_once_names_its_fault() {
    let server = Server::start();
    let mut c = server.client();
    for (steps, complaint) in [
        (
            "ONCE 5 CALL 1 0 DEL ANY",
            "syntax error: expected ONCE with CALL as the last step (step 1)",
        ),
        (
            "DEL ANY ONCE 5 CALL 0 0",
            "syntax error: expected a number from 1 up after CALL (step 2)",
        ),
        ("DEL ANY ONCE 5 CALL 1", "syntax error: expected a deadline"),
        ("DEL ANY ONCE 5 CALL 1 -1", "syntax error: expected a deadline"),
        ("DEL ANY ONCE 0 CALL 1 0", "invalid expire time"),
        ("DEL ANY ONCE 5 AS", "syntax error: expected a text after AS"),
        ("DEL ANY ONCE 5 AS x CALL 1 0", "syntax error"),
        ("ONCE 5 AS x ONCE 5", "syntax error: repeated or conflicting option"),
    ] {
        run!(c, "VSTATE.TXN 2 a b", steps).assert_error(&format!("ERR {complaint}"));
    }
}

#[test]
fn a_copy_whose_session_was_evicted_is_turned_away_and_the_next_call_applies() {
    let server = Server::with("maxmemory 8mb\nmaxmemory-policy volatile-ttl");
    let (mut c, deadline) = (server.client(), later());
    c.must(&increment(7, deadline));
    let mut filled = 0;
    eventually("the session is evicted", || {
        for _ in 0..50 {
            filled += 1;
            must!(c, "SET", filled, "x".repeat(50_000), "EX 900000");
        }
        run!(c, "EXISTS s") == ":0"
    });
    for number in [7, 6] {
        c.call(&increment(number, deadline)).assert_error(TOO_LATE);
    }
    assert_eq!(c.call(&increment(8, deadline))[1][2], "[2]");
}

#[test]
fn a_call_that_fails_only_when_its_record_is_added_never_applies_later() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, "XADD feed 18446744073709551615-18446744073709551615 f v");
    let copy = words!("VSTATE.TXN 3 k feed s EDIT ANY INCR /n 1 LOG ONCE 1 CALL 1", later());
    c.call(&copy).assert_error("ERR nothing was written: the stream has run out of ids");
    must!(c, "DEL feed");
    assert_eq!((statuses(&c.call(&copy)), run!(c, "EXISTS k").int()), ("REFUSED STALE".into(), 0));
}
