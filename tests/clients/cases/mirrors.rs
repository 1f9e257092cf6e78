//! What a mirror holds and tells its listener, and how it ends.

use super::assert_ending;
use crate::watcher::{FEED, PREFIX, Subject, Watcher, database, key, padded, recording};
use serde_json::json;
use testkit::{Client, Launch, Server, eventually, must, run, words};

/// The groups run side by side.
pub const CASES: &[&[fn(Subject)]] = &[
    &[
        a_listing_has_every_entry_and_nothing_else,
        each_change_comes_with_its_entry_and_cause,
        changes_are_applied_by_bytes,
        a_transaction_is_one_call,
        a_create_hides_no_expiry_and_no_eviction,
        other_records_in_the_stream_are_passed_over,
        a_write_that_is_also_logged_is_one_change,
        an_undecodable_entry_is_reported_until_it_is_mended,
        entries_have_the_stores_type,
        it_holds_what_get_gives,
    ],
    &[
        a_slow_listener_gets_every_change_in_order,
        a_listener_that_is_trimmed_past_gets_the_differences,
        the_comparison_notices_a_record_that_is_held_back,
        a_listener_that_throws_ends_the_mirror,
        an_empty_database_needs_no_stream,
        a_rule_can_move_to_another_stream,
    ],
    &[an_emptied_stream_is_a_gap, a_replica_is_not_mirrored],
    &[
        a_mirror_ends_with_its_rule,
        a_stream_of_another_type_ends_the_mirror,
        a_listener_hears_of_a_lasting_error,
    ],
    &[cancelling_and_closing_end_its_commands, a_wrong_address_fails, it_ends_during_an_outage],
];

/// A server whose stream has begun, and which has the entry "a".
pub fn start(write: &str) -> (Server, Client) {
    let server = Server::with(&recording(write));
    let mut client = database(&server);
    must!(client, "VSTATE.SET", key("a"), padded(0));
    (server, client)
}

fn set_rules(client: &mut Client, rules: &str) {
    must!(client, "CONFIG SET vstate.feeds", rules.as_bytes());
}

/// A mirror whose listener is being held in its second call, which tells of "held".
pub fn held(store: Subject, server: &Server) -> Watcher {
    let mut mirror = store.begin(server.port, json!({"hold": true}));
    assert_eq!(mirror.told(), ["create a"]);
    mirror.send(json!({"go": true}));
    mirror.ready();
    must!(database(server), "VSTATE.SET", key("held"), "{}");
    assert_eq!(mirror.told(), ["create held"]);
    mirror
}

/// Lets the listener return, and gives its next call.
pub fn go(mirror: &mut Watcher) -> Vec<String> {
    mirror.send(json!({"go": true}));
    mirror.told()
}

pub fn a_prefix_without_a_rule_is_refused(store: Subject) {
    for launch in [Launch::new(""), Launch::new("").without_module()] {
        let server = launch.start();
        store.begin(server.port, json!({})).assert_unrecorded(false);
    }
}

fn a_listing_has_every_entry_and_nothing_else(store: Subject) {
    let (server, mut client) = start("native");
    // More than one SCAN gives.
    client.must_pipeline(&Vec::from_iter((0..1200).map(|n| words!("VSTATE.SET", key(n), "{}"))));
    must!(client, "SET", key("legacy"), b"{\r\n  \"n\": 1\r\n}\r\n");
    must!(client, "SET", key("[x]*é"), "{}");
    must!(client, "HSET", key("hash"), "a b");
    must!(client, "VSTATE.SET {b}other {}");
    must!(client, "VSTATE.TXN 2", key("a"), key("receipt"), "EDIT ANY INCR /n 1 ONCE 90000");
    for (prefix, listen, size) in
        [(PREFIX, true, 1203), (PREFIX, false, 1203), (&key("[x]*"), true, 1)]
    {
        let mut mirror = store.mirror(server.port, json!({"key": prefix, "listen": listen}));
        assert_eq!(mirror.difference(&mut client), None);
        assert_eq!(mirror.ask()["entries"].as_object().unwrap().len(), size);
        assert_eq!(mirror.calls.len(), usize::from(listen));
    }
}

fn each_change_comes_with_its_entry_and_cause(store: Subject) {
    let (server, mut client) = start("in-place");
    let (mut mirror, b) = (store.mirror(server.port, json!({})), key("b"));
    let mut step = |command: Vec<Vec<u8>>, expected: &[&str]| {
        client.must(&command);
        expected.iter().for_each(|change| assert_eq!(mirror.told(), [*change]));
        assert_eq!(mirror.difference(&mut client), None);
    };
    step(words!("VSTATE.SET", b, padded(1)), &["create b"]);
    step(words!("VSTATE.TXN 2", b, key("receipt"), "EDIT ANY INCR /n 1 ONCE 90000"), &["update b"]);
    step(words!("DEL", b, key("receipt")), &["delete b removed"]);
    step(words!("SET", b, "{}"), &["create b"]);
    step(words!("PEXPIRE", b, 20), &["delete b expired"]);
    step(words!("SET", b, "{} EX 900"), &["create b"]);
    step(words!("CONFIG SET maxmemory-policy volatile-random maxmemory 1"), &["delete b evicted"]);
}

fn changes_are_applied_by_bytes(store: Subject) {
    for write in ["native", "in-place"] {
        let (server, mut client) = start(write);
        let (a, legacy) = (key("a"), key("legacy"));
        must!(client, "SET", legacy, padded(0));
        let mut mirrors = [true, false].map(|on| store.mirror(server.port, json!({"listen": on})));
        for command in [
            words!("VSTATE.EDIT", a, "PRESENT INCR /n 1000"),
            words!("VSTATE.EDIT", a, r#"PRESENT PUT /név "ü;1,2,3:🦀" INCR /n -999"#),
            words!("VSTATE.EDIT", a, "PRESENT REMOVE /név"),
            words!("SET", legacy, padded(5)),
            words!("APPEND", legacy, b"\n"),
            words!("VSTATE.EDIT", legacy, "PRESENT INCR /n 1"),
            // This keeps the version.
            words!("APPEND", a, b" "),
            words!("VSTATE.EDIT", a, "PRESENT INCR /n 1"),
        ] {
            client.must(&command);
            assert!(mirrors[0].told()[0].starts_with("update"));
            assert_eq!(mirrors[0].difference(&mut client), None);
        }
        mirrors[1].await_equal(&mut client);
        let records = run!(client, "XRANGE", FEED, "- +");
        let short = records.items().iter().filter(|record| record[1].field("changes").is_some());
        assert!(short.count() >= 3, "{records}");
        // A mirror that misapplied them could still be right, by listing again.
        assert!(mirrors[0].calls.iter().all(|call| call["caughtUp"] == true));
    }
}

fn a_transaction_is_one_call(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = store.mirror(server.port, json!({}));
    let [a, b, c] = ["a", "b", "c"].map(key);
    must!(client, "VSTATE.TXN 2", a, b, "EDIT ANY INCR /n 1 EDIT ANY INCR /n 1");
    assert_eq!(mirror.told(), ["create b", "update a"]);

    let edit = words!("VSTATE.EDIT", a, "PRESENT INCR /n 1");
    let [set_b, set_c] = [&b, &c].map(|key| words!("SET", key, "{}"));
    client.must_multi(&[edit.clone(), words!("DEL", b), set_b, set_c, words!("DEL", c), edit]);
    assert_eq!(mirror.told(), ["update a", "update b"]);

    // Longer than the longest page.
    client.must_multi(&Vec::from_iter((0..1100).map(|n| words!("SET", key(n), "{}"))));
    assert_eq!(mirror.told().len(), 1100);
    assert_eq!(mirror.difference(&mut client), None);
}

fn a_create_hides_no_expiry_and_no_eviction(store: Subject) {
    let ((server, mut client), a) = (start("native"), key("a"));
    let [mut mirror, mut quiet] =
        [true, false].map(|on| store.mirror(server.port, json!({"listen": on})));
    // The server runs a pipeline without a pause, so it is the write that finds the expiry.
    let busy = b"for _ = 1, 5e6 do end";
    let mut expire_before = |write: &[Vec<Vec<u8>>]| {
        client
            .must_pipeline(&[&[words!("PEXPIRE", a, 2), words!("EVAL", busy, 0)], write].concat());
    };
    expire_before(&[words!("VSTATE.CAS", a, "ABSENT {}")]);
    assert_eq!(mirror.told(), ["create a", "delete a expired"]);
    expire_before(&[words!("MULTI"), words!("SET", a, "{} NX"), words!("DEL", a), words!("EXEC")]);
    assert_eq!(mirror.told(), ["delete a expired"]);

    must!(client, "SET", a, "{}");
    assert_eq!(mirror.told(), ["create a"]);
    // No command is sure to evict the key that it writes.
    must!(client, "XADD", FEED, "* key", a, "op delete cause evicted more 1");
    must!(client, "SET", a, padded(1));
    assert_eq!(mirror.told(), ["create a", "delete a evicted"]);
    assert_eq!(mirror.difference(&mut client), None);
    quiet.await_equal(&mut client);
}

fn other_records_in_the_stream_are_passed_over(store: Subject) {
    let (server, mut client) = start("in-place");
    set_rules(&mut client, &format!("{PREFIX} {FEED} 64mb changes job: {FEED} 64mb new"));
    let set = |key: &str| words!("SET", key, "{}");
    client.must(&set(&key("eu:1")));
    let mut mirror = store.mirror(server.port, json!({"key": key("eu:")}));
    assert_eq!(mirror.history(), ["create eu:1"]);

    client.must_pipeline(&[set("job:1"), set(&key("us:1"))]);
    must!(client, "XADD", FEED, "* note", b"\xff");
    must!(client, "XADD", FEED, "* key", key("eu:1"), "op restart");
    // The transaction's last record is another prefix's.
    client.must_multi(&[set(&key("eu:2")), set(&key("us:2")), set(&key("eu:3")), set("job:2")]);
    assert_eq!(mirror.told(), ["create eu:2", "create eu:3"]);
    assert_eq!(mirror.difference(&mut client), None);
}

/// A store whose `feed` is the rule's stream adds a record of its own.
fn a_write_that_is_also_logged_is_one_change(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = store.mirror(server.port, json!({}));
    for log in ["LOG NEW", "LOG CHANGES", "LOG"] {
        must!(client, "VSTATE.TXN 2", key("a"), FEED, "EDIT PRESENT INCR /n 1", log);
        assert_eq!(mirror.told(), ["update a"]);
    }
    must!(client, "VSTATE.TXN 2", key("a"), FEED, "DEL PRESENT LOG NEW");
    assert_eq!(mirror.told(), ["delete a removed"]);
    must!(client, "SET", key("b"), "{}");
    assert_eq!(mirror.told(), ["create b"]);
}

fn an_undecodable_entry_is_reported_until_it_is_mended(store: Subject) {
    let (server, mut client) = start("native");
    let [a, binary, text] = ["a", "binary", "text"].map(key);
    let mut broken = padded(0);
    broken[100] = 0xff;
    must!(client, "MSET", binary, broken, text, "words", key("empty"), b"");
    let mut quiet = store.mirror(server.port, json!({"listen": false}));
    let mut mirror = store.begin(server.port, json!({}));
    assert_eq!(
        mirror.told(),
        ["create a", "create binary error", "create empty error", "create text error"]
    );
    mirror.ready();
    let mut step = |command: Vec<Vec<u8>>, expected: &str| {
        client.must(&command);
        assert_eq!(mirror.told(), [expected]);
        assert_eq!(mirror.difference(&mut client), None);
        quiet.await_equal(&mut client);
    };
    step(words!("SETRANGE", binary, 100, &padded(0)[100..101]), "update binary");
    step(words!("APPEND", a, "}"), "update a error");
    step(words!("VSTATE.SET", a, padded(1)), "update a");
    step(words!("DEL", text), "delete text removed error");

    // Each language names a key that isn't UTF-8 in its own way.
    let odd = [PREFIX.as_bytes(), b"\xff"].concat();
    for (command, op) in [(words!("SET", odd, "{}"), "create"), (words!("DEL", odd), "delete")] {
        client.must(&command);
        assert!(mirror.told()[0].starts_with(op));
    }
    assert_eq!(mirror.difference(&mut client), None);
}

fn entries_have_the_stores_type(store: Subject) {
    let (server, mut client) = start("native");
    let account = key("account:1");
    must!(client, "VSTATE.SET", account, r#"{"id":924350378579310534,"balance":7}"#);
    let mut mirror = store.mirror(server.port, json!({"key": key("account:"), "typed": true}));
    assert_eq!(mirror.ask()["entries"][&account]["value"], "924350378579310534 7");
    must!(client, "VSTATE.EDIT", account, r#"PRESENT PUT /balance "much""#);
    assert_eq!(mirror.told(), ["update account:1 error"]);
    assert_eq!(mirror.ask(), json!({"entries": {}, "errors": [account], "caughtUp": true}));
}

/// The stores differ in what they make of these.
fn it_holds_what_get_gives(store: Subject) {
    let (server, mut client) = start("native");
    let odd: [&[u8]; 7] = [
        b"[1]",
        b"5",
        b"null",
        br#""text""#,
        b"\xef\xbb\xbf{}",
        b"{\"a\":\"\xff\"}",
        br#"{"@v":5x"#,
    ];
    for (n, payload) in odd.iter().enumerate() {
        must!(client, "SET", key(n), *payload);
    }
    let held = store.mirror(server.port, json!({"listen": false})).ask();
    for key in (0..odd.len()).map(key) {
        let get = json!({"store": store.name, "op": "get", "key": key, "port": server.port});
        let got = store.driver.begin(get).receive();
        assert_eq!(held["entries"][&key], got["ok"], "{key}");
        let failed = held["errors"].as_array().unwrap().contains(&key.as_str().into());
        assert_eq!(failed, got.get("ok").is_none(), "{key}: {got}");
    }
}

fn a_slow_listener_gets_every_change_in_order(store: Subject) {
    let (server, mut client) = start("in-place");
    let mut mirror = held(store, &server);
    client.must_pipeline(&vec![words!("VSTATE.EDIT", key("a"), "PRESENT INCR /n 1"); 150]);
    assert_eq!(mirror.ask()["entries"][key("a")]["value"]["n"], 0);
    for n in 1..=150 {
        assert_eq!(go(&mut mirror), ["update a"]);
        assert_eq!(mirror.calls.last().unwrap()["changes"][0]["value"]["n"], n);
    }
    assert_eq!(mirror.difference(&mut client), None);
    mirror.send(json!({"go": true}));
}

fn an_emptied_stream_is_a_gap(store: Subject) {
    let (server, mut client) = start("in-place");
    let mut mirror = held(store, &server);
    must!(client, "SET", key("hidden"), "{}");
    must!(client, "XTRIM", FEED, "MAXLEN 0");
    assert_eq!(go(&mut mirror), ["stale"]);
    assert_eq!(go(&mut mirror), ["create hidden"]);

    // This one has no record to start from.
    let mut later = store.mirror(server.port, json!({}));
    must!(client, "DEL", key("hidden"));
    later.await_equal(&mut client);
}

fn a_listener_that_is_trimmed_past_gets_the_differences(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = held(store, &server);
    let before = mirror.ask()["entries"].clone();
    must!(client, "MSET", key("new"), "{}", key("brief"), "{}");
    must!(client, "DEL", key("held"), key("brief"));
    // The version stays, so only the payload tells.
    must!(client, "APPEND", key("a"), b" ");
    must!(client, "XTRIM", FEED, "MAXLEN 1");
    assert_eq!(go(&mut mirror), ["stale"]);
    assert_eq!(mirror.ask(), json!({"entries": before, "errors": [], "caughtUp": false}));
    assert_eq!(go(&mut mirror), ["create new", "delete held", "update a"]);
    assert_eq!(mirror.difference(&mut client), None);

    // A listing is told of even if it finds nothing new.
    must!(client, "XADD", FEED, "* op reset");
    assert_eq!(go(&mut mirror), ["stale"]);
    assert_eq!(go(&mut mirror), [""; 0]);
    mirror.send(json!({"go": true}));
}

/// The mirror says that it has caught up, so only the comparison can tell.
fn the_comparison_notices_a_record_that_is_held_back(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = held(store, &server);
    must!(client, "SET", key("hidden"), "{}");
    assert_eq!(mirror.ask()["caughtUp"], true);
    assert!(mirror.difference(&mut client).is_some_and(|text| text.contains("hidden")));
    assert_eq!(go(&mut mirror), ["create hidden"]);
    assert_eq!(mirror.difference(&mut client), None);
    mirror.send(json!({"go": true}));
}

fn a_listener_that_throws_ends_the_mirror(store: Subject) {
    let (server, _) = start("native");
    let mut first = store.begin(server.port, json!({"hold": true}));
    assert_eq!(first.told(), ["create a"]);
    for (mut mirror, dead) in [(first, false), (held(store, &server), true)] {
        mirror.send(json!({"throw": true}));
        let ending = mirror.answer();
        assert!(ending["error"].is_string() && (ending["dead"] == true) == dead, "{ending}");
    }
}

fn an_empty_database_needs_no_stream(store: Subject) {
    let server = Server::with(&recording("native"));
    let (mut mirror, mut client) = (store.mirror(server.port, json!({})), database(&server));
    assert_eq!(mirror.ask(), json!({"entries": {}, "errors": [], "caughtUp": true}));
    assert_eq!(run!(client, "DBSIZE"), ":0");
    must!(client, "VSTATE.SET", key("a"), "{}");
    mirror.await_equal(&mut client);
    assert_eq!(mirror.history(), ["create a"]);
}

fn a_rule_can_move_to_another_stream(store: Subject) {
    let (server, mut client) = start("in-place");
    let mut mirror = store.mirror(server.port, json!({}));
    set_rules(&mut client, &format!("{PREFIX} elsewhere 64mb new"));
    for name in ["b", "c"] {
        must!(client, "VSTATE.SET", key(name), "{}");
        mirror.await_equal(&mut client);
    }
    assert_eq!(mirror.history(), ["create a", "create b", "create c"]);
}

fn a_mirror_ends_with_its_rule(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = store.mirror(server.port, json!({}));
    set_rules(&mut client, "");
    mirror.assert_unrecorded(true);

    // Also if other records keep the stream from ever being idle.
    let (server, mut client) = start("native");
    let mut mirror = store.mirror(server.port, json!({}));
    set_rules(&mut client, "");
    std::thread::scope(|scope| {
        let ending = scope.spawn(move || mirror.assert_unrecorded(true));
        while !ending.is_finished() {
            must!(client, "XADD", FEED, "* note busy");
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    });
}

fn a_stream_of_another_type_ends_the_mirror(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = store.mirror(server.port, json!({}));
    must!(client, "SET", FEED, "text");
    let ending = mirror.answer();
    assert_ending(&ending, "error", "WRONGTYPE");
    assert_eq!(ending["dead"], true);
}

fn a_listener_hears_of_a_lasting_error(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = store.mirror(server.port, json!({}));
    must!(client, "ACL SETUSER default -xrange");
    assert_eq!(mirror.told(), ["stale"]);
    assert_ending(&mirror.answer(), "error", "xrange");
    assert_eq!(mirror.calls.len(), 2);
}

fn cancelling_and_closing_end_its_commands(store: Subject) {
    let (server, mut client) = start("native");
    for (line, ending) in
        [(json!({}), json!({"cancelled": true})), (json!({"close": true}), json!({"ok": null}))]
    {
        let mut mirror = store.mirror(server.port, json!({}));
        mirror.send(line);
        assert_eq!(mirror.answer(), ending);
    }
    eventually("no connection reads the stream", || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        let clients = run!(client, "CLIENT LIST");
        let mut others = clients.text().lines().filter(|line| !line.contains("cmd=client|list"));
        others.all(|line| !line.contains(" idle=0 ") && !line.contains(" idle=1 "))
    });
}

fn it_ends_during_an_outage(store: Subject) {
    let (mut server, _) = start("native");
    let [mut cancelled, mut closed] = [(); 2].map(|()| store.mirror(server.port, json!({})));
    server.kill();
    cancelled.await_stale();
    closed.await_stale();
    closed.send(json!({"close": true}));
    assert_eq!(closed.answer(), json!({"ok": null}));
    // The second has never caught up.
    for mut mirror in [cancelled, store.begin(server.port, json!({}))] {
        mirror.send(json!({}));
        assert_eq!(mirror.answer(), json!({"cancelled": true}));
    }
}

/// It has a rule, but its primary has none, and so its stream would tell of no change.
fn a_replica_is_not_mirrored(store: Subject) {
    let ((server, mut client), primary) = (start("native"), Server::start());
    must!(database(&primary), "VSTATE.SET", key("theirs"), "{}");
    let mut mirror = store.mirror(server.port, json!({}));
    must!(client, "REPLICAOF 127.0.0.1", primary.port);
    mirror.await_stale();
    primary.sync(&server);
    let ending = store.begin(server.port, json!({"attempts": 2})).answer();
    assert!(ending["error"].is_string(), "{ending}");
    assert_eq!(mirror.ask()["caughtUp"], false);
    let mut client = database(&server);
    must!(client, "REPLICAOF NO ONE");
    mirror.await_equal(&mut client);
}

fn a_wrong_address_fails(store: Subject) {
    let (mut server, _) = start("native");
    server.kill();
    let ending = store.begin(server.port, json!({"attempts": 2})).answer();
    assert!(ending["error"].is_string() && ending["dead"] != true, "{ending}");
}
