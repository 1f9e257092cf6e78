//! `vstate.legacy digest`.

use crate::frames::{Case, stored_cases};
use testkit::{Server, must, run};

#[test]
fn under_digest_only_legacy_entries_change_their_version() {
    let server = Server::with("vstate.legacy digest");
    let mut c = server.client();
    for Case { stored, kind, version, payload, digest } in stored_cases() {
        let version = if kind == "legacy" { digest } else { version };
        must!(c, "SET k", stored.as_bytes());
        assert_eq!(run!(c, "VSTATE.GET k"), format!("[{version} {payload}]"));
        assert_eq!(
            run!(c, "VSTATE.CAS k", version, "{}")[0],
            if kind == "malformed" { "MALFORMED" } else { "OK" }
        );
    }
}

#[test]
fn under_digest_neither_an_unread_0_nor_an_outdated_witness_lands() {
    let server = Server::with("vstate.legacy digest");
    let mut c = server.client();
    must!(c, r#"SET k {"a":1}"#);
    let read = run!(c, "VSTATE.GET k")[0].number();
    must!(c, r#"SET k {"a":2}"#);
    let current = run!(c, "VSTATE.GET k")[0].number();
    for witness in [0, read] {
        for (verb, operand) in [("CAS", "{}"), ("PATCH", "{}"), ("DEL", "")] {
            assert_eq!(
                run!(c, format!("VSTATE.{verb} k"), witness, operand),
                format!("[STALE {current}]")
            );
            assert_eq!(
                run!(c, "VSTATE.TXN 1 k", verb, witness, operand),
                format!("[REFUSED [STALE {current}]]")
            );
        }
    }
    assert_eq!(run!(c, "GET k"), r#"{"a":2}"#);
    assert!(run!(c, "VSTATE.CAS k", current, "{}").ok_version() > 0);
}

#[test]
fn a_negative_witness_is_answered_with_the_digest_under_zero_too() {
    let server = Server::start();
    let mut c = server.client();
    for Case { stored, kind, version, digest, .. } in stored_cases() {
        must!(c, "SET k", stored.as_bytes());
        let expected = match kind.as_str() {
            "legacy" => format!("[STALE {digest}]"),
            "framed" => format!("[STALE {version}]"),
            _ => "[MALFORMED 0]".into(),
        };
        assert_eq!(run!(c, "VSTATE.CAS k -9223372036854775808 {}"), expected);
        if kind == "legacy" {
            assert_eq!(run!(c, "VSTATE.CHECK k", digest), format!("[OK {digest}]"));
            assert!(run!(c, "VSTATE.CAS k", digest, "{}").ok_version() > 0);
        }
    }
}
