//! Configs and `INFO vstate`.

use testkit::{Server, must, run};

#[test]
fn configs_have_defaults_and_survive_a_rewrite() {
    let mut server = Server::start();
    let mut c = server.client();
    let configs = [
        ("max-payload", "67108864", "1048576", "0"),
        ("max-work", "536870912", "1048576", "0"),
        ("max-wait-memory", "268435456", "1048576", "0"),
        ("validate", "shape", "json", "yes"),
        ("legacy", "zero", "digest", "1"),
    ];
    for (name, default, other, invalid) in configs {
        let name = format!("vstate.{name}");
        run!(c, "CONFIG SET", name, invalid).assert_error("ERR CONFIG SET failed");
        assert_eq!(run!(c, "CONFIG GET", name)[1], default);
        assert_eq!(run!(c, "CONFIG SET", name, other), "+OK");
    }
    assert_eq!(run!(c, "CONFIG REWRITE"), "+OK");
    let rewritten = std::fs::read_to_string(server.path("server.conf")).unwrap();
    server.launch.config =
        rewritten.lines().filter(|line| line.starts_with("vstate.")).collect::<Vec<_>>().join("\n");
    server.restart();
    for (name, _, other, _) in configs {
        assert_eq!(run!(server.client(), "CONFIG GET", format!("vstate.{name}"))[1], other);
    }
}

#[test]
fn max_payload_bounds_writes_and_not_reads() {
    let server = Server::with("vstate.max-payload 1kb");
    let mut c = server.client();
    let payload = |size: usize| format!("{{{}}}", "x".repeat(size - 2));
    let version = run!(c, "VSTATE.SET k", payload(1024));
    assert_eq!(
        run!(c, "VSTATE.CAS k ANY", payload(1025)),
        "!ERR the payload is larger than vstate.max-payload (1024 bytes)"
    );
    must!(c, "CONFIG SET vstate.max-payload 10");
    assert_eq!(run!(c, "VSTATE.GET k"), format!("[{version} {}]", payload(1024)));
}

#[test]
fn validate_json_names_the_line_and_column() {
    let server = Server::start();
    let mut c = server.client();
    let cases: [(&[u8], &str); 4] = [
        (b"\n{\r\n\"a\":1,\r\n}", "is not valid JSON: key must be a string at line 4 column 1"),
        (b"\xef\xbb\xbf{\"a\":\"\xff\"}", "is not valid UTF-8 at line 1 column 7"),
        (b"{\"a\":1} {}", "is not valid JSON: trailing characters at line 1 column 9"),
        (b"{secret}", "is not valid JSON: key must be a string at line 1 column 2"),
    ];
    for (payload, fault) in cases {
        must!(c, "CONFIG SET vstate.validate shape");
        run!(c, "VSTATE.CAS k ANY", payload).ok_version();
        must!(c, "CONFIG SET vstate.validate json");
        assert_eq!(run!(c, "VSTATE.CAS k ANY", payload), format!("!BADJSON the payload {fault}"));
    }
    let deep = format!(r#"{{"big":1e999,"a":{}{}}}"#, "[".repeat(500_000), "]".repeat(500_000));
    run!(c, "VSTATE.CAS k ANY", deep).ok_version();
}

#[test]
fn info_counts_writes_refusals_adoptions_and_replays() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, r#"MSET legacy {} bad {"@v":00}"#);
    let once = "TXN 2 k r CAS ANY {} ONCE 90000";
    let writes = ["CAS legacy 0 {}", "DEL legacy ANY", once, once];
    let refusals = [
        "CAS k 1 {}",
        "DEL k 1",
        "TXN 2 k none CHECK 1 CHECK 1",
        "SET none {} XX",
        "SET k {} NX",
        "CAS bad 0 {}",
        "EDIT k ANY IF /a PRESENT INCR /a 1",
        "TXN 1 k RENEW ANY PERSIST IF /a EQ 1",
    ];
    for command in writes.iter().chain(&["RENEW k ANY EX 90"]) {
        must!(c, format!("VSTATE.{command}"));
    }
    // A `CHECK` isn't a write, so its refusals aren't counted.
    for command in refusals.iter().chain(&["CHECK k 1", "CHECK k ANY IF /a PRESENT"]) {
        let reply = run!(c, format!("VSTATE.{command}"));
        assert!(reply == "nil" || reply.is_failure() && !reply.is_error(""), "{command}: {reply}");
    }
    run!(c, "VSTATE.SET k []").assert_error("BADJSON the payload must be a JSON object");
    let expected = "# vstate vstate_writes:3 vstate_refused_stale:3 vstate_refused_missing:2 vstate_refused_exists:1 \
        vstate_refused_malformed:1 vstate_refused_unmet:2 vstate_legacy_adoptions:1 vstate_replays:1 vstate_waiters:0 vstate_wait_memory:0 vstate_internal_errors:0 \
        vstate_splices:0 vstate_splice_mismatches:0 vstate_feed_records:0 vstate_feed_resets:0 vstate_feed_losses:0 \
        vstate_stamp_lead_ms:0";
    assert_eq!(run!(c, "INFO vstate").text().lines().collect::<Vec<_>>().join(" "), expected);
}
