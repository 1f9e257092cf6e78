//! `IFNEW`: an expiry that applies only if the write creates the key.

use testkit::{Launch, Server, must, now_ms, run, words};

const WRITES: [(&str, &str); 3] =
    [("CAS", r#"{"a":2}"#), ("PATCH", r#"{"a":2}"#), ("EDIT", "PUT /a 2")];

#[test]
fn a_new_key_gets_the_deadline_and_any_other_keeps_its_own() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new("").without_module());
    let (mut c, mut key) = (primary.client(), 0);
    // How the key is set up, the expiry, and then its `PEXPIRETIME`.
    let cases = [
        ("DEL ?", "PXAT 5000000000000", 5_000_000_000_000),
        ("DEL ?", "EXAT 5000000000", 5_000_000_000_000),
        ("DEL ?", "PXAT 1", -2),
        (r#"SET ? {"@v":5} PXAT 1"#, "PXAT 5000000000000", 5_000_000_000_000),
        (r#"SET ? {"@v":5} PXAT 4000000000000"#, "EX 900", 4_000_000_000_000),
        (r#"SET ? {"@v":5} PXAT 4000000000000"#, "PXAT 1", 4_000_000_000_000),
        (r#"SET ? {"@v":5}"#, "PX 900000", -1),
        ("SET ? {}", "PXAT 1", -1),
    ];
    for (setup, expiry, deadline) in cases {
        for (verb, operands) in WRITES {
            let step = words!("ANY", operands, expiry, "IFNEW");
            let single = words!(format!("VSTATE.{verb}"), key, step);
            let txn = words!("VSTATE.TXN 2", key + 1, "index", verb, step, "INDEX x");
            for command in [single, txn] {
                must!(c, setup.replace('?', &key.to_string()));
                c.must(&command);
                assert_eq!(run!(c, "PEXPIRETIME", key).int(), deadline, "{setup}, {verb} {expiry}");
                assert!(deadline == -2 || run!(c, "VSTATE.GET", key)[1] == r#"{"a":2}"#);
                key += 1;
            }
            assert_eq!(run!(c, "PEXPIRETIME index").int(), deadline, "{setup}, {verb} {expiry}");
        }
    }
    primary.sync(&replica);
    assert_eq!(replica.client().snapshot(), c.snapshot());

    let start = now_ms();
    must!(c, "VSTATE.EDIT new ANY IFNEW INCR /n 1 EX 60");
    assert!((start..=now_ms()).contains(&(run!(c, "PEXPIRETIME new").int() - 60_000)));
}

#[test]
fn it_needs_a_deadline_and_a_command_that_takes_it() {
    let server = Server::start();
    let mut c = server.client();
    for (verb, operands) in WRITES {
        for options in ["IFNEW", "KEEPTTL IFNEW", "IFNEW KEEPTTL", "EX 9 IFNEW IFNEW"] {
            let step = words!("ANY", operands, options);
            let commands =
                [words!(format!("VSTATE.{verb} k"), step), words!("VSTATE.TXN 1 k", verb, step)];
            for reply in c.pipeline(&commands) {
                assert!(reply.is_error("ERR") && reply.to_string().contains("IFNEW"), "{reply}");
            }
        }
    }
    for command in ["SET k {} EX 9", "RENEW k ANY EX 9", "DEL k ANY", "CHECK k ANY"] {
        run!(c, format!("VSTATE.{command} IFNEW")).assert_error("ERR syntax error");
    }
    assert_eq!(run!(c, "DBSIZE"), ":0");
}
