//! `MAXBYTES`.

use testkit::{Client, Launch, Server, must, run, words};

const LIMIT: i64 = 2 << 20;

fn usage(c: &mut Client) -> i64 {
    run!(c, "MEMORY USAGE feed SAMPLES 0").int()
}

#[test]
fn a_feed_stays_near_its_size_whatever_its_records_and_so_does_the_replicas() {
    let primary = Server::start();
    let replica = primary.replica(Launch::new(""));
    let mut c = primary.client();
    for len in [20_000, 300, 100_000, 2000] {
        let payload = format!(r#"{{"a":"{}"}}"#, "x".repeat(len));
        let write = words!("VSTATE.TXN 2 k feed CAS ANY", payload, "LOG NEW MAXBYTES", LIMIT);
        for _ in 0..20 {
            c.must_pipeline(&vec![write.clone(); LIMIT as usize / len / 10]);
            assert!(usage(&mut c) < LIMIT * 3 / 2, "{len}: {}", usage(&mut c));
        }
        assert!(usage(&mut c) > LIMIT / 2, "{len}: {}", usage(&mut c));
    }
    primary.sync(&replica);
    assert!(run!(replica.client(), "XRANGE feed - +") == run!(c, "XRANGE feed - +"));
}

#[test]
fn a_transactions_own_records_stay_unless_maxlen_takes_them() {
    let server = Server::start();
    let mut c = server.client();
    for (options, left) in
        [("MAXBYTES 1", ":2"), ("MAXBYTES 1", ":2"), ("MAXBYTES 900000 MAXLEN 1", ":1")]
    {
        must!(c, "VSTATE.TXN 3 a b feed CAS ANY {} CAS ANY {} LOG", options);
        assert_eq!(run!(c, "XLEN feed"), left);
    }
    let id = run!(c, "VSTATE.TXN 1 feed EMIT FIELD f v MAXBYTES 1")[1][1].to_string();
    assert_eq!(run!(c, "XRANGE feed - +"), format!("[[{id} [f v]]]"));
}

#[test]
fn a_size_that_is_bad_or_can_not_be_kept_is_an_error() {
    let server = Server::with("rename-command XTRIM \"\"");
    let mut c = server.client();
    for (options, complaint) in [
        ("MAXBYTES 0", "syntax error: expected an integer from 1 up after MAXBYTES"),
        ("MAXBYTES 1mb", "syntax error: expected an integer from 1 up after MAXBYTES"),
        ("MAXBYTES 5 MAXBYTES 5", "syntax error: repeated"),
        ("MAXBYTES 5", "nothing was written: vstate needs the XTRIM command"),
    ] {
        run!(c, "VSTATE.TXN 2 k feed CAS ANY {} LOG", options)
            .assert_error(&format!("ERR {complaint}"));
    }
    assert_eq!(run!(c, "DBSIZE"), ":0");
}

#[test]
fn neither_unacknowledged_records_nor_long_names_make_it_remove_too_much() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, "XGROUP CREATE feed group $ MKSTREAM");
    let write = words!("VSTATE.TXN 1 feed EMIT MAXBYTES 200000 FIELD f", "x".repeat(100));
    for _ in 0..40 {
        c.must_pipeline(&vec![write.clone(); 500]);
        must!(c, "XREADGROUP GROUP group reader STREAMS feed >");
    }
    let len = run!(c, "XLEN feed").int();
    assert!((1200..2400).contains(&len), "{len}");
    // Nor do the small records that are left hide larger ones.
    (0..150).for_each(|_| {
        must!(c, "VSTATE.TXN 1 feed EMIT MAXBYTES 200000 FIELD f", "x".repeat(20_000))
    });
    let len = run!(c, "XLEN feed").int();
    assert!((5..20).contains(&len), "{len}");

    for index in 0..600 {
        must!(c, "VSTATE.TXN 1 named EMIT MAXBYTES 1000000 FIELD", "n".repeat(5000), "1");
        assert!(run!(c, "XLEN named").int() > index.min(100));
    }
}
