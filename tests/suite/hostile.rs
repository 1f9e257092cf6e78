//! Random and oversized input against a live server.

use testkit::{Launch, Server, must, random_traffic, run, scale, words};

#[test]
fn random_commands_cause_no_crash_no_panic_and_no_growth() {
    // These two would grow with the traffic.
    let server = Server::with("slowlog-log-slower-than -1\nlatency-tracking no");
    let used_after = |seed| {
        let seen = random_traffic(&mut server.client(), seed, scale(5_000, 100_000));
        for kind in [
            "OK",
            "STALE",
            "MISSING",
            "EXISTS",
            "MALFORMED",
            "UNMET",
            "REFUSED",
            "ERR",
            "BADJSON",
            "WRONGTYPE",
        ] {
            assert!(seen.contains_key(kind), "the traffic met no {kind}: {seen:?}");
        }
        let mut c = server.client();
        must!(c, "FLUSHALL SYNC");
        testkit::eventually("the traffic's connection is gone", || {
            c.stat("clients", "connected_clients") == 1
        });
        c.stat("memory", "used_memory") - c.stat("memory", "mem_clients_normal")
    };
    let used: Vec<_> = (0..10).map(used_after).collect();
    println!("used_memory after each tenth: {used:?}");
    assert!(
        used[7..].iter().min().unwrap() - used[..3].iter().min().unwrap() < 64 * 1024,
        "{used:?}"
    );
}

fn capped() -> Server {
    Launch::new("").within_megabytes(512).start()
}

#[test]
fn input_far_past_each_limit_is_refused_under_a_memory_cap() {
    let server = capped();
    let mut c = server.client();
    let million = |text: &str| words!(text.repeat(1_000_000));
    // As bytes, since splitting this much text into words would take most of the test's time.
    let huge = format!("{{{}}}", "x".repeat(100 << 20)).into_bytes();
    let cases = [
        (words!("VSTATE.SET k", huge), "ERR the payload is larger"),
        (words!("VSTATE.PATCH k ANY", huge), "ERR the patch is larger"),
        (
            words!("VSTATE.PATCH k ANY", br#"{"":"#.repeat(15 << 20)),
            "ERR the patch nests too deeply",
        ),
        (words!("VSTATE.CHECK k", b"9".repeat(60 << 20)), "ERR invalid witness"),
        (words!("VSTATE.TXN 2000000000 k DEL ANY"), "ERR invalid numkeys"),
        (words!("VSTATE.TXN 1000000", million("k "), "DEL ANY"), "ERR invalid numkeys"),
        (
            words!("VSTATE.TXN 2 k n CAS ANY {} COUNT f", million("INTO /a ")),
            "ERR too many INTO pointers",
        ),
        (
            words!("VSTATE.TXN 2 k n CAS ANY {} COUNT f INTO", b"/".repeat(60 << 20)),
            "ERR an INTO pointer nests too deeply",
        ),
        (words!("VSTATE.GET k", million("PICK /a ")), "ERR too many"),
        (words!("VSTATE.GET k PICK", b"/".repeat(60 << 20)), "ERR a pointer is too long"),
        (
            words!("VSTATE.CHECK k ANY IF /a EQ", b"9".repeat(60 << 20)),
            "ERR an operand is too long",
        ),
        (words!("VSTATE.EDIT k ANY INCR /a", b"9".repeat(60 << 20)), "ERR an operand has too many"),
        (words!("VSTATE.EDIT k ANY INCR /a 1e999999999999"), "ERR an operand has too many"),
        (
            words!("VSTATE.EDIT k ANY PUT /a", b"[".repeat(60 << 20)),
            "ERR an operand nests too deeply",
        ),
        (words!("VSTATE.EDIT k ANY PUT /a", huge), "ERR an operand is larger"),
        (words!("VSTATE.MWAIT 2000000000 k 1 0"), "ERR invalid numkeys"),
        (words!("VSTATE.TXN 1 k EMIT", million("FIELD a b ")), "ERR too many fields"),
        (words!("VSTATE.TXN 1 k EMIT FIELD a", huge), "ERR the total of the records is larger"),
    ];
    // A user with key patterns makes the server look for the keys first.
    must!(c, "ACL SETUSER limited on nopass +@all ~k ~n");
    must!(c, "AUTH limited x");
    for (command, error) in cases {
        c.call(&command).assert_error(error);
    }
    assert_eq!(run!(c, "DBSIZE"), ":0");
}

#[test]
fn a_patch_of_many_small_objects_fits_under_a_memory_cap() {
    let server = capped();
    let nest = format!("{}1{}", r#"{"":"#.repeat(62), "}".repeat(62));
    let members: Vec<_> = (0..40_000).map(|index| format!(r#""{index}":{nest}"#)).collect();
    let patch = format!("{{{}}}", members.join(","));
    assert_eq!(run!(server.client(), "VSTATE.PATCH k ANY", patch, "GET")[2], patch);
}

/// At these sizes, work that grew with the square would outlast the client's patience.
#[test]
fn large_input_below_the_limits_is_served() {
    let server = Server::start();
    let mut c = server.client();
    let members: Vec<_> = (0..300_000).map(|index| format!(r#""{index}":{{"a":1}}"#)).collect();
    let wide = format!("{{{}}}", members.join(","));
    for _ in 0..2 {
        assert_eq!(run!(c, "VSTATE.PATCH k ANY", wide, "GET")[2], wide);
    }
    let pointers: String = (0..64).map(|index| format!("INTO /{}/a ", index * 4000)).collect();
    assert_eq!(run!(c, "VSTATE.TXN 2 k n CAS ANY", wide, "COUNT f", pointers)[0], "OK");
    let edits: String =
        (0..32).map(|index| format!("INCR /{0}/a 1 PICK /{0} ", index * 9000)).collect();
    assert_eq!(run!(c, "VSTATE.EDIT k ANY", edits)[2][31], r#"{"a":2}"#);
    // One long name in the patch must not be read again for each stored member.
    let long_name = format!(r#"{{"\u0061{}"{}:null}}"#, "x".repeat(2 << 20), " ".repeat(2 << 20));
    run!(c, "VSTATE.PATCH k ANY", long_name.as_bytes()).ok_version();
    let marks = "\u{feff} ".repeat(2_000_000) + "{}";
    run!(c, "VSTATE.CAS k ANY", marks.as_bytes()).ok_version();
}
