//! `VSTATE.PATCH`.

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{Client, Reply, Server, must, run};

/// The patched payload, or the error.
fn patched(c: &mut Client, stored: impl AsRef<[u8]>, patch: impl AsRef<[u8]>) -> Reply {
    must!(c, "SET k", stored.as_ref());
    let reply = run!(c, "VSTATE.PATCH k PRESENT", patch.as_ref(), "GET");
    if reply.is_error("") {
        assert_eq!(run!(c, "GET k").bytes(), stored.as_ref());
        return reply;
    }
    assert_eq!(run!(c, "VSTATE.GET k"), format!("[{} {}]", reply.ok_version(), reply[2]));
    reply[2].clone()
}

pub fn random_object(random: &mut Rng, depth: u32) -> Value {
    let names = ["a", "b", "c", "d", "", "é\"\n", "{"];
    (0..random.usize(..6))
        .map(|_| (names[random.usize(..names.len())], random_value(random, depth)))
        .collect()
}

fn random_value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => Value::Null,
        1 => json!(random.i64(..)),
        2 => json!(random.bool()),
        3 => json!(random.choice(["", "{", "}\\", "null", "\u{1F600}"])),
        4 => (0..random.usize(..3)).map(|_| random_value(random, depth - 1)).collect(),
        _ => random_object(random, depth - 1),
    }
}

#[test]
fn it_agrees_with_an_independent_merge_patch() {
    let server = Server::start();
    let mut c = server.client();
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let (mut document, patch) = (random_object(&mut random, 4), random_object(&mut random, 4));
        let mut text = |value: &Value| {
            if random.bool() {
                value.to_string()
            } else {
                format!("{value:#}\n").replace('\n', "\r\n")
            }
        };
        let result = patched(&mut c, text(&document), text(&patch));
        json_patch::merge(&mut document, &patch);
        assert_eq!(
            serde_json::from_slice::<Value>(result.bytes()).unwrap(),
            document,
            "seed {seed}"
        );
    }
}

#[test]
fn untouched_members_keep_their_bytes_and_their_order() {
    let server = Server::start();
    let mut c = server.client();
    let kept = r#""z":123456789012345678901234567890,"\u0079":"\u00e9\/\ud800","x":[ 1.10 , 1e999 ],"x":-0"#;
    let cases = [
        (
            format!(r#"{{"@v":5,"m":1,{kept},"d":1}}"#),
            r#"{"n":1.50,"d":null,"m":2,"a":1e999}"#,
            format!(r#"{{"m":2,{kept},"n":1.50,"a":1e999}}"#),
        ),
        (
            format!(r#"{{"o":{{{kept},"\u006d":1}}}}"#),
            r#"{"\u006f":{"m":{"a":null}}}"#,
            format!(r#"{{"o":{{{kept},"m":{{}}}}}}"#),
        ),
        (
            r#"{"\u006d":1,"o":1e999}"#.into(),
            r#"{"m":[null],"o":{"a":1}}"#,
            r#"{"m":[null],"o":{"a":1}}"#.into(),
        ),
        (
            "\u{feff}{\r\n \"a\": 1\r\n}\r\n".into(),
            "\u{feff}\n{ \"b\" : 2 }\n",
            r#"{"a":1,"b":2}"#.into(),
        ),
        (r#"{"@v":5, }"#.into(), "{}", "{}".into()),
        (r#"{"a":1,"@v":2}"#.into(), r#"{"a":{"@v":3}}"#, r#"{"a":{"@v":3},"@v":2}"#.into()),
    ];
    for (stored, patch, expected) in cases {
        assert_eq!(patched(&mut c, stored, patch), expected);
    }
}

#[test]
fn a_missing_key_is_an_empty_object_where_the_witness_allows() {
    let server = Server::start();
    let mut c = server.client();
    assert_eq!(run!(c, "VSTATE.PATCH k PRESENT {}"), "[MISSING nil]");
    for witness in ["ABSENT", "ANY"] {
        must!(c, "DEL k");
        assert_eq!(
            run!(c, "VSTATE.PATCH k", witness, r#"{"a":{"b":null},"c":null} GET"#)[2],
            r#"{"a":{}}"#
        );
    }
    must!(c, r#"SET k {"@v":01}"#);
    assert_eq!(run!(c, "VSTATE.PATCH k ANY {}"), "[MALFORMED 0]");
    assert_eq!(run!(c, "VSTATE.PATCH k ABSENT {}"), "[EXISTS 0]");
}

#[test]
fn what_can_not_be_patched_is_named() {
    let server = Server::start();
    let mut c = server.client();
    let cases: [(&[u8], &str, &str); 11] = [
        (b"{}", "null", "the patch must be a JSON object"),
        (
            b"{}",
            "{\n\"a\":",
            "the patch is not valid JSON: EOF while parsing a value at line 2 column 4",
        ),
        (b"{}", r#"{"a":1,"\u0040v":null}"#, "the patch has the member \"@v\""),
        (b"{}", r#"{"a":{"b":1,"b":2}}"#, "the patch repeats a member name at line 1 column 13"),
        (b"[1]", "{}", "the stored payload must be a JSON object"),
        (
            br#"{"@v":1,"a":tru}"#,
            "{}",
            "the stored payload is not valid JSON: expected ident at line 1 column 9",
        ),
        (b"{\"a\":\"\xff\"}", "{}", "the stored payload is not valid UTF-8 at line 1 column 7"),
        (br#"{"@v":1}x"#, "{}", "the stored payload is not valid JSON: trailing characters"),
        (
            br#"{"a":1,"a":2}"#,
            r#"{"a":3}"#,
            "the stored payload repeats a member name at line 1 column 8",
        ),
        (br#"{"a":1,"@v":2}"#, r#"{"a":null}"#, "the result has the member \"@v\""),
        (br#"{"@v":1,"@v":2}"#, "{}", "the result has the member \"@v\""),
    ];
    for (stored, patch, fault) in cases {
        patched(&mut c, stored, patch).assert_error(&format!("BADJSON {fault}"));
    }
    // What is stored matters only once the witness holds.
    must!(c, "SET k text");
    assert_eq!(
        run!(c, "VSTATE.PATCH k 1 {}"),
        format!("[STALE {}]", crate::legacy::digest("text"))
    );
}

#[test]
fn patch_limits_hold_on_both_sides() {
    let server = Server::start();
    let mut c = server.client();
    let objects = |depth| format!("{}\"[{{\\\"\"{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let arrays =
        |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    for nested in [&objects as &dyn Fn(usize) -> String, &arrays] {
        assert_eq!(patched(&mut c, objects(100_000), nested(64)), nested(64));
        for depth in [65, 1_000_000] {
            patched(&mut c, "{}", nested(depth))
                .assert_error("ERR the patch nests too deeply: the limit is 64");
        }
        assert_eq!(patched(&mut c, nested(100_000), "{}"), nested(100_000));
    }
    must!(c, "CONFIG SET vstate.max-payload 13");
    assert_eq!(patched(&mut c, r#"{"a":1}"#, r#"{"b":2}      "#), r#"{"a":1,"b":2}"#);
    patched(&mut c, r#"{"a":1}"#, r#"{"b":2}       "#).assert_error("ERR the patch is larger");
    patched(&mut c, r#"{"a":1}"#, r#"{"b":22}"#).assert_error("ERR the result is larger");
    assert_eq!(patched(&mut c, r#"{"a":"past the limit"}"#, r#"{"a":null}"#), "{}");
}
