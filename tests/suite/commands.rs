//! Witnesses, outcomes and options of the single-key commands.

use testkit::{Server, must, run};

#[test]
fn every_witness_against_every_state() {
    let server = Server::start();
    let mut c = server.client();
    let witnesses = ["5", "6", "0", "absent", "Present", "ANY"];
    let table = [
        (None, "nil", "nil", ["MISSING", "MISSING", "MISSING", "OK", "MISSING", "OK"]),
        (
            Some(r#"{"@v":5,"a":1}"#),
            "5",
            r#"{"a":1}"#,
            ["OK", "STALE", "STALE", "EXISTS", "OK", "OK"],
        ),
        (
            Some(r#"{"a":1}"#),
            "-4187373280052358202",
            r#"{"a":1}"#,
            ["STALE", "STALE", "OK", "EXISTS", "OK", "OK"],
        ),
        (
            Some(r#"{"@v":05}"#),
            "0",
            r#"{"@v":05}"#,
            ["MALFORMED", "MALFORMED", "MALFORMED", "EXISTS", "OK", "OK"],
        ),
    ];
    for (stored, version, payload, statuses) in table {
        for (witness, status) in witnesses.into_iter().zip(statuses) {
            for (command, operand) in
                [("VSTATE.CHECK", ""), ("VSTATE.CAS", r#"{"b":2}"#), ("VSTATE.DEL", "")]
            {
                match stored {
                    Some(stored) => must!(c, "SET k", stored),
                    None => must!(c, "DEL k"),
                }
                let outcome = run!(c, command, "k", witness, operand, "GET");
                let (expected, after) = match (status, command) {
                    ("OK", "VSTATE.CAS") => {
                        let stamped = outcome.ok_version();
                        (format!("[OK {stamped} nil]"), format!(r#"{{"@v":{stamped},"b":2}}"#))
                    }
                    ("OK", "VSTATE.DEL") => ("[OK nil nil]".into(), "nil".into()),
                    _ => {
                        let held = status == "OK" && witness == version;
                        let payload = if held { "nil" } else { payload };
                        (format!("[{status} {version} {payload}]"), stored.unwrap_or("nil").into())
                    }
                };
                assert_eq!(outcome, expected, "{command} {witness} on {stored:?}");
                assert_eq!(run!(c, "GET k"), after, "{command} {witness} on {stored:?}");
            }
        }
    }
}

#[test]
fn set_honours_nx_and_xx_and_always_stamps() {
    let server = Server::start();
    let mut c = server.client();
    assert_eq!(run!(c, "VSTATE.SET k {} XX"), "nil");
    assert_eq!(run!(c, "VSTATE.GET k"), "nil");
    let first = run!(c, "VSTATE.SET k {} ex 100 nx").number();
    assert_eq!(run!(c, r#"VSTATE.SET k {"a":1} NX"#), "nil");
    let second = run!(c, "VSTATE.SET k {} XX KEEPTTL").number();
    assert!(second > first && run!(c, "TTL k").int() > 0);
    assert_eq!(run!(c, "VSTATE.GET k"), format!("[{second} {{}}]"));
}

#[test]
fn get_returns_a_payload_that_was_not_stored_as_sent() {
    let server = Server::start();
    let mut c = server.client();
    for (sent, returned) in [
        ("\u{feff}{\"a\":1}", r#"{"a":1}"#),
        (" {\"a\":1}", r#"{"a":1}"#),
        ("{ }\n", "{}"),
        ("{}", "nil"),
        ("{\"a\":1}\n", "nil"),
    ] {
        assert_eq!(run!(c, "VSTATE.CAS k ANY", sent.as_bytes(), "GET PX 9000")[2], returned);
    }
}

#[test]
fn mget_answers_each_key_in_order() {
    let server = Server::start();
    let mut c = server.client();
    let version = run!(c, "VSTATE.SET a {}");
    must!(c, "SET number 12");
    must!(c, "LPUSH list x");
    assert_eq!(
        run!(c, "VSTATE.MGET a none list number a"),
        format!("[[{version} {{}}] nil nil [{} 12] [{version} {{}}]]", crate::legacy::digest("12"))
    );
}

#[test]
fn a_deadline_in_the_past_stamps_and_leaves_no_key() {
    let server = Server::start();
    let mut c = server.client();
    let first = run!(c, "VSTATE.SET k {}").number();
    let second = run!(c, "VSTATE.CAS k", first, "{} PXAT 1").ok_version();
    assert_eq!(run!(c, "VSTATE.GET k"), "nil");
    assert!(run!(c, "VSTATE.SET k {} EXAT 1").number() > second);
    assert_eq!(run!(c, "EXISTS k"), ":0");
}
