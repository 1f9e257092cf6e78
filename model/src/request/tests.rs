//! What the parser takes, and its limits on both sides.

use super::command::Verb;
use super::parser::Parser;
use super::step::{Fetch, Operation};
use super::txn::TxnStep;
use crate::entry::expiry::Expiry;
use crate::error::Result;
use crate::settings::Settings;
use crate::work::Work;

const NOW_MS: i64 = 1_000_000;

/// Parses a line of arguments that begins with the command's name.
fn parse(line: &str) -> Result<()> {
    let words: Vec<_> = line.split_whitespace().collect();
    let work = Work::within(&Settings { max_payload: 1 << 20, ..Settings::DEFAULT });
    let parser = Parser::new(&words[1..], NOW_MS, &work);
    match words[0] {
        "GET" => parser.get().map(drop),
        "CHECK" => parser.command(Verb::Check).map(drop),
        "EDIT" => parser.command(Verb::Edit).map(drop),
        "RENEW" => parser.command(Verb::Renew).map(drop),
        "WAIT" => parser.wait().map(drop),
        "MWAIT" => parser.mwait().map(drop),
        "TXN" => parser.txn().map(drop),
        other => panic!("no command {other}"),
    }
}

#[track_caller]
fn assert_fails(line: &str, start: &str) {
    let error = parse(line).expect_err(line).to_string();
    assert!(error.starts_with(start), "{line:.80}: {error}");
}

#[test]
fn options_come_in_any_order_and_any_case() {
    let words: Vec<_> =
        "7 pick /a px 5 Incr /n 1 if /s ne null PICK /b remove /x".split(' ').collect();
    let work = Work::within(&Settings { max_payload: 1 << 20, ..Settings::DEFAULT });
    let step = Parser::new(&words, NOW_MS, &work).command(Verb::Edit).unwrap();
    assert!(matches!(&step.operation, Operation::Edit(edits) if edits.len() == 2));
    assert!(matches!(&step.fetch, Fetch::Picks(picks) if picks.len() == 2));
    assert_eq!((step.expiry, step.conditions.len()), (Expiry::At(NOW_MS + 5), 1));
}

#[test]
fn operands_are_taken_by_position_and_options_run_up_to_the_next_step() {
    let line = "3 a b c CHECK ANY IF /GET ABSENT LOG FIELD OLD NEW OLD EMIT FIELD EMIT FIELD";
    let words: Vec<_> = line.split(' ').collect();
    let work = Work::within(&Settings { max_payload: 1 << 20, ..Settings::DEFAULT });
    let (_, steps) = Parser::new(&words, NOW_MS, &work).txn().unwrap();
    let [TxnStep::Entry(_), TxnStep::Log(log), TxnStep::Emit(emit)] = &steps[..] else {
        panic!("{steps:?}")
    };
    assert_eq!(
        (log.old, log.new, &log.emit.fields[..]),
        (true, false, &[[&b"OLD"[..], b"NEW"]][..])
    );
    assert_eq!(emit.fields, [[&b"EMIT"[..], b"FIELD"]]);
}

#[test]
fn each_fault_is_named() {
    let cases = [
        ("GET PICK", "ERR wrong number of arguments"),
        ("GET IF /a", "ERR syntax error: expected no option but PICK"),
        ("CHECK ANY GET PICK /a", "ERR syntax error: repeated"),
        ("CHECK ANY PICK /a GET", "ERR syntax error: repeated"),
        ("CHECK ANY PICK a", "ERR syntax error: expected a JSON Pointer"),
        ("CHECK ANY IF /a IS 1", "ERR syntax error: expected EQ"),
        ("CHECK ANY IF /a EQ", "ERR syntax error: expected a JSON value"),
        ("CHECK ANY PUT /a 1", "ERR syntax error: expected the options IF"),
        (
            "CHECK ANY IF /a EQ running",
            "BADJSON an operand is not valid JSON: a string needs quotes",
        ),
        ("CHECK ANY IF /a EQ \"open", "BADJSON an operand is not valid JSON: EOF"),
        ("CHECK ANY IF /a EQ {}", "BADJSON an operand has the wrong type"),
        ("CHECK ANY IF /a NE []", "BADJSON an operand has the wrong type"),
        ("CHECK ANY IF /a LT true", "BADJSON an operand has the wrong type"),
        ("CHECK ANY IF /a IN 1", "BADJSON an operand has the wrong type"),
        ("CHECK ANY IF /a IN [[1]]", "BADJSON an operand has the wrong type"),
        ("EDIT ANY IF /a ABSENT", "ERR syntax error: expected at least one PUT"),
        ("EDIT ANY INCR /a \"1\"", "BADJSON an operand has the wrong type"),
        ("EDIT ANY INCR /a +1", "BADJSON"),
        ("EDIT ANY PUT /@v/x 1", "BADJSON an edit names the member \"@v\""),
        ("EDIT ANY PUT /a 1 REMOVE /a", "ERR an edit's target"),
        ("EDIT ANY INCR /a/b 1 PUT /a 1", "ERR an edit's target"),
        ("EDIT ANY APPEND /a 1 REMOVE /a", "ERR an edit's target"),
        ("EDIT ANY REMOVE /a PERSIST", "ERR syntax error"),
        ("RENEW ABSENT PERSIST", "ERR invalid witness"),
        ("RENEW ANY GET", "ERR syntax error: expected one of EX"),
        ("RENEW ANY KEEPTTL", "ERR syntax error: expected one of EX"),
        ("RENEW ANY EX 5 PERSIST", "ERR syntax error: repeated"),
        ("WAIT ANY 0 PICK /a", "ERR invalid witness: ANY"),
        ("MWAIT 2 a b 1 ANY 0", "ERR invalid witness: ANY"),
        ("MWAIT 2 a a 1 1 0", "ERR the same key"),
        ("MWAIT 2 a b 1 0", "ERR syntax error: expected a timeout"),
        ("TXN 2 a b LOG LOG", "ERR syntax error: repeated"),
        ("TXN 1 a LOG NEW NEW", "ERR syntax error: repeated"),
        ("TXN 1 a LOG MAXLEN 1 MAXLEN 1", "ERR syntax error: repeated"),
        ("TXN 1 a LOG MAXLEN ~ -1", "ERR syntax error: expected an integer"),
        ("TXN 1 a LOG FIELD old x", "ERR a name would occur twice"),
        ("TXN 1 a LOG PICK /a PICK /a", "ERR a name would occur twice"),
        ("TXN 1 a LOG PICK /a FIELD /a x", "ERR a name would occur twice"),
        ("TXN 1 a EMIT FIELD f x FIELD f y", "ERR a name would occur twice"),
        ("TXN 1 a EMIT MAXLEN 5", "ERR syntax error: expected at least one FIELD"),
        ("TXN 1 a EMIT FIELD f x NEW", "ERR syntax error: expected one step per key"),
    ];
    cases.into_iter().for_each(|(line, start)| assert_fails(line, start));
    for line in
        ["EDIT ANY APPEND /a 1 APPEND /a 2 REMOVE /a/0", "TXN 1 a EMIT FIELD key x FIELD op y"]
    {
        assert_eq!(parse(line), Ok(()), "{line}");
    }
}

#[test]
fn limits_hold_on_both_sides() {
    fn numbered(pattern: &str, count: usize) -> String {
        (0..count).map(|index| pattern.replace('#', &index.to_string())).collect()
    }
    fn mwait(keys: usize, picks: usize) -> String {
        let (names, witnesses) = (numbered("k# ", keys), "1 ".repeat(keys));
        format!("MWAIT {keys} {names} {witnesses} 0 {}", "PICK /a ".repeat(picks))
    }
    type Line = fn(usize) -> String;
    let cases: [(Line, usize, &str); 13] = [
        (|n| format!("GET {}", "PICK /a ".repeat(n)), 64, "ERR too many conditions"),
        (
            |n| format!("EDIT ANY IF /a ABSENT PICK /a {}", numbered("REMOVE /# ", n - 2)),
            64,
            "ERR too many",
        ),
        (|n| format!("TXN 1 a LOG {}", numbered("PICK /# ", n)), 64, "ERR too many picks"),
        (|n| format!("TXN 1 a EMIT {}", numbered("FIELD # x ", n)), 64, "ERR too many fields"),
        (
            |n| format!("CHECK ANY IF /a IN [{}]", vec!["1"; n].join(",")),
            64,
            "ERR too many elements",
        ),
        (|n| format!("GET PICK {}", "/".repeat(n)), 64, "ERR a pointer nests too deeply"),
        (
            |n| format!("EDIT ANY PUT /a {}{}", "[".repeat(n), "]".repeat(n)),
            64,
            "ERR an operand nests",
        ),
        (|n| format!("GET PICK /{}", "x".repeat(n - 1)), 65536, "ERR a pointer is too long"),
        (
            |n| format!("CHECK ANY IF /a EQ \"{}\"", "x".repeat(n - 2)),
            65536,
            "ERR an operand is too long",
        ),
        (
            |n| format!("CHECK ANY IF /a GT {}", "9".repeat(n)),
            400,
            "ERR an operand has too many digits",
        ),
        (|n| format!("EDIT ANY INCR /a 1e-{n}"), 400, "ERR an operand has too many digits"),
        (|n| mwait(n, 8), 1024, "ERR invalid numkeys"),
        (|n| mwait(n, 64), 128, "ERR too many keys times"),
    ];
    for (line, limit, start) in cases {
        assert_eq!(parse(&line(limit)), Ok(()), "{start}");
        assert_fails(&line(limit + 1), start);
    }
}
