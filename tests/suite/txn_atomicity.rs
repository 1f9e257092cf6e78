//! Every way that a step can be refused or fail, in every place: nothing is written.

use testkit::{Reply, Server, must, words};

const ENTRY: &str = r#"SET k {"@v":5,"a":1}"#;
const MALFORMED: &str = r#"SET k {"@v":05}"#;
const SPENT: &str = "XADD k MAXLEN 0 18446744073709551615-18446744073709551615 f v";
const LIST: &str = "LPUSH k x";

/// How the key `k` is set up, its step, and that step's status or the start of its error.
fn failures() -> Vec<(&'static str, String, &'static str)> {
    let mut failures = Vec::new();
    for (verb, operand) in
        [("CHECK", ""), ("CAS", "{}"), ("PATCH", "{}"), ("EDIT", "REMOVE /a"), ("DEL", "")]
    {
        failures.push((ENTRY, format!("{verb} 5 {operand} IF /a EQ 2"), "UNMET"));
        failures.push((
            "SET k text",
            format!("{verb} 0 {operand} IF /a ABSENT"),
            "BADJSON the stored payload is not valid JSON",
        ));
        let cases = [
            (ENTRY, "6", "STALE"),
            ("PING", "5", "MISSING"),
            ("PING", "PRESENT", "MISSING"),
            (ENTRY, "ABSENT", "EXISTS"),
            (MALFORMED, "0", "MALFORMED"),
            (LIST, "ANY", "WRONGTYPE"),
            (ENTRY, "05", "ERR invalid witness"),
        ];
        failures.extend(cases.map(|(setup, witness, result)| {
            (setup, format!("{verb} {witness} {operand}"), result)
        }));
    }
    let large = |size: usize| format!(r#"{{"b":"{}"}}"#, "x".repeat(size - 8));
    failures.extend([
        (
            ENTRY,
            format!("CAS 5 {}", large(201)),
            "ERR the payload is larger than vstate.max-payload",
        ),
        (
            ENTRY,
            format!("PATCH 5 {}", large(201)),
            "ERR the patch is larger than vstate.max-payload",
        ),
        (
            ENTRY,
            format!("PATCH 5 {}", large(200)),
            "ERR the result is larger than vstate.max-payload",
        ),
    ]);
    failures.push((
        ENTRY,
        format!(r#"PATCH 5 {{"a":{}{}}}"#, "[".repeat(64), "]".repeat(64)),
        "ERR the patch nests too deeply",
    ));
    let others = [
        (ENTRY, "CAS 5 []", "BADJSON the payload must be a JSON object"),
        (ENTRY, r#"CAS 5 {"@v":1}"#, "BADJSON the payload has the member \"@v\""),
        (ENTRY, "CAS 5 {} EX 0", "ERR invalid expire time"),
        (ENTRY, "PATCH 5 {x}", "BADJSON the patch is not valid JSON"),
        (ENTRY, r#"PATCH 5 {"@v":null}"#, "BADJSON the patch has the member \"@v\""),
        (ENTRY, "PATCH 5 {} PX -1", "ERR invalid expire time"),
        (MALFORMED, "PATCH ANY {}", "MALFORMED"),
        ("SET k text", "PATCH 0 {}", "BADJSON the stored payload must be a JSON object"),
        (
            r#"SET k {"a":1,"@v":2}"#,
            r#"PATCH 0 {"a":null}"#,
            "BADJSON the result has the member \"@v\"",
        ),
        (ENTRY, "EDIT 5 APPEND /a 1", "BADJSON an edit finds another type of value"),
        (ENTRY, "EDIT 5 INCR /a 1e399", "ERR the result is larger than vstate.max-payload"),
        (ENTRY, "EDIT 5 INCR /a 1e400", "ERR an operand has too many digits"),
        (ENTRY, r#"CAS 5 {"a":tru} PICK /a"#, "BADJSON the payload is not valid JSON"),
        (ENTRY, "RENEW 6 PERSIST", "STALE"),
        ("PING", "RENEW ANY EX 5", "MISSING"),
        (ENTRY, "EMIT FIELD f v", "WRONGTYPE"),
        (SPENT, "EMIT FIELD f v", "ERR nothing was written: the stream has run out of ids"),
        (LIST, "INDEX x", "WRONGTYPE"),
        (ENTRY, "INDEX x", "ERR the INDEX key holds an entry or a receipt"),
        (MALFORMED, "INDEX x", "ERR the INDEX key holds an entry or a receipt"),
        ("VSTATE.TXN 1 k ONCE 900000", "INDEX x", "ERR the INDEX key holds an entry or a receipt"),
        ("PING", r#"INDEX {"@v":1}"#, "ERR an INDEX value must not start like"),
        ("PING", "INDEX @vstate-receipt:2:", "ERR an INDEX value must not start like"),
        (ENTRY, "COUNT f", "WRONGTYPE"),
        (LIST, "COUNT f", "WRONGTYPE"),
        ("HSET k f x", "COUNT f", "ERR the counter must be an integer"),
        ("HSET k f 01", "COUNT f", "ERR the counter must be an integer"),
        ("HSET k f -1", "COUNT f", "ERR the counter must be an integer"),
        ("HSET k f 9223372036854775807", "COUNT f", "ERR the counter must be an integer"),
        ("PING", "COUNT f INTO /none", "BADJSON an INTO pointer has no target"),
        (LIST, "ONCE 9000", "WRONGTYPE"),
        ("SET k other", "ONCE 9000", "EXISTS"),
        ("VSTATE.TXN 1 k ONCE 900000", "ONCE 9000", "EXISTS"),
        ("PING", "ONCE 0", "ERR invalid expire time"),
    ];
    failures.extend(others.map(|(setup, step, result)| (setup, step.to_owned(), result)));
    failures
}

#[test]
fn a_step_that_does_not_go_through_stops_all_the_others() {
    let server = Server::with("vstate.max-payload 200");
    let mut c = server.client();
    for (setup, step, result) in failures() {
        let mut sound = vec![
            ("new", "CAS ABSENT {} EX 500"),
            ("patched", r#"PATCH 1 {"b":2}"#),
            ("deleted", "DEL 2"),
            ("counter", "COUNT f"),
            ("outbox", "EMIT FIELD f v"),
        ];
        if !step.starts_with("ONCE") {
            sound.push(("receipt", "ONCE 90000"));
        }
        // These two can't be first, whatever their key holds.
        let follows_a_cas = step.starts_with("INDEX") || step.contains("INTO");
        for place in [usize::from(follows_a_cas), 2, sound.len()] {
            must!(c, "FLUSHALL");
            must!(c, r#"MSET patched {"@v":1} deleted {"@v":2}"#);
            must!(c, setup);
            let mut steps = sound.clone();
            if place > 0 {
                steps.push(("index", "INDEX new"));
            }
            let txn = |steps: &[(&str, &str)]| {
                let (keys, steps): (Vec<_>, Vec<_>) = steps.iter().copied().unzip();
                words!("VSTATE.TXN", keys.len(), keys.join(" "), steps.join(" "))
            };
            let without = txn(&steps);
            steps.insert(if place > 2 { steps.len() } else { place }, ("k", &step));
            let before = (c.snapshot(), c.stat("persistence", "rdb_changes_since_last_save"));

            let reply = c.call(&txn(&steps));

            if let Reply::Error(text) = &reply {
                let number = steps.iter().position(|(key, _)| *key == "k").unwrap() + 1;
                assert!(text.starts_with(result), "{step} at {place}: {text}");
                // The `INTO` pointers of all steps are filled in together, so no one step is named.
                let named = step.contains("INTO") || text.ends_with(&format!("(step {number})"));
                assert!(named, "{step} at {place}: {text}");
            } else {
                let statuses: Vec<_> =
                    reply.items()[1..].iter().map(|outcome| outcome[0].text()).collect();
                let expected: Vec<_> =
                    steps.iter().map(|(key, _)| if *key == "k" { result } else { "OK" }).collect();
                assert_eq!((reply[0].text(), statuses), ("REFUSED", expected), "{step} at {place}");
            }
            assert_eq!(
                (c.snapshot(), c.stat("persistence", "rdb_changes_since_last_save")),
                before,
                "{step} at {place}"
            );
            assert_eq!(c.call(&without)[0], "OK", "the other steps are sound");
        }
    }
}
