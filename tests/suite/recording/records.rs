//! What each kind of change leaves in the stream.

use super::{RESET, Tail, counts, in_database, long, recording, set_rules};
use testkit::{Follower, Launch, Server, eventually, frame, must, run, words};

#[test]
fn each_way_to_change_a_string_has_its_record() {
    let Some((server, mut c, mut tail)) = recording("", "new") else { return };
    must!(c, r#"SET outside {"@v":9}"#);
    let dump = run!(c, "DUMP outside");
    let delete = |key, version| {
        format!("key {key} op delete previous {version} more 0 old {{}} cause removed")
    };
    let create = |key, version| format!("key {key} op create version {version} more 0 new {{}}");
    let update = |version, previous| {
        format!("key k op update version {version} previous {previous} more 0 new {{}}")
    };
    let with_more = |record: String| record.replace("more 0", "more 1");
    let [first, second] = match server.redis_version() < (8, 0) && !server.is_valkey() {
        true => [create("k2", 6), delete("k", 6)],
        false => [delete("k", 6), create("k2", 6)],
    };
    for (command, records) in [
        (words!(r#"SET k {"@v":5}"#), vec![create("k", 5)]),
        (words!(r#"SET k {"@v":5}"#), vec![update(5, 5)]),
        (words!("SETRANGE k 6 6"), vec![update(6, 5)]),
        (words!("EXPIRE k 900"), vec![]),
        (words!("VSTATE.RENEW k ANY PERSIST"), vec![]),
        (words!("RENAME k k2"), vec![with_more(first), second]),
        (words!("RENAME k2 elsewhere"), vec![delete("k2", 6)]),
        (words!("RENAME elsewhere k"), vec![create("k", 6)]),
        (words!("RESTORE k3 0", dump), vec![create("k3", 9)]),
        (words!("COPY outside k4"), vec![create("k4", 9)]),
        (words!("DEL k3 k4 k5"), vec![with_more(delete("k3", 9)), delete("k4", 9)]),
        (words!("SADD kset a"), vec![]),
        (words!("SUNIONSTORE k kset"), vec![delete("k", 6)]),
        (words!(r#"SET k {"@v":7}"#), vec![create("k", 7)]),
        (words!("DEL kset"), vec![]),
        (words!("VSTATE.TXN 2 k kreceipt DEL ANY ONCE 90000"), vec![delete("k", 7)]),
        (words!("DEL kreceipt"), vec![]),
    ] {
        c.must(&command);
        let shown = tail.shown(&mut c);
        assert_eq!(shown, records, "{}", command.join(&b' ').escape_ascii());
    }
}

#[test]
fn more_counts_one_streams_records_from_a_multi_or_a_script() {
    let server = Server::start();
    if !set_rules(&server, "a one 1mb new b one 1mb changes c two 1mb new") {
        return;
    }
    let (mut c, mut tails) = (server.client(), ["one", "two"].map(Tail::of));
    tails.iter_mut().for_each(|tail| tail.await_reset(&mut c));
    let script = b"for _, key in ipairs(KEYS) do redis.call('VSTATE.SET', key, '{}') end";
    let writes = ["a1", "c1", "b1", "a1"];
    for commands in [
        [
            vec![words!("MULTI")],
            writes.map(|key| words!("SET", key, "{}")).into(),
            vec![words!("EXEC")],
        ]
        .concat(),
        vec![words!("EVAL", script, 4, writes.join(" "))],
    ] {
        c.must_pipeline(&commands);
        let shown = tails.each_mut().map(|tail| {
            let show = |record: &testkit::Reply| {
                ["key", "more"].map(|name| record[1].field(name).unwrap().to_string()).join(":")
            };
            tail.read(&mut c).iter().map(show).collect::<Vec<_>>().join(" ")
        });
        assert_eq!(shown, ["a1:2 b1:1 a1:0", "c1:0"]);
    }
    assert_eq!(counts(&mut c), [8, 2, 0]);
}

#[test]
fn an_expiry_is_recorded_whoever_finds_it() {
    // With few ticks, it is seldom the module that finds it first.
    let Some((_server, mut c, mut tail)) = recording("hz 2", "new") else { return };
    for finder in ["GET k", "VSTATE.GET k", "SCAN 0", "RANDOMKEY", "DEBUG SET-ACTIVE-EXPIRE 1"] {
        for payload in ["{\"a\":1}".to_owned(), long(1)] {
            must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
            must!(c, "SET k", frame(5, &payload), "PX 2");
            let mut shown = Vec::new();
            eventually("the key has expired", || {
                must!(c, finder);
                shown.extend(tail.shown(&mut c));
                shown.len() > 1
            });
            let record = format!("key k op delete previous 5 more 0 old {payload} cause expired");
            assert_eq!(shown[1..], [record], "{finder}");
        }
    }
}

#[test]
fn and_the_module_finds_it_if_nobody_else_does() {
    let Some((server, mut c, _)) = recording("", "new") else { return };
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    // A round of all keys would take minutes.
    must!(c, "DEBUG POPULATE 200000 outside");
    let mut clients = [c, in_database(&server, 5)];
    for c in &mut clients {
        c.must_pipeline(&(0..3000).map(|n| words!(format!("SET k{n} {{}}"))).collect::<Vec<_>>());
        c.must_pipeline(
            &(0..3000).step_by(30).map(|n| words!(format!("PEXPIRE k{n} 50"))).collect::<Vec<_>>(),
        );
    }
    for c in &mut clients {
        eventually("all have their records", || run!(c, "XLEN feed") == ":3101");
        assert_eq!(Follower::replay(&run!(c, "XRANGE feed - +")).seen["expired"], 100);
    }
}

#[test]
fn many_large_entries_that_the_module_expires_need_no_reset() {
    let server = Server::with("enable-debug-command yes");
    if !set_rules(&server, "k feed 1mb new") {
        return;
    }
    let mut c = server.client();
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    let script = b"for n = 1, 15 do redis.call('PEXPIRE', 'k' .. n, 1) end";
    (1..=15).for_each(|n| must!(c, format!("SETRANGE k{n} 10000000 x")));
    must!(c, "EVAL", script, 0);
    eventually("all have expired", || run!(c, "DBSIZE") == ":1");
    assert_eq!(counts(&mut c), [30, 1, 0]);
}

#[test]
fn each_database_has_a_stream_of_its_own() {
    let Some((server, mut c, mut tail)) = recording("", "new") else { return };
    must!(c, r#"MSET k1 {"@v":5} k2 {"@v":6}"#);
    c.must_pipeline(&[words!("MOVE k1 3"), words!("COPY k2 k2 DB 3"), words!("SET after 1")]);
    assert_eq!(
        tail.shown(&mut c)[2..],
        ["key k1 op delete previous 5 more 0 old {} cause removed"]
    );
    let expected = [
        RESET,
        "key k1 op create version 5 more 0 new {}",
        "key k2 op create version 6 more 0 new {}",
    ];
    assert_eq!(Tail::of("feed").shown(&mut in_database(&server, 3)), expected);
    // Some servers leave a client in another database after an event there.
    assert_eq!(run!(server.client(), "GET after"), "1");
    assert_eq!(run!(in_database(&server, 4), "DBSIZE"), ":0");
}

#[test]
fn a_stream_under_its_own_prefix_does_not_feed_itself() {
    let server = Server::start();
    if !set_rules(&server, "a: b:feed 1mb new b: a:feed 1mb new c: c:feed 1mb new") {
        return;
    }
    let mut c = server.client();
    must!(c, "MSET a:1 {} b:1 {} c:1 {}");
    assert_eq!(["a", "b", "c"].map(|name| run!(c, format!("XLEN {name}:feed")).int()), [2; 3]);
    assert_eq!(counts(&mut c), [3, 3, 0]);
}

#[test]
fn the_changes_of_a_small_edit_are_small_whoever_makes_it() {
    let Some((_server, mut c, mut tail)) = recording("", "changes") else { return };
    let payload = |n: usize| format!(r#"{{"a":"{0}","n":{n},"z":"{0}"}}"#, "ż".repeat(67_500));
    must!(c, "SET k", frame(5, &payload(0)));
    let mut follower = Follower::default();
    follower.apply(&tail.read(&mut c));
    for edit in [
        words!("SET k", frame(6, &payload(1))),
        words!("VSTATE.EDIT k ANY INCR /n 1000"),
        words!(r#"VSTATE.PATCH k ANY {"n":null,"é":"ź"}"#),
        words!("VSTATE.CAS k ANY", payload(7)),
        words!("VSTATE.SET k", payload(7)),
    ] {
        c.must(&edit);
        let records = tail.read(&mut c);
        let size: usize = records[0][1].items().iter().map(|word| word.text().len()).sum();
        assert!(size <= 400, "{records:?}");
        follower.apply(&records);
        assert_eq!(follower.entry("k"), run!(c, "VSTATE.GET k"));
    }
    // The first is shorter whole. After the second, a follower couldn't tell which payload it has.
    for write in [
        words!(r#"VSTATE.SET k {"n":1}"#),
        words!("SET k", frame(5, &payload(0))),
        words!("SET k", frame(5, &payload(1))),
    ] {
        c.must(&write);
        assert_eq!(tail.read(&mut c)[0][1].field("new"), Some(&run!(c, "VSTATE.GET k")[1]));
    }
}

#[test]
fn a_stream_stays_at_about_its_size() {
    let server = Server::start();
    if !set_rules(&server, "k feed 1mb new") {
        return;
    }
    let mut c = server.client();
    for _ in 0..10 {
        c.must_pipeline(&vec![words!("SET k", long(1)); 1500]);
        let bytes = run!(c, "MEMORY USAGE feed SAMPLES 0").int();
        assert!((400_000..1_250_000).contains(&bytes), "{bytes}");
    }
    assert_eq!(counts(&mut c), [15_000, 1, 0]);
    // Few large records, and then many small ones.
    for (count, size) in [(40, 50_000), (3000, 10)] {
        c.must_pipeline(&vec![words!("SET k", "x".repeat(size)); count]);
        let bytes = run!(c, "MEMORY USAGE feed SAMPLES 0").int();
        assert!((400_000..1_250_000).contains(&bytes), "{bytes}");
    }
}

#[test]
fn entries_that_are_older_than_the_rule_have_their_previous_once_they_are_listed() {
    let server = Server::start();
    let mut c = server.client();
    c.must_pipeline(
        &(0..20_000)
            .map(|n| words!(format!("SET k{n}"), frame(5, "{\"a\":1}")))
            .collect::<Vec<_>>(),
    );
    if !set_rules(&server, "k feed 1gb new") {
        return;
    }
    let (mut tail, mut next) = (Tail::of("feed"), 0..20_000);
    tail.await_reset(&mut c);
    let mut have_previous = |write: &str| {
        let keys = next.by_ref().take(20).map(|n| words!(write.replace('?', &format!("k{n}"))));
        c.must_pipeline(&keys.collect::<Vec<_>>());
        let shown = tail.shown(&mut c);
        assert!(
            shown.len() == 20 && shown.iter().all(|record| record.contains("op update")),
            "{shown:?}"
        );
        shown.iter().all(|record| record.contains("previous 5"))
    };
    // vstate's own writes never lack it.
    assert!(have_previous("VSTATE.SET ? {}"));
    eventually("the keys are listed", || have_previous("SETRANGE ? 6 6"));
}

#[test]
fn the_aof_has_a_change_and_its_record_in_one_unit_and_needs_no_module() {
    let server = Server::native("appendonly yes\nappendfsync always");
    if !set_rules(&server, "k feed 1gb new") {
        return;
    }
    let mut c = server.client();
    must!(c, "VSTATE.SET k {}");
    let aof =
        std::fs::read_to_string(server.path("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    let names = ["MULTI", "SET", "XADD", "EXEC"];
    let commands: Vec<_> =
        aof.lines().map(str::to_uppercase).filter(|line| names.contains(&&**line)).collect();
    assert!(commands.ends_with(&names.map(String::from)), "{commands:?}");
    let (before, mut server) = (run!(c, "XRANGE feed - +"), server);
    server.launch = Launch::new("appendonly yes").without_module();
    server.restart();
    assert_eq!(run!(server.client(), "XRANGE feed - +"), before);
}

#[test]
fn a_change_that_raises_no_event_is_found_and_recorded() {
    let Some((server, mut c, _)) = recording("", "new") else { return };
    let (mut other, mut tail, mut follower) =
        (in_database(&server, 2), Tail::of("feed"), Follower::default());
    must!(c, "DEBUG POPULATE 200 outside");
    other.must_pipeline(&[words!("SET k1 hello"), words!("PFADD k2 a")]);
    for silent in [
        "BITFIELD k1 OVERFLOW FAIL INCRBY u2 100 9",
        "PFCOUNT k2",
        "PFDEBUG TODENSE k2",
        "DEBUG POPULATE 2 k",
    ] {
        must!(other, silent);
        tail.catch_up(&mut other, &mut follower, "k");
    }
}

#[test]
fn a_string_that_grows_without_an_event_is_recorded_though_its_version_stays() {
    let Some((_server, mut c, mut tail)) = recording("", "changes") else { return };
    let mut follower = Follower::default();
    let framed = |len| format!(r#"{{"@v":5,"n":1,"text":"{}"}}"#, "x".repeat(len));
    for stored in [framed(0), framed(100_000), "x".repeat(2 << 20)] {
        must!(c, "SET k", stored.as_bytes());
        must!(c, "BITFIELD k OVERFLOW FAIL INCRBY u2", (stored.len() * 8).to_string(), "9");
        assert_eq!(run!(c, "GET k").bytes().len(), stored.len() + 1);
        tail.catch_up(&mut c, &mut follower, "k");
    }
}

#[test]
fn changes_are_never_relative_to_a_string_that_grew_without_a_record() {
    let Some((_server, mut c, mut tail)) = recording("", "changes") else { return };
    let mut follower = Follower::default();
    let payload = format!(r#"{{"text":"{}"}}"#, "x".repeat(100_000));
    for next in [words!("VSTATE.SET k", payload.as_bytes()), words!("DEL k")] {
        must!(c, "VSTATE.SET k", payload.as_bytes());
        let grow = words!("BITFIELD k OVERFLOW FAIL INCRBY u2 801000 9");
        c.must_pipeline(&[words!("MULTI"), grow, next, words!("EXEC")]);
        tail.catch_up(&mut c, &mut follower, "k");
    }
}

#[test]
fn a_key_that_a_command_from_before_the_rule_brings_is_recorded() {
    let server = Server::start();
    let (mut c, mut early, mut tail) = (server.client(), server.client(), Tail::of("feed"));
    early.must_pipeline(&[words!("SET outside {}"), words!("MULTI"), words!("RENAME outside k")]);
    if !set_rules(&server, "k feed 1gb new") {
        return;
    }
    tail.await_reset(&mut c);
    must!(early, "EXEC");
    tail.catch_up(&mut c, &mut Follower::default(), "k");
}
