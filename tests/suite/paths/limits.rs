//! The limits of a path, and what bounds its time and memory.

use crate::wait::waiter;
use crate::ways::{Ways, store};
use testkit::{Launch, Server, must, run, scale, words};

const TOO_MUCH_WORK: &str = "ERR the command would do more work than vstate.max-work";

/// `{"a":[0,0,...]}`, which has the most matches per byte.
fn zeros(count: usize) -> String {
    format!(r#"{{"a":[{}0]}}"#, "0,".repeat(count - 1))
}

/// A filter of `count` different tests, of which a zero passes only the last.
fn filter(count: usize) -> String {
    let tests: Vec<_> = (0..count).rev().map(|number| format!("@=={number}")).collect();
    format!("[?{}]", tests.join("||"))
}

#[test]
fn a_path_at_each_limit_is_served_and_one_past_it_is_not() {
    let deep = format!("{}0{}", r#"{"a":"#.repeat(64), "}".repeat(64));
    let (flat, nested) = (r#"{"a":[0]}"#, r#"{"a":[[0]]}"#);
    let cases: [(&str, &dyn Fn(usize) -> String, _, _); 7] = [
        (&deep, &|count| format!("${}", ".a".repeat(count)), 64, "nests too deeply"),
        (&deep, &|count| format!("${}", "[?@]".repeat(count)), 64, "the limit is 64"),
        (flat, &|count| format!("$.a{}", filter(count)), 64, "tests"),
        (nested, &|count| format!("$.a[?@[0]]{}", filter(count - 1)), 64, "tests"),
        (flat, &|count| format!("$.a[?{}@{}]", "(".repeat(count), ")".repeat(count)), 64, "64"),
        (flat, &|count| format!("$.a[?{}@{}]", "!(".repeat(count), ")".repeat(count)), 64, "64"),
        (flat, &|len| format!("$.a[?@!='{}']", "x".repeat(len - 11)), 64 << 10, "is too long"),
    ];
    let mut ways = Ways::start();
    for (stored, path, limit, complaint) in cases {
        assert_eq!(ways.picks(stored, words!("PICK", path(limit))), "[0]", "{:.80}", path(limit));
        let error = ways.error(stored, words!("CHECK 5 PICK", path(limit + 1)));
        assert!(error.starts_with("ERR") && error.contains(complaint), "{error}");
    }
    let options = |count| format!("EDIT 5 PUT $.a[0] 1 {}", "WAS COUNT $.a[*] ".repeat(count));
    assert_eq!(ways.play(flat, options(63)).reply[2][62], "1");
    assert!(ways.error(flat, options(64)).starts_with("ERR too many"));
    let digits = ways.error(flat, "CHECK 5 PICK $.a[?@==1e999999999999]");
    assert!(digits.starts_with("ERR") && digits.contains("too many digits"), "{digits}");
}

#[test]
fn neither_a_path_nor_a_payload_makes_it_recurse_without_bound() {
    let server = Server::start();
    let mut c = server.client();
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    c.must(&store(&format!(r#"{{"a":{deep}}}"#)));
    for part in ["(", "!(", "@[?", "@&&", "@||(", "length(", "$[?"] {
        let path = format!("$[?{}", part.repeat(60_000 / part.len()));
        run!(c, "VSTATE.GET k PICK", path).assert_error("ERR ");
    }
    let long_value = format!("$[?@{}]", "[-1]".repeat(15_000));
    run!(c, "VSTATE.GET k PICK", long_value).assert_error("ERR a path nests too deeply");
    let down = |selector: &str| format!("$.a{}", selector.repeat(63));
    for path in [down("[*]"), down("[-1]"), down("[?@[0]]")] {
        assert_eq!(run!(c, "VSTATE.GET k PICK", path)[1][0], deep[62..deep.len() - 62].to_owned());
    }
}

#[test]
fn max_work_binds_a_path_wherever_it_stands() {
    let server = Server::with("vstate.max-work 100kb");
    let mut c = server.client();
    let large = zeros(60_000);
    c.must(&store("{}"));
    let mut waiting = waiter(&server, 0, "k ANY 0 IF $.a[?@==1] ABSENT");
    c.must(&store(&large));
    waiting.receive().assert_error(TOO_MUCH_WORK);
    let before = c.snapshot();
    for command in [
        "GET k PICK $.a[?@==1]",
        "GET k PICK FIRST $.a[*]",
        "CHECK k 5 IF NOT COUNT $.a[*] EQ 0",
        "EDIT k 5 REMOVE $.a[-1] IFCHANGED",
        "CAS k 5 {} WAS $.a[0]",
        "DEL k 5 WAS /b",
        "RENEW k 5 EX 900 IF $.b ABSENT",
        "WAIT k ANY 0 IF $.a[?@==1] ABSENT",
        "MWAIT 2 none k ANY ANY 0 IF $.a[?@==1] ABSENT",
        "TXN 2 k feed DEL 5 LOG PICK COUNT $.a[*]",
    ] {
        run!(c, format!("VSTATE.{command}")).assert_error(TOO_MUCH_WORK);
    }
    assert_eq!(run!(c, "VSTATE.DEL k 6 WAS $.a[0] PICK COUNT $.a[*]"), "[STALE 5 nil]");
    assert_eq!(c.snapshot(), before);
}

#[test]
fn max_work_counts_every_pass_and_every_test() {
    // Ten times the payload, and a twentieth of its elements times 64 tests.
    let server = Server::with("vstate.max-work 400kb");
    let mut c = server.client();
    let (payload, tests) = (zeros(20_000), format!("$.a{}", filter(64)));
    c.must(&store(&payload));
    assert_eq!(run!(c, "VSTATE.GET k PICK /a/0"), "[5 [0]]");
    let before = c.snapshot();
    let many: String = (1..=64).map(|number| format!("IF $.a[?@=={number}] ABSENT ")).collect();
    for command in [
        format!("GET k PICK COUNT {tests}"),
        format!("CHECK k 5 {many}"),
        format!("EDIT k 5 REMOVE {tests}"),
        format!("EDIT k 5 PUT /b 1 PICK COUNT {tests}"),
        format!("CAS new ANY {payload} PICK COUNT {tests}"),
        format!("EDIT new ANY PUT /a {} PICK COUNT {tests}", &payload[5..payload.len() - 1]),
        format!("DEL k 5 WAS COUNT {tests}"),
        format!("WAIT k ANY 0 {many}"),
        format!("TXN 2 new feed CAS ANY {payload} LOG PICK COUNT {tests}"),
    ] {
        let reply = run!(c, format!("VSTATE.{command}"));
        assert!(reply.is_error(TOO_MUCH_WORK), "{command:.40}: {reply:?}");
    }
    // A refusal stays one, and does none of that work.
    assert_eq!(run!(c, "VSTATE.CHECK k 6 PICK COUNT", tests), "[STALE 5 nil]");
    assert_eq!(c.snapshot(), before);

    let mut waiting = waiter(&server, 0, &format!("later ANY 0 {many}"));
    must!(c, "COPY k later");
    waiting.receive().assert_error(TOO_MUCH_WORK);
}

#[test]
fn max_work_is_shared_by_the_paths_of_all_the_keys() {
    let server = Server::start();
    let mut c = server.client();
    (0..4).for_each(|key| must!(c, "VSTATE.SET", key, zeros(1000)));
    let condition = format!("IF COUNT $.a{} EQ 0", filter(8));
    let enough_for_one = (10..30).find(|power| {
        must!(c, "CONFIG SET vstate.max-work", 1_usize << power);
        !run!(c, "VSTATE.CHECK 0 ANY", condition).is_error(TOO_MUCH_WORK)
    });
    assert!(enough_for_one > Some(10));
    run!(c, "VSTATE.MWAIT 4 0 1 2 3 ANY ANY ANY ANY 0", condition).assert_error(TOO_MUCH_WORK);
    let step = format!("CHECK ANY {} ", condition.replace("EQ", "NE"));
    run!(c, "VSTATE.TXN 4 0 1 2 3", step.repeat(4)).assert_error(TOO_MUCH_WORK);
}

#[test]
fn many_matches_cannot_multiply_an_operand_or_a_reply_past_its_limit() {
    let server = Launch::new("vstate.max-payload 4mb").within_megabytes(256).start();
    let mut c = server.client();
    c.must(&store(&format!(r#"{{"a":[{}{{}}]}}"#, "{},".repeat(100_000))));
    let (before, long) = (c.snapshot(), "x".repeat(60_000));
    for edit in [
        format!(r#"PUT $.a[*] "{long}""#),
        format!("PUT $.a[*].{long} 1"),
        format!(r#"APPEND $.a[*].b "{long}""#),
        format!(r#"DEFAULT $.a[*].b "{long}""#),
        format!(r#"MAX $.a[*].b "{long}""#),
        "INCR $.a[*].b 1e399".into(),
    ] {
        run!(c, "VSTATE.EDIT k 5", edit).assert_error("ERR the result is larger");
    }
    for fetch in ["PICK $.a[*] ", "WAS $.a[*] "] {
        run!(c, "VSTATE.EDIT k 5 PUT /b 1", fetch.repeat(63))
            .assert_error("ERR the picked values are too large");
    }
    assert_eq!(c.snapshot(), before);
}

/// At this size, work that grew with the square would outlast the client's patience.
#[test]
fn a_match_for_every_two_bytes_takes_eight_times_the_payload_at_most() {
    let server = Server::start();
    let mut c = server.client();
    let count = scale(500_000, 4_000_000);
    let payload = zeros(count);
    c.must(&store(&payload));
    let before = server.peak_memory();
    for (command, picked) in [
        ("CHECK k ANY IF $.a[*] NE 1 PICK COUNT $.a[?@==0]", count.to_string()),
        ("CHECK k ANY PICK $.a[:-1]", zeros(count - 1)[5..2 * count + 4].to_owned()),
        ("EDIT k ANY PUT $.a[*] 1 PICK $.a[-1]", "[1]".into()),
        ("EDIT k ANY INCR $.a[*] 1 PICK $.a[-1]", "[2]".into()),
        ("EDIT k ANY REMOVE $.a[*] PUT /a/7 3 PICK /a", "[3]".into()),
    ] {
        assert_eq!(run!(c, format!("VSTATE.{command}"))[2][0], picked);
        let added = server.peak_memory() - before;
        assert!(added <= 8 * payload.len(), "{command}: {added} bytes for {}", payload.len());
    }
}

#[test]
fn records_that_a_filter_passes_over_count_as_work() {
    let server = Server::with("vstate.max-work 100kb");
    let mut c = server.client();
    c.must(&store(&format!(r#"{{"a":[{}0]}}"#, r#"{"b":0},"#.repeat(4000))));
    assert_eq!(run!(c, "VSTATE.GET k PICK $.a[4000]")[1][0], "[0]");
    run!(c, "VSTATE.GET k PICK $.a[?@.b==1]").assert_error(TOO_MUCH_WORK);
}
