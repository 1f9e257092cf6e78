//! `PICK` and `IF` with paths, `FIRST`, `COUNT` and `NOT`.

use crate::ways::{NO_KEY, Ways};
use testkit::{must, run, words};

const DOC: &str = r#"{"t":[{"id":1},{"id":2,"x":"a"},{"id":3,"x":"b"}],"n":[1,5,"7",null],"e":[]}"#;

#[test]
fn a_pick_gives_the_matches_exactly_as_stored() {
    let stored = "{\"a\": [\r\n  1.50 ,\r\n  { \"b\" :\r\n \"\\u0041\" },\t1e0\r\n]}";
    let mut ways = Ways::start();
    assert_eq!(ways.picks(stored, "PICK $.a[*]"), "[1.50,{ \"b\" :\r\n \"\\u0041\" },1e0]");
    assert_eq!(ways.picks(stored, "PICK $.a[0] PICK /a/0 PICK $.b PICK /b"), "[1.50] 1.50 [] nil");
    assert_eq!(ways.picks(DOC, "PICK $.e PICK $.e[*] PICK $.e"), "[[]] [] [[]]");
}

#[test]
fn first_keeps_the_first_selected_value_and_count_counts_the_matches() {
    let mut ways = Ways::start();
    for (source, expected) in [
        ("FIRST $.t[?@.id>1].x", r#"["a"]"#),
        ("FIRST $.t[-2:].id", "[2]"),
        ("FIRST $.*[?@.x].id", "[2]"),
        // The first selected record has no `x`, and the names after the selection don't skip it.
        ("FIRST $.t[*].x", "[]"),
        ("FIRST $.e[*]", "[]"),
        ("FIRST $.e", "[[]]"),
        ("COUNT $.t[*]", "3"),
        ("COUNT $.t[*].x", "2"),
        ("COUNT $.*[*]", "7"),
        ("COUNT $.t", "1"),
        ("COUNT $.none[*]", "0"),
    ] {
        assert_eq!(ways.picks(DOC, words!("PICK", source)), expected, "{source}");
    }
    let all = "PICK FIRST $.n[*] PICK $.n[*] PICK COUNT $.n[*]";
    assert_eq!(ways.picks(DOC, all), r#"[1] [1,5,"7",null] 4"#);
    assert_eq!(run!(ways.c, "VSTATE.GET k", all), r#"[5 [[1] [1,5,"7",null] 4]]"#);
    assert_eq!(run!(ways.c, "VSTATE.GET none", all), "nil");
    assert_eq!(
        run!(ways.c, "VSTATE.TXN 2 k n CHECK 5 PICK COUNT $.n[*] COUNT $.n[*]"),
        "[OK [OK 5 [4]] [OK 1]]"
    );
}

#[test]
fn a_condition_holds_if_some_match_passes_and_not_turns_it_round() {
    let mut ways = Ways::start();
    for (condition, expected) in [
        ("$.n[*] EQ 5.0", true),
        ("$.n[*] EQ 7", false),
        ("$.n[*] EQ null", true),
        (r#"$.n[*] IN [0,"7"]"#, true),
        ("$.n[*] IN [0,7]", false),
        ("$.n[*] LT 2", true),
        ("$.n[*] LT 1", false),
        ("$.n[*] LE 1", true),
        ("$.n[*] GT 4", true),
        ("$.n[*] GT 5", false),
        ("$.n[*] GE 5", true),
        (r#"$.n[*] GT "6""#, true),
        ("$.n[*] NE 5", false),
        ("$.n[*] NE 6", true),
        ("$.n[3] PRESENT", true),
        ("$.n[3] ABSENT", false),
        ("$.e[*] PRESENT", false),
        ("$.e[*] ABSENT", true),
        ("$.e[*] NE 1", true),
        ("$.e[*] LT 1", false),
        ("$.t[*].x PRESENT", true),
        ("$.t[*].y PRESENT", false),
        ("FIRST $.t[*].x PRESENT", false),
        ("FIRST $.n[*] EQ 1", true),
        ("FIRST $.n[*] EQ 5", false),
        ("FIRST $.n[*] NE 5", true),
        ("COUNT $.n[*] EQ 4.0", true),
        (r#"COUNT $.n[*] EQ "4""#, false),
        ("COUNT $.n[*] NE 4", false),
        ("COUNT $.n[*] IN [3,4]", true),
        ("COUNT $.n[?@>1] LT 2", true),
        ("COUNT $.t[*].x GE 3", false),
        ("COUNT $.e[*] EQ 0", true),
        ("COUNT $.e[*] PRESENT", true),
        ("/n/1 GE 5", true),
        ("/none GE 5", false),
        ("/none LT 5", false),
    ] {
        assert_eq!(ways.holds(DOC, condition), expected, "{condition}");
    }
    assert!(ways.holds(NO_KEY, "COUNT $.* EQ 0") && !ways.holds(NO_KEY, "$.a[*] PRESENT"));
}

#[test]
fn every_command_takes_paths_and_picks_from_the_payload_of_its_version() {
    let mut ways = Ways::start();
    for (step, applied) in [
        (r#"CAS 5 {"a":[3]}"#, "[OK new [[3] 1]]"),
        (r#"PATCH 5 {"a":[]}"#, "[OK new [[] 0]]"),
        ("EDIT 5 REMOVE $.a[0] APPEND /a 3 APPEND /a 4", "[OK new [[2,3,4] 3]]"),
        ("RENEW 5 PERSIST", "[OK 5 [[1,2] 2]]"),
        ("CHECK 5", "[OK 5 [[1,2] 2]]"),
        ("DEL 5", "[OK nil nil]"),
    ] {
        let mut reply = |step: &str, test: &str| {
            let step = words!(step, "IF $.a[*]", test, "PICK $.a[*] PICK COUNT $.a[*]");
            ways.play(r#"{"a":[1,2]}"#, step).reply
        };
        assert_eq!(reply(step, "EQ 2"), applied);
        assert_eq!(reply(step, "EQ 3"), "[UNMET 5 [[1,2] 2]]");
        assert_eq!(reply(&step.replacen('5', "6", 1), "EQ 3"), "[STALE 5 [[1,2] 2]]");
    }
}

#[test]
fn a_path_never_finds_the_version() {
    let mut ways = Ways::start();
    let picks = "PICK $.* PICK $['@v'] PICK $[?@==5] PICK FIRST $.* PICK COUNT $.*";
    assert_eq!(ways.picks(r#"{"a":1}"#, picks), "[1] [] [] [1] 1");
    assert_eq!(ways.picks("{}", picks), "[] [] [] [] 0");
    for saved in ["\u{feff}{\r\n  \"a\": 1\r\n}\r\n", r#"{"@v": 5, "a": 1}"#] {
        must!(ways.c, "SET k", saved.as_bytes());
        assert_eq!(run!(ways.c, "VSTATE.GET k", picks)[1], "[[1] [] [] [1] 1]");
    }
}

#[test]
fn what_a_filter_looks_at_is_checked_like_what_is_found() {
    let (invalid, repeated) =
        ("BADJSON the stored payload is not valid JSON", "BADJSON the stored payload repeats");
    let mut ways = Ways::start();
    for (record, error) in [
        (r#"{"id":tru}"#, invalid),
        (r#"{"id":01}"#, invalid),
        (r#"{"id":"\x"}"#, invalid),
        (r#"{"id":[1,]}"#, invalid),
        (r#"{"x" 0,"id":2}"#, invalid),
        (r#"{"id":2,}"#, invalid),
        (r#"{"id":2} 3"#, invalid),
        (r#"{"id":1,"ok":tru}"#, invalid),
        (r#"{"id":2,"id":3}"#, repeated),
        (r#"{"id":2,"\u0069d":1}"#, repeated),
        (r#"{"id":1,"ok":0,"ok":0}"#, repeated),
    ] {
        let stored = format!(r#"{{"t":[{{"id":1,"ok":0}},{record}]}}"#);
        for step in ["CHECK 5 PICK ?", "CHECK 5 IF COUNT ? EQ 1", "EDIT 5 PUT ? 1"] {
            let text = ways.error(&stored, step.replace('?', "$.t[?@.id==1].ok"));
            assert!(text.starts_with(error), "{step} on {record}: {text}");
        }
        assert_eq!(ways.play(&stored, "CHECK 6 PICK $.t[?@.id==1].ok").reply, "[STALE 5 nil]");
    }
    let stepped_over = r#"{"t":[{"id":2,"ok":tru,"x":0,"x":0},{"id":1,"ok":0}]}"#;
    assert_eq!(ways.picks(stepped_over, "PICK $.t[?@.id==1].ok"), "[0]");
    let unbalanced = ways.error(r#"{"t":[{"id":1},{"id":"2}]}"#, "CHECK 5 PICK FIRST $.t[*].id");
    assert!(unbalanced.starts_with(invalid), "{unbalanced}");
}
