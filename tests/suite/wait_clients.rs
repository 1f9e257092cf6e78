//! Waiters whose clients are special: restricted, caching or subscribed.

use crate::acl::user;
use crate::wait::{ENTRY, blocked_in};
use testkit::{Client, Reply, Server, must, run, words};

const WAITS: [&str; 2] = ["WAIT k 5 0 GET", "MWAIT 2 other k ABSENT 5 0 GET"];

pub fn tracking(mut c: Client) -> Client {
    must!(c, "HELLO 3");
    assert_eq!(run!(c, "CLIENT TRACKING ON"), "+OK");
    c
}

pub fn reply_after_pushes(c: &mut Client) -> Reply {
    std::iter::repeat_with(|| c.receive()).find(|reply| !matches!(reply, Reply::Push(_))).unwrap()
}

#[test]
fn a_user_who_has_lost_a_right_meanwhile_gets_no_payload() {
    let server = Server::start();
    let mut c = server.client();
    for wait in WAITS {
        for (change, allowed) in
            [("resetkeys ~other", false), ("-vstate.wait -vstate.mwait", false), ("-get", true)]
        {
            for prepare in [|c| c, tracking] {
                must!(c, ENTRY);
                let mut waiter = blocked_in(&server, prepare(user(&server, "+@all ~*")), wait);
                must!(c, "ACL SETUSER u", change);
                must!(c, r#"VSTATE.SET k {"secret":1}"#);
                let reply = reply_after_pushes(&mut waiter);
                assert_eq!(
                    (reply.to_string().contains("secret"), reply.is_error("NOPERM")),
                    (allowed, !allowed),
                    "{reply}"
                );
            }
        }
    }
}

#[test]
fn a_caching_client_hears_of_the_write_after_the_one_that_woke_it() {
    let server = Server::start();
    let mut c = server.client();
    for (wait, change) in WAITS.iter().flat_map(|wait| [(wait, "VSTATE.SET k {}"), (wait, "DEL k")])
    {
        must!(c, ENTRY);
        let mut waiter = blocked_in(&server, tracking(server.client()), wait);
        must!(c, change);
        assert!(!reply_after_pushes(&mut waiter).is_error(""));
        must!(c, "VSTATE.SET k {}");
        waiter.send(&words!("PING"));
        // Redis 7.0 can't be made to, which the manual says.
        let next = if server.redis_version() >= (7, 2) { ">[[k]]" } else { "+PONG" };
        assert_eq!(waiter.receive(), next, "{wait} after {change}");
        c.await_waiters(0);
    }
}

#[test]
fn a_caching_client_times_out_and_sleeps_like_any_other() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, ENTRY);
    let mut waiter = tracking(server.client());
    assert_eq!(run!(waiter, "VSTATE.WAIT k 5 1"), "nil");
    let mut waiter = blocked_in(&server, waiter, "WAIT k ANY 0 IF /a NE 2");
    c.must_pipeline(&[words!("DEL k"), words!("PING")]);
    crate::wait::assert_asleep(&mut c, 1);
    must!(c, "LPUSH k x");
    reply_after_pushes(&mut waiter).assert_error("WRONGTYPE");
    assert_eq!(run!(waiter, "PING"), "+PONG");
}

#[test]
fn a_subscribed_client_is_answered_and_leaves_no_waiter() {
    let server = Server::start();
    let (mut c, mut subscriber) = (server.client(), server.client());
    must!(subscriber, "HELLO 3");
    must!(subscriber, "SUBSCRIBE news");
    let reply = run!(subscriber, "VSTATE.WAIT k ABSENT 1");
    assert!(reply == "nil" || reply.is_error("ERR the server can't block this client"), "{reply}");
    assert_eq!(run!(subscriber, "VSTATE.WAIT k PRESENT 1"), "[MISSING nil]");
    c.await_waiters(0);
}
