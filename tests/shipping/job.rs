//! What a server on another platform is put through. A new command gets a line here.

use testkit::{Follower, Server, frame, must, run, words};

pub fn run_on(server: &Server) {
    let (mut c, mut waiter) = (server.client(), server.client());

    // Long enough for code that works in blocks, and with bytes whose sign differs by processor.
    let notes = r#"é \"}] "#.repeat(500);
    let job = |status: &str| format!(r#"{{"notes":["{notes}"],"status":"{status}"}}"#);

    let queued = run!(c, "VSTATE.SET job", job("queued").into_bytes(), "EX 900").number();
    assert_eq!(run!(c, "VSTATE.GET job"), format!("[{queued} {}]", job("queued")));

    let running =
        run!(c, "VSTATE.CAS job", queued, job("running").into_bytes(), "KEEPTTL").ok_version();
    assert!(running > queued);
    let refused = run!(c, "VSTATE.CAS job", queued, "{} GET");
    assert_eq!(refused, format!("[STALE {running} {}]", job("running")));

    let done = run!(c, "VSTATE.PATCH job", running, r#"{"status":"done"}"#).ok_version();
    assert_eq!(run!(c, "GET job").bytes(), frame(done, &job("done")));
    assert!((1..=900).contains(&run!(c, "TTL job").int()));
    run!(c, r#"VSTATE.PATCH job ANY {"status":}"#)
        .assert_error("BADJSON the patch is not valid JSON");

    assert_eq!(run!(c, "VSTATE.WAIT job", done, 1), "nil");
    waiter.send(&words!("VSTATE.WAIT job", done, "0 GET"));
    c.await_waiters(1);

    let txn = words!(
        "VSTATE.TXN 4 job index counts receipt CAS",
        done,
        r#"{"n":0} INDEX job COUNT runs INTO /n ONCE 900000"#
    );
    let committed = c.call(&txn);
    let counted = committed[1].ok_version();
    assert_eq!(committed, format!("[OK [OK {counted}] [OK nil] [OK 1] [OK nil]]"));
    assert_eq!(waiter.receive(), format!(r#"[STALE {counted} {{"n":1}}]"#));
    assert_eq!(c.call(&txn), committed);
    let refused = run!(c, "VSTATE.TXN 2 other job CAS ABSENT {} DEL", done);
    assert_eq!(refused, format!("[REFUSED [OK nil] [STALE {counted}]]"));
    assert_eq!(run!(c, "MGET index other"), "[job nil]");

    must!(c, "VSTATE.SET job", job("queued").into_bytes());
    waiter.send(&words!(r#"VSTATE.MWAIT 2 job other ANY ANY 0 IF /status NE "done" PICK /cost"#));
    c.await_waiters(1);
    let edit = r#"EDIT PRESENT IF /status EQ "queued" PUT /status "done" INCR /cost 0.10"#;
    let edited = run!(c, "VSTATE.TXN 2 job feed", edit, "LOG PICK /status")[1].ok_version();
    assert_eq!(waiter.receive(), format!("[[job UNMET {edited} [0.10]]]"));
    assert_eq!(run!(c, "XRANGE feed - +")[0][1].field("/status").unwrap(), &r#""done""#);
    let renewed = run!(c, "VSTATE.RENEW job", edited, "EX 900 PICK /notes/0");
    assert_eq!(renewed, format!(r#"[OK {edited} ["{notes}"]]"#));

    let ruled = run!(c, "CONFIG SET vstate.feeds", b"job recorded 1mb changes");
    assert_eq!(ruled == "+OK", server.can_record());
    assert_eq!(run!(c, "VSTATE.FEED job"), if ruled == "+OK" { "recorded" } else { "nil" });
    if ruled == "+OK" {
        let mut follower = Follower::snapshot(&mut c, "job");
        must!(c, "VSTATE.EDIT job PRESENT INCR /cost 1");
        follower.apply(run!(c, "XRANGE recorded - +").items());
        assert_eq!(
            (follower.entry("job"), follower.seen["changes"]),
            (run!(c, "VSTATE.GET job"), 1)
        );
    }

    assert_eq!(c.stat("vstate", "vstate_internal_errors"), 0);
}
