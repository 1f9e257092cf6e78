//! Edits at paths, and `DEFAULT`, `MIN` and `MAX`.

use crate::ways::{NO_KEY, Ways, store};
use testkit::{Server, run};

const OVERLAP: &str = "ERR an edit's target is another edit's, or lies inside it";
const OTHER_TYPE: &str = "BADJSON an edit finds another type of value";
const THROUGH_SCALAR: &str = "BADJSON an edit leads through a value that is neither";

/// Each case has the options of an `EDIT`, and the payload after it, its status or its error's start.
#[track_caller]
pub(super) fn assert_edits(stored: &str, cases: &[(&str, &str)]) {
    let mut ways = Ways::start();
    for (options, expected) in cases {
        let result = ways.edit(stored, options);
        let fits = result == *expected || !result.starts_with('{') && result.starts_with(expected);
        assert!(fits, "{options}: expected {expected}, got {result}");
    }
}

#[test]
fn an_edit_applies_to_every_selected_value_and_the_names_after_create_what_is_missing() {
    assert_edits(
        r#"{"t":[{"n":1},{"n":2,"l":[0]},{}]}"#,
        &[
            ("PUT $.t[*] 0", r#"{"t":[0,0,0]}"#),
            ("PUT $.t[?@.n==2].n null", r#"{"t":[{"n":1},{"n":null,"l":[0]},{}]}"#),
            ("PUT $.t[-1].a.b 1", r#"{"t":[{"n":1},{"n":2,"l":[0]},{"a":{"b":1}}]}"#),
            (r#"PUT $.t[2]['"\n'] 1"#, r#"{"t":[{"n":1},{"n":2,"l":[0]},{"\"\n":1}]}"#),
            ("INCR $.t[*].n 0.5", r#"{"t":[{"n":1.5},{"n":2.5,"l":[0]},{"n":0.5}]}"#),
            ("APPEND $.t[1:].l 7", r#"{"t":[{"n":1},{"n":2,"l":[0,7]},{"l":[7]}]}"#),
            ("REMOVE $.t[*].n", r#"{"t":[{},{"l":[0]},{}]}"#),
            ("REMOVE $.t[*].*", r#"{"t":[{},{},{}]}"#),
            ("REMOVE $.t[?@.n]", r#"{"t":[{}]}"#),
            ("REMOVE $.t[1:]", r#"{"t":[{"n":1}]}"#),
            ("REMOVE $.*", "{}"),
            ("PUT $.* 0", r#"{"t":0}"#),
            ("INCR FIRST $.t[*].n 1", r#"{"t":[{"n":2},{"n":2,"l":[0]},{}]}"#),
            ("PUT FIRST $.t[*].l 1", r#"{"t":[{"n":1,"l":1},{"n":2,"l":[0]},{}]}"#),
            ("REMOVE FIRST $.t[?@.n]", r#"{"t":[{"n":2,"l":[0]},{}]}"#),
            ("REMOVE FIRST $.t[*].l", r#"{"t":[{"n":1},{"n":2,"l":[0]},{}]}"#),
            (
                "PUT $.t[2].a.x 1 PUT /t/2/b 2 PUT $.t[-1].a.y 3",
                r#"{"t":[{"n":1},{"n":2,"l":[0]},{"a":{"x":1,"y":3},"b":2}]}"#,
            ),
            // One selected value that doesn't allow the edit stops all of it.
            ("PUT $.t[*].n.x 1", THROUGH_SCALAR),
            ("INCR $.t[*].l 1", OTHER_TYPE),
            ("APPEND $.t[*].n 1", OTHER_TYPE),
            ("PUT $.t['0'] 1", "BADJSON an edit"),
            ("PUT $['@v'] 1", r#"BADJSON an edit names the member "@v""#),
            ("REMOVE $['@v']", r#"BADJSON an edit names the member "@v""#),
        ],
    );
}

#[test]
fn an_empty_selection_is_unmet_unless_it_is_optional_or_a_removal() {
    let stored = r#"{"t":[{"id":1}]}"#;
    let mut ways = Ways::start();
    for path in ["$.t[?@.id==2].x", "$.t[1]", "$.t[-2].x", "$.t[1:]", "$.none.*", "$.t[0].id[*]"] {
        for verb in ["PUT", "DEFAULT", "MIN", "MAX", "APPEND", "INCR"] {
            assert_eq!(ways.edit(stored, format!("PUT /a 1 {verb} {path} 1")), "UNMET");
            let optional = ways.edit(stored, format!("PUT /a 1 {verb} OPTIONAL {path} 1"));
            assert_eq!(optional, r#"{"t":[{"id":1}],"a":1}"#);
        }
        assert_eq!(ways.edit(stored, format!("PUT FIRST {path} 1")), "UNMET");
        for modifier in ["", "FIRST", "OPTIONAL"] {
            let effect = ways.play(stored, format!("EDIT 5 REMOVE {modifier} {path}"));
            assert_eq!((effect.reply.to_string(), &*effect.payload), ("[OK new]".into(), stored));
        }
    }
    assert_eq!(ways.edit(stored, "INCR OPTIONAL $.t[*].id 1"), r#"{"t":[{"id":2}]}"#);
    assert_eq!(ways.play(stored, "EDIT 5 PUT $.t[1] 0 GET").reply, format!("[UNMET 5 {stored}]"));
    assert_eq!(ways.play(stored, "EDIT 6 PUT $.t[1] 0").reply, "[STALE 5]");
    // A refusal comes before what the stored contents don't allow.
    assert_eq!(ways.edit(stored, "INCR /t 1 PUT $.t[1] 0"), "UNMET");
    assert_eq!(ways.play(NO_KEY, "EDIT ANY PUT $.t[*] 0").reply, "[UNMET nil]");
    // A path of names alone selects the payload, which is always there.
    assert_eq!(ways.edit(NO_KEY, "PUT $.a.b 1 INCR FIRST $.n 2"), r#"{"a":{"b":1},"n":2}"#);
}

#[test]
fn an_empty_selection_refuses_the_whole_transaction_and_is_counted() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(r#"{"t":[]}"#));
    let before = c.snapshot();
    assert_eq!(
        run!(c, "VSTATE.TXN 4 new k n feed CAS ANY {} EDIT 5 PUT $.t[*] 1 COUNT f LOG"),
        "[REFUSED [OK nil] [UNMET 5] [OK nil] [OK nil]]"
    );
    assert_eq!(c.stat("vstate", "vstate_refused_unmet"), 1);
    assert_eq!(
        run!(c, "VSTATE.TXN 2 none k CHECK PRESENT EDIT 5 PUT $.t[*] 1"),
        "[REFUSED [MISSING nil] [UNMET 5]]"
    );
    assert_eq!(c.snapshot(), before);
}

#[test]
fn every_path_means_the_payload_before_any_edit() {
    assert_edits(
        r#"{"a":[1,2,3]}"#,
        &[
            ("PUT $.a[?@==1] 2 PUT $.a[?@==2] 1", r#"{"a":[2,1,3]}"#),
            ("REMOVE $.a[0] INCR $.a[1] 5 PUT /a/2 0", r#"{"a":[7,0]}"#),
            ("APPEND /a 4 REMOVE $.a[-1]", r#"{"a":[1,2,4]}"#),
            ("APPEND /a 4 REMOVE $.a[:-1]", r#"{"a":[3,4]}"#),
            ("REMOVE $.a[*] APPEND /a 4", r#"{"a":[4]}"#),
            ("REMOVE $.* PUT /b 4", r#"{"b":4}"#),
            ("APPEND /a 4 PUT $.a[?@==4] 5", "UNMET"),
        ],
    );
}

#[test]
fn targets_must_be_separate_but_a_removal_by_path_gives_way() {
    assert_edits(
        r#"{"h":{"a":1,"b":2},"l":[[1],[2]]}"#,
        &[
            ("PUT $.h.* 0 PUT /h/b 0", OVERLAP),
            ("INCR $.h[?@>1] 1 INCR $.h[?@<3] 1", OVERLAP),
            ("PUT $.l[0] 0 PUT $.l[-2] 0", OVERLAP),
            ("PUT $.l[*][0] 0 PUT /l 0", OVERLAP),
            ("PUT $.l[*] 0 PUT /l/1/0 0", OVERLAP),
            ("PUT $.l[0] 0 APPEND $.l[-2] 0", OVERLAP),
            ("PUT $[?@.a].new 0 PUT /h/new 0", OVERLAP),
            ("PUT $[?@.a].new 0 PUT /h/new/deeper 0", OVERLAP),
            ("DEFAULT $.h.* 0 MAX /h/a 0", OVERLAP),
            ("PUT $.h[?@>1] 0 PUT $.h[?@<2] 9", r#"{"h":{"a":9,"b":0},"l":[[1],[2]]}"#),
            ("PUT OPTIONAL $.h[?@>2] 0 PUT /h 0", r#"{"h":0,"l":[[1],[2]]}"#),
            (
                "APPEND $.l[*] 3 APPEND /l/0 4 APPEND $.l[-2] 5 INCR $.l[*][0] 5",
                r#"{"h":{"a":1,"b":2},"l":[[6,3,4,5],[7,3]]}"#,
            ),
            ("REMOVE $.h.* PUT /h/a 7", r#"{"h":{"a":7},"l":[[1],[2]]}"#),
            ("INCR $.h[?@==2] 7 REMOVE $.h.*", r#"{"h":{"b":9},"l":[[1],[2]]}"#),
            ("REMOVE $.h.* DEFAULT /h/a 7", r#"{"h":{"a":1},"l":[[1],[2]]}"#),
            ("REMOVE $.h.a PUT /h/a 7", r#"{"h":{"a":7,"b":2},"l":[[1],[2]]}"#),
            ("REMOVE $.l[*] APPEND /l/1 3", r#"{"h":{"a":1,"b":2},"l":[[2,3]]}"#),
            ("REMOVE $.l[*] REMOVE $.l[0]", r#"{"h":{"a":1,"b":2},"l":[]}"#),
            ("REMOVE /l/0 REMOVE $.l[-2]", r#"{"h":{"a":1,"b":2},"l":[[2]]}"#),
            // It gives way only for the very same value, and a removal by pointer never does.
            ("REMOVE $.l[*] PUT /l/0/0 7", OVERLAP),
            ("REMOVE $.l[*] PUT /l 7", OVERLAP),
            ("REMOVE $.l[*] REMOVE $.l[*][0]", OVERLAP),
            ("REMOVE /h/a PUT $.h.* 7", OVERLAP),
            ("REMOVE /h/a REMOVE /h/a", OVERLAP),
            // The removal would give way, so the fault is the first edit's.
            ("APPEND $.* 1 PUT /l/0 7 REMOVE $.l", "BADJSON an edit"),
        ],
    );
}

#[test]
fn default_puts_only_what_is_missing() {
    let stored = r#"{"a":null,"t":[{"n":0},{}]}"#;
    assert_edits(
        stored,
        &[
            ("DEFAULT /a 1", stored),
            ("DEFAULT /t/1 1", stored),
            ("DEFAULT /b/c [1]", r#"{"a":null,"t":[{"n":0},{}],"b":{"c":[1]}}"#),
            ("DEFAULT $.t[*].n null", r#"{"a":null,"t":[{"n":0},{"n":null}]}"#),
            ("DEFAULT /a/b 1", THROUGH_SCALAR),
            ("DEFAULT /t/2 1", "BADJSON an edit names an element that the array doesn't have"),
            ("DEFAULT /a tru", "BADJSON an operand is not valid JSON"),
        ],
    );
}

#[test]
fn min_and_max_put_what_is_missing_or_further_out() {
    assert_edits(
        r#"{"n":[1.0,9007199254740992],"s":"\u0062"}"#,
        &[
            ("MIN $.n[*] 2e0", r#"{"n":[1.0,2e0],"s":"\u0062"}"#),
            ("MAX $.n[*] 2", r#"{"n":[2,9007199254740992],"s":"\u0062"}"#),
            ("MAX /n/1 9007199254740993", r#"{"n":[1.0,9007199254740993],"s":"\u0062"}"#),
            // An equal value keeps its stored spelling.
            (r#"MIN /n/0 1 MAX /s "b""#, r#"{"n":[1.0,9007199254740992],"s":"\u0062"}"#),
            (r#"MAX /n/0 1 MIN /s "b""#, r#"{"n":[1.0,9007199254740992],"s":"\u0062"}"#),
            (r#"MIN /s "a""#, r#"{"n":[1.0,9007199254740992],"s":"a"}"#),
            (r#"MAX /s "a""#, r#"{"n":[1.0,9007199254740992],"s":"\u0062"}"#),
            (
                r#"MIN /lo/x 3 MAX /hi "z""#,
                r#"{"n":[1.0,9007199254740992],"s":"\u0062","lo":{"x":3},"hi":"z"}"#,
            ),
            ("MIN /s 1", OTHER_TYPE),
            (r#"MAX $.n[*] "1""#, OTHER_TYPE),
            ("MAX /n 1", OTHER_TYPE),
            ("MIN /n/0 null", "BADJSON an operand has the wrong type"),
            ("MAX /new [1]", "BADJSON an operand has the wrong type"),
        ],
    );
    assert_edits(r#"{"a":null}"#, &[("MIN /a 1", OTHER_TYPE)]);
}

#[test]
fn bytes_that_no_edit_touches_stay() {
    let stored =
        "{\"t\" : [\r\n\t{ \"\\u0069d\" : 1.0 , \"s\" : \"\\/\" } ,\r\n\t{ \"id\" : 2e0 }\r\n] }";
    let edited = stored.replace("\"\\/\"", "true").replace("2e0", "3");
    assert_edits(stored, &[("PUT $.t[?@.id==1].s true INCR $.t[-1].id 1", &edited)]);
}

#[test]
fn a_pointer_does_not_count_from_the_end() {
    let stored = r#"{"q":[1,2]}"#;
    assert_edits(stored, &[("REMOVE /q/-1", stored), ("REMOVE $.q[-1]", r#"{"q":[1]}"#)]);
}
