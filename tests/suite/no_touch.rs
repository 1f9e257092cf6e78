//! Waiters with `CLIENT NO-TOUCH`, for whom some servers crash if a key is opened as they wake.

use crate::wait::{ENTRY, blocked_in};
use crate::wait_clients::{reply_after_pushes, tracking};
use testkit::{Server, run};

#[test]
fn a_caching_waiter_that_touches_no_key_is_woken() {
    let server = Server::start();
    let mut c = server.client();
    for wait in ["WAIT k 5 0 GET", "MWAIT 2 other k ABSENT 5 0 GET"] {
        assert_eq!(run!(c, ENTRY), "+OK");
        let mut waiter = tracking(server.client());
        // Redis 7.0 has no such mode.
        assert_eq!(run!(waiter, "CLIENT NO-TOUCH ON") == "+OK", server.redis_version() >= (7, 2));
        let mut waiter = blocked_in(&server, waiter, wait);
        let version = run!(c, "VSTATE.SET k {}");
        let reply = reply_after_pushes(&mut waiter).to_string();
        assert!(reply.contains(&format!("STALE {version} {{}}]")), "{reply}");
    }
}
