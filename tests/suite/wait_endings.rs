//! Every way that a wait ends without a change leaves nothing behind.

use crate::wait::{ENTRY, blocked_in, waiter};
use crate::wait_clients::{reply_after_pushes, tracking};
use std::time::Instant;
use testkit::{Client, Launch, Server, eventually, module_path, must, run, words};

fn with_entry(config: &str) -> (Server, Client) {
    let server = Server::with(config);
    let mut c = server.client();
    must!(c, ENTRY);
    (server, c)
}

fn blocked_id(c: &mut Client) -> i64 {
    let clients = run!(c, "CLIENT LIST");
    let line = clients.text().lines().find(|line| line.contains("flags=b")).unwrap();
    line[3..line.find(' ').unwrap()].parse().unwrap()
}

#[test]
fn a_timeout_gives_nil_and_the_connection_goes_on() {
    let (_server, mut c) = with_entry("");
    let start = Instant::now();
    let replies = c.pipeline(&[
        words!("VSTATE.WAIT k 5 50 GET"),
        words!("VSTATE.WAIT none ABSENT 50"),
        words!("PING"),
    ]);
    assert_eq!(replies, ["nil", "nil", "+PONG"]);
    // The server's clock has whole milliseconds, so each wait may be one short.
    assert!(start.elapsed().as_millis() >= 98, "nil came before the timeout");
    c.await_waiters(0);
}

#[test]
fn a_disconnect_a_kill_and_an_unblock_each_end_the_wait() {
    let (server, mut c) = with_entry("");
    for wait in ["WAIT k 5 9000000000000000000", "MWAIT 2 none k ABSENT ANY 0 IF /a NE 2"] {
        let waiter = || blocked_in(&server, server.client(), wait);
        let leaving = waiter();
        c.await_waiters(1);
        drop(leaving);
        c.await_waiters(0);

        let mut killed = waiter();
        assert_eq!(run!(c, "CLIENT KILL ID", blocked_id(&mut c)), ":1");
        assert!(killed.try_receive().is_err());
        c.await_waiters(0);

        for (how, expected) in
            [("TIMEOUT", "!UNBLOCKED the wait was ended"), ("ERROR", "!UNBLOCKED client")]
        {
            let mut unblocked = waiter();
            let unblock = words!("CLIENT UNBLOCK", blocked_id(&mut c), how);
            assert_eq!(c.multi(&[words!("SET k half-done"), unblock, words!(ENTRY)])[1], ":1");
            assert!(unblocked.receive().to_string().starts_with(expected));
            assert_eq!(run!(unblocked, "PING"), "+PONG");
            c.await_waiters(0);
        }
    }
}

#[test]
fn a_waiter_that_is_killed_as_its_key_changes_harms_no_other() {
    let (server, mut c) = with_entry("");
    let _killed = waiter(&server, 0, "k 5 0");
    let kill = words!("CLIENT KILL ID", blocked_id(&mut c));
    let mut other = waiter(&server, 0, "k 5 0");
    assert_eq!(c.pipeline(&[words!("DEL k"), kill]), [":1", ":1"]);
    assert_eq!(other.receive(), "[MISSING nil]");
    c.await_waiters(0);
}

#[test]
fn a_change_just_before_the_timeout_is_reported() {
    let (server, mut c) = with_entry("enable-debug-command yes");
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    must!(c, "MSET deleted {} brief {}");
    let waiters =
        ["deleted PRESENT 1000", "brief PRESENT 1000"].map(|args| waiter(&server, 0, args));
    c.must_pipeline(&[
        words!("DEL deleted"),
        words!("PEXPIRE brief 30"),
        words!("DEBUG SLEEP 1.1"),
    ]);
    for mut waiter in waiters {
        assert_eq!(waiter.receive(), "[MISSING nil]");
        assert_eq!(run!(waiter, "PING"), "+PONG", "the wake and the timeout both replied");
    }

    // An unblock comes before the turn that would have noticed the change.
    let mut waiter = waiter(&server, 0, "k 5 0");
    let unblock = words!("CLIENT UNBLOCK", blocked_id(&mut c), "TIMEOUT");
    assert_eq!(c.pipeline(&[words!("DEL k"), unblock]), [":1", ":1"]);
    assert_eq!(waiter.receive(), "[MISSING nil]");
}

#[test]
fn an_unblocked_waiter_that_caches_is_told_nil_only_if_its_check_passes() {
    let (server, mut c) = with_entry("");
    for change in ["PING", "DEL k"] {
        let mut waiter = crate::wait::blocked_in(&server, tracking(server.client()), "WAIT k 5 0");
        let unblock = words!("CLIENT UNBLOCK", blocked_id(&mut c));
        c.must_pipeline(&[words!(change), unblock]);
        let reply = reply_after_pushes(&mut waiter);
        match change {
            "PING" => assert_eq!(reply, "nil"),
            // Redis 7.0 can't track what a waiter is told, and so tells it at once.
            _ if server.redis_version() < (7, 2) => assert_eq!(reply, "[MISSING nil]"),
            _ => reply.assert_error("UNBLOCKED the wait was ended"),
        }
    }
}

#[test]
fn a_crowd_whose_timeouts_pass_before_its_turn_still_learns_of_the_change() {
    let (server, mut c) = with_entry("enable-debug-command yes");
    let payload = format!(r#"{{"a":"{}"}}"#, "x".repeat(270_000));
    for prepare in [|c| c, tracking] {
        let mut crowd: Vec<_> = (0..200).map(|_| prepare(server.client())).collect();
        let mut calm = prepare(server.client());
        must!(c, "DEL big");
        crowd.iter_mut().for_each(|waiter| waiter.send(&words!("VSTATE.WAIT big ABSENT 2000 GET")));
        calm.send(&words!("VSTATE.WAIT k 5 2000 GET"));
        c.await_waiters(crowd.len() + 1);
        c.must_pipeline(&[words!("SET big", payload), words!("DEBUG SLEEP 2.1")]);
        for waiter in &mut crowd {
            let reply = reply_after_pushes(waiter);
            assert!(reply != "nil" && reply[2] == payload.as_str());
        }
        assert_eq!(calm.receive(), "nil");
        c.await_waiters(0);
    }
}

#[test]
fn a_wait_that_ends_in_two_ways_at_once_gets_one_reply() {
    let (server, mut c) = with_entry("");
    for (how, error) in [("TIMEOUT", "WRONGTYPE"), ("ERROR", "UNBLOCKED")] {
        let mut waiter = waiter(&server, 0, &format!("{how} ABSENT 0"));
        let unblock = words!("CLIENT UNBLOCK", blocked_id(&mut c), how);
        assert_eq!(c.pipeline(&[words!("LPUSH", how, "x"), unblock]), [":1", ":1"]);
        waiter.receive().assert_error(error);
        assert_eq!(run!(waiter, "PING"), "+PONG");
    }
    // An unblock that is read in the turn after the wake. The slow script makes it wait for that.
    let mut unblocker = server.client();
    for _ in 0..5 {
        let mut waiter = waiter(&server, 0, "late ABSENT 0");
        let unblock = words!("CLIENT UNBLOCK", blocked_id(&mut c), "ERROR");
        c.send(&words!("EVAL", b"redis.call('SET', 'late', 1) for i = 1, 3e6 do end", "0"));
        let unblocked = unblocker.call(&unblock).int() == 1;
        assert_eq!(c.receive(), "nil");
        let reply = waiter.receive();
        assert!(
            reply == format!("[EXISTS {}]", crate::legacy::digest("1"))
                || unblocked && reply.is_error("UNBLOCKED"),
            "{reply}"
        );
        assert_eq!(run!(waiter, "PING"), "+PONG");
        must!(c, "DEL late");
    }
    // Wakes that race with timeouts. A slow write stretches the turn between the two.
    let mut waiter = server.client();
    for round in 0..300 {
        let version = run!(c, "VSTATE.SET k {}").number();
        waiter.send(&words!("VSTATE.WAIT k", version, 1 + round % 2));
        must!(c, "DEL k");
        must!(c, "EVAL", b"for i = 1, 200000 do end", "0");
        let reply = waiter.receive();
        assert!(reply == "[MISSING nil]" || reply == "nil", "{reply}");
        assert_eq!(run!(waiter, "PING"), "+PONG");
    }
}

#[test]
fn an_expiry_wakes_it_on_a_replica_that_has_lost_its_primary() {
    let (mut primary, mut c) = with_entry("enable-debug-command yes");
    // Or a slow run would see the primary's delete, and not the replica's own clock.
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    let replica = primary.replica(Launch::new(""));
    let mut waiter = waiter(&replica, 0, "k 5 0");
    must!(c, ENTRY, "PX 500");
    primary.sync(&replica);
    primary.kill();
    assert_eq!(waiter.receive(), "[MISSING nil]");
    assert_eq!(run!(replica.client(), "DBSIZE"), ":1");
}

#[test]
fn a_demotion_ends_the_wait() {
    let (server, mut c) = with_entry("");
    let new_primary = Server::start();
    let mut waiter = waiter(&server, 0, "k 5 0");
    must!(c, "REPLICAOF 127.0.0.1", new_primary.port);
    waiter.receive().assert_error("UNBLOCKED");
    new_primary.sync(&server);
    c.await_waiters(0);
}

#[test]
fn unloading_is_refused_while_clients_wait_and_clean_afterwards() {
    let (server, mut c) = with_entry("enable-module-command yes");
    for _ in 0..3 {
        let mut waiter = waiter(&server, 0, "k 5 0");
        run!(c, "MODULE UNLOAD vstate").assert_error("ERR Error unloading module");
        must!(c, "DEL k");
        assert_eq!(waiter.receive(), "[MISSING nil]");
        eventually("the module unloads", || run!(c, "MODULE UNLOAD vstate") == "+OK");
        c.must_pipeline(&[words!("FLUSHALL"), words!("SWAPDB 0 1"), words!(ENTRY)]);
        assert_eq!(run!(c, "MODULE LOAD", module_path().to_str().unwrap().as_bytes()), "+OK");
    }
}

#[test]
fn memory_is_flat_over_100_000_waits() {
    const WAITERS: usize = 100;
    let (server, mut c) = with_entry("hz 500\nslowlog-log-slower-than -1\nlatency-tracking no");
    // One that stays, since the tables are dropped whole when the last waiter leaves.
    let _stays = waiter(&server, 0, "k 5 0");
    let connect = || {
        let mut client = server.client();
        (run!(client, "CLIENT ID").int(), client)
    };
    let mut waiters: Vec<_> = (0..WAITERS).map(|_| connect()).collect();
    let mut used = Vec::new();
    for round in 0..1100 {
        let key = |index: usize| format!("{round:0>200}:{index}");
        let each =
            |command: &dyn Fn(usize) -> Vec<Vec<u8>>| (0..WAITERS).map(command).collect::<Vec<_>>();
        c.must_pipeline(&each(&|index| words!("SET", key(index), "{} EX 9000")));
        let times_out = round % 10 == 0;
        for (index, (_, client)) in waiters.iter_mut().enumerate() {
            client.send(&words!("VSTATE.WAIT", key(index), "0", i32::from(times_out), "GET"));
        }
        if !times_out {
            c.await_waiters(1 + WAITERS);
            match round % 50 {
                1 => c.must_pipeline(&each(&|index| words!("CLIENT KILL ID", waiters[index].0))),
                2 => waiters.clear(),
                _ if round % 2 == 0 => {
                    c.must_pipeline(&each(&|index| words!("CLIENT UNBLOCK", waiters[index].0)))
                }
                _ => c.must_pipeline(&each(&|index| words!("VSTATE.SET", key(index), "{}"))),
            }
        }
        if round % 50 == 1 {
            waiters.drain(..).for_each(|(_, mut killed)| assert!(killed.try_receive().is_err()));
        }
        for (_, client) in &mut waiters {
            let reply = client.receive();
            assert!(if round % 2 == 0 { reply == "nil" } else { reply[0] == "STALE" }, "{reply}");
        }
        waiters.resize_with(WAITERS, connect);
        c.await_waiters(1);
        c.must_pipeline(&each(&|index| words!("DEL", key(index))));
        // Just after all have reconnected, so that their buffers are of one size.
        if round % 50 == 2 {
            used.push(c.stat("memory", "used_memory"));
        }
    }
    // The server's pool of temporary clients comes and goes, so compare lows.
    let low = |samples: &[i64]| *samples.iter().min().unwrap();
    let growth = low(&used[used.len() - 4..]) - low(&used[1..5]);
    assert!(growth < 400_000, "{growth} bytes more: {used:?}");
}
