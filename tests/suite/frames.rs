//! The stored form.

use testkit::{Server, must, run};

pub struct Case {
    pub stored: String,
    pub kind: String,
    pub version: String,
    pub payload: String,
}

pub fn stored_cases() -> Vec<Case> {
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    let cases = crate::fixture("frames.json");
    let cases = cases["stored"].as_array().unwrap().iter().map(|case| Case {
        stored: text(&case["stored"]),
        kind: text(&case["kind"]),
        version: text(&case[if case["kind"] == "legacy" { "digest" } else { "version" }]),
        payload: text(&case["payload"]),
    });
    cases.collect()
}

#[test]
fn every_stored_case_reads_and_matches_as_listed() {
    let server = Server::start();
    let mut c = server.client();
    for Case { stored, kind, version, payload } in stored_cases() {
        must!(c, "SET k", stored.as_bytes());
        assert_eq!(run!(c, "VSTATE.GET k"), format!("[{version} {payload}]"));
        assert_eq!(run!(c, "VSTATE.MGET k"), format!("[[{version} {payload}]]"));
        assert_eq!(run!(c, "VSTATE.CHECK k PRESENT GET"), format!("[OK {version} {payload}]"));
        assert_eq!(run!(c, "VSTATE.CHECK k ABSENT"), format!("[EXISTS {version}]"));

        let refusal = if kind == "malformed" { "MALFORMED" } else { "STALE" };
        assert_eq!(run!(c, "VSTATE.CAS k 7 {} GET"), format!("[{refusal} {version} {payload}]"));
        assert_eq!(run!(c, "GET k"), stored);

        let mut outcome = run!(c, "VSTATE.CAS k", version, "{}");
        if kind == "malformed" {
            assert_eq!(outcome, "[MALFORMED 0]");
            outcome = run!(c, "VSTATE.CAS k PRESENT {}");
        }
        assert_eq!(run!(c, "GET k"), format!("{{\"@v\":{}}}", outcome.ok_version()));
    }
}

#[test]
fn listed_payloads_are_stored_or_refused_in_both_validation_modes() {
    let server = Server::start();
    let mut c = server.client();
    let cases = crate::fixture("frames.json");
    for mode in ["shape", "json"] {
        must!(c, "CONFIG SET vstate.validate", mode);
        for case in cases["accepted_payloads"].as_array().unwrap() {
            let version = run!(c, "VSTATE.SET k", case["payload"].as_str().unwrap().as_bytes());
            assert_eq!(
                run!(c, "GET k"),
                case["stored"].as_str().unwrap().replacen('N', version.text(), 1)
            );
        }
        let before = c.snapshot();
        for payload in cases["refused_payloads"].as_array().unwrap() {
            let payload = payload.as_str().unwrap().as_bytes();
            run!(c, "VSTATE.SET k", payload).assert_error("BADJSON the payload");
            run!(c, "VSTATE.CAS k ANY", payload).assert_error("BADJSON the payload");
        }
        assert_eq!(c.snapshot(), before);
    }
}

#[test]
fn a_digit_run_is_a_version_only_while_it_fits() {
    let server = Server::start();
    let mut c = server.client();
    for length in (1..=40).chain([1_000_000]) {
        for digits in
            ["1".repeat(length), "9".repeat(length), format!("1{}", "0".repeat(length - 1))]
        {
            let stored = format!("{{\"@v\":{digits},\"a\":1}}");
            must!(c, "SET k", stored);
            if digits.parse::<i64>().is_ok() {
                assert_eq!(run!(c, "VSTATE.GET k"), format!("[{digits} {{\"a\":1}}]"));
                assert_eq!(run!(c, "VSTATE.CHECK k", digits), format!("[OK {digits}]"));
            } else {
                assert_eq!(run!(c, "VSTATE.GET k"), format!("[0 {stored}]"));
                assert_eq!(run!(c, "VSTATE.CAS k 0 {}"), "[MALFORMED 0]");
                run!(c, "VSTATE.CHECK k", digits).assert_error("ERR invalid witness");
            }
        }
    }
}

#[test]
fn payloads_come_back_byte_for_byte() {
    let server = Server::start();
    let mut c = server.client();
    // Sizes on both sides of the server's embedded strings, the stack buffer and the handover.
    for size in (0..130).chain(8160..8200).chain(2_097_140..2_097_160).chain([300_001, 3_000_000]) {
        let payload: Vec<u8> = [b'{', 0]
            .into_iter()
            .chain((0..=255).rev().cycle().take(size))
            .chain(*b"}\r\n")
            .collect();
        let version = run!(c, "VSTATE.SET", b"k\0\xff", payload);
        let entry = run!(c, "VSTATE.GET", b"k\0\xff");
        assert_eq!((&entry[0], entry[1].bytes()), (&version, &payload[..]));
        let stored = [format!("{{\"@v\":{version},").as_bytes(), &payload[1..]].concat();
        assert_eq!(run!(c, "GET", b"k\0\xff").bytes(), stored);
    }
}
