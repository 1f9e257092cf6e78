//! `CAS ... BASE`. The merge's own rules are tested beside its code.

use crate::ways::{Ways, store};
use testkit::{Launch, Server, must, run, words};

#[test]
fn an_update_keeps_what_its_codec_did_not_know_in_every_way_of_sending_it() {
    let mut ways = Ways::start();
    for [stored, base, payload, result] in [
        [r#"{"s":1,"eu":true}"#, r#"{"s":1}"#, r#"{"s":2}"#, r#"{"s":2,"eu":true}"#],
        [
            r#"{"id":9007199254740993,"s":1}"#,
            r#"{"id":9007199254740992,"s":1}"#,
            r#"{"id":9007199254740992,"s":2}"#,
            r#"{"id":9007199254740993,"s":2}"#,
        ],
        [r#"{"s":1}"#, r#"{"s":1,"by":null}"#, r#"{"s":2,"by":null}"#, r#"{"s":2}"#],
        [
            r#"{"t":[{"id":1,"x":7},{"id":2,"x":8}]}"#,
            r#"{"t":[{"id":1},{"id":2}]}"#,
            r#"{"t":[{"id":2,"s":1},{"id":3}]}"#,
            r#"{"t":[{"id":2,"x":8,"s":1},{"id":3}]}"#,
        ],
        [
            r#"{"tags":["b","a"]}"#,
            r#"{"tags":["a","b"]}"#,
            r#"{"tags":["a"]}"#,
            r#"{"tags":["a"]}"#,
        ],
        [r#"{"s":1}"#, r#"{"s":1}"#, "{}", "{}"],
        [
            r#"{"s":1,"eu":true}"#,
            "\u{feff}{\r\n \"s\": 1\r\n}\r\n",
            "\u{feff}{ \"s\": 2 }\n",
            r#"{"s":2,"eu":true}"#,
        ],
    ] {
        let effect =
            ways.play(stored, words!("CAS 5", payload.as_bytes(), "BASE", base.as_bytes(), "GET"));
        let fetched = if result == payload { "nil" } else { result };
        assert_eq!(
            (effect.reply.to_string(), &effect.payload[..]),
            (format!("[OK new {fetched}]"), result)
        );
    }
}

#[test]
fn it_takes_the_other_options_of_a_cas() {
    let mut ways = Ways::start();
    let stored = r#"{"s":1,"eu":true}"#;
    for (step, reply) in [
        (r#"CAS 5 {"s":1} BASE {"s":1} IFCHANGED GET"#, r#"[OK 5 {"s":1,"eu":true}]"#),
        (r#"CAS 5 {"s":2} WAS /s PICK /s PICK /eu BASE {"s":1}"#, "[OK new [1 2 true]]"),
        (r#"CAS 6 {"s":2} BASE {"s":1} GET"#, r#"[STALE 5 {"s":1,"eu":true}]"#),
        (r#"CAS 5 {"s":2} BASE {"s":1} IF /eu ABSENT"#, "[UNMET 5]"),
    ] {
        assert_eq!(ways.play(stored, step).reply, reply, "{step}");
    }
    must!(ways.c, store(stored), "EX 900");
    must!(ways.c, r#"VSTATE.TXN 2 k feed CAS 5 {"s":2} BASE {"s":1} LOG NEW"#);
    assert_eq!(run!(ways.c, "TTL k"), ":-1");
    assert_eq!(
        *run!(ways.c, "XRANGE feed - +")[0][1].field("new").unwrap(),
        r#"{"s":2,"eu":true}"#
    );
}

#[test]
fn it_adopts_an_entry_that_an_editor_has_saved() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, "SET k", br#"{"@v": 5, "s": 1, "eu": true}"#);
    let version = run!(c, "VSTATE.GET k")[0].number();
    let reply = run!(c, "VSTATE.CAS k", version, r#"{"@v":5,"s":2} BASE {"@v":5,"s":1} GET"#);
    assert_eq!(reply[2], r#"{ "s": 2, "eu": true}"#);
}

#[test]
fn what_can_not_be_merged_is_named() {
    let mut ways = Ways::start();
    let stored = r#"{"t":[{"a":1,"x":7},{"a":2}]}"#;
    for (step, complaint) in [
        (
            r#"CAS 5 {"t":[{"a":3}]} BASE {"t":[{"a":1},{"a":2}]}"#,
            "BADJSON the stored payload has an element",
        ),
        (r#"CAS 5 {"t":tru} BASE {}"#, "BADJSON the payload is not valid JSON"),
        (r#"CAS 5 {} BASE {"t":}"#, "BADJSON the base is not valid JSON"),
        ("CAS 5 {} BASE []", "BADJSON the base must be a JSON object"),
        (r#"CAS 5 {"@v":1} BASE {}"#, r#"BADJSON the payload has the member "@v""#),
        ("CAS ANY {} BASE {}", "ERR syntax error: expected a version as the witness"),
        ("CAS 5 {} BASE {} BASE {}", "ERR syntax error: repeated"),
        ("CAS 5 {} BASE", "ERR syntax error: expected a JSON object after BASE"),
    ] {
        let error = ways.error(stored, step);
        assert!(error.starts_with(complaint), "{step}: {error}");
    }
    assert!(
        ways.error(r#"{"x":tru}"#, "CAS 5 {} BASE {}").starts_with("BADJSON the stored payload")
    );
    run!(ways.c, r#"VSTATE.TXN 2 k n CAS 5 {"n":0} BASE {} COUNT f INTO /n"#)
        .assert_error("ERR syntax error");
}

#[test]
fn in_place_it_replicates_only_what_it_changes() {
    let primary = Launch { write: "in-place", ..Launch::new("") }.start();
    let (replica, mut c) = (primary.replica(Launch::new("")), primary.client());
    let tasks = |more: &str, changed: usize| {
        let task = |id| format!(r#"{{"id":{id},"done":{}{more}}}"#, id == changed);
        format!(r#"{{"tasks":[{}]}}"#, (1..2000).map(task).collect::<Vec<_>>().join(","))
    };
    c.must(&store(&tasks(r#","x":1"#, 0)));
    let offset = c.stat("replication", "master_repl_offset");
    must!(c, "VSTATE.CAS k 5", tasks("", 900), "BASE", tasks("", 0));
    assert!(c.stat("replication", "master_repl_offset") - offset < 200);
    primary.sync(&replica);
    assert!(run!(replica.client(), "VSTATE.GET k")[1] == tasks(r#","x":1"#, 900));
}
