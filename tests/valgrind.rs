//! Random traffic, waits and an unload under valgrind. It needs a server whose allocator valgrind
//! can replace, such as Debian's, so it stands apart from the suite.

use testkit::{
    Documents, Launch, Natives, Server, c_library, eventually, must, random_traffic, run, scale,
    words,
};

fn under_valgrind(config: &str) -> Server {
    let dir = tempfile::tempdir().unwrap();
    let preload = format!(
        "LD_PRELOAD={}",
        c_library("sized_free", "SIZED_FREE=sdallocx", dir.path()).display()
    );
    let valgrind = "valgrind --trace-children=yes --soname-synonyms=somalloc=*jemalloc* --keep-debuginfo=yes --num-callers=40 --leak-check=full --show-leak-kinds=definite,indirect";
    let launch =
        Launch::new(&format!("enable-module-command yes\njemalloc-bg-thread no\n{config}"));
    launch.under(&valgrind.split(' ').collect::<Vec<_>>()).under(&["env", &preload]).start_in(dir)
}

#[test]
fn without_a_rule() {
    let server = under_valgrind("");
    let mut c = server.client();
    for seed in 0..10 {
        let waits = [
            "a ABSENT 0 GET",
            "b ABSENT 1",
            "untouched ABSENT 0",
            "c 5 0 GET",
            "d PRESENT 0",
            "c ANY 0 IF /a NE 1 PICK /a",
        ];
        c.must_pipeline(&[
            words!("FLUSHALL"),
            words!(r#"SET c {"@v":5} EX 900"#),
            words!("SET d x PX 50"),
        ]);
        let mut waiters = waits.map(|_| server.client());
        waiters
            .iter_mut()
            .zip(waits)
            .for_each(|(waiter, args)| waiter.send(&words!("VSTATE.WAIT", args)));
        let mut tracking = server.client();
        tracking.must_pipeline(&[words!("HELLO 3"), words!("CLIENT TRACKING ON")]);
        tracking.send(&words!("VSTATE.MWAIT 3 a b c ABSENT ABSENT 5 0 GET"));
        must!(c, "CONFIG SET vstate.write", ["native", "in-place"][seed as usize % 2]);
        random_traffic(&mut c, seed, scale(1_000, 20_000));
        // The traffic may have left it low.
        must!(c, "CONFIG SET vstate.max-work 512mb");
        run!(
            c,
            "VSTATE.CAS large ANY",
            format!(r#"{{"a":"{}"}}"#, "x".repeat(testkit::LARGE)),
            "EX 9"
        )
        .ok_version();
        assert_eq!(run!(c, "VSTATE.TXN 2 large feed EDIT ANY INCR /n 1 GET LOG NEW OLD")[0], "OK");
    }
    must!(c, "CONFIG SET vstate.validate shape");
    c.must_pipeline(&Documents::new(1).expiring().writes(scale(300, 20_000)));
    for changes in ["6,1,2:77;8,0,3:abc;", "0,14,0:;", "6,1,1:6;13,2,0:;", "6,1,99999:6;"] {
        must!(c, r#"SET k {"@v":5,"a":1}"#);
        let reply = run!(c, "VSTATE.SPLICE k 5 14", changes);
        assert_eq!(reply == "+OK", changes.starts_with("6,1,2") || changes.starts_with('0'));
    }
    assert!(c.stat("vstate", "vstate_splices") > 100);
    assert_no_invalid_access_and_no_block_left(server);
}

/// On Valkey 8.1 the module learns of a new key from a command filter.
#[test]
fn with_a_rule_and_several_databases() {
    record("databases 2");
}

/// Here it learns from an event, as it does on Redis.
#[test]
fn with_a_rule_and_one_database() {
    record("databases 1");
}

fn record(config: &str) {
    let server = under_valgrind(&format!("maxmemory-policy allkeys-random\n{config}"));
    let (mut c, mut waiter) = (server.client(), server.client());
    must!(c, r#"SET outside {"@v":3}"#);
    let mut natives = Natives::new(1, run!(c, "DUMP outside").bytes());
    let mut documents = Documents::new(1).expiring();
    waiter.send(&words!("VSTATE.WAIT untouched ABSENT 0"));
    for round in 0..scale(8, 200) {
        let mode = ["new", "changes"][round / 2 % 2];
        let rules =
            format!("{{b}} {{b}}recorded 100kb {mode} a feed 1mb changes {round} feed 1mb new");
        must!(
            c,
            "CONFIG SET vstate.write",
            ["native", "in-place"][round % 2],
            "vstate.feeds",
            rules.as_bytes()
        );
        for _ in 0..60 {
            _ = c.pipeline(&[natives.burst(), natives.burst(), documents.writes(1)].concat());
        }
        random_traffic(&mut c, round as u64, 200);
        must!(c, "CONFIG SET vstate.max-work 512mb vstate.validate shape");
        let upsets = ["CONFIG SET maxmemory 1", "SWAPDB 0 1", "FLUSHALL", "DEL {b}recorded"];
        _ = c.pipeline(&[
            words!(upsets[round % 4]),
            words!("PING"),
            words!("CONFIG SET maxmemory 0"),
        ]);
    }
    assert!(c.stat("vstate", "vstate_feed_records") > 1000 && c.stat("stats", "evicted_keys") > 0);
    drop(waiter);
    assert_no_invalid_access_and_no_block_left(server);
}

fn assert_no_invalid_access_and_no_block_left(mut server: Server) {
    let mut c = server.client();
    eventually("the module unloads", || run!(c, "MODULE UNLOAD vstate") == "+OK");
    assert!(server.shut_down());

    let log = server.log();
    assert!(
        log.contains("total heap usage") && !log.contains("usage: 0 allocs"),
        "valgrind saw no allocation:\n{log}"
    );
    // Each report is a paragraph. The server has a few of its own.
    let reports: Vec<_> = log
        .split("== \n")
        .filter(|report| report.contains("libvstate") && report.contains("  by 0x"))
        .collect();
    assert!(reports.is_empty() && !log.contains("Invalid "), "{log}");
    println!(
        "{}",
        log.lines()
            .filter(|line| line.contains("total heap usage")
                || line.contains("SUMMARY")
                || line.contains(" lost: "))
            .collect::<Vec<_>>()
            .join("\n")
    );
}
