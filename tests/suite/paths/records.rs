//! `FOR`, and the paths from `@` that go with it.

use super::editing::assert_edits;
use crate::ways::{NO_KEY, Ways, store};
use testkit::{Launch, Server, must, run, words};

const TASKS: &str =
    r#"{"t":[{"id":1,"s":"q"},{"id":2,"s":"r","g":["x"]},{"id":3,"s":"q","g":["y","x"]}]}"#;

/// The status and the picks of an `EDIT`.
#[track_caller]
fn picked(ways: &mut Ways, stored: &str, options: &str) -> String {
    let reply = ways.play(stored, format!("EDIT ANY {options}")).reply;
    assert!(!reply.is_error(""), "{options}: {reply}");
    format!("{} {}", reply[0], reply[2])
}

#[test]
fn edits_from_at_apply_to_each_record_that_was_chosen() {
    assert_edits(
        r#"{"t":[{"s":0},{"s":1},{"s":0,"l":[5]}]}"#,
        &[
            (
                "FOR $.t[?@.s==0] PUT @.s 2 INCR @.n.m 1",
                r#"{"t":[{"s":2,"n":{"m":1}},{"s":1},{"s":2,"l":[5],"n":{"m":1}}]}"#,
            ),
            ("PUT @.s 2 for first $.t[?@.s==0]", r#"{"t":[{"s":2},{"s":1},{"s":0,"l":[5]}]}"#),
            (
                "FOR FIRST 2 $.t[*] PUT @ null INCR /n 1",
                r#"{"t":[null,null,{"s":0,"l":[5]}],"n":1}"#,
            ),
            ("FOR FIRST 9 $.t[?@.s==0] REMOVE @", r#"{"t":[{"s":1}]}"#),
            // It counts matches, where the FIRST of an edit counts selected values.
            ("FOR FIRST $.t[*].l INCR @[-1] 1", r#"{"t":[{"s":0},{"s":1},{"s":0,"l":[6]}]}"#),
            ("FOR $.t REMOVE @[0] APPEND @ 1", r#"{"t":[{"s":1},{"s":0,"l":[5]},1]}"#),
            ("FOR $.t[?@.l[?@>4]] REMOVE @.l", r#"{"t":[{"s":0},{"s":1},{"s":0}]}"#),
            ("FOR $.t[*] PUT OPTIONAL @.l[0] 6", r#"{"t":[{"s":0},{"s":1},{"s":0,"l":[6]}]}"#),
            (
                "FOR $.t[*] PUT @.l[0] 6",
                "BADJSON an edit names an element that the array doesn't have",
            ),
            ("FOR $.t[?@.s==7] PUT @.s 2", "UNMET"),
            ("FOR $.t[?@.s==7] PUT /n 2", "UNMET"),
            ("FOR OPTIONAL $.t[?@.s==7] PUT @.s 2 REMOVE /t", "{}"),
            ("FOR $.t[0] PUT @.s 2 PUT /t/0/s 3", "ERR an edit's target is another"),
            ("FOR $.t[0] PUT @.s 2 REMOVE @", "ERR an edit's target is another"),
        ],
    );
}

#[test]
fn picks_follow_the_records_whether_or_not_they_still_match() {
    let mut ways = Ways::start();
    let queued = r#"$.t[?@.s=="q"]"#;
    for (options, expected) in [
        (
            format!(r#"FOR {queued} PUT @.s "run" PICK @.s WAS @.s PICK {queued}"#),
            r#"OK [["run","run"] ["q","q"] []]"#,
        ),
        (
            format!("FOR FIRST {queued} INCR @.n 1 PICK @ PICK COUNT @"),
            r#"OK [[{"id":1,"s":"q","n":1}] 1]"#,
        ),
        (format!("FOR {queued} REMOVE /t/1 PICK @.g[0] PICK FIRST @.id"), r#"OK [["y"] [1]]"#),
        (format!("FOR {queued} REMOVE @ PICK @ WAS @.id"), "OK [[] [1,3]]"),
        (format!("FOR {queued} REMOVE /t/0 PICK @.id"), "OK [[3]]"),
        (format!("FOR {queued} PUT /t [{{}},{{}},{{}}] PICK @"), "OK [[]]"),
        (format!("FOR {queued} PUT @ 7 PICK @"), "OK [[7,7]]"),
        (format!("FOR {queued} IF /t ABSENT PUT @.id 0 PICK @.id WAS @.id"), "UNMET [[1,3] [1,3]]"),
        ("FOR $.t[?@.id==9] PUT @.id 0 PICK @".into(), "UNMET [[]]"),
        (
            format!("INCR {queued}.id 10 PICK {queued}.id PICK $.t[?@.id>9].id"),
            "OK [[11,13] [11,13]]",
        ),
    ] {
        assert_eq!(picked(&mut ways, TASKS, &options), expected, "{options}");
    }
    assert_eq!(
        ways.play(TASKS, format!("EDIT 6 FOR {queued} PUT @.id 0 PICK @.id")).reply,
        "[STALE 5 [[1,3]]]"
    );
    let unchanged =
        ways.play(TASKS, format!(r#"EDIT 5 FOR {queued} PUT @.s "q" PICK @.id IFCHANGED"#));
    assert_eq!(unchanged.reply, "[OK 5 [[1,3]]]");
}

#[test]
fn picks_follow_more_records_than_a_write_keeps_apart() {
    let server = Server::start();
    let mut c = server.client();
    let list = |numbers: &mut dyn Iterator<Item = usize>| {
        numbers.map(|n| n.to_string()).collect::<Vec<_>>().join(",")
    };
    c.must(&store(&format!(r#"{{"a":[{}]}}"#, list(&mut (0..6000)))));
    let reply =
        run!(c, "VSTATE.EDIT k 5 FOR $.a[?@>=0] INCR $.a[?@>=1000] 5000 REMOVE $.a[?@<500] PICK @");
    assert!(reply[2][0] == format!("[{}]", list(&mut (500..1000).chain(6000..11_000))));
}

#[test]
fn or_starts_the_record_if_none_matches() {
    let add = r#"FOR $.c.l[?@.k=="a"] OR {"k":"a","n":0} INCR @.n 2"#;
    let mut ways = Ways::start();
    for (stored, options, expected) in [
        (NO_KEY, "", r#"{"c":{"l":[{"k":"a","n":2}]}}"#),
        (r#"{"c":{"l":[]}}"#, "PUT @.x.y 1", r#"{"c":{"l":[{"k":"a","n":2,"x":{"y":1}}]}}"#),
        (r#"{"c":{"l":[{"k":"a","n":5}]}}"#, "", r#"{"c":{"l":[{"k":"a","n":7}]}}"#),
        (
            r#"{"c":{"l":[{"k":"b"}]}}"#,
            "APPEND /c/l 1 REMOVE $.c.l[*]",
            r#"{"c":{"l":[{"k":"a","n":2},1]}}"#,
        ),
        (
            "{}",
            "PUT /c/m 1 APPEND /new @",
            r#"{"c":{"l":[{"k":"a","n":2}],"m":1},"new":[{"k":"a","n":0}]}"#,
        ),
        (
            r#"{"c":{"l":{}}}"#,
            "",
            "BADJSON an edit finds another type of value: expected an array for OR (clause 1)",
        ),
    ] {
        assert_eq!(ways.edit(stored, format!("{add} {options}")), expected);
    }
    let picks = format!("{add} PICK @.n WAS @.n PICK /c/l/0/n PICK COUNT $.c.l[?@.k]");
    assert_eq!(picked(&mut ways, "{}", &picks), "OK [[2] [] 2 1]");
    assert_eq!(picked(&mut ways, r#"{"c":{"l":[{"k":"a","n":5}]}}"#, &picks), "OK [[7] [5] 7 1]");
    assert_eq!(picked(&mut ways, "{}", "FOR $.l[?@==1] OR 1 INCR /n 1 PICK /l"), "OK [[1]]");
    assert_eq!(ways.edit(r#"{"l":[2]}"#, "FOR $.l[?@==1] OR 1 REMOVE @"), r#"{"l":[2]}"#);
    let saved = "\u{feff}{\r\n  \"k\": 1\r\n}\r\n".as_bytes();
    assert_eq!(
        ways.edit("{}", words!("FOR $.l[?@.k==1] OR", saved, "INCR @.k 1")),
        "{\"l\":[{\r\n  \"k\": 2\r\n}]}"
    );
}

#[test]
fn append_takes_each_record_as_it_was() {
    assert_edits(
        r#"{"a":[{"n":1},{"n":2},{}],"b":[0]}"#,
        &[
            ("FOR $.a[?@.n] APPEND /b @ REMOVE @", r#"{"a":[{}],"b":[0,{"n":1},{"n":2}]}"#),
            ("FOR $.a[0] APPEND /a @ REMOVE @", r#"{"a":[{"n":2},{},{"n":1}],"b":[0]}"#),
            (
                "FOR $.a[*] APPEND /c @.n PUT @.n 0",
                r#"{"a":[{"n":0},{"n":0},{"n":0}],"b":[0],"c":[1,2]}"#,
            ),
            (
                "FOR $.a[*] APPEND @.old @.n",
                r#"{"a":[{"n":1,"old":[1]},{"n":2,"old":[2]},{}],"b":[0]}"#,
            ),
            ("FOR OPTIONAL $.a[?@.x] APPEND /c @ REMOVE /a", r#"{"b":[0]}"#),
            ("FOR $.a[0] APPEND /b/0 @", "BADJSON an edit finds another type"),
            (
                "FOR $.a[0] APPEND /b @bob",
                "BADJSON an operand is not valid JSON: a string needs quotes",
            ),
        ],
    );
    assert_edits(
        r#"{"a":[{"n":tru}]}"#,
        &[("FOR $.a[0] APPEND /b @", "BADJSON the stored payload is not valid")],
    );
}

#[test]
fn bad_input_names_its_clause_and_its_cause() {
    let mut ways = Ways::start();
    let (no_for, no_or) =
        ("needs a FOR in the same EDIT", "a path of names and then one filter before OR");
    for (step, cause, clause) in [
        ("EDIT 5 PUT /a 1 PUT @.s 1", no_for, 2),
        ("EDIT 5 PUT /a 1 WAS @ APPEND /b @", no_for, 2),
        ("EDIT 5 APPEND /b @", no_for, 1),
        ("CHECK 5 PICK /a PICK @", no_for, 2),
        ("DEL 5 WAS @.a", no_for, 1),
        ("EDIT 5 FOR $.t[0] PUT /a 1 IF @.s PRESENT", "put that test into the filter of FOR", 3),
        ("EDIT 5 FOR $.t[0] PUT /a 1 FOR $.t[1]", "give at most one FOR", 3),
        ("EDIT 5 FOR FIRST 0 $.t[*] PUT @ 1", "a number of records from 1 up", 1),
        ("EDIT 5 FOR FIRST -1 $.t[*] PUT @ 1", "a number of records from 1 up", 1),
        ("EDIT 5 FOR /t PUT @ 1", "a JSONPath that starts with $ after FOR", 1),
        ("EDIT 5 FOR @.t PUT @ 1", "a JSONPath that starts with $ after FOR", 1),
        ("EDIT 5 FOR $.t[0] PUT @.g[*] 1", "only names and indexes after the @", 2),
        ("EDIT 5 FOR $.t[0] PUT @.a @.s", "only APPEND takes a value that begins with @", 2),
        (r#"EDIT 5 PUT @.n 1 FOR $.t[?@.id==1] OR {"id":"1"}"#, "doesn't pass the filter", 2),
        ("EDIT 5 FOR $.t[?@.id==1] OR {id:1} PUT @.n 1", "an operand is not valid JSON", 1),
        ("EDIT 5 FOR $.t[0] OR {} PUT @.n 1", no_or, 1),
        ("EDIT 5 FOR $.t[?@.id].g OR {} PUT @.n 1", no_or, 1),
        ("EDIT 5 FOR $[?@.id] OR {} PUT @.n 1", no_or, 1),
        ("EDIT 5 FOR $['@v'][?@] OR 1 PUT @ 1", "reserved for the version", 1),
        (
            "EDIT 5 FOR $.t[?@.g[?@]==1] PUT @.n 1",
            "only names and indexes in a value that is compared",
            1,
        ),
    ] {
        let error = ways.error(TASKS, step);
        assert!(
            error.contains(cause) && error.ends_with(&format!("(clause {clause})")),
            "{step}: {error}"
        );
    }
    for command in
        ["GET k PICK @", "WAIT k 5 1 PICK @", "TXN 2 k feed EDIT ANY FOR $.t PUT @ 1 LOG WAS @"]
    {
        run!(ways.c, format!("VSTATE.{command}"))
            .assert_error("ERR a path that begins with @ needs a FOR");
    }
}

#[test]
fn one_walk_serves_many_clauses_and_counts_once() {
    let server = Server::start();
    let mut c = server.client();
    let records: Vec<_> =
        (0..5000).map(|id| format!(r#"{{"id":{id},"pad":"{:40}"}}"#, "")).collect();
    let stored = format!(r#"{{"t":[{}]}}"#, records.join(","));
    c.must(&store(&stored));
    must!(c, "CONFIG SET vstate.max-work", 6 * stored.len());
    let edits: String = (0..63).map(|id| format!("PUT $.t[?@.id=={}].n 1 ", id * 70)).collect();
    assert_eq!(run!(c, "VSTATE.EDIT k 5", edits, "PICK $.t[?@.id==70].n")[2], "[[1]]");
    run!(c, "VSTATE.EDIT k ANY FOR $.t[*]", "APPEND /copies @ ".repeat(6))
        .assert_error("ERR the command would do more work");
}

#[test]
fn filters_that_a_step_does_not_need_cost_it_neither_its_refusal_nor_its_picks() {
    let server = Server::with("vstate.max-work 2mb");
    let mut c = server.client();
    let edits = "PUT $.t[?@==1] 2 PUT $.t[?@==2] 2";
    c.must(&store(&format!(r#"{{"s":1,"t":[1,2{}]}}"#, ",0".repeat(100_000))));
    run!(c, "VSTATE.EDIT k 5", edits).assert_error("ERR the command would do more work");
    for (options, expected) in [
        ("5 IF /s EQ 2", "[UNMET 5 [1]]"),
        ("5 IF $.t[?@==1] ABSENT", "[UNMET 5 [1]]"),
        ("6", "[STALE 5 [1]]"),
        ("6 FOR $.t[?@==3]", "[STALE 5 [1]]"),
    ] {
        assert_eq!(run!(c, "VSTATE.EDIT k", options, edits, "PICK /s"), expected, "{options}");
    }
    assert_eq!(run!(c, "VSTATE.CHECK k 5 IF $.t[?@==1] PRESENT IF $.t[?@==2] EQ 2"), "[OK 5]");
}

#[test]
fn under_in_place_a_claim_replicates_as_its_own_bytes() {
    let primary = Launch { write: "in-place", ..Launch::new("") }.start();
    let (replica, mut c) = (primary.replica(Launch::new("")), primary.client());
    must!(
        c,
        "VSTATE.SET k",
        format!(r#"{{"t":[{}]}}"#, vec![r#"{"state":"queued"}"#; 5000].join(","))
    );
    let before = c.stat("replication", "master_repl_offset");
    must!(
        c,
        r#"VSTATE.EDIT k PRESENT FOR FIRST 3 $.t[?@.state=="queued"] PUT @.state "running" INCR @.tries 1 PICK @"#
    );
    assert!(c.stat("replication", "master_repl_offset") - before < 300);
    primary.sync(&replica);
    assert!(run!(replica.client(), "GET k") == run!(c, "GET k"));
}
