//! Under random traffic the feed rebuilds the store, without a reset, and a replica has the same.

use super::{Tail, counts, in_database, set_rules};
use testkit::{
    Client, Documents, Follower, Launch, Natives, Server, must, random_traffic, run, scale,
};

#[track_caller]
fn assert_replica_has(server: &Server, replica: &Server, db: i32, stream: &str) {
    let ours = run!(in_database(server, db), "XRANGE", stream, "- +");
    server.sync(replica);
    // The primary may have gone on meanwhile, with an expiry.
    let theirs = run!(in_database(replica, db), "XRANGE", stream, "- + COUNT", ours.items().len());
    assert!(ours == theirs, "the replica's stream differs");
}

/// Evicts every key that has a deadline.
fn evict(c: &mut Client) {
    must!(c, "CONFIG SET maxmemory 1");
    run!(c, "SET outside x").assert_error("OOM");
    must!(c, "CONFIG SET maxmemory 0");
}

#[test]
fn of_the_servers_commands_scripts_expiry_and_eviction() {
    for (seed, mode) in [(1, "new"), (2, "changes")] {
        let server =
            Server::with("maxmemory-policy volatile-random\nmaxmemory-eviction-tenacity 100");
        let rule = format!("{{b}} {{b}}recorded 1gb {mode}");
        if !set_rules(&server, &rule) {
            return;
        }
        let replica = server.replica(Launch::new(&format!("vstate.feeds {rule:?}")));
        let mut clients = [0, 1].map(|db| in_database(&server, db));
        must!(clients[0], r#"SET outside {"@v":3,"restored":true}"#);
        let mut natives = Natives::new(seed, run!(clients[0], "DUMP outside").bytes());
        let mut documents = Documents::new(seed).expiring();
        let mut followers = [(); 2].map(|()| (Tail::of("{b}recorded"), Follower::default()));
        for round in 0..scale(300, 10_000) {
            let c = &mut clients[usize::from(round % 3 == 0)];
            for _ in 0..4 {
                _ = c.pipeline(&[natives.burst(), natives.burst(), documents.writes(2)].concat());
            }
            if round % 7 == 0 {
                evict(c);
            }
            if round % 10 == 9 {
                for (c, (tail, follower)) in clients.iter_mut().zip(&mut followers) {
                    tail.catch_up(c, follower, "{b}");
                }
            }
        }
        let seen = &followers[0].1.seen;
        for word in ["create", "update", "expired", "evicted", "removed"] {
            assert!(seen[word] > 10, "{seen:?}");
        }
        assert_eq!(seen.get("changes").is_some_and(|count| *count > 50), mode == "changes");
        assert_eq!(counts(&mut clients[0])[1..], [2, 0]);
        (0..2).for_each(|db| assert_replica_has(&server, &replica, db, "{b}recorded"));
    }
}

#[test]
fn of_vstates_commands_well_formed_or_not() {
    let server = Server::start();
    let rules = ["a new", "b changes", "c new", "d changes", "e new", "f changes"];
    if !set_rules(&server, &rules.map(|rule| rule.replace(' ', " feed 1gb ")).join(" ")) {
        return;
    }
    let replica = server.replica(Launch::new(""));
    let (mut c, mut tail, mut follower) = (server.client(), Tail::of("feed"), Follower::default());
    for seed in 0..scale(10, 300) as u64 {
        random_traffic(&mut c, seed, 1000);
        must!(c, "CONFIG SET vstate.max-work 512mb");
        tail.catch_up(&mut c, &mut follower, "[a-f]");
    }
    assert!(follower.transactions > 500 && follower.seen["reset"] == 1, "{:?}", follower.seen);
    assert_replica_has(&server, &replica, 0, "feed");
}

#[test]
fn and_the_check_fails_when_any_record_is_held_back() {
    let server = Server::start();
    if !set_rules(&server, "{b} {b}recorded 1gb changes") {
        return;
    }
    let mut c = server.client();
    c.must_pipeline(&Documents::new(5).writes(60));
    let (records, store) =
        (Tail::of("{b}recorded").read(&mut c), Follower::snapshot(&mut c, "{b}"));
    let rebuilds = |records: &[_]| {
        let replay = || Follower::replay(&testkit::Reply::Array(records.to_vec()));
        std::panic::catch_unwind(replay).is_ok_and(|follower| follower.difference(&store).is_none())
    };
    assert!(records.len() > 50 && rebuilds(&records));
    for held in 1..records.len() {
        assert!(
            !rebuilds(&[&records[..held], &records[held + 1..]].concat()),
            "{:?}",
            records[held]
        );
    }
}
