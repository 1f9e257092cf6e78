//! Beside another module that writes from its callbacks, or filters commands.

use crate::wait::waiter;
use testkit::{Client, Launch, Server, c_library, eventually, frame, now_ms, run, words};

/// A server that also has `tests/support/neighbour.c`, and expires a key only when it is opened.
pub fn beside_neighbour(config: &str) -> Server {
    let dir = tempfile::tempdir().unwrap();
    let neighbour = c_library("neighbour", r#"NAME="neighbour""#, dir.path());
    let config = format!("loadmodule {neighbour:?}\nenable-debug-command yes\n{config}");
    let server = Launch::new(&config).start_in(dir);
    assert_eq!(run!(server.client(), "DEBUG SET-ACTIVE-EXPIRE 0"), "+OK");
    server
}

#[track_caller]
fn on(c: &mut Client, rule: &str) {
    assert_eq!(run!(c, "NEIGHBOUR.ON", rule), "OK");
}

fn plant_expired(c: &mut Client, key: &str) {
    assert_eq!(run!(c, "SET", key, "{} PX 1"), "+OK");
    let planted = now_ms();
    eventually("the deadline has passed", || now_ms() > planted + 2);
}

fn padded(letter: &str, len: usize) -> String {
    format!(r#"{{"a":"{}"}}"#, letter.repeat(len))
}

/// Makes `child` an entry that is freed at this event of `parent`, and has its memory used again.
fn doom_child(c: &mut Client, event: &str) {
    assert_eq!(run!(c, "SET child", frame(5, &padded("c", 300))), "+OK");
    on(c, &format!("{event} parent DEL child"));
    for key in 0..4 {
        on(c, &format!("{event} parent SETRANGE other:{key} 0 {}", padded("o", 307)));
    }
}

#[test]
fn a_value_that_a_callback_frees_while_the_keys_are_opened_is_not_used() {
    let server = beside_neighbour("");
    let mut c = server.client();
    for event in ["expired", "keymiss"] {
        plant_expired(&mut c, "parent");
        doom_child(&mut c, event);
        assert_eq!(run!(c, "VSTATE.MWAIT 2 child parent ABSENT ABSENT 1 GET"), "nil", "{event}");
    }

    plant_expired(&mut c, "parent");
    doom_child(&mut c, "expired");
    let txn = "VSTATE.TXN 3 child parent feed CAS ANY {} CHECK ANY LOG OLD";
    assert_eq!(run!(c, txn)[0], "OK");
    let record = &run!(c, "XRANGE feed - +")[0][1];
    assert_eq!(record.field("old"), None, "{record}");
}

#[test]
fn a_value_that_a_callback_frees_while_waiters_are_judged_is_not_used() {
    let server = beside_neighbour("");
    let mut c = server.client();
    doom_child(&mut c, "expired");
    let mut on_child = waiter(&server, 0, "child 5 0 GET");
    assert_eq!(run!(c, "SET parent {}"), "+OK");
    let _on_parent = waiter(&server, 0, "parent PRESENT 0");
    // Both keys are due in the next turn, and by then the second has expired.
    let changes = ["SETRANGE child 6 6", "SET parent {} PX 1", "DEBUG SLEEP 0.01"];
    assert_eq!(c.multi(&changes.map(|change| words!(change))), "[:315 +OK +OK]");
    assert_eq!(on_child.receive(), "[MISSING nil nil]");
}

#[test]
fn a_write_is_judged_on_what_a_callback_has_made_of_its_keys() {
    let server = beside_neighbour("");
    let mut c = server.client();
    for (command, reply) in [
        ("VSTATE.CAS parent ABSENT {}", "[EXISTS 7]"),
        ("VSTATE.TXN 2 other parent CHECK ANY CAS ABSENT {}", "[REFUSED [OK nil] [EXISTS 7]]"),
    ] {
        plant_expired(&mut c, "parent");
        on(&mut c, r#"expired parent SET parent {"@v":7}"#);
        assert_eq!(run!(c, command), reply);
    }
}

#[test]
fn asking_whether_a_key_has_moved_writes_nothing() {
    let server =
        beside_neighbour(&format!("cluster-enabled yes\ncluster-port {}", testkit::free_port()));
    let mut c = server.client();
    assert_eq!(run!(c, "CLUSTER ADDSLOTSRANGE 0 16383"), "+OK");
    eventually("the cluster is up", || run!(c, "CLUSTER INFO").text().contains("state:ok"));
    on(&mut c, r#"expired k SET k {"@v":7}"#);
    assert_eq!(run!(c, r#"SET k {"@v":5}"#), "+OK");
    let mut waiter = waiter(&server, 0, "k 5 0");
    assert_eq!(run!(c, "PEXPIRE k 20"), ":1");
    assert_eq!(waiter.receive(), "[STALE 7]");
    assert_eq!(run!(c, "GET k"), r#"{"@v":7}"#);
}

#[test]
fn a_filter_sees_the_real_command_and_may_add_to_it() {
    let server = beside_neighbour("");
    let mut c = server.client();
    assert_eq!(run!(c, "NEIGHBOUR.FILTER GET"), "OK");
    for len in [10, 20_000] {
        let payload = padded("x", len);
        let reply = run!(c, "VSTATE.TXN 2 a b CAS ANY {} CAS ANY", payload, "KEEPTTL");
        assert_eq!(run!(c, "VSTATE.GET b"), format!("[{} {payload}]", reply[2][1]));
        let seen = run!(c, "NEIGHBOUR.SEEN");
        let sets: Vec<_> = seen.text().lines().filter(|line| line.starts_with("SET")).collect();
        let start = format!(r#"{{"@v":{:.4}"#, reply[2][1].text());
        assert_eq!(sets, [format!("SET a {start}"), format!("SET b {start} KEEPTTL")]);
        assert_eq!(run!(c, "DEL a b"), ":2");
    }
}

#[test]
fn a_callback_may_make_a_large_write_through_vstate_in_the_midst_of_another() {
    let server = beside_neighbour("");
    let mut c = server.client();
    let [outer, inner] = ["o", "i"].map(|letter| padded(letter, 20_000));
    on(&mut c, &format!("set outer VSTATE.SET inner {inner}"));
    let version = run!(c, "VSTATE.SET outer", outer);
    assert_eq!(run!(c, "VSTATE.GET outer"), format!("[{version} {outer}]"));
    assert_eq!(run!(c, "VSTATE.GET inner")[1], inner);
}

#[test]
fn a_fetched_payload_belongs_to_its_version_though_a_callback_writes_the_key() {
    let server = beside_neighbour("");
    let mut c = server.client();
    for len in [10, 20_000] {
        let stored = padded("x", len);
        let written = format!(r#"{},"n":1}}"#, stored.strip_suffix('}').unwrap());
        for command in [
            r#"VSTATE.PATCH k 5 {"n":1} GET"#,
            "VSTATE.EDIT k 5 PUT /n 1 GET",
            r#"VSTATE.TXN 1 k PATCH 5 {"n":1} GET"#,
        ] {
            assert_eq!(run!(c, "SET k", frame(5, &stored)), "+OK");
            on(&mut c, r#"set k SET k {"@v":7,"by":"neighbour"}"#);
            let reply = run!(c, command);
            let outcome = if command.contains("TXN") { &reply[1] } else { &reply };
            assert!(outcome[0] == "OK" && outcome[1].number() > 7, "{command}: {outcome}");
            assert!(outcome[2] == written, "{command}");
            assert_eq!(run!(c, "VSTATE.GET k"), r#"[7 {"by":"neighbour"}]"#);
        }
    }
}
