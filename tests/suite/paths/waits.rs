//! Paths in `WAIT` and `MWAIT`.

use crate::wait::{assert_asleep, blocked_in, waiter};
use crate::ways::store;
use testkit::{Server, must, run, words};

const TASKS: &str = r#"{"t":[{"id":1,"s":"run"},{"id":2,"s":"run"},{"id":3,"s":"run"}]}"#;

#[test]
fn each_waiter_on_a_key_wakes_for_its_own_path() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(TASKS));
    // In the order in which the tasks' ends wake them.
    let waits = [
        (r#"IF NOT $.t[*].s EQ "done" PICK FIRST $.t[?@.s=="done"].id"#, "[[3]]"),
        (
            r#"IF FIRST $.t[?@.s=="run"].id EQ 1 PICK COUNT $.t[?@.s=="run"] PICK /t/0/s"#,
            r#"[1 "done"]"#,
        ),
        (r#"IF COUNT $.t[?@.s!="done"] GT 0 PICK $.t[*].id"#, "[[1,2,3]]"),
    ];
    let mut waiters = waits.map(|(options, _)| waiter(&server, 0, &format!("k ANY 0 {options}")));
    for (index, id) in [3, 1, 2].into_iter().enumerate() {
        must!(c, "VSTATE.EDIT k PRESENT INCR $.t[*].progress 1");
        assert_asleep(&mut c, 3 - index as i64);
        let end = format!(r#"VSTATE.EDIT k PRESENT PUT $.t[?@.id=={id}].s "done""#);
        let version = run!(c, end).ok_version();
        assert_eq!(waiters[index].receive(), format!("[UNMET {version} {}]", waits[index].1));
    }
}

#[test]
fn an_mwait_applies_its_paths_to_every_key() {
    let server = Server::start();
    let (mut c, mut resp3) = (server.client(), server.client());
    must!(c, "MSET a", TASKS, "b", TASKS, "c", TASKS);
    must!(resp3, "HELLO 3");
    let mwait = r#"MWAIT 4 a b c none ANY ANY ANY ANY 0 IF $.t[?@.s=="failed"] ABSENT PICK $.t[?@.s=="failed"].id"#;
    let waiters = [server.client(), resp3].map(|client| blocked_in(&server, client, mwait));
    must!(c, r#"VSTATE.EDIT b ANY PUT $.t[0].s "done""#);
    assert_asleep(&mut c, 2);
    let reply = run!(
        c,
        r#"VSTATE.TXN 2 c a EDIT ANY PUT $.t[1:].s "failed" EDIT ANY PUT $.t[0].s "failed""#
    );
    let expected = format!("[[a UNMET {} [[1]]] [c UNMET {} [[2,3]]]]", reply[2][1], reply[1][1]);
    waiters.into_iter().for_each(|mut waiter| assert_eq!(waiter.receive(), expected));
    assert_eq!(run!(c, format!("VSTATE.{mwait}")), expected);
}

#[test]
fn a_payload_that_one_waiters_filter_cannot_search_fails_that_waiter_alone() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(TASKS));
    let mut looks = waiter(&server, 0, r#"k ANY 0 IF $.t[?@.s=="run"] PRESENT"#);
    let mut steps_over = waiter(&server, 0, "k ANY 0 IF $.t[?@.id==1].id PRESENT");
    c.must(&store(r#"{"t":[{"id":1,"s":run}]}"#));
    looks.receive().assert_error("BADJSON the stored payload is not valid JSON");
    assert_asleep(&mut c, 1);
    must!(c, "DEL k");
    assert_eq!(steps_over.receive(), "[UNMET nil]");
}

#[test]
fn a_wait_on_a_path_times_out_and_does_not_block_in_multi_or_a_script() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(TASKS));
    assert_eq!(run!(c, "VSTATE.WAIT k ANY 1 IF $.t[*].id EQ 3"), "nil");
    for (id, expected) in [(3, "nil"), (4, "[UNMET 5 [3]]")] {
        let wait = words!("VSTATE.WAIT k ANY 0 IF $.t[*].id EQ", id, "PICK COUNT $.t[*]");
        assert_eq!(run!(c, "EVAL", b"return redis.call(unpack(ARGV))", 0, wait), expected);
        assert_eq!(c.multi(&[wait])[0], expected);
    }
}
