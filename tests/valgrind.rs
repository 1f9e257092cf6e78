//! Random traffic, waits and an unload under valgrind. It needs a server whose allocator valgrind
//! can replace, such as Debian's, so it stands apart from the suite.

use testkit::{Documents, Launch, eventually, must, random_traffic, run, scale, words};

#[test]
fn the_module_makes_no_invalid_access_and_leaves_no_block() {
    let valgrind = "valgrind --soname-synonyms=somalloc=*jemalloc* --keep-debuginfo=yes --num-callers=40 --leak-check=full --show-leak-kinds=definite,indirect";
    let launch = Launch::new("enable-module-command yes\njemalloc-bg-thread no");
    let mut server = launch.under(&valgrind.split(' ').collect::<Vec<_>>()).start();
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
