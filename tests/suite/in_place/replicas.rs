//! Replicas that are set up in unusual ways must take a splice as they take the primary's `SET`.

use super::{launch, padded, splices};
use testkit::{eventually, must, now_ms, run};

#[test]
fn a_writable_replica_keeps_a_key_whose_renewal_comes_after_its_old_deadline() {
    let primary = launch("").start();
    let mut c = primary.client();
    // The second edit outgrows the entry's allocation, so even in place the server's `SET` stores it.
    let edits = ["PUT /a 2".to_owned(), format!("PUT /a {:?}", "x".repeat(900))];
    for write in ["native", "in-place"] {
        let replica =
            primary.replica(testkit::Launch { write, ..launch("replica-read-only no\nhz 500") });
        let (mut r, before) = (replica.client(), splices(&mut c));
        // The primary then sends no delete, as it wouldn't while its renewal is on the way.
        must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
        let deadline = loop {
            let deadline = now_ms() + 300;
            for (key, edit) in edits.iter().enumerate() {
                must!(c, "VSTATE.SET", key, padded("1", 2000));
                must!(c, "VSTATE.EDIT", key, "ANY", edit, "PXAT", deadline);
            }
            if now_ms() < deadline {
                break deadline;
            }
        };
        primary.sync(&replica);
        assert!(splices(&mut c) >= before + 2);
        // A key of the replica's own shows when its sweep has passed that deadline.
        must!(r, "SET own x PXAT", deadline.max(now_ms()) + 100);
        eventually("the replica has expired its own key", || r.stat("stats", "expired_keys") > 0);
        assert_eq!(run!(r, "DBSIZE"), ":2", "{write}");
        must!(c, "FLUSHALL");
        must!(c, "VSTATE.SET k", padded("1", 2000));
        must!(c, "VSTATE.EDIT k ANY", edits[1], "PXAT 4000000000000");
        primary.sync(&replica);
        assert_eq!(r.snapshot(), c.snapshot());
        must!(c, "FLUSHALL");
    }
}

#[test]
fn a_replica_that_is_out_of_memory_takes_a_splice_that_a_client_is_refused() {
    let primary = launch("").start();
    let replica = primary.replica(launch("replica-ignore-maxmemory no"));
    let (mut c, mut r) = (primary.client(), replica.client());
    must!(c, "SET k", testkit::frame(5, &padded("1", 2000)));
    primary.sync(&replica);
    must!(r, "CONFIG SET maxmemory 1");
    must!(c, "VSTATE.EDIT k 5 PUT /a 22");
    primary.sync(&replica);
    assert_eq!(run!(r, "VSTATE.GET k PICK /a")[1], "[22]");
    must!(c, "CONFIG SET maxmemory 1");
    run!(c, "VSTATE.SPLICE k 5 9 0,0,0:;").assert_error("OOM");
}

#[test]
fn the_log_names_the_key_that_is_out_of_date_escaped_and_cut_short() {
    let primary = launch("").start();
    let replica = primary.replica(launch("replica-read-only no"));
    let (mut c, mut r) = (primary.client(), replica.client());
    for key in [b"job:\"7\"\n\xff%s".to_vec(), vec![0; 5000]] {
        must!(c, "VSTATE.SET", key, padded("1", 2000));
        primary.sync(&replica);
        must!(r, "DEL", key);
        must!(c, "VSTATE.EDIT", key, "ANY PUT /a 2");
    }
    primary.sync(&replica);
    let (log, end) = (replica.log(), "is out of date here. A replica needs a full resync");
    assert!(log.contains(&format!(r#"the key "job:\"7\"\n\xff%s" {end}"#)), "{log}");
    assert!(log.contains(&format!(r#"the key "{}"... {end}"#, r"\x00".repeat(128))), "{log}");
}
