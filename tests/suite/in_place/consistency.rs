//! After random writes and faults, the primary, its replicas and the AOF hold the same.

use super::{
    assert_same, changes_in_place, contents, launch, native_sets, outlast_short_deadlines, splices,
};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use testkit::{Client, Documents, Launch, Reply, Server, eventually, must, run, scale, words};

const AOF: &str = "appendonly yes\nappendfsync everysec\nauto-aof-rewrite-percentage 0";

fn write(server: &Server, documents: &mut Documents, count: usize) {
    let mut c = server.client();
    (0..count / 50).for_each(|_| c.must_pipeline(&documents.writes(50)));
}

fn await_children(c: &mut Client) {
    eventually("nothing is being saved", || {
        ["rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"]
            .iter()
            .all(|field| c.stat("persistence", field) == 0)
    });
}

#[track_caller]
fn assert_reloads(server: &mut Server) {
    let mut c = server.client();
    await_children(&mut c);
    let before = contents(&mut c);
    assert!(server.shut_down());
    server.restart();
    assert_eq!(server.client().stat("vstate", "vstate_splice_mismatches"), 0);
    assert_eq!(contents(&mut server.client()), before);
}

/// A reply without its versions and record ids, which two servers don't share.
fn unstamped(reply: &Reply) -> String {
    let text = reply.to_string();
    let words = text.split_inclusive(|c: char| !c.is_ascii_digit() && c != '-');
    words.filter(|word| word.len() < 15).collect()
}

#[test]
fn replies_stored_bytes_and_deadlines_are_the_same_under_both_settings() {
    let servers = ["native", "in-place"].map(|write| Launch { write, ..launch("") }.start());
    let mut clients = servers.each_ref().map(Server::client);
    let mut documents = Documents::new(1);
    for _ in 0..scale(20, 1000) {
        let mut batch = documents.writes(30);
        for key in Documents::keys() {
            batch.extend([words!("GET", key), words!("PEXPIRETIME", key)]);
        }
        let [native, in_place] = clients.each_mut().map(|c| c.pipeline(&batch));
        for (native, in_place) in native.iter().zip(&in_place) {
            assert_eq!(unstamped(in_place), unstamped(native));
        }
    }
    let [native, in_place] = &mut clients;
    assert!(splices(native) == 0 && splices(in_place) > 200);
    let spares_sets = native_sets(in_place) < native_sets(native) * 2 / 3;
    assert_eq!(spares_sets, changes_in_place(in_place));
}

#[test]
fn a_chain_of_replicas_and_their_aofs_stay_the_same_through_saves_resyncs_and_a_failover() {
    let config = format!("{AOF}\nrepl-backlog-size 64mb");
    let mut primary = launch(&config).start();
    let mut replica = primary.replica(launch(&config));
    let mut last = replica.replica_through(&primary, Launch { write: "native", ..launch(AOF) });
    let (mut c, mut documents) = (primary.client(), Documents::new(2).expiring());
    let batch = scale(200, 5000);

    for save in ["BGSAVE", "BGREWRITEAOF"] {
        write(&primary, &mut documents, batch);
        must!(c, "CONFIG SET rdb-key-save-delay 20000");
        must!(c, save);
        write(&primary, &mut documents, batch);
        await_children(&mut c);
        assert_same(&[&primary, &replica, &last]);
    }
    for setting in ["native", "in-place"].repeat(3) {
        for server in [&primary, &replica] {
            let mut batch = documents.writes(30);
            batch.insert(15, words!("CONFIG SET vstate.write", setting));
            must!(server.client(), "CONFIG SET vstate.write", setting);
            c.must_pipeline(&batch);
        }
    }
    assert_same(&[&primary, &replica, &last]);

    // The replica gets the writes late, when many of their deadlines have passed.
    let partial = c.stat("stats", "sync_partial_ok");
    replica.signal("STOP");
    must!(c, "CLIENT KILL TYPE replica");
    write(&primary, &mut documents, batch);
    outlast_short_deadlines(&mut c);
    replica.signal("CONT");
    assert_same(&[&primary, &replica, &last]);
    assert_eq!(c.stat("stats", "sync_partial_ok"), partial + 1);

    let full = c.stat("stats", "sync_full");
    must!(c, "DEBUG CHANGE-REPL-ID");
    must!(c, "CLIENT KILL TYPE replica");
    eventually("the replica has had a full resync", || {
        write(&primary, &mut documents, 50);
        c.stat("stats", "sync_full") > full && c.stat("persistence", "rdb_bgsave_in_progress") == 0
    });
    write(&primary, &mut documents, batch);
    assert_same(&[&primary, &replica, &last]);
    assert!(splices(&mut c) > batch as i64);
    assert_reloads(&mut primary);
    primary.sync(&replica);

    // The old primary has writes that the promoted replica lacks, and then follows it.
    must!(replica.client(), "REPLICAOF NO ONE");
    write(&primary, &mut documents, 50);
    write(&replica, &mut documents, batch);
    must!(primary.client(), "REPLICAOF 127.0.0.1", replica.port);
    replica.sync(&primary);
    write(&replica, &mut documents, batch);
    assert_same(&[&replica, &last, &primary]);
    assert_reloads(&mut last);
    assert_reloads(&mut replica);
}

#[test]
fn a_crash_loses_no_acknowledged_write_and_leaves_the_replica_able_to_follow() {
    let mut primary = launch("appendonly yes\nappendfsync always").start();
    let replica = primary.replica(launch(""));
    must!(primary.client(), "VSTATE.SET counter", super::padded("0", 20_000));
    let acknowledged = AtomicUsize::new(0);
    for round in 0..scale(2, 40) {
        let (mut c, mut documents) = (primary.client(), Documents::new(round as u64).expiring());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let count = words!("VSTATE.EDIT counter PRESENT INCR /a 1 PICK /a");
                while let Ok(reply) = c.try_call(&documents.writes(1)[0]).and(c.try_call(&count)) {
                    acknowledged.store(reply[2][0].number() as usize, SeqCst);
                }
            });
            let goal = acknowledged.load(SeqCst) + 60;
            eventually("the writer has got on", || acknowledged.load(SeqCst) >= goal);
            primary.kill();
        });
        primary.restart();
        let mut c = primary.client();
        let count = run!(c, "VSTATE.GET counter PICK /a")[1][0].number() as usize;
        assert!((0..=1).contains(&(count - acknowledged.load(SeqCst))));
        assert_eq!(c.stat("vstate", "vstate_splice_mismatches"), 0);
    }
    primary.sync(&replica);
    write(&primary, &mut Documents::new(0), 100);
    assert_same(&[&primary, &replica]);
}

#[test]
fn an_aof_that_is_cut_at_any_byte_loads_as_it_was_after_the_last_whole_command() {
    let mut server = launch("appendonly yes\nappendfsync always").start();
    let path = server.path("appendonlydir/appendonly.aof.1.incr.aof");
    let mut c = server.client();
    must!(c, "VSTATE.SET a", super::padded("0", 900));
    let states = [
        "COPY a b",
        "VSTATE.EDIT a ANY PUT /a 1234 EXAT 4000000000",
        "VSTATE.TXN 2 a b EDIT ANY REMOVE /a EDIT ANY INCR /z 99",
    ]
    .map(|command| {
        must!(c, command);
        (std::fs::read(&path).unwrap().len(), contents(&mut c))
    });
    assert_eq!(splices(&mut c), 3);
    let whole = std::fs::read(&path).unwrap();
    let ends = states.iter().skip(1).flat_map(|(len, _)| [len - 1, *len]);
    for cut in (states[0].0..whole.len()).step_by(scale(47, 1)).chain(ends) {
        server.kill();
        std::fs::write(&path, &whole[..cut]).unwrap();
        server.restart();
        let (_, expected) = states.iter().rfind(|(len, _)| *len <= cut).unwrap();
        assert_eq!(contents(&mut server.client()), *expected, "cut at {cut}");
    }
}
