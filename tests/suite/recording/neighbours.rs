//! Beside a module that writes from its own callbacks.

use super::{Tail, in_database, long, set_rules};
use crate::neighbours::beside_neighbour;
use testkit::{Follower, Launch, eventually, must, now_ms, run};

#[test]
fn what_a_callback_writes_amid_a_change_is_recorded_too() {
    let server = beside_neighbour("");
    if !set_rules(&server, "k feed 1gb changes") {
        return;
    }
    let replica = server.replica(Launch::new(""));
    let (mut c, mut tail, mut follower) = (server.client(), Tail::of("feed"), Follower::default());
    let [one, two] = [1, 2].map(long);
    for (command, event, reaction) in [
        ("SET k 1", "set k", "SET k1 2".to_owned()),
        ("SET k 2", "set k", "APPEND k 3".to_owned()),
        (&format!("SET k {one}"), "set k", "DEL k".to_owned()),
        (&format!("VSTATE.SET k {one}"), "set k", format!("VSTATE.SET k {two}")),
        ("VSTATE.EDIT k ANY INCR /a 1", "set k", "VSTATE.EDIT k ANY INCR /a 10".to_owned()),
        ("VSTATE.EDIT k ANY INCR /a 1", "set k", format!("SET k {two}")),
        ("DEL k", "del k", format!("SET k {one}")),
        ("RENAME k k2", "rename_to k2", "RENAME k2 k3".to_owned()),
        ("SET k 5", "xadd feed", "SET k 6".to_owned()),
        ("SET outside 1", "set outside", "MSET k 7 k4 8".to_owned()),
        ("VSTATE.GET k5", "keymiss k5", "SET k5 9".to_owned()),
    ] {
        must!(c, "NEIGHBOUR.ON", event, reaction);
        must!(c, command);
        tail.catch_up(&mut c, &mut follower, "k");
    }
    assert_eq!(run!(c, "MGET k k3 k5"), format!("[7 {one} 9]"));

    must!(c, "NEIGHBOUR.ON expired k SET k again");
    must!(c, "PEXPIRE k 1");
    eventually("the key has come again", || run!(c, "GET k") == "again");
    tail.catch_up(&mut c, &mut follower, "k");
    server.sync(&replica);
    assert_eq!(run!(replica.client(), "XRANGE feed - +"), run!(c, "XRANGE feed - +"));
}

#[test]
fn a_callback_that_deletes_the_stream_amid_its_records_causes_a_reset() {
    let server = beside_neighbour("");
    if !set_rules(&server, "k feed 1gb new") {
        return;
    }
    let mut c = server.client();
    must!(c, "NEIGHBOUR.ON xadd feed DEL feed");
    must!(c, "MSET k1 1 k2 2 k3 3");
    eventually("the last record is a reset", || {
        run!(c, "XREVRANGE feed + - COUNT 1").items().iter().any(|last| last[1] == "[op reset]")
    });
}

/// Some servers select an event's database on the running client, and leave it there.
#[test]
fn a_key_that_the_module_expires_in_another_database_moves_no_client() {
    let server = beside_neighbour("");
    must!(in_database(&server, 3), "SET k {} PX 1");
    let (mut c, planted) = (server.client(), now_ms());
    eventually("the deadline has passed", || now_ms() > planted + 2);
    let reply = run!(c, "CONFIG SET vstate.feeds", b"k feed 1mb new");
    assert_eq!(reply == "+OK", server.can_record());
    must!(c, "SET mine 1");
    assert_eq!(run!(server.client(), "GET mine"), "1");
}
