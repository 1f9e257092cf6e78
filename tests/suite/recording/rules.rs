//! The config, and `VSTATE.FEED`.

use super::{RESET, Tail, counts, recording, set_rules};
use crate::acl::user;
use std::panic::catch_unwind;
use testkit::{Server, module_path, must, run, words};

#[test]
fn without_a_rule_nothing_is_recorded() {
    let server = Server::start();
    let mut c = server.client();
    assert_eq!(run!(c, "CONFIG GET vstate.feeds")[1], "");
    must!(c, "CONFIG SET vstate.feeds", b" ");
    must!(c, "VSTATE.SET k {}");
    assert_eq!(c.pipeline(&[words!("VSTATE.FEED k"), words!("DBSIZE")]), ["nil", ":1"]);
    assert_eq!(counts(&mut c), [0; 3]);
}

#[test]
fn a_bad_rule_is_refused_with_its_number_and_the_rules_in_force_stay() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    for (rules, cause) in [
        ("a: a 1mb new b: b 1mb", "rule 2: expected four words"),
        ("a:* a 1mb new", "rule 1: its prefix ends in *"),
        ("a: a 1mb new b: b lots new", "rule 2: its third word must be the stream's size"),
        ("a: a 1mb old", "rule 1: its fourth word must be new or changes"),
        ("a: a 1mb new b: b 1mb new a:b c 1mb new", "rule 3: its prefix overlaps that of rule 1"),
    ] {
        run!(c, "CONFIG SET vstate.feeds", rules.as_bytes()).assert_error_among(&[cause]);
    }
    // The server takes a good value back when another config of the same command is bad.
    run!(c, "CONFIG SET vstate.feeds", b"a: a 1mb new", "vstate.write no").assert_error("ERR");
    assert_eq!(run!(c, "CONFIG GET vstate.feeds")[1], "k feed 1gb new");
    must!(c, r#"SET k {"@v":5}"#);
    assert_eq!(tail.shown(&mut c), ["key k op create version 5 more 0 new {}"]);
    assert_eq!(run!(c, "DBSIZE"), ":2");
}

#[test]
fn a_server_does_not_start_with_a_rule_that_it_cannot_keep() {
    let can_record = Server::start().can_record();
    for (config, cause) in [
        ("vstate.feeds \"k feed 1mb new k2 feed 1mb new\"", "rule 2: its prefix overlaps"),
        (
            "vstate.feeds \"k feed 1mb new\"\nrename-command XTRIM \"\"",
            "rule 1: recording needs XADD",
        ),
    ] {
        let failure = catch_unwind(|| drop(Server::with(config))).unwrap_err();
        let log = failure.downcast_ref::<String>().unwrap();
        let cause = if can_record { cause } else { "rule 1: recording needs Redis 7.2.4" };
        assert!(log.contains("the server exited") && log.contains(cause), "{log}");
    }
}

#[test]
fn rules_survive_a_rewrite_and_a_restart() {
    let (mut server, rules) = (Server::start(), "svc: feed:svc 64mb new\r\n  'ż# feed 1g changes");
    if !set_rules(&server, rules) {
        return;
    }
    must!(server.client(), "CONFIG REWRITE");
    let rewritten = std::fs::read_to_string(server.path("server.conf")).unwrap();
    let line = rewritten.lines().find(|line| line.starts_with("vstate.feeds"));
    server.launch.config = line.unwrap().to_owned();
    server.restart();
    let mut c = server.client();
    assert_eq!(run!(c, "CONFIG GET vstate.feeds")[1], rules);
    must!(c, r#"SET 'ż#1 {"@v":5}"#);
    let shown = Tail::of("feed").shown(&mut c);
    assert_eq!(shown, [RESET, r#"key 'ż#1 op create version 5 more 0 new {}"#]);
}

#[test]
fn feed_names_the_stream_of_a_key_or_a_prefix() {
    let server = Server::start();
    if !set_rules(
        &server,
        "svc: feed:svc 64mb new run: feed:run 64mb changes job: feed:run 64mb new",
    ) {
        return;
    }
    let mut c = server.client();
    for (key, stream) in [
        ("svc:", "feed:svc"),
        ("svc:eu:1", "feed:svc"),
        ("run:1", "feed:run"),
        ("job:", "feed:run"),
        ("svc", "nil"),
        ("", "nil"),
        ("feed:svc", "nil"),
    ] {
        assert_eq!(run!(c, "VSTATE.FEED", key.as_bytes()), stream, "{key}");
    }
}

#[test]
fn a_stream_gets_a_reset_when_it_gains_or_loses_a_prefix_and_not_otherwise() {
    let Some((server, mut c, mut tail)) = recording("", "new") else { return };
    for (rules, resets) in [
        ("k feed 1gb new", 0),
        ("a other 1mb new k feed 2mb changes", 0),
        ("k feed 2mb new l feed 2mb new", 1),
        ("k feed 2mb new", 1),
        ("", 1),
        ("", 0),
        ("k feed 2mb new", 1),
    ] {
        assert!(set_rules(&server, rules));
        assert_eq!(tail.shown(&mut c), vec![RESET; resets], "{rules}");
        must!(c, "VSTATE.SET k {}");
        assert_eq!(tail.read(&mut c).len(), usize::from(!rules.is_empty()), "{rules}");
    }
}

#[test]
fn a_rule_holds_from_the_middle_of_a_multi() {
    let Some((_server, mut c, mut tail)) = recording("", "new") else { return };
    let rules = |text: &str| words!("CONFIG SET vstate.feeds", text.as_bytes());
    let set = |key: &str| words!("SET", key, r#"{"@v":5}"#);
    c.must_multi(&[set("k1"), rules("l second 1mb new"), set("k2"), set("l1")]);
    assert_eq!(tail.shown(&mut c), [RESET]);
    let shown = Tail::of("second").shown(&mut c);
    assert_eq!(shown, [RESET, "key l1 op create version 5 more 0 new {}"]);
}

#[test]
fn an_unload_ends_a_feed_with_a_reset_and_a_load_begins_it_with_one() {
    let Some((server, mut c, mut tail)) = recording("enable-module-command yes", "new") else {
        return;
    };
    let unload = words!("MODULE UNLOAD vstate");
    c.multi(&[words!("SET k {}"), unload.clone()])[1].assert_error("ERR");
    assert!(server.log().contains("a feed's records are waiting"));
    assert_eq!(tail.read(&mut c).len(), 1);
    c.must(&unload);
    assert_eq!(tail.shown(&mut c), [RESET]);
    must!(c, r#"SET k {"@v":5}"#);
    let path = module_path().as_os_str().as_encoded_bytes();
    must!(c, "MODULE LOADEX", path, "CONFIG vstate.feeds", b"k feed 1gb new");
    tail.await_reset(&mut c);
    must!(c, "SETRANGE k 6 6");
    assert_eq!(tail.shown(&mut c), ["key k op update version 6 previous 5 more 0 new {}"]);
}

#[test]
fn a_shutdown_is_no_unload() {
    let Some((mut server, ..)) = recording("", "new") else { return };
    must!(server.client(), "CONFIG SET vstate.write native");
    assert!(server.shut_down());
    assert!(!server.log().contains("unload resets"), "{}", server.log());
}

#[test]
fn a_writer_needs_no_right_to_the_stream_and_gains_none() {
    let Some((server, mut c, mut tail)) = recording("", "new") else { return };
    must!(c, r#"SET k {"@v":5,"secret":1}"#);
    let mut writer =
        user(&server, "+set +del +append +xrange +eval +vstate.set +vstate.feed %W~k*");
    let writes = ["APPEND k x", "SET k {}", "VSTATE.SET k {}", "DEL k"];
    let replies = writer.pipeline(&writes.map(|write| words!(write)));
    assert!(
        replies.iter().all(|reply| !reply.is_failure() && !reply.to_string().contains("secret"))
    );
    assert_eq!(tail.read(&mut c).len(), 5);
    run!(writer, "XRANGE feed - +").assert_error("NOPERM");
    run!(writer, "VSTATE.FEED k").assert_error("NOPERM");
}
