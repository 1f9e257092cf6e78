//! Entries without a frame, and `vstate.legacy`.

use crate::frames::{Case, stored_cases};
use testkit::{Server, must, run};

/// The version of a legacy entry.
pub fn digest(stored: &str) -> i64 {
    xxhash_rust::xxh3::xxh3_64(stored.as_bytes()).cast_signed() | i64::MIN
}

#[test]
fn under_digest_entries_have_the_same_versions() {
    let server = Server::with("vstate.legacy digest");
    let mut c = server.client();
    for Case { stored, kind, version, payload } in stored_cases() {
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
fn by_default_no_version_that_was_handed_out_survives_an_old_clients_write() {
    let server = Server::start();
    let mut c = server.client();
    let (before, after) = (r#"{"n":1}"#, r#"{"n":2}"#);
    must!(c, "SET k", before);
    let handed_out = [
        run!(c, "VSTATE.GET k")[0].number(),
        run!(c, "VSTATE.GET k PICK /n")[0].number(),
        run!(c, "VSTATE.MGET k")[0][0].number(),
        run!(c, "VSTATE.CHECK k 0")[1].number(),
        run!(c, "VSTATE.CAS k 5 {}")[1].number(),
        run!(c, "VSTATE.RENEW k ANY PERSIST")[1].number(),
        run!(c, "VSTATE.WAIT k ABSENT 0")[1].number(),
        run!(c, "VSTATE.TXN 1 k CHECK ANY")[1][1].number(),
    ];
    assert_eq!(handed_out, [digest(before); 8]);
    must!(c, "SET k", after);
    assert_eq!(run!(c, "VSTATE.CAS k", digest(before), "{}"), format!("[STALE {}]", digest(after)));
    assert_eq!(run!(c, "GET k"), after);
}

#[test]
fn by_default_the_witness_0_holds_for_any_legacy_entry_and_says_nothing_of_its_bytes() {
    let server = Server::start();
    let mut c = server.client();
    let (stored, version) = (r#"{"n":1}"#, digest(r#"{"n":1}"#));
    must!(c, "SET k", stored);
    assert_eq!(run!(c, "VSTATE.CHECK k 0 GET"), format!("[OK {version} {stored}]"));
    assert_eq!(run!(c, "VSTATE.CHECK k", version, "GET"), format!("[OK {version} nil]"));
    must!(c, "VSTATE.TXN 2 k feed CAS 0 {} LOG");
    let record = &run!(c, "XRANGE feed - +")[0][1];
    assert_eq!(record.field("previous").unwrap().number(), version);
    assert_eq!(run!(c, "VSTATE.CAS k 0 {}")[0], "STALE");
}
