//! `COUNT` and `INTO`.

use std::thread;
use testkit::{Client, Reply, Server, must, run, words};

/// The payload that the count 42 leaves, or the error.
fn fill(c: &mut Client, payload: &str, pointers: &[&str]) -> Reply {
    must!(c, "HSET n f 41");
    let into: Vec<_> =
        pointers.iter().flat_map(|pointer| words!("INTO", pointer.as_bytes())).collect();
    let reply = run!(c, "VSTATE.TXN 2 k n CAS ANY", payload.as_bytes(), "GET COUNT f", into);
    if reply.is_error("") {
        assert_eq!(run!(c, "HGET n f"), "41");
        return reply;
    }
    assert_eq!((&reply[1][2], reply[2].ok_version()), (&run!(c, "VSTATE.GET k")[1], 42));
    reply[1][2].clone()
}

#[test]
fn racing_creators_get_one_winner_per_key_and_no_gaps() {
    let server = Server::start();
    let create = |racer: usize| {
        let mut c = server.client();
        let won = (0..100).filter_map(|key| {
            let steps = r#"CAS ABSENT {"id":"b_0","in":{"count":0},"count":0} PX 600000 GET COUNT f INTO /count INTO /id INDEX"#;
            let reply = run!(c, "VSTATE.TXN 3", key, format!("counter request:{key}:{racer}"), steps, key);
            (reply[0] == "OK").then(|| {
                let count = reply[2].ok_version();
                assert_eq!(reply[1][2], format!(r#"{{"id":"b_{count}","in":{{"count":0}},"count":{count}}}"#));
                assert_eq!(run!(c, "PEXPIRETIME", key), run!(c, format!("PEXPIRETIME request:{key}:{racer}")));
                count
            })
        });
        won.collect::<Vec<_>>()
    };
    let mut counts: Vec<_> = thread::scope(|scope| {
        let racers: Vec<_> = (0..8).map(|racer| scope.spawn(move || create(racer))).collect();
        racers.into_iter().flat_map(|racer| racer.join().unwrap()).collect()
    });
    counts.sort();
    assert_eq!(counts, (1..=100).collect::<Vec<_>>());
    assert_eq!(run!(server.client(), "DBSIZE"), ":201");
}

#[test]
fn into_changes_its_targets_and_nothing_else() {
    let server = Server::start();
    let mut c = server.client();
    let cases: [(&str, &[&str], &str); 8] = [
        (r#"{"a":-1.5e999,"b":1e999}"#, &["/a"], r#"{"a":42,"b":1e999}"#),
        (r#"{"a":"7","b":"x1y007"}"#, &["/b", "/a"], r#"{"a":"42","b":"x1y42"}"#),
        (
            r#"{"a":"\u00312","b":"\\u0031","c":"é\n0"}"#,
            &["/a", "/b", "/c"],
            r#"{"a":"\u003142","b":"\\u42","c":"é\n42"}"#,
        ),
        (
            r#"{"a/b":0,"~":0,"":0,"\u0063":0}"#,
            &["/a~1b", "/~0", "/", "/c"],
            r#"{"a/b":42,"~":42,"":42,"\u0063":42}"#,
        ),
        (
            r#"{"a":[[ ],{ }, [0, {"0":0} ] , [1,[2]],0]}"#,
            &["/a/2/1/0", "/a/3/1/0", "/a/4"],
            r#"{"a":[[ ],{ }, [0, {"0":42} ] , [1,[42]],42]}"#,
        ),
        (
            "\u{feff}\r\n{\r\n  \"a\" : [\r\n 0 ]\r\n}\r\n",
            &["/a/0"],
            "{\r\n  \"a\" : [\r\n 42 ]\r\n}\r\n",
        ),
        (r#"{"x":1,"x":2,"a":0}"#, &["/a"], r#"{"x":1,"x":2,"a":42}"#),
        (r#"{"\ud800":1,"a":0}"#, &["/a"], r#"{"\ud800":1,"a":42}"#),
    ];
    for (payload, pointers, expected) in cases {
        assert_eq!(fill(&mut c, payload, pointers), expected);
    }
    let reply = run!(
        c,
        r#"VSTATE.TXN 3 k n m CAS ANY {"a":0,"b":0} GET COUNT f INTO /b COUNT INTO INTO /a"#
    );
    assert_eq!((reply[1][2].text(), run!(c, "HGET m INTO").text()), (r#"{"a":1,"b":43}"#, "1"));
}

#[test]
fn into_needs_one_suitable_target() {
    let server = Server::start();
    let mut c = server.client();
    let payload = r#"{"s":"x","e":"\u0031","t":true,"z":null,"o":{},"l":[0],"n":0}"#;
    for pointer in
        ["", "/none", "/s", "/e", "/t", "/z", "/o", "/o/x", "/l", "/l/1", "/l/00", "/l/-", "/n/0"]
    {
        fill(&mut c, payload, &["/n", pointer])
            .assert_error("BADJSON an INTO pointer has no target");
    }
    fill(&mut c, payload, &["/n", "/n"])
        .assert_error("BADJSON an INTO pointer names the same target");
    fill(&mut c, r#"{"a":0,"\u0061":0}"#, &["/a"])
        .assert_error("BADJSON the payload repeats a member name at line 1 column 8");
    fill(&mut c, r#"{"a":{"n":0},"a":1}"#, &["/a/n"]).assert_error("BADJSON the payload repeats");
    fill(&mut c, r#"{"a":0,}"#, &["/a"]).assert_error("BADJSON the payload is not valid JSON");
}

#[test]
fn into_limits_hold_on_both_sides() {
    let server = Server::start();
    let mut c = server.client();
    let list = |item: &str, count| format!(r#"{{"l":[{}]}}"#, vec![item; count].join(","));
    let pointers: Vec<_> = (0..65).map(|index| format!("/l/{index}")).collect();
    let pointers: Vec<_> = pointers.iter().map(String::as_str).collect();
    assert_eq!(fill(&mut c, &list("0", 64), &pointers[..64]), list("42", 64));
    fill(&mut c, &list("0", 65), &pointers).assert_error("ERR too many INTO pointers");

    let nested =
        |item: &str, depth| format!("{}{item}{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    assert_eq!(fill(&mut c, &nested("0", 64), &[&"/a".repeat(64)]), nested("42", 64));
    fill(&mut c, &nested("0", 65), &[&"/a".repeat(65)])
        .assert_error("ERR an INTO pointer nests too deeply");

    must!(c, "CONFIG SET vstate.max-payload 8");
    assert_eq!(fill(&mut c, r#"{"a":0}"#, &["/a"]), r#"{"a":42}"#);
    fill(&mut c, r#"{"ab":0}"#, &["/ab"]).assert_error("ERR the result is larger");

    must!(c, "HSET n f 9223372036854775806");
    assert_eq!(run!(c, "VSTATE.TXN 1 n COUNT f"), "[OK [OK 9223372036854775807]]");
    run!(c, "VSTATE.TXN 1 n COUNT f").assert_error("ERR the counter");
    assert_eq!(
        run!(c, "VSTATE.TXN 2 n x COUNT f CHECK 1"),
        "[REFUSED [OK 9223372036854775807] [MISSING nil]]"
    );
}

#[test]
fn an_error_of_into_names_the_step_that_causes_it() {
    let server = Server::start();
    let mut c = server.client();
    for validate in ["json", "shape"] {
        must!(c, "CONFIG SET vstate.validate", validate);
        for (payload, last, step) in
            [(r#"{"a":0}"#, "/b", 3), (r#"{"a":0}"#, "/a", 3), (r#"{"a":0,"b":x}"#, "/b", 1)]
        {
            let counts = format!("COUNT f INTO /a COUNT f INTO {last}");
            let reply = run!(c, "VSTATE.TXN 3 k g h CAS ANY", payload, counts);
            reply.assert_error("BADJSON");
            assert!(reply.to_string().ends_with(&format!("(step {step})")), "{reply}");
        }
    }
}
