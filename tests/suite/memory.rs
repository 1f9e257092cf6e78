//! Commands that are small to send and large to carry out, on a server that can't get more memory.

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
    let too_much = "ERR the command would go through more stored bytes than vstate.max-work";
    // What each step counts as, in payloads: a pass, and whatever it checks or builds.
    for (step, payloads) in [
        ("PATCH ANY {} ", 2),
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
