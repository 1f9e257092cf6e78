//! A primary, a replica whose clock is behind, and Sentinel.

use testkit::{Follower, Launch, Server, eventually, must, now_ms, run, scale, tsid, words};

fn fail_over(primary_ahead_ms: i64) {
    let mut primary = Server::start();
    let replica = primary.replica(Launch { clock_shift_s: -3600, ..Launch::new("") });
    let config = "sentinel down-after-milliseconds m 1000\nsentinel failover-timeout m 5000";
    let sentinel = primary.sentinel(1, config);
    let (mut old, mut new, mut watcher) = (primary.client(), replica.client(), sentinel.client());

    must!(old, "SET k", format!(r#"{{"@v":{}}}"#, tsid(now_ms() + primary_ahead_ms, 0)));
    let logged =
        |n: i32| words!("VSTATE.TXN 3 logged feed", n, "EDIT ANY INCR /n 1 LOG NEW ONCE 9000000");
    let first = old.call(&logged(1));
    let replicated = run!(old, "VSTATE.SET k {}").number();
    assert_eq!(run!(old, "WAIT 1 0"), ":1");
    // Cuts the replica off, and keeps it from coming back.
    must!(new, "CONFIG SET masteruser nobody masterauth wrong");
    must!(old, "CLIENT KILL TYPE replica");
    let lost = run!(old, "VSTATE.CAS k", replicated, r#"{"lost":true}"#).ok_version();
    old.must(&logged(2));
    assert_eq!(run!(old, "WAIT 1 1"), ":0");
    assert!(primary_ahead_ms < 0 || lost == replicated + 1);
    primary.kill();

    eventually("Sentinel has promoted the replica", || {
        run!(watcher, "SENTINEL GET-MASTER-ADDR-BY-NAME m")[1].number() == i64::from(replica.port)
    });
    eventually("the replica is a primary", || {
        // Sentinel closes the connections of the node that it promotes.
        new = replica.client();
        new.try_call(&words!("ROLE")).is_ok_and(|role| role[0] == "master")
    });
    assert!(tsid(run!(new, "TIME")[0].number() * 1000 + 1_800_000, 0) < replicated);
    // The lost transaction took its record with it, so its resend leaves no gap and no double.
    assert_eq!((new.call(&logged(1)), new.call(&logged(2))[0].text()), (first, "OK"));
    let follower = Follower::replay(&run!(new, "XRANGE feed - +"));
    assert_eq!(
        (follower.transactions, follower.entry("logged")),
        (2, run!(new, "VSTATE.GET logged"))
    );

    let mut version = replicated;
    for _ in 0..500 {
        assert_eq!(run!(new, "VSTATE.CAS k", lost, "{}"), format!("[STALE {version}]"));
        let next = run!(new, "VSTATE.CAS k", version, "{}").ok_version();
        assert!(next > version);
        version = next;
    }
}

#[test]
fn versions_keep_rising_and_that_of_a_lost_write_matches_nothing() {
    // A primary that is ahead of its clock counts up, so the write that it loses gets the very
    // number that a plain +1 would reissue.
    for round in 0..scale(1, 6) {
        fail_over([600_000, -1000][round % 2]);
    }
}
