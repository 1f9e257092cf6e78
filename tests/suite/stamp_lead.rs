//! What an operator sees when a stored version pulls the stamps ahead of the clock.

use testkit::{Server, frame, now_ms, run, tsid};

const HOUR_MS: i64 = 3_600_000;

#[test]
fn a_jump_is_logged_once_and_its_lead_shows_in_info() {
    let server = Server::start();
    let mut c = server.client();
    let jumps = || server.log().matches("ms ahead of its clock").count();
    run!(c, "VSTATE.CAS k ANY {}").ok_version();
    assert!(c.stat("vstate", "vstate_stamp_lead_ms") <= 1);
    assert_eq!(jumps(), 0);

    let ahead = now_ms() + HOUR_MS;
    for step in 0..20 {
        assert_eq!(run!(c, "SET k", frame(tsid(ahead + 2 * step, 0), r#"{"a":1}"#)), "+OK");
        run!(c, "VSTATE.CAS k ANY {}").ok_version();
    }
    let (before, lead, after) = (now_ms(), c.stat("vstate", "vstate_stamp_lead_ms"), now_ms());
    assert!((ahead + 39 - after..=ahead + 39 - before).contains(&lead), "{lead}");
    assert_eq!(jumps(), 1);
}

#[test]
fn after_a_restart_a_new_lease_can_have_a_lower_version_but_never_a_lower_count() {
    let mut server = Server::with("appendonly yes\nappendfsync always");
    let acquire = |server: &Server| {
        let mut c = server.client();
        let reply = run!(c, "VSTATE.TXN 2 lease tokens CAS ABSENT {} PX 90000 COUNT lease");
        assert_eq!(run!(c, "DEL lease"), ":1");
        (reply[1].ok_version(), reply[2][1].number())
    };
    let ahead = frame(tsid(now_ms() + HOUR_MS, 0), r#"{"a":1}"#);
    assert_eq!(run!(server.client(), "SET k", ahead), "+OK");
    run!(server.client(), "VSTATE.CAS k ANY {}").ok_version();
    let (old_version, old_count) = acquire(&server);
    server.restart();
    let (new_version, new_count) = acquire(&server);
    assert!(new_version < old_version && new_count > old_count);
}
