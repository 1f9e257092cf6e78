//! `IFCHANGED`: a write that would store the same payload isn't made.

use crate::wait::{assert_asleep, waiter};
use crate::ways::{NO_KEY, Ways, store};
use testkit::{Launch, Server, must, run, words};

const DOC: &str = r#"{"a":1,"l":[2]}"#;
const IDLE_WRITES: [(&str, &str); 3] =
    [("CAS", DOC), ("PATCH", r#"{"a":1,"b":null}"#), ("EDIT", "PUT /a 1")];

#[test]
fn the_version_stays_only_if_the_result_has_the_very_same_bytes() {
    let mut ways = Ways::start();
    for (step, version) in [
        (r#"CAS 5 {"a":1,"l":[2]}"#, "5"),
        (r#"CAS 5 {"a":1,"l":[3]}"#, "new"),
        (r#"CAS 5 {"l":[2],"a":1}"#, "new"),
        ("PATCH 5 {}", "5"),
        (r#"PATCH 5 {"a":1.0}"#, "new"),
        ("EDIT 5 PUT $.l[*] 2 INCR /a 0 REMOVE /b", "5"),
        ("EDIT 5 DEFAULT /a 7 MAX $.l[0] 1 PUT OPTIONAL $.l[1] 0", "5"),
        // Each edit changes something, and together they change nothing.
        ("EDIT 5 REMOVE $.l[0] APPEND /l 2", "5"),
        ("EDIT 5 INCR /a 0.0", "new"),
        ("EDIT 5 PUT /a 1 APPEND /l 2", "new"),
    ] {
        let effect = ways.play(DOC, words!(step, "IFCHANGED"));
        assert_eq!(effect.reply, format!("[OK {version}]"), "{step}");
        let always = ways.play(DOC, step);
        assert_eq!((always.reply.to_string(), always.payload), ("[OK new]".into(), effect.payload));
    }
    assert_eq!(ways.play("{}", "CAS 5 {} IFCHANGED").reply, "[OK 5]");
    let saved = format!("\u{feff}{DOC}\r\n").into_bytes();
    let resave = words!("CAS 5", saved, "IFCHANGED");
    assert_eq!(ways.play(&format!("{DOC}\r\n"), resave.clone()).reply, "[OK 5]");
    // A final newline is stored and comes back, so it is a change.
    assert_eq!(ways.play(DOC, resave).reply, "[OK new]");
    assert_eq!(ways.play(DOC, words!("CAS 6", DOC, "IFCHANGED")).reply, "[STALE 5]");
    assert_eq!(ways.play(DOC, "PATCH 5 {} IFCHANGED IF /a EQ 2").reply, "[UNMET 5]");
    assert_eq!(ways.play(DOC, "PATCH 5 {} IFCHANGED GET").reply, format!("[OK 5 {DOC}]"));
    assert_eq!(ways.play(DOC, words!("CAS 5", DOC, "IFCHANGED GET")).reply, "[OK 5 nil]");
    let fetched = ways.play(DOC, "EDIT 5 PUT /a 1 IFCHANGED WAS /a PICK $.l[*]");
    assert_eq!(fetched.reply, "[OK 5 [1 [2]]]");
    for step in ["CAS ANY {}", "PATCH ANY {}", "EDIT ANY REMOVE /a"] {
        let created = ways.play(NO_KEY, words!(step, "IFCHANGED"));
        assert_eq!((created.reply.to_string(), &*created.payload), ("[OK new]".into(), "{}"));
    }
}

#[test]
fn an_entry_without_a_sound_frame_is_written() {
    let server = Server::start();
    let mut c = server.client();
    for (verb, operands) in IDLE_WRITES {
        must!(c, "SET k", DOC);
        let version = run!(c, format!("VSTATE.{verb} k 0"), operands, "IFCHANGED").ok_version();
        assert_eq!(run!(c, "GET k").bytes(), testkit::frame(version, DOC));
    }
    must!(c, r#"SET k {"@v":05}"#);
    let version = run!(c, "VSTATE.CAS k ANY {} IFCHANGED").ok_version();
    assert_eq!(run!(c, "VSTATE.GET k"), format!("[{version} {{}}]"));
}

#[test]
fn no_waiter_watcher_or_follower_hears_of_a_write_that_is_not_made() {
    let server = Server::start();
    let (mut c, mut watcher) = (server.client(), server.client());
    c.must(&store(DOC));
    let mut waiting = waiter(&server, 0, "k 5 0");
    must!(watcher, "WATCH k feed");
    let changes = c.stat("persistence", "rdb_changes_since_last_save");
    for (verb, operands) in IDLE_WRITES {
        assert_eq!(run!(c, format!("VSTATE.{verb} k 5"), operands, "IFCHANGED"), "[OK 5]");
        let reply = run!(c, "VSTATE.TXN 2 k feed", verb, 5, operands, "IFCHANGED LOG NEW");
        assert_eq!(reply, "[OK [OK 5] [OK nil]]");
    }
    assert_asleep(&mut c, 1);
    assert_eq!(watcher.multi(&[words!("EXISTS feed")]), "[:0]");
    assert_eq!(c.stat("persistence", "rdb_changes_since_last_save"), changes);

    // The other steps are still made, and the one record doesn't announce a second.
    let reply = run!(c, "VSTATE.TXN 4 new k n feed CAS ANY {} PATCH 5 {} IFCHANGED COUNT f LOG");
    assert_eq!((reply[2].ok_version(), reply[3].ok_version()), (5, 1));
    let records = run!(c, "XRANGE feed - +");
    let record = format!("[key new op create version {} more 0]", reply[1][1]);
    assert_eq!(records, format!("[[{} {record}]]", reply[4][1]));

    let version = run!(c, "VSTATE.EDIT k 5 PUT /a 2 IFCHANGED").ok_version();
    assert_eq!(waiting.receive(), format!("[STALE {version}]"));
}

#[test]
fn a_count_is_filled_in_before_the_payloads_are_compared() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(r#"{"n":1}"#));
    let mut count =
        |payload| run!(c, "VSTATE.TXN 2 k n CAS 5", payload, "IFCHANGED COUNT f INTO /n");
    assert_eq!(count(r#"{"n":0}"#), "[OK [OK 5] [OK 1]]");
    assert_ne!(count(r#"{"n":1}"#)[1].ok_version(), 5);
    assert_eq!(run!(c, "VSTATE.GET k")[1], r#"{"n":2}"#);
}

#[test]
fn the_deadline_ends_up_as_it_would_have_with_the_write() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new("").without_module());
    let (mut c, mut count) = (primary.client(), 0);
    for old in ["", "PXAT 4000000000000"] {
        for expiry in ["", "KEEPTTL", "EXAT 5000000000", "EXAT 5000000000 IFNEW", "PXAT 1"] {
            for (verb, operands) in IDLE_WRITES {
                count += 1;
                let keys = ["written", "idle", "step", "index"].map(|key| format!("{key}:{count}"));
                let [written, idle, step, index] = &keys;
                keys[..3].iter().for_each(|key| must!(c, "SET", key, testkit::frame(5, DOC), old));
                let (command, rest) = (format!("VSTATE.{verb}"), words!(5, operands, expiry));
                must!(c, command, written, rest);
                assert_eq!(run!(c, command, idle, rest, "IFCHANGED"), "[OK 5]");
                let txn = run!(c, "VSTATE.TXN 2", step, index, verb, rest, "IFCHANGED INDEX x");
                assert_eq!(txn, "[OK [OK 5] [OK nil]]");
                let deadlines = keys.each_ref().map(|key| run!(c, "PEXPIRETIME", key).int());
                assert_eq!(deadlines, [deadlines[0]; 4], "{verb} {expiry} after `{old}`");
            }
        }
    }
    primary.sync(&replica);
    assert_eq!(replica.client().snapshot(), c.snapshot());
}

#[test]
fn a_deadline_in_the_past_still_deletes_and_that_is_told() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(DOC));
    let mut waiting = waiter(&server, 0, "k 5 0");
    must!(c, "VSTATE.TXN 2 k feed PATCH 5 {} IFCHANGED PXAT 1 LOG");
    assert_eq!(waiting.receive(), "[MISSING nil]");
    assert_eq!(run!(c, "XRANGE feed - +")[0][1], "[key k op delete previous 5 more 0]");
}

#[test]
fn only_cas_patch_and_edit_take_it() {
    let server = Server::start();
    let mut c = server.client();
    for command in
        ["SET k {}", "RENEW k ANY EX 9", "DEL k ANY", "CHECK k ANY", "CAS k ANY {} IFCHANGED"]
    {
        run!(c, format!("VSTATE.{command} IFCHANGED")).assert_error("ERR syntax error");
    }
    assert_eq!(run!(c, "DBSIZE"), ":0");
}
