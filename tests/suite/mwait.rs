//! Waits on members, and on many keys.

use crate::wait::{assert_asleep, blocked_in, waiter};
use fastrand::Rng;
use testkit::{Server, must, run, words};

#[test]
fn a_waiter_wakes_for_exactly_the_changes_after_which_check_refuses() {
    let server = Server::start();
    let (mut c, mut random) = (server.client(), Rng::with_seed(12));
    let conditions =
        ["/a LT 3", "/a NE 1", "/b/c ABSENT", "/a IN [0,1,2] IF /b PRESENT", "/b/c NE 2"];
    let changes = [
        "EDIT k ANY PUT /a ?",
        "EDIT k ANY PUT /b/c ?",
        "EDIT k ANY REMOVE /b/c",
        r#"SET k {"a":?,"b":{"c":1,"c":2}}"#,
        r#"SET k {"a":?}"#,
        "DEL k ANY",
    ];
    let mut waiters = conditions.map(|_| None);
    let (mut wakes, mut sleeps) = (0, 0);
    for _ in 0..300 {
        let change = random.choice(changes).unwrap().replace('?', &random.u8(..4).to_string());
        let reply = run!(c, format!("VSTATE.{change}"));
        // One of the changes stores `c` twice, and then it can't be edited.
        assert!(
            !reply.is_failure() || reply.is_error("BADJSON the stored payload repeats"),
            "{reply}"
        );
        for (condition, slot) in conditions.iter().zip(&mut waiters) {
            let holds = run!(c, "VSTATE.CHECK k ANY IF", condition).to_string().starts_with("[OK");
            *slot = match (slot.take(), holds) {
                (None, true) => {
                    Some(waiter(&server, 0, &format!("k ANY 0 IF {condition} PICK /a")))
                }
                (Some(mut woken), false) => {
                    assert_eq!(
                        woken.receive(),
                        run!(c, "VSTATE.CHECK k ANY IF", condition, "PICK /a")
                    );
                    wakes += 1;
                    None
                }
                (unchanged, _) => unchanged.inspect(|_| sleeps += 1),
            };
        }
        assert_asleep(&mut c, waiters.iter().flatten().count() as i64);
    }
    assert!(wakes > 100 && sleeps > 100);
}

#[test]
fn mwait_reports_each_key_that_is_not_ok_in_the_keys_order() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, r#"MSET a {"@v":1,"s":0} b {"@v":2,"s":0} c {"@v":3,"s":0}"#);
    let mwait = "MWAIT 4 d c b a ABSENT PRESENT 2 ANY 0 IF /s NE 1 GET";
    let mut waiter = blocked_in(&server, server.client(), mwait);
    must!(c, "VSTATE.EDIT a ANY PUT /other 1");
    assert_asleep(&mut c, 1);
    c.must_multi(&[words!(r#"MSET a {"@v":7,"s":1} d {"@v":8}"#), words!("DEL c")]);
    let expected = r#"[[d EXISTS 8 {}] [c MISSING nil nil] [a UNMET 7 {"s":1}]]"#;
    assert_eq!(waiter.receive(), expected);
    assert_eq!(run!(c, format!("VSTATE.{mwait}")), expected);
    assert_eq!(run!(c, "VSTATE.MWAIT 2 a b 7 2 1"), "nil");
    assert_eq!(c.multi(&[words!("VSTATE.MWAIT 2 a b 7 2 0")]), "[nil]");
}

#[test]
fn an_error_on_one_key_is_the_whole_reply_and_names_the_key() {
    let server = Server::start();
    let mut c = server.client();
    for (change, error) in
        [("LPUSH b x", "WRONGTYPE"), ("SET b text", "BADJSON the stored payload")]
    {
        must!(c, "FLUSHALL");
        let mut waiter =
            blocked_in(&server, server.client(), "MWAIT 2 a b ABSENT ANY 0 IF /s ABSENT");
        c.must_multi(&[words!("SET a {}"), words!(change)]);
        let reply = waiter.receive();
        assert!(reply.is_error(error) && reply.to_string().ends_with("(key 2)"), "{reply}");
    }
}

#[test]
fn any_of_1024_keys_wakes_it_also_by_expiring() {
    let server = Server::with("enable-debug-command yes");
    let mut c = server.client();
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    c.must_pipeline(&(0..1024).map(|key| words!("SET", key, "{}")).collect::<Vec<_>>());
    let keys: String = (0..1024).map(|key| format!("{key} ")).collect();
    let mut waiter = blocked_in(
        &server,
        server.client(),
        &format!("MWAIT 1024 {keys} {} 0", "PRESENT ".repeat(1024)),
    );
    must!(c, "SET 1023 {} PX 30");
    assert_eq!(waiter.receive(), "[[1023 MISSING nil]]");
    c.await_waiters(0);
}

#[test]
fn all_of_a_crowd_wake_though_it_takes_several_batches() {
    let server = Server::start();
    let (mut c, mut waiters) = (server.client(), [(); 40].map(|()| server.client()));
    waiters
        .iter_mut()
        .for_each(|waiter| waiter.send(&words!("VSTATE.MWAIT 2 a b ABSENT ABSENT 0 GET")));
    c.await_waiters(waiters.len());
    let payload = format!("{{{}}}", "x".repeat(1 << 20));
    must!(c, "MSET a", payload, "b {}");
    let [a, b] = [&payload, "{}"].map(crate::legacy::digest);
    for mut waiter in waiters {
        assert!(waiter.receive() == format!("[[a EXISTS {a} {payload}] [b EXISTS {b} {{}}]]"));
    }
}
