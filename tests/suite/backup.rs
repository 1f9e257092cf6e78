//! What a restore from an old backup does to versions, receipts, feeds and waiters.

use crate::wait::waiter;
use testkit::{Follower, Server, must, run, words};

#[test]
fn all_goes_back_together_and_later_versions_match_nothing() {
    let mut server = Server::with("enable-debug-command yes");
    let mut c = server.client();
    let add = |operation: i32| {
        words!("VSTATE.TXN 3 k feed", operation, "EDIT ANY INCR /n 1 LOG NEW ONCE 900000")
    };
    let saved = c.call(&add(1));
    must!(c, "SAVE");
    let lost = c.call(&add(2));
    let (old, newer) = (saved[1].ok_version(), lost[1].ok_version());

    // A waiter outlives a restore only where the server does, as on a replica that resyncs.
    let mut waiter = waiter(&server, 0, &format!("k {newer} 0"));
    assert_eq!(run!(c, "DEBUG RELOAD NOSAVE"), "+OK");
    assert_eq!(waiter.receive(), format!("[STALE {old}]"));

    server.restart();
    let mut c = server.client();
    assert_eq!(run!(c, "VSTATE.CHECK k", old), format!("[OK {old}]"));
    assert_eq!(run!(c, "VSTATE.CAS k", newer, "{}"), format!("[STALE {old}]"));
    assert_eq!(c.call(&add(1)), saved);
    assert!(c.call(&add(2))[1].ok_version() > newer);

    // A follower who had the lost record finds that the next one doesn't follow from it.
    let unseen = run!(c, "XRANGE feed", format!("({}", lost[2][1]), "+");
    assert_eq!(unseen[0][1].field("previous").unwrap().number(), old);
    assert_eq!(Follower::replay(&run!(c, "XRANGE feed - +")).entry("k"), run!(c, "VSTATE.GET k"));
}
