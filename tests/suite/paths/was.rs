//! `WAS`: a pick from the payload before the command.

use crate::ways::{NO_KEY, Ways, store};
use testkit::{Server, must, run, words};

const DOC: &str = r#"{"a":[1,2]}"#;

#[test]
fn was_and_pick_share_one_array_in_the_order_given() {
    let mut ways = Ways::start();
    let fetch =
        "WAS $.a[*] PICK /a WAS /a/0 PICK COUNT $.a[*] WAS COUNT $.a[*] WAS FIRST $.a[1:] WAS /b";
    let unchanged = "[[1,2] [1,2] 1 2 2 [2] nil]";
    for (verb, operands) in
        [("CAS", r#"{"a":[3]}"#), ("PATCH", r#"{"a":[3]}"#), ("EDIT", "PUT $.a [3]")]
    {
        let mut reply = |stored, witness, more| {
            ways.play(stored, words!(verb, witness, operands, more, fetch)).reply
        };
        assert_eq!(reply(DOC, "5", ""), "[OK new [[1,2] [3] 1 1 2 [2] nil]]");
        assert_eq!(reply(NO_KEY, "ANY", ""), "[OK new [nil [3] nil 1 nil nil nil]]");
        assert_eq!(reply(DOC, "6", ""), format!("[STALE 5 {unchanged}]"));
        assert_eq!(reply(DOC, "5", "IF /b PRESENT"), format!("[UNMET 5 {unchanged}]"));
        assert_eq!(reply(NO_KEY, "5", ""), "[MISSING nil nil]");
    }
    let mut del = |stored, witness| ways.play(stored, words!("DEL", witness, fetch)).reply;
    assert_eq!(del(DOC, "5"), "[OK nil [[1,2] nil 1 nil 2 [2] nil]]");
    assert_eq!(del(DOC, "6"), format!("[STALE 5 {unchanged}]"));
    assert_eq!(del(NO_KEY, "ANY"), "[OK nil nil]");
    assert_eq!(ways.play(DOC, "CAS 5 {} PXAT 1 WAS /a").reply, "[OK new [[1,2]]]");
}

#[test]
fn was_is_for_the_commands_that_change_a_payload_and_not_beside_get() {
    let mut ways = Ways::start();
    for step in ["CHECK 5 WAS /a", "RENEW 5 PERSIST WAS /a", "DEL 5 WAS /a GET", "DEL 5 GET WAS /a"]
    {
        let mut single = words!("VSTATE.".to_owned() + step);
        single.insert(1, "k".into());
        ways.c.call(&single).assert_error("ERR syntax error");
        run!(ways.c, "VSTATE.TXN 1 k", step).assert_error("ERR syntax error");
    }
    for command in ["WAIT k 5 1", "MWAIT 1 k 5 1", "TXN 1 feed EMIT FIELD f v", "SET k {}"] {
        run!(ways.c, format!("VSTATE.{command} WAS /a")).assert_error("ERR syntax error");
    }
    run!(ways.c, "VSTATE.GET k WAS /a").assert_error_among(&["syntax error", "wrong number"]);
    assert_eq!(run!(ways.c, "DBSIZE"), ":0");
}

#[test]
fn a_payload_that_was_cannot_search_is_neither_replaced_nor_deleted() {
    let mut ways = Ways::start();
    for step in ["CAS 5 {} WAS $.a[*]", "DEL 5 WAS /a"] {
        let error = ways.error(r#"{"a":[tru]}"#, step);
        assert!(error.starts_with("BADJSON the stored payload is not valid JSON"), "{error}");
    }
    assert_eq!(ways.play(r#"{"a":[tru]}"#, "DEL 6 WAS /a").reply, "[STALE 5 nil]");
}

#[test]
fn a_resend_gets_what_was_popped_whatever_became_of_the_keys() {
    let mut server = Server::with("appendonly yes\nappendfsync always");
    let mut c = server.client();
    c.must(&store(DOC));
    must!(c, r#"SET gone {"@v":6,"b":7}"#);
    let txn = words!(
        "VSTATE.TXN 3 k gone receipt",
        "EDIT PRESENT REMOVE $.a[-1] WAS $.a[-1] PICK COUNT $.a[*] DEL 6 WAS /b PICK /b ONCE 900000"
    );
    let original = c.call(&txn);
    let version = original[1].ok_version();
    assert_eq!(original, format!("[OK [OK {version} [[2] 1]] [OK nil [7 nil]] [OK nil]]"));
    must!(c, r#"MSET k {"a":[8,9]} gone {"b":0}"#);
    server.restart();
    let mut c = server.client();
    let before = c.snapshot();
    assert_eq!(c.call(&txn), original);
    assert_eq!(c.snapshot(), before);
}

#[test]
fn in_a_refused_transaction_was_and_pick_both_show_the_unchanged_payload() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(DOC));
    for step in ["EDIT 5 REMOVE $.a[0]", "CAS 5 {}", "DEL 5"] {
        assert_eq!(
            run!(c, "VSTATE.TXN 2 k none", step, "WAS $.a[*] PICK $.a[*] CHECK PRESENT"),
            "[REFUSED [OK 5 [[1,2] [1,2]]] [MISSING nil]]"
        );
    }
}
