//! `VSTATE.SPLICE` as a client sends it.

use super::{launch, splices};
use testkit::{Launch, Server, must, run, words};

const ENTRY: &str = r#"SET k {"@v":5,"a":1} PXAT 4000000000000"#;

#[test]
fn it_replaces_ranges_and_sets_the_deadline_under_either_setting() {
    for write in ["native", "in-place"] {
        let server = Launch { write, ..launch("") }.start();
        let mut c = server.client();
        for (expiry, deadline) in
            [("", -1), ("keepttl", 4_000_000_000_000), ("PXAT 5000000000000", 5_000_000_000_000)]
        {
            must!(c, ENTRY);
            let changes = b"6,1,2:70;8,0,6:\"b\":\0,;12,1,5:\"x;y\";";
            assert_eq!(run!(c, "VSTATE.SPLICE k 5 14", changes, expiry), "+OK");
            assert_eq!(run!(c, "VSTATE.GET k"), "[70 {\"b\":\0,\"a\":\"x;y\"}]");
            assert_eq!(run!(c, "PEXPIRETIME k").int(), deadline);
        }
        must!(c, ENTRY);
        must!(c, "VSTATE.SPLICE k 5 14 6,1,1:6; PXAT 1");
        assert_eq!(run!(c, "EXISTS k"), ":0");
        assert_eq!(c.stat("vstate", "vstate_writes"), 4);
    }
}

#[test]
fn bad_input_gets_an_error_that_names_the_cause_and_changes_nothing() {
    let server = launch("vstate.max-payload 100").within_megabytes(512).start();
    let mut c = server.client();
    c.must_pipeline(&[
        words!(ENTRY),
        words!("MSET legacy {} bad {\"@v\":05}"),
        words!("LPUSH l x"),
    ]);
    let (syntax, bounds) = ("ERR syntax error: expected changes", "ERR a change is out of bounds");
    let cases = [
        ("none 5 14 0,0,0:;", "ERR nothing was spliced: the key is missing"),
        ("k 6 14 6,1,1:7;", "ERR nothing was spliced: the key has another version"),
        ("legacy 0 2 0,0,0:;", "ERR nothing was spliced: the key has another version"),
        ("bad 0 9 0,0,0:;", "ERR nothing was spliced: the key has another version"),
        ("k 5 15 6,1,1:7;", "ERR nothing was spliced: the key has another length"),
        ("l 5 14 6,1,1:7;", "WRONGTYPE"),
        ("k ANY 14 6,1,1:7;", "ERR syntax error: expected a version"),
        ("k -5 14 6,1,1:7;", "ERR syntax error: expected a version"),
        ("k 5 -14 6,1,1:7;", "ERR syntax error: expected the stored length"),
        ("k 5 99999999999999999999 6,1,1:7;", "ERR syntax error: expected the stored length"),
        ("k 5 9223372036854775807 6,1,1:7;", "ERR the length or the result is too large"),
        ("k 5 14 6,1,1:7;14,1,0:;", bounds),
        ("k 5 14 15,0,0:;", bounds),
        ("k 5 14 9999999999999999999,9999999999999999999,0:;", bounds),
        ("k 5 14 6,2,1:7;7,1,0:;", "ERR changes overlap or are out of order"),
        ("k 5 14 9,1,1:b;6,1,1:7;", "ERR changes overlap or are out of order"),
        ("k 5 14 6,1,9999999999999999999:7;", syntax),
        ("k 5 14 6,1,2:7;", syntax),
        ("k 5 14 6,1,1:7", syntax),
        ("k 5 14 -6,1,1:7;", syntax),
        ("k 5 14 06,1,1:7;", syntax),
        ("k 5 14 6,1,1:7; EX 5", "ERR syntax error: expected PXAT"),
        ("k 5 14 6,1,1:7; KEEPTTL PXAT 5", "ERR syntax error: expected PXAT"),
        ("k 5 14 6,1,1:7; PXAT 0", "ERR invalid expire time"),
        (&format!("k 5 14 8,0,200:{};", "x".repeat(200)), "ERR the result is larger"),
        (&format!("k 5 14 {}", "0,0,0:;".repeat(8_000_000)), "ERR too many changes"),
    ];
    let before = c.snapshot();
    for (args, error) in cases {
        run!(c, "VSTATE.SPLICE", args).assert_error(error);
    }
    assert_eq!(c.snapshot(), before);
    assert_eq!((splices(&mut c), c.stat("vstate", "vstate_splice_mismatches")), (0, 0));
}

#[test]
fn it_is_a_write_to_every_acl_and_to_a_replica() {
    let server = launch("").start();
    let splice = "VSTATE.SPLICE k 5 14 6,1,1:6;";
    let reader = "+@all -@write ~*";
    for (rules, allowed) in
        [("+@all ~k", true), ("+@all %W~k", true), ("+@all %R~k", false), (reader, false)]
    {
        must!(server.client(), ENTRY);
        let reply = run!(crate::acl::user(&server, rules), splice);
        assert_eq!((reply == "+OK", reply.is_error("NOPERM")), (allowed, !allowed), "{rules}");
    }
    run!(server.replica(launch("")).client(), splice).assert_error("READONLY");
}

#[test]
fn running_out_of_memory_does_not_stop_a_multi_at_its_splice() {
    let server = Server::with("maxmemory 5mb");
    let mut c = server.client();
    must!(c, r#"SET k {"@v":5,"a":1}"#);
    let replies =
        c.multi(&[words!("SETRANGE filler 9000000 x"), words!("VSTATE.SPLICE k 5 14 6,1,1:6;")]);
    assert_eq!(replies[1], "+OK");
    run!(c, "VSTATE.SPLICE k 6 14 6,1,1:7;").assert_error("OOM");
    run!(c, "EVAL", b"return redis.pcall(unpack(ARGV))", "0 VSTATE.SPLICE k 6 14 6,1,2:77;")
        .assert_error("OOM");
}
