//! `ONCE`: a transaction whose reply was lost can be sent again.

use testkit::{Client, Launch, Proxy, Server, eventually, must, run, words};

fn txn() -> Vec<Vec<u8>> {
    words!(r#"VSTATE.TXN 3 k counter receipt CAS 5 {"n":0} GET COUNT f INTO /n ONCE 600000"#)
}

/// Sends the transaction through a proxy that drops its reply, and gives the version it wrote.
fn apply_and_lose_the_reply(server: &Server) -> i64 {
    let mut c = server.client();
    must!(c, r#"SET k {"@v":5}"#);
    let proxy = Proxy::to(server.port);
    proxy.drop_next_reply();
    assert!(Client::connect(proxy.port).try_call(&txn()).is_err());
    let entry = run!(c, "VSTATE.GET k");
    assert_eq!(entry[1], r#"{"n":1}"#);
    entry[0].number()
}

#[track_caller]
fn assert_replays(server: &Server, version: i64, payload: &str) {
    let mut c = server.client();
    let before = c.snapshot();
    assert_eq!(c.call(&txn()), format!("[OK [OK {version} {payload}] [OK 1] [OK nil]]"));
    assert_eq!(c.snapshot(), before);
}

#[test]
fn a_resend_gets_the_original_result_whatever_became_of_the_keys() {
    let server = Server::start();
    let version = apply_and_lose_the_reply(&server);
    assert_replays(&server, version, r#"{"n":1}"#);
    for change in [
        "VSTATE.SET k {}",
        "HINCRBY counter f 5",
        "DEL k",
        "LPUSH k x",
        "CONFIG SET vstate.max-payload 2",
    ] {
        must!(server.client(), change);
        assert_replays(&server, version, "nil");
    }
}

#[test]
fn a_resend_is_safe_after_a_restart() {
    let mut server = Server::with("appendonly yes\nappendfsync always");
    let version = apply_and_lose_the_reply(&server);
    server.restart();
    assert_replays(&server, version, r#"{"n":1}"#);
}

#[test]
fn a_resend_is_safe_on_a_promoted_replica() {
    let mut primary = Server::start();
    let replica = primary.replica(Launch::new(""));
    let version = apply_and_lose_the_reply(&primary);
    primary.sync(&replica);
    primary.kill();
    must!(replica.client(), "REPLICAOF NO ONE");
    assert_replays(&replica, version, r#"{"n":1}"#);
}

#[test]
fn after_a_replay_the_servers_wait_does_not_confirm_what_the_replica_lacks() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new(""));
    // Older servers note the offset at every command, so this connection has to predate the write.
    let mut c = primary.client();
    assert_eq!(run!(c, "WAIT 1 0"), ":1");
    replica.signal("STOP");
    apply_and_lose_the_reply(&primary);
    let offset = primary.client().stat("replication", "master_repl_offset");
    assert_eq!(c.call(&txn())[0], "OK");
    assert!(primary.client().stat("replication", "master_repl_offset") > offset);
    assert_eq!(run!(c, "WAIT 1 200"), ":0");
    replica.signal("CONT");
    assert_eq!(run!(c, "WAIT 1 0"), ":1");
    assert_eq!(replica.client().snapshot(), c.snapshot());
}

#[test]
fn a_replay_disturbs_no_watcher() {
    let server = Server::start();
    let version = apply_and_lose_the_reply(&server);
    let mut watcher = server.client();
    must!(watcher, "WATCH k counter receipt");
    assert_replays(&server, version, r#"{"n":1}"#);
    assert_eq!(watcher.multi(&[words!("PING")]), "[+PONG]");
}

#[test]
fn another_command_under_the_same_receipt_is_refused() {
    let server = Server::start();
    let version = apply_and_lose_the_reply(&server);
    let mut c = server.client();
    must!(c, "LPUSH list x");
    let before = c.snapshot();
    let reply = run!(c, "VSTATE.TXN 3 k counter receipt CAS", version, "{} COUNT f ONCE 600000");
    assert_eq!(reply, format!("[REFUSED [OK {version}] [OK 1] [EXISTS nil]]"));
    // The receipt is checked before payloads and types.
    assert_eq!(
        run!(c, "VSTATE.TXN 2 list receipt CAS 5 [] ONCE 1"),
        "[REFUSED [STALE nil] [EXISTS nil]]"
    );
    assert_eq!(c.snapshot(), before);
}

#[test]
fn a_replay_gives_payloads_only_where_the_original_did_and_the_version_is_still_stored() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, r#"MSET c {"@v":3} d {"@v":4} e {"@v":5} legacy {"l":1}"#);
    let steps = r#"CAS ANY {"secret":1} GET PATCH ANY {"p":1} GET CHECK 3 GET DEL 4 GET CHECK PRESENT GET CHECK ANY GET ONCE 90000"#;
    let txn = words!("VSTATE.TXN 7 a b c d e legacy receipt", steps);
    let original = c.call(&txn);
    assert_eq!(c.call(&txn), original);
    assert!(!run!(c, "GET receipt").text().contains("secret"));

    must!(c, r#"MSET b {"@v":9} d {"@v":9} e {"@v":05} legacy {"@v":9}"#);
    for (replayed, original) in c.call(&txn).items()[1..7].iter().zip(&original.items()[1..]) {
        assert_eq!(*replayed, format!("[OK {} nil]", original[1]));
    }
}

#[test]
fn a_refusal_leaves_no_receipt_and_an_expired_one_protects_nothing() {
    let server = Server::start();
    let mut c = server.client();
    assert_eq!(c.call(&txn()), "[REFUSED [MISSING nil nil] [OK nil] [OK nil]]");
    assert_eq!(run!(c, "DBSIZE"), ":0");
    assert_eq!(run!(c, "VSTATE.TXN 2 n r COUNT f ONCE 1"), "[OK [OK 1] [OK nil]]");
    eventually("the receipt has expired", || run!(c, "EXISTS r") == ":0");
    assert_eq!(run!(c, "VSTATE.TXN 2 n r COUNT f ONCE 1"), "[OK [OK 2] [OK nil]]");
}
