//! The rules of steps and transactions, without a server.

use super::build::Env;
use super::decision::{Decision, PlainWrite, Write};
use super::outcome::{Fetched, Outcome, Reported};
use super::receipt;
use super::txn::{self, Conclusion, Counter, KeyState, TxnDecision};
use crate::buffer::Buffer;
use crate::entry::frame::KeyValue;
use crate::entry::stamper::Stamper;
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::request::fingerprint::Fingerprint;
use crate::request::parser::Parser;
use crate::settings::Settings;
use crate::work::Work;

const NOW_MS: i64 = 1_800_000_000_000;

/// The decision in words. `stored` has each key's string: "" for no key, and "stream" for one.
fn decide_with(settings: Settings, stored: &[&str], steps: &str) -> String {
    let names: Vec<_> = (0..stored.len()).map(|index| format!("k{index}")).collect();
    let line = format!("{} {} {steps}", names.len(), names.join(" "));
    let words: Vec<_> = line.split(' ').collect();
    let keys = names.iter().zip(stored).map(|(name, &text)| {
        let stored = match text {
            "" => KeyValue::Missing,
            "stream" => KeyValue::Stream,
            text => KeyValue::Text(text.as_bytes()),
        };
        KeyState { name: name.as_bytes(), stored, deadline: None, counter: Counter::Unset }
    });
    let (keys, work) = (keys.collect::<Vec<_>>(), Work::within(&settings));
    let mut env = Env { work: &work, now_ms: NOW_MS, stamper: &mut Stamper::new(1, Version::ZERO) };
    let steps = match Parser::new(&words, NOW_MS, &work).txn() {
        Ok((_, steps)) => steps,
        Err(error) => return error.to_string(),
    };
    let shown: Vec<_> = match txn::decide(&steps, &keys, &mut env) {
        Ok(TxnDecision { conclusion: Conclusion::Replayed, decisions }) => {
            decisions.iter().map(|decision| format!("again {}", show(&decision.outcome))).collect()
        }
        Ok(TxnDecision { decisions, .. }) => {
            decisions.iter().zip(&keys).map(show_decision).collect()
        }
        Err(error) => vec![error.to_string()],
    };
    // A new stamp shows as `new`, and a legacy entry's version as `digest`.
    let shown = shown.join("; ");
    let is_digest = |number| stored.iter().any(|text| Version::digest(text.as_bytes()).0 == number);
    let short = |word: &str| match word.trim_end_matches(';').parse::<i64>() {
        Ok(number) if is_digest(number) => word.replace(&number.to_string(), "digest"),
        Ok(_) if word.len() == 18 => "new".into(),
        _ => word.into(),
    };
    shown.split(' ').map(short).collect::<Vec<String>>().join(" ")
}

fn decide(stored: &[&str], steps: &str) -> String {
    decide_with(Settings::DEFAULT, stored, steps)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn show(outcome: &Outcome) -> String {
    let reported = match outcome.reported {
        Reported::Record(_) => "id".into(),
        other => other.with_text(|own| own.map_or("nil".into(), text)),
    };
    let fetched = match &outcome.fetched {
        Fetched::NotAsked => String::new(),
        Fetched::Nil => " nil".into(),
        Fetched::Written => " written".into(),
        Fetched::Payload(payload) => format!(" {}", text(payload.bytes())),
        Fetched::Picks(picks) => {
            let picks: Vec<_> =
                picks.iter().map(|pick| pick.as_deref().map_or("nil".into(), text)).collect();
            format!(" ({})", picks.join(" "))
        }
    };
    format!("{} {reported}{fetched}", outcome.status.name())
}

fn show_decision((decision, key): (&Decision<'_, Vec<u8>>, &KeyState<'_>)) -> String {
    let write = match &decision.write {
        None => return show(&decision.outcome),
        Some(Write::Entry(write)) => {
            text(&Vec::joined(write.payload.pieces(key.stored.entry().unwrap()).unwrap()))
        }
        Some(Write::Plain(PlainWrite::Records(records))) => {
            let each: Vec<_> = records
                .each
                .iter()
                .map(|record| {
                    text(&record.iter().map(AsRef::as_ref).collect::<Vec<&[u8]>>().join(&b' '))
                })
                .collect();
            each.join(" | ")
        }
        Some(Write::Plain(PlainWrite::Receipt(..))) => "Receipt".into(),
        Some(Write::Plain(other)) => format!("{other:?}"),
    };
    format!("{} => {write}", show(&decision.outcome))
}

/// The payload after the edits, or the error.
fn edited(stored: &str, edits: &str) -> String {
    let shown = decide(&[stored], &format!("EDIT ANY {edits}"));
    shown.strip_prefix("OK new => ").unwrap_or(&shown).to_owned()
}

#[test]
fn conditions_compare_like_with_like() {
    let stored = r#"{"@v":5,"n":1.0,"big":9007199254740993,"s":"\u00e9","t":true,"z":null,"o":{}}"#;
    let hold = r#"/n EQ 1;/n EQ 1e0;/n LE 1;/n GE 1;/n GT 0.99;/big GT 9007199254740992;/s EQ "é";/s GT "z";/s LT "😀";/t EQ true;/z EQ null;/z PRESENT;/none ABSENT;/n/x ABSENT;/@v ABSENT;/none NE null;/o NE 1;/n NE "1";/n IN ["1",1]"#;
    let fail = r#"/n NE 1;/n LT 1;/n EQ "1";/n LT "2";/n GE "0";/t EQ 1;/t EQ false;/z ABSENT;/z GE 0;/none EQ null;/none LT 1;/none PRESENT;/o EQ null;/n IN [];/none IN [null]"#;
    for (conditions, outcome) in [(hold, "OK 5"), (fail, "UNMET 5")] {
        for condition in conditions.split(';') {
            assert_eq!(
                decide(&[stored], &format!("CHECK 5 IF {condition}")),
                outcome,
                "{condition}"
            );
        }
    }
}

#[test]
fn the_witness_comes_first_then_the_entry_then_the_conditions() {
    let cases = [
        (r#"{"@v":5}"#, "DEL 6 IF /a PRESENT", "STALE 5"),
        ("", "CAS ANY {} IF /a PRESENT PICK /a", "UNMET nil nil"),
        ("", "CAS ANY {} IF /a ABSENT", "OK new => {}"),
        (r#"{"@v":05}"#, "CAS PRESENT {} IF /a ABSENT", "MALFORMED 0"),
        (r#"{"@v":05}"#, "EDIT ANY REMOVE /a", "MALFORMED 0"),
        (r#"{"@v":05}"#, "RENEW ANY PERSIST", "OK 0 => Renew(Clear)"),
        ("", "RENEW ANY PERSIST GET", "MISSING nil nil"),
        ("[7]", "CHECK 0 IF /0 EQ 7 PICK /0", "OK digest (7)"),
        ("12", "CHECK 0 IF /0 ABSENT", "OK digest"),
    ];
    for (stored, step, expected) in cases {
        assert_eq!(decide(&[stored], step), expected, "{step}");
    }
}

#[test]
fn what_can_not_be_judged_or_picked_is_an_error_only_if_nothing_refuses() {
    let (broken, sound) = (r#"{"@v":5,"a":tru}"#, r#"{"@v":6,"a":1}"#);
    let invalid = "BADJSON the stored payload is not valid JSON: expected ident at line 1 column 9 (clause 1) (step 1)";
    for (step, refused) in [("CHECK 5 IF /a PRESENT", "UNMET 5"), ("CHECK 5 PICK /a", "OK 5 nil")] {
        assert_eq!(decide(&[broken, sound], &format!("{step} CHECK 6")), invalid);
        assert_eq!(
            decide(&[broken, sound], &format!("{step} CHECK 7")),
            format!("{refused}; STALE 6")
        );
        assert_eq!(
            decide(&[broken, sound], &format!("{step} CHECK 6 IF /a EQ 2")),
            format!("{refused}; UNMET 6")
        );
    }
    let huge = r#"{"@v":5,"a":1e400}"#;
    assert!(
        decide(&[huge], "CHECK 5 IF /a GT 1")
            .starts_with("ERR a stored number has too many digits")
    );
    assert_eq!(decide(&[huge], r#"CHECK 5 IF /a NE "x" PICK /a"#), "OK 5 (1e400)");
}

#[test]
fn picks_go_with_the_reported_version() {
    let stored = r#"{"@v":5,"a":1}"#;
    let cases = [
        ("EDIT 5 INCR /a 1 PICK /a PICK /b", r#"OK new (2 nil) => {"a":2}"#),
        ("EDIT 5 INCR /a 1 IF /a EQ 2 PICK /a", "UNMET 5 (1)"),
        (r#"CAS 5 {"a":null} PXAT 1 PICK /a"#, r#"OK new (null) => {"a":null}"#),
        ("CHECK 5 PICK /a", "OK 5 (1)"),
        ("DEL 5 PICK /a", "OK nil nil => Delete"),
        ("RENEW 5 PXAT 1 GET", "OK 5 nil => Renew(At(1))"),
        ("RENEW ANY PXAT 1 GET", r#"OK 5 {"a":1} => Renew(At(1))"#),
        ("RENEW ANY PERSIST GET", r#"OK 5 {"a":1} => Renew(Clear)"#),
    ];
    for (step, expected) in cases {
        assert_eq!(decide(&[stored], step), expected, "{step}");
    }
    assert_eq!(
        decide(&[stored, ""], "EDIT 5 INCR /a 1 IF /a EQ 1 PICK /a CHECK 1"),
        "OK 5 (1); MISSING nil"
    );
}

#[test]
fn picked_values_may_exceed_their_payload_by_64_kb() {
    let picked = |size: usize| {
        let stored = format!(r#"{{"a":"{}"}}"#, "x".repeat(size - 2));
        decide(&[&stored], "CHECK 0 PICK /a PICK /a")
    };
    assert!(picked(65536 + 6).starts_with("OK digest"));
    assert!(picked(65536 + 7).starts_with("ERR the picked values are too large"));
}

#[test]
fn edits_change_their_targets_and_keep_all_other_bytes() {
    let cases = [
        (r#"{"a": 1 , "b":[ 1, 2 ]}"#, "PUT /a null PUT /b/1 {}", r#"{"a": null , "b":[ 1, {} ]}"#),
        (
            r#"{"a":[0,1,2,3]}"#,
            "REMOVE /a/1 REMOVE /a/2 INCR /a/3 1 APPEND /a 5 APPEND /a 6",
            r#"{"a":[0,4,5,6]}"#,
        ),
        (r#"{"a":[0, 1, 2]}"#, "REMOVE /a/2 REMOVE /a/1 APPEND /a 3", r#"{"a":[0,3]}"#),
        (r#"{"a":[ 0, 1 ]}"#, "REMOVE /a/0 REMOVE /a/1 APPEND /a 2", r#"{"a":[ 2 ]}"#),
        ("{\n  \"a\": 1,\n  \"b\": 2\n}\n", "REMOVE /a PUT /c 3", "{\n  \"b\": 2,\"c\":3\n}\n"),
        ("\u{feff} { \"a\": 1 }\n", "REMOVE /a", "{}"),
        (
            "",
            "PUT /x/b 1 APPEND /l 1 INCR /x/0/n 1e1 APPEND /l [] REMOVE /x/c",
            r#"{"x":{"b":1,"0":{"n":10}},"l":[1,[]]}"#,
        ),
        ("{}", "PUT /a~1\"\n~0é 1", r#"{"a/\"\n~é":1}"#),
        (
            r#"{"\u0061":1.50,"s":"x","l":[]}"#,
            "INCR /a 1 REMOVE /s/x REMOVE /l/0 REMOVE /l/-",
            r#"{"\u0061":2.50,"s":"x","l":[]}"#,
        ),
        (r#"{"a":1}"#, "PUT /@w 1 PUT /b/@v 1", r#"{"a":1,"@w":1,"b":{"@v":1}}"#),
    ];
    for (stored, edits, expected) in cases {
        assert_eq!(edited(stored, edits), expected, "{edits}");
    }
}

#[test]
fn an_edit_that_does_not_fit_is_told_why() {
    let stored = r#"{"z":null,"s":"1","l":[0],"o":{}}"#;
    let cases = [
        (stored, "PUT /z/a 1", "an edit leads through a value"),
        (stored, "APPEND /s/a 1", "an edit leads through a value"),
        (stored, "PUT /l/1 1", "an edit names an element"),
        (stored, "PUT /l/- 1", "an edit names an element"),
        (stored, "INCR /l/a/b 1", "an edit names an element"),
        (stored, "INCR /s 1", "an edit finds another type of value: expected a number"),
        (stored, "INCR /z 1", "an edit finds another type of value: expected a number"),
        (stored, "APPEND /o 1", "an edit finds another type of value: expected an array"),
        (stored, "APPEND /new 1 PUT /new/a 1", "an edit needs a missing member to be an array"),
        (
            r#"{"a":1,"a":2}"#,
            "REMOVE /a",
            "the stored payload repeats a member name at line 1 column 8",
        ),
        (r#"{"a":1,"@v":2}"#, "REMOVE /a", "the result has the member \"@v\""),
        ("[1]", "PUT /0 2", "the stored payload must be a JSON object"),
    ];
    for (stored, edits, fault) in cases {
        let error = edited(stored, edits);
        assert!(error.starts_with(&format!("BADJSON {fault}")), "{edits}: {error}");
    }
}

#[test]
fn the_result_of_an_edit_is_checked_like_a_payload() {
    let small = Settings { max_payload: 8, ..Settings::DEFAULT };
    assert_eq!(decide_with(small, &["{}"], "EDIT 0 PUT /a 12"), r#"OK new => {"a":12}"#);
    assert!(
        decide_with(small, &["{}"], "EDIT 0 PUT /a 123").starts_with("ERR the result is larger")
    );
    assert!(
        decide_with(small, &[""], "EDIT 0 PUT /a 123456789")
            .starts_with("ERR an operand is larger")
    );
    let strict = Settings { validate_json: true, ..Settings::DEFAULT };
    assert_eq!(edited(r#"{"x":tru}"#, "PUT /a 1"), r#"{"x":tru,"a":1}"#);
    assert!(
        decide_with(strict, &[r#"{"x":tru}"#], "EDIT 0 PUT /a 1")
            .starts_with("BADJSON the result is not valid")
    );
}

#[test]
fn a_leftover_frame_is_dropped_only_where_the_caller_read_a_legacy_entry() {
    let saved = r#"{"@v": 5, "x": 1}"#;
    assert_eq!(edited(saved, "INCR /x 1 IF /@v ABSENT"), r#"{ "x": 2}"#);
    assert_eq!(edited(saved, "PUT FIRST $.* 9"), r#"{ "x": 9}"#);
    assert_eq!(
        decide(&[saved], "EDIT ANY REMOVE FIRST $[?@>0] WAS FIRST $.* WAS COUNT $.* IF $.* NE 5"),
        "OK new ([1] 1) => {}"
    );
    assert_eq!(edited(saved, "REMOVE /x PUT /y 2"), r#"{ "y":2}"#);
    assert_eq!(edited("{ \"@v\": 5 }", "PUT /y 2"), r#"{"y":2 }"#);
    assert_eq!(decide(&[saved], r#"PATCH 0 {"y":2}"#), r#"OK new => {"x":1,"y":2}"#);
    assert_eq!(decide(&[saved], r#"CAS 0 {"@v":5,"x":2} GET"#), r#"OK new written => {"x":2}"#);
    assert_eq!(
        decide(&[saved, ""], r#"CAS 0 {"@v":5,"x":2} COUNT f INTO /x"#),
        r#"OK new => {"x":1}; OK 1 => Count([102])"#
    );
    for step in [
        r#"CAS ANY {"@v":5}"#,
        r#"CAS 5 {"@v":5}"#,
        r#"CAS 0 {"@v":-5}"#,
        r#"CAS 0 {"@v":5,"@v":5}"#,
    ] {
        assert!(
            decide(&[saved], step).starts_with("BADJSON the payload has the member \"@v\""),
            "{step}"
        );
    }
}

#[test]
fn a_log_has_a_record_for_each_entry_that_changes() {
    let stored =
        ["stream", "", r#"{"@v":5,"a":1}"#, "{\"a\":2}", r#"{"@v":6}"#, "", r#"{"@v":7}"#, ""];
    let steps = r#"LOG NEW OLD PICK /a FIELD by me CAS ABSENT {} EDIT 5 INCR /a 1 DEL 0 RENEW 6 PERSIST DEL ANY RENEW 7 PXAT 1 CAS ANY {} PXAT 1"#;
    let records = [
        "key k1 op create version new more 3 new {} by me",
        r#"key k2 op update version new previous 5 more 2 new {"a":2} old {"a":1} /a 2 by me"#,
        r#"key k3 op delete previous digest more 1 old {"a":2} /a 2 by me"#,
        "key k6 op delete previous 7 more 0 old {} by me",
    ];
    let shown = decide(&stored, steps);
    assert_eq!(shown.split("; ").next().unwrap(), format!("OK id => {}", records.join(" | ")));
    assert_eq!(decide(&["", "{}"], "LOG CHECK 0"), "OK nil; OK digest");
    assert_eq!(decide(&["", ""], "EMIT FIELD a b CHECK 0"), "OK nil; MISSING nil");
}

#[test]
fn records_and_receipts_are_bound_by_max_payload() {
    let limit = |max_payload| Settings { max_payload, ..Settings::DEFAULT };
    let emits = "EMIT FIELD ab cd EMIT FIELD ef gh";
    assert_eq!(decide_with(limit(8), &["", ""], emits), "OK id => ab cd; OK id => ef gh");
    assert!(
        decide_with(limit(7), &["", ""], emits)
            .starts_with("ERR the total of the records is larger")
    );
    // The head has 51 bytes, and the steps `0;1:7,`.
    let picks = "CHECK 0 PICK /a ONCE 5";
    assert_eq!(
        decide_with(limit(57), &[r#"{"@v":0,"a":7}"#, ""], picks),
        "OK 0 (7); OK nil => Receipt"
    );
    assert!(
        decide_with(limit(56), &[r#"{"@v":0,"a":7}"#, ""], picks)
            .starts_with("ERR the receipt is larger")
    );
    assert_eq!(decide_with(limit(1), &["", ""], "DEL ANY ONCE 5"), "OK nil; OK nil => Receipt");
}

#[test]
fn a_replay_gives_the_original_picks_whatever_is_stored_or_configured() {
    let steps = "EDIT ANY INCR /n 100 PICK /n DEL ANY PICK /n ONCE 5";
    let line = format!("3 k0 k1 k2 {steps}");
    let outcome = |reported, fetched| Outcome { fetched, ..Outcome::bare(Status::Ok, reported) };
    let outcomes = [
        outcome(Reported::Number(9), Fetched::Picks(vec![Some(b"101".to_vec())])),
        outcome(Reported::Nil, Fetched::Nil),
        outcome(Reported::Nil, Fetched::NotAsked),
    ];
    let receipt = text(&receipt::encode(
        receipt::Label::Plain(Fingerprint::of(line.split(' '))),
        outcomes.iter(),
    ));
    let tiny = Settings { max_payload: 1, max_work: 1, ..Settings::DEFAULT };
    assert_eq!(
        decide_with(tiny, &["stream", "{}", &receipt], steps),
        "again OK 9 (101); again OK nil nil; again OK nil"
    );
}

#[test]
fn max_work_covers_all_that_the_steps_of_a_transaction_read_and_build() {
    let entry = format!(r#"{{"@v":5,"a":1,"b":"{}"}}"#, "x".repeat(10_000));
    let with = |max_work, steps: &str| {
        decide_with(Settings { max_work, ..Settings::DEFAULT }, &[&entry, &entry, ""], steps)
    };
    let too_much = "ERR the command would do more work than vstate.max-work";
    for step in [
        "PATCH 5 {}",
        "EDIT 5 REMOVE /c",
        "DEL 5 IF /a EQ 1",
        "DEL 5 WAS /a",
        "CHECK 5 PICK /a",
        "RENEW ANY PERSIST GET",
    ] {
        let one = format!("{step} CHECK 5 CHECK ANY");
        let enough = (1..10).map(|n| n * 10_500).find(|&limit| with(limit, &one).starts_with("OK"));
        assert!(with(9_000, &one).starts_with(too_much), "{step}");
        let two = format!("{step} {step} CHECK ANY");
        let error = with(enough.unwrap(), &two);
        assert!(error.starts_with(too_much) && error.ends_with("(step 2)"), "{step}: {error}");
        assert!(with(2 * enough.unwrap(), &two).starts_with("OK"), "{step}");
    }
    assert!(with(9_000, "DEL 5 CHECK 5 LOG OLD").starts_with(too_much));
    for free in ["CAS 5 {} GET DEL 5 GET CHECK ANY", "CHECK 5 GET RENEW 5 PERSIST LOG OLD"] {
        assert!(with(1, free).starts_with("OK"), "{free}");
    }
    assert_eq!(
        with(1, "PATCH 5 {} CHECK 5 IF /a EQ 1 PICK /a CHECK 1"),
        "OK 5; UNMET 5 nil; MISSING nil"
    );
    assert!(with(1, "PATCH 6 {} GET CHECK 5 CHECK ANY").starts_with(too_much));
}
