//! `RENEW`.

use crate::wait::{ENTRY, assert_asleep, waiter};
use testkit::{Server, eventually, must, now_ms, run};

#[test]
fn only_the_deadline_changes() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, ENTRY);
    for (deadline, expected) in [
        ("EXAT 4000000000", ":4000000000000"),
        ("PXAT 4000000000001", ":4000000000001"),
        ("PERSIST", ":-1"),
    ] {
        assert_eq!(run!(c, "VSTATE.RENEW k 5", deadline), "[OK 5]");
        assert_eq!(run!(c, "PEXPIRETIME k"), expected);
        assert_eq!(run!(c, "GET k"), r#"{"@v":5,"a":1}"#);
    }
    let before = now_ms() - 1;
    must!(c, "VSTATE.RENEW k PRESENT EX 700");
    assert!((before..=now_ms()).contains(&(run!(c, "PEXPIRETIME k").int() - 700_000)));
    assert_eq!(run!(c, "VSTATE.RENEW k ANY PXAT 1 GET"), r#"[OK 5 {"a":1}]"#);
    assert_eq!(run!(c, "VSTATE.RENEW k ANY PERSIST GET"), "[MISSING nil nil]");
}

#[test]
fn a_waiter_sleeps_on_past_the_old_deadline_until_the_new_one() {
    let server = Server::start();
    let mut c = server.client();
    let mut waiter = loop {
        must!(c, ENTRY);
        let waiter = waiter(&server, 0, "k 5 0");
        must!(c, "VSTATE.RENEW k 5 PX 200");
        must!(c, "SET clock x PX 250");
        // On a very slow machine the short deadline may pass first.
        if run!(c, "VSTATE.RENEW k 5 EX 900") == "[OK 5]" {
            break waiter;
        }
    };
    eventually("the old deadline has passed", || run!(c, "EXISTS clock") == ":0");
    assert_asleep(&mut c, 1);
    must!(c, "VSTATE.RENEW k 5 PX 20");
    assert_eq!(waiter.receive(), "[MISSING nil]");
}

#[test]
fn an_index_follows_the_deadline_of_an_edit_or_a_renewal() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, ENTRY, "EXAT 4000000000");
    for (step, expected) in [
        ("EDIT ANY INCR /a 1", ":4000000000"),
        ("RENEW ANY EXAT 4000000001", ":4000000001"),
        ("RENEW ANY PERSIST", ":-1"),
    ] {
        assert_eq!(run!(c, "VSTATE.TXN 2 k index", step, "INDEX k")[0], "OK");
        assert_eq!(run!(c, "EXPIRETIME index"), expected);
    }
}
