//! Commands that are small to send and large to carry out, on a server that can't get more memory.

use crate::wait::waiter;
use testkit::{Client, Launch, Server, must, run, words};

fn within(megabytes: usize, config: &str) -> Server {
    Launch::new(config).within_megabytes(megabytes).start()
}

/// Stores `count` entries of one megabyte, and gives their keys.
fn fill(c: &mut Client, count: usize) -> String {
    let payload = format!(r#"{{"a":"{}"}}"#, "x".repeat((1 << 20) - 8));
    (0..count).for_each(|key| must!(c, "VSTATE.SET", key, payload));
    (0..count).map(|key| format!("{key} ")).collect()
}

#[test]
fn max_work_is_judged_over_all_the_keys_of_a_command() {
    let server = Server::with("vstate.max-work 3mb");
    let mut c = server.client();
    let keys = fill(&mut c, 4);
    let too_much = "ERR the command would do more work than vstate.max-work";
    // What each step counts as, in payloads: a pass, and whatever it checks or builds.
    for (step, payloads) in [
        ("PATCH ANY {} ", 3),
        ("EDIT ANY REMOVE /b ", 2),
        ("CHECK ANY GET ", 1),
        ("CHECK ANY IF /b ABSENT ", 1),
    ] {
        must!(c, "CONFIG SET vstate.max-work", ((3 * payloads) << 20) + 100_000);
        assert_eq!(run!(c, "VSTATE.TXN 3 0 1 2", step.repeat(3))[0], "OK");
        run!(c, "VSTATE.TXN 4", keys, step.repeat(4)).assert_error(too_much);
    }
    run!(c, "VSTATE.MWAIT 4", keys, "ANY ANY ANY ANY 0 IF /b ABSENT").assert_error(too_much);
    run!(c, "VSTATE.MWAIT 4", keys, "1 1 1 1 0 GET").assert_error(too_much);

    for stream in ["x", "y", "z"] {
        must!(c, "XADD", stream, "* f", "x".repeat(2 << 20));
    }
    run!(c, "VSTATE.TXN 3 x y z", "EMIT FIELD f v ".repeat(3)).assert_error(too_much);
    assert_eq!(run!(c, "VSTATE.TXN 2 x y", "EMIT FIELD f v ".repeat(2))[0], "OK");

    must!(c, "CONFIG SET vstate.max-work 1");
    for command in ["PATCH 0 ANY {}", "GET 0 PICK /a", "WAIT 0 ANY 0 IF /b ABSENT"] {
        run!(c, format!("VSTATE.{command}")).assert_error(too_much);
    }
    assert_eq!(run!(c, "VSTATE.PATCH 0 1 {}")[0], "STALE");
    assert_eq!(run!(c, "VSTATE.MGET", keys)[3], run!(c, "VSTATE.GET 3"));
}

/// The server starts with some 50 MB of address space, and the entries take 100 more.
#[test]
fn a_transaction_holds_one_copy_of_what_it_patches_and_fetches() {
    let server = within(360, "");
    let mut c = server.client();
    let keys = fill(&mut c, 80);
    for step in ["CHECK ANY GET ", "PATCH ANY {} GET ", "EDIT ANY REMOVE /b GET "] {
        let reply = run!(c, "VSTATE.TXN 80", keys, step.repeat(80));
        assert!(reply.items()[1..].iter().all(|outcome| outcome[2].bytes().len() == 1 << 20));
    }
}

#[test]
fn a_patch_of_tiny_members_takes_eight_times_its_size_at_most() {
    let server = Server::start();
    let members: Vec<_> = (0..1_000_000).map(|index| format!(r#""{index:x}":0"#)).collect();
    let patch = format!("{{{}}}", members.join(","));
    let (mut c, before) = (server.client(), server.peak_memory());
    run!(c, "VSTATE.PATCH k ANY", patch).ok_version();
    assert!(server.peak_memory() - before <= 8 * patch.len(), "{}", server.peak_memory() - before);
}

#[test]
fn waking_many_who_fetch_lets_the_servers_limits_act() {
    let server = within(360, "maxmemory-clients 50mb");
    let (mut c, mut waiters) = (server.client(), [(); 200].map(|()| server.client()));
    must!(c, "CLIENT NO-EVICT ON");
    waiters.iter_mut().for_each(|waiter| waiter.send(&words!("VSTATE.WAIT k ABSENT 0 GET")));
    c.await_waiters(waiters.len());
    // None of them reads its reply.
    must!(c, "VSTATE.SET k", format!("{{{}}}", "x".repeat(8 << 20)));
    c.await_waiters(0);
    assert!(c.stat("stats", "evicted_clients") > 100);
}

#[test]
fn what_a_command_builds_stays_within_max_work() {
    const MAX_WORK: usize = 32 << 20;
    let numbers = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(9999));
    let (keys, long): (String, _) =
        ((0..64).map(|key| format!("{key} ")).collect(), "x".repeat(478));
    for (step, last_step) in [
        (format!(r#"EDIT ANY PUT $.a[*] "{long}" "#), "CHECK ANY"),
        (format!(r#"EDIT ANY PUT $.a[*] "{long:.100}" GET "#), "CHECK ANY"),
        (format!(r#"EDIT ANY PUT $.a[*] "{long:.20}" PICK $.a[*] "#), "ONCE 9000"),
        (format!(r#"EDIT ANY PUT $.a[*] "{long:.20}" "#), "LOG NEW PICK /a"),
        ("EDIT ANY INCR $.a[*] 1e399 ".into(), "CHECK ANY"),
    ] {
        let server = Server::with(&format!("vstate.max-work {MAX_WORK}"));
        let mut c = server.client();
        (0..64).for_each(|key| must!(c, "SET", key, numbers));
        let before = server.peak_memory();
        run!(c, "VSTATE.TXN 65", keys, "last", step.repeat(64), last_step)
            .assert_error("ERR the command would do more work than vstate.max-work");
        let added = server.peak_memory() - before;
        assert!(added <= MAX_WORK / 4 * 5, "{step:.40} {last_step}: {added}");
    }
}

#[test]
fn so_does_a_transaction_that_is_written_in_place() {
    const MAX_WORK: usize = 32 << 20;
    let server = Server::with(&format!("vstate.max-work {MAX_WORK}\nvstate.write in-place"));
    let (mut c, record) = (server.client(), format!(r#"{{"v":1,"pad":"{}"}}"#, "x".repeat(40)));
    (0..30).for_each(|key| {
        must!(c, "VSTATE.SET", key, format!(r#"{{"a":[{}]}}"#, vec![&*record; 100].join(",")))
    });
    let (keys, before): (String, _) =
        ((0..30).map(|key| format!("{key} ")).collect(), server.peak_memory());
    must!(
        c,
        "VSTATE.TXN 30",
        keys,
        format!(r#"EDIT ANY PUT $.a[*].v "{}" "#, "y".repeat(10_000)).repeat(30)
    );
    assert!(server.peak_memory() - before <= MAX_WORK / 4 * 5, "{}", server.peak_memory() - before);
}

#[test]
fn the_clauses_of_one_command_have_a_limit_together() {
    let server = within(250, "");
    let keys: String = (0..1024).map(|key| format!("{key} ")).collect();
    let step = format!("CHECK ANY {}", format!("PICK {} ", "/a".repeat(64)).repeat(16));
    run!(server.client(), "VSTATE.TXN 1024", keys, step.repeat(1024))
        .assert_error("ERR the command's conditions, edits and picks are too large together");
}

#[test]
fn info_covers_what_waiters_hold_and_each_limit_refuses_a_wait() {
    let server = Server::with("slowlog-log-slower-than -1");
    let mut c = server.client();
    let nested = vec![format!("{}@==1{}", "!(".repeat(62), ")".repeat(62)); 64].join("||");
    let long_values: Vec<_> = (0..64).map(|test| format!("@.b{test}{}", ".a".repeat(60))).collect();
    let keys: String = (0..1024).map(|key| format!("{key} ")).collect();
    let shapes = [
        format!("WAIT k ANY 0 {}", format!("IF $.a[?{nested}] ABSENT ").repeat(64)),
        format!(
            "WAIT k ANY 0 {}",
            format!("IF $.a[?{}] ABSENT ", long_values.join("||")).repeat(8)
        ),
        format!("WAIT k ANY 0 {}", format!("IF NOT /a IN [{}1] ", "1.5,".repeat(63)).repeat(64)),
        format!("MWAIT 1024 {keys} {} 0", "ABSENT ".repeat(1024)),
    ];
    for shape in &shapes {
        let before = c.stat("memory", "used_memory");
        let blocked = crate::wait::blocked_in(&server, server.client(), shape);
        let (held, counted) =
            (c.stat("memory", "used_memory") - before, c.stat("vstate", "vstate_wait_memory"));
        // The server keeps the arguments too, with an object and a header for each.
        let request = 2 * shape.len() + 64 * shape.split(' ').count() + 200_000;
        assert!(
            counted > 100_000 && held < counted + request as i64,
            "{shape:.40}: {held}, {counted}"
        );
        drop(blocked);
        c.await_waiters(0);
        assert_eq!(c.stat("vstate", "vstate_wait_memory"), 0);
    }

    let large =
        format!("k ANY 0 {}", format!("IF $.a[?{}] ABSENT ", long_values.join("||")).repeat(12));
    let _two = [waiter(&server, 0, &large), waiter(&server, 0, &large)];
    let for_two = c.stat("vstate", "vstate_wait_memory");
    must!(c, "CONFIG SET vstate.max-wait-memory", for_two / 4 * 5);
    run!(c, "VSTATE.WAIT", large)
        .assert_error("ERR the blocked waits would hold more than vstate.max-wait-memory");
    run!(c, "VSTATE.WAIT", large, large["k ANY 0".len()..])
        .assert_error("ERR the wait is too large");
    assert_eq!(run!(c, "VSTATE.WAIT k PRESENT 0", large["k ANY 0".len()..]), "[MISSING nil]");
    assert_eq!(run!(c, "VSTATE.WAIT k ABSENT 1"), "nil");
}

/// Redis 8.8 aborts at 2^23 references to one string, and each write that awaits propagation holds its
/// arguments. So many would take too long, so this counts how often one string is passed to the server.
#[test]
fn no_word_gathers_references_without_bound() {
    let server = crate::neighbours::beside_neighbour("appendonly yes");
    let mut c = server.client();
    must!(c, "NEIGHBOUR.COUNT");
    for command in [
        "'VSTATE.CAS', 'k', 'ANY', '{}', 'KEEPTTL'",
        "'VSTATE.CAS', 'k', 'ANY', '{}', 'PXAT', 4000000000000",
        "'VSTATE.TXN', 1, 's', 'EMIT', 'MAXLEN', 1, 'FIELD', 'f', 'v'",
    ] {
        must!(c, "CONFIG SET vstate.write native");
        must!(
            c,
            "EVAL",
            format!("for i = 1, 70000 do redis.call({command}) end return 1").as_bytes(),
            0
        );
        let longest = run!(c, "NEIGHBOUR.COUNT").int();
        assert!((1000..=1 << 16).contains(&longest), "{command}: {longest}");
    }
}
