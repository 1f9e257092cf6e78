//! What replicas and the AOF get, and what becomes of those that can't use it.

use super::{assert_same, launch, padded, splices};
use testkit::{Client, Launch, Server, eventually, must, run, words};

const AOF: &str = "appendonly yes\nappendfsync always";
const AOF_FILE: &str = "appendonlydir/appendonly.aof.1.incr.aof";

/// What `command` adds to the AOF.
fn logged(server: &Server, command: &[Vec<u8>]) -> Vec<u8> {
    let before = std::fs::read(server.path(AOF_FILE)).unwrap().len();
    server.client().must(command);
    std::fs::read(server.path(AOF_FILE)).unwrap().split_off(before)
}

#[test]
fn a_small_change_to_a_large_entry_is_logged_as_a_few_bytes_whichever_command_makes_it() {
    let server = launch(AOF).start();
    let mut c = server.client();
    must!(c, "VSTATE.SET k", padded("1", 270_000));
    let moved =
        padded("2", 270_000).replace("2000020001", "x").replace("4000040001", "a-longer-text");
    for (command, most) in [
        (words!("VSTATE.EDIT k PRESENT PUT /a 22222"), 150),
        (words!("VSTATE.EDIT k PRESENT PUT /a 1 INCR /z 99 GET EX 900"), 200),
        (words!(r#"VSTATE.PATCH k PRESENT {"a":333,"z":null}"#), 200),
        (words!("VSTATE.CAS k PRESENT", moved), 250),
        (words!("VSTATE.SET k", padded("1", 270_000), "KEEPTTL"), 250),
        (words!("VSTATE.TXN 2 k n EDIT PRESENT PUT /a [] COUNT f"), 250),
        (words!("VSTATE.TXN 2 k n CAS PRESENT", padded("0", 270_000), "COUNT f INTO /a"), 250),
        // It no longer fits its allocation, so the server's `SET` stores it.
        (words!("VSTATE.EDIT k PRESENT REMOVE /pad PUT /b", format!("{:?}", "x".repeat(9))), 200),
    ] {
        let logged = logged(&server, &command).len();
        assert!(logged <= most, "{logged} bytes for {}", String::from_utf8_lossy(&command[0]));
    }
    assert_eq!(splices(&mut c), 7);
}

#[test]
fn the_logged_command_has_the_documented_form_and_gives_way_to_a_shorter_set() {
    let server = launch(AOF).start();
    let mut c = server.client();
    let stored = testkit::frame(5, &padded("1", 200));
    must!(c, "SET k", stored);
    let edit = logged(&server, &words!("VSTATE.EDIT k 5 PUT /a 22 PXAT 4000000000000"));
    let version = run!(c, "VSTATE.CHECK k ANY").ok_version();
    let replaced = logged(&server, &words!("VSTATE.CAS k ANY {}"));
    let encoded = |words: Vec<Vec<u8>>| {
        let mut encoded = Vec::new();
        Client::encode(&words, &mut encoded);
        String::from_utf8(encoded).unwrap()
    };
    let changes = format!("6,1,{}:{version};12,1,2:22;", version.to_string().len());
    let splice = words!("VSTATE.SPLICE k 5", stored.len(), changes, "PXAT 4000000000000");
    assert_eq!(String::from_utf8(edit).unwrap(), encoded(splice));
    assert_eq!(String::from_utf8(replaced).unwrap(), encoded(words!("SET k", run!(c, "GET k"))));
}

#[test]
fn under_native_even_a_splice_is_logged_as_a_set() {
    let mut server = Launch { write: "native", ..launch(AOF) }.start();
    let stored = testkit::frame(5, &padded("1", 2000));
    must!(server.client(), "SET k", stored);
    must!(server.client(), "VSTATE.SPLICE k 5", stored.len(), "6,1,1:6;");
    server.launch.module = None;
    server.restart();
    assert_eq!(run!(server.client(), "GETRANGE k 0 6"), r#"{"@v":6"#);
}

#[test]
fn an_aof_needs_the_module_until_it_is_rewritten_under_native() {
    let mut server = launch(AOF).start();
    let mut c = server.client();
    must!(c, "VSTATE.SET k", padded("1", 2000));
    must!(c, "VSTATE.EDIT k ANY INCR /a 1");
    let dir = server.path("");
    let refused = std::process::Command::new("timeout")
        .args(["60".as_ref(), testkit::server_path().as_os_str()])
        .args(["--port", &testkit::free_port().to_string(), "--bind", "127.0.0.1"])
        .args(["--appendonly", "yes", "--dir", dir.to_str().unwrap()])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&refused.stdout).to_lowercase();
    assert!(!refused.status.success() && said.contains("unknown command"), "{said}");

    must!(c, "CONFIG SET vstate.write native");
    must!(c, "BGREWRITEAOF");
    eventually("the rewrite is over", || c.stat("persistence", "aof_rewrite_in_progress") == 0);
    must!(c, "VSTATE.EDIT k ANY INCR /a 1");
    let before = c.snapshot();
    server.launch.module = None;
    server.restart();
    assert_eq!(server.client().snapshot(), before);
}

#[test]
fn a_replica_without_the_module_logs_each_splice_and_falls_behind() {
    let primary = launch("").start();
    let replica = primary.replica(launch("").without_module());
    let mut c = primary.client();
    must!(c, "VSTATE.SET k", padded("1", 2000));
    let before = run!(c, "GET k");
    must!(c, "VSTATE.EDIT k ANY INCR /a 1");
    must!(c, "VSTATE.TXN 2 k n EDIT ANY INCR /a 1 COUNT f");
    primary.sync(&replica);
    assert_eq!(run!(replica.client(), "GET k"), before);
    assert_eq!(run!(replica.client(), "EXISTS n"), ":0");
    assert!(replica.log().contains("CRITICAL"), "{}", replica.log());
}

#[test]
fn a_replica_that_has_diverged_says_so_and_heals_with_a_set_or_a_full_resync() {
    let primary = launch("").start();
    // The primary's writes aren't held to the replica's own limit.
    let replica = primary.replica(launch("replica-read-only no\nvstate.max-payload 10"));
    let (mut c, mut r) = (primary.client(), replica.client());
    must!(c, "VSTATE.SET k", padded("1", 2000));
    let heals: [fn(&mut Client, &mut Client, u16); 2] = [
        |c, _, _| {
            must!(c, "CONFIG SET vstate.write native");
            must!(c, "VSTATE.EDIT k ANY INCR /a 1");
            must!(c, "CONFIG SET vstate.write in-place");
        },
        |_, r, port| {
            must!(r, "REPLICAOF NO ONE");
            must!(r, "REPLICAOF 127.0.0.1", port);
        },
    ];
    for (round, heal) in (1..).zip(heals) {
        primary.sync(&replica);
        must!(r, "APPEND k x");
        let diverged = run!(r, "GET k");
        (0..2).for_each(|_| must!(c, "VSTATE.EDIT k ANY INCR /a 1"));
        primary.sync(&replica);
        assert_eq!(run!(r, "GET k"), diverged);
        heal(&mut c, &mut r, primary.port);
        primary.sync(&replica);
        must!(c, "VSTATE.EDIT k ANY INCR /a 1");
        primary.sync(&replica);
        assert_eq!(run!(r, "GET k"), run!(c, "GET k"));
        assert_eq!(r.stat("vstate", "vstate_splice_mismatches"), 2 * round);
    }
    assert_eq!(replica.log().matches("needs a full resync").count(), 4);
}

#[test]
fn an_aof_whose_splice_doesnt_match_loads_and_says_so() {
    let mut server = launch(AOF).start();
    must!(server.client(), "VSTATE.SET k {}");
    let before = server.client().snapshot();
    server.kill();
    let mut aof = std::fs::read(server.path(AOF_FILE)).unwrap();
    Client::encode(&words!("VSTATE.SPLICE k 5 9 6,1,1:6;"), &mut aof);
    std::fs::write(server.path(AOF_FILE), aof).unwrap();
    server.restart();
    assert_eq!(server.client().snapshot(), before);
    assert_eq!(server.client().stat("vstate", "vstate_splice_mismatches"), 1);
    assert!(server.log().contains("from the primary or the AOF failed"));
}

#[test]
fn what_a_callback_writes_reaches_the_replica_too() {
    let primary = crate::neighbours::beside_neighbour("");
    let replica = primary.replica(launch(""));
    let mut c = primary.client();
    must!(c, "CONFIG SET vstate.write in-place");
    for key in ["a", "b"] {
        must!(c, "VSTATE.SET", key, padded("1", 20_000));
    }
    let grown = format!("PUT /more {:?}", "x".repeat(9000));
    for (rule, command) in [
        ("set a VSTATE.EDIT a ANY PUT /a 333", "VSTATE.EDIT a ANY PUT /a 22"),
        ("set a VSTATE.EDIT a ANY PUT /a 4444", &format!("VSTATE.EDIT a ANY {grown}")),
        (
            "set a VSTATE.EDIT b ANY PUT /a 333",
            "VSTATE.TXN 2 a b EDIT ANY PUT /z 2 EDIT ANY PUT /z 2",
        ),
    ] {
        must!(c, "NEIGHBOUR.ON", rule);
        must!(c, command);
        assert_same(&[&primary, &replica]);
    }
    // As under `native`, the later step has overwritten what the callback wrote.
    assert_eq!(run!(c, "VSTATE.GET b PICK /a PICK /z")[1], "[1 2]");
    assert_eq!(run!(c, "VSTATE.GET a PICK /a")[1], "[4444]");
}

#[test]
fn a_write_that_the_server_rejects_leaves_the_replica_unchanged_too() {
    let primary = crate::neighbours::beside_neighbour("");
    let replica = primary.replica(launch(""));
    let mut c = primary.client();
    must!(c, "CONFIG SET vstate.write in-place");
    must!(c, "VSTATE.SET k", padded("1", 20_000), "EXAT 4000000000");
    let before = c.snapshot();
    must!(c, "NEIGHBOUR.FILTER no-such-option");
    let grown = format!("VSTATE.EDIT k ANY PUT /a {:?} EX 900", "x".repeat(9000));
    run!(c, grown).assert_error("ERR nothing was written: the server rejected the SET");
    assert_eq!(run!(c, "WAIT 1 0"), ":1");
    assert_eq!([c.snapshot(), replica.client().snapshot()], [before.clone(), before]);
}
