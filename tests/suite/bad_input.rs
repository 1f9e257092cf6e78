//! Bad input gets its error, and changes nothing.

use testkit::{Server, must, words};

fn assert_all_fail(cases: Vec<(Vec<Vec<u8>>, &str)>) {
    let server = Server::start();
    let mut c = server.client();
    must!(c, r#"SET k {"@v":7} EX 1000"#);
    must!(c, "LPUSH list x");
    let before = c.snapshot();
    for (command, error) in cases {
        let reply = c.call(&command);
        assert!(reply.is_error(error), "{}: {reply}", command.concat().escape_ascii());
        assert!(!reply.to_string().contains("secret") && reply.to_string().is_ascii(), "{reply}");
    }
    assert_eq!(c.snapshot(), before);
}

#[test]
fn witnesses_must_be_canonical() {
    let witnesses = [
        "007",
        "+7",
        "7.0",
        "1e3",
        "",
        " 7",
        "7\0",
        "-0",
        "-",
        "9223372036854775808",
        "-9223372036854775809",
        "\u{100}",
        "secret",
    ];
    let cases = witnesses.iter().flat_map(|witness| {
        let commands = [("CAS", "{}"), ("PATCH", "{}"), ("DEL", ""), ("CHECK", ""), ("WAIT", "0")];
        commands.map(|(name, rest)| {
            (words!(format!("VSTATE.{name} k"), witness.as_bytes(), rest), "ERR invalid witness")
        })
    });
    assert_all_fail(cases.collect());
}

#[test]
fn expiries_must_be_ones_that_set_accepts() {
    let expiries = [
        "EX 0",
        "PX -1",
        "EXAT 0",
        "PXAT -5",
        "EX 1.5",
        "EX 01",
        "EX secret",
        "EX 9223372036854776",
        "EX 9223372036854775",
        "PX 9223372036854775807",
        "EXAT 9223372036854776",
        "PXAT 9223372036854775808",
    ];
    let is_integer = |expiry: &str| {
        let (_, number) = expiry.split_once(' ').unwrap();
        number.parse::<i64>().is_ok_and(|parsed| parsed.to_string() == number)
    };
    let cases = expiries.iter().flat_map(|expiry| {
        [
            (
                "SET k x",
                if is_integer(expiry) {
                    "ERR invalid expire time"
                } else {
                    "ERR value is not an integer"
                },
            ),
            ("VSTATE.SET k {}", "ERR invalid expire time"),
            ("VSTATE.CAS k 7 {}", "ERR invalid expire time"),
        ]
        .map(|(command, error)| (words!(command, expiry), error))
    });
    assert_all_fail(cases.collect());
}

#[test]
fn arity_and_options_are_checked() {
    let (arity, syntax, conflict) = (
        "ERR wrong number of arguments",
        "ERR syntax error: expected",
        "ERR syntax error: repeated",
    );
    let cases = [
        (
            arity,
            vec![
                "GET",
                "GET k k",
                "MGET",
                "SET k",
                "CAS k 7",
                "DEL k",
                "CHECK k",
                "PATCH k 7",
                "WAIT k 7",
                "TXN 1 k DEL",
            ],
        ),
        (
            syntax,
            vec![
                "SET k {} GET",
                "SET k {} EX",
                "SET k {} secret",
                "CAS k 7 {} NX",
                "DEL k 7 EX 5",
                "CHECK k 7 KEEPTTL",
                "WAIT k 7 0 PX 1",
            ],
        ),
        (
            conflict,
            vec![
                "SET k {} NX XX",
                "SET k {} NX NX",
                "SET k {} EX 5 PX 5",
                "CAS k 7 {} KEEPTTL EX 5",
                "CAS k 7 {} KEEPTTL KEEPTTL",
                "DEL k 7 GET GET",
            ],
        ),
        (
            "ERR invalid timeout",
            vec!["WAIT k 7 -1", "WAIT k 7 0.5", "WAIT k 7 9223372036854775807"],
        ),
        ("ERR invalid witness: ANY", vec!["WAIT k ANY 0"]),
    ];
    let cases = cases.iter().flat_map(|(error, commands)| {
        commands.iter().map(|command| (words!(format!("VSTATE.{command}")), *error))
    });
    assert_all_fail(cases.collect());
}

#[test]
fn a_bad_payload_is_told_why() {
    let reserved = "BADJSON the payload has the member \"@v\"";
    let cases: [(&[u8], &str); 9] = [
        (b"secret\0\xff", "BADJSON the payload must be a JSON object: expected '{'"),
        (b"\x0c{}", "BADJSON the payload must be a JSON object: expected '{'"),
        (b"{\"secret\":1},", "BADJSON the payload must be a JSON object: expected '}'"),
        (b"\xff\xfe{\0}\0", "BADJSON the payload looks like UTF-16"),
        (b"{\0}\0", "BADJSON the payload looks like UTF-16"),
        (b"\0{\0}", "BADJSON the payload looks like UTF-16"),
        (b"\xef\xbb\xbf{\r\n\t\"@v\" : 1}", reserved),
        (br#"{"\u0040\u0076":1}"#, reserved),
        (
            &[&b"{"[..], &vec![b' '; 64 << 20], b"}"].concat(),
            "ERR the payload is larger than vstate.max-payload (67108864 bytes)",
        ),
    ];
    assert_all_fail(
        cases.iter().map(|(payload, error)| (words!("VSTATE.CAS k 7", payload), *error)).collect(),
    );
}

#[test]
fn checks_run_in_order() {
    assert_all_fail(vec![
        (words!("VSTATE.CAS list 1 [] EX 0"), "ERR invalid expire time"),
        (words!("VSTATE.CAS list 1 []"), "BADJSON the payload must be a JSON object"),
        (words!("VSTATE.CAS k 1 []"), "BADJSON the payload must be a JSON object"),
        (words!("VSTATE.CAS list 1 {}"), "WRONGTYPE"),
        (
            words!("VSTATE.TXN 2 list k CAS 1 {} CAS 1 []"),
            "BADJSON the payload must be a JSON object",
        ),
        (words!("VSTATE.TXN 2 k list CAS 1 {} CAS 1 {}"), "WRONGTYPE"),
    ]);
}
