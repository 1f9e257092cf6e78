//! What a mirror asks of the server.

use super::mirrors::{go, held, start};
use super::{assert_ending, with};
use crate::watcher::{FEED, Subject, Watcher, database, key, recording};
use serde_json::json;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};
use testkit::{Client, Cluster, Launch, PATIENCE, Proxy, Server, eventually, must, words};

/// The groups run side by side.
pub const CASES: &[&[fn(Subject)]] = &[
    &[a_slow_listener_leaves_the_backlog_on_the_server, pages_are_bounded],
    &[a_short_timeout_leaves_an_idle_mirror_alone],
    &[
        a_listing_outlasts_what_the_stream_holds,
        a_mirror_that_is_always_overtaken_says_why_and_pauses,
    ],
];

/// What the server hasn't sent can't be in the mirror's memory.
fn a_slow_listener_leaves_the_backlog_on_the_server(store: Subject) {
    let (server, mut client) = start("native");
    let mut mirror = held(store, &server);
    // 32 MB of records, since no payload is like the one before.
    for letter in ["x", "y"].repeat(160) {
        must!(client, "SET", key("a"), format!(r#"{{"pad":"{}"}}"#, letter.repeat(100_000)));
    }
    for _ in 0..50 {
        assert_eq!(go(&mut mirror), ["update a"]);
    }
    let sent = client.stat("stats", "total_net_output_bytes");
    assert!((5_000_000..12_000_000).contains(&sent), "{sent} bytes were sent");
}

/// How many records or entries the request asks for, if it is for a page.
fn page_length(request: &[u8]) -> Option<usize> {
    let request = String::from_utf8_lossy(request).to_uppercase();
    let lines = Vec::from_iter(request.lines());
    match *lines.get(2)? {
        "VSTATE.MGET" => Some(lines[0][1..].parse::<usize>().ok()? - 1),
        "XREAD" if lines.contains(&"BLOCK") => {
            lines[lines.iter().position(|line| *line == "COUNT")? + 2].parse().ok()
        }
        _ => None,
    }
}

fn pages_are_bounded(store: Subject) {
    let ((server, mut client), (sender, asked)) = (start("native"), channel());
    let note = move |request: &[u8]| page_length(request).is_none_or(|n| sender.send(n).is_ok());
    let proxy = Proxy::faulty(server.port, note, |_| false);
    let burst = |client: &mut Client, round: i32| {
        let set = |n| words!("SET", key(n), format!(r#"{{"n":{round}}}"#));
        client.must_multi(&Vec::from_iter((0..600).map(set)));
    };
    let longest = |mirror: &mut Watcher, client: &mut Client| {
        mirror.await_equal(client);
        asked.try_iter().max().unwrap()
    };
    burst(&mut client, 0);
    let mut mirror = store.mirror(proxy.port, json!({}));
    assert_eq!(longest(&mut mirror, &mut client), 100);

    must!(client, "SET", key("large"), format!(r#"{{"pad":"{}"}}"#, "x".repeat(300_000)));
    assert_eq!(mirror.told(), ["create large"]);
    eventually("pages are short again", || asked.try_iter().last() == Some(8));
    burst(&mut client, 1);
    assert_eq!(longest(&mut mirror, &mut client), (4 << 20) / 300_010);

    must!(client, "DEL", key("large"));
    burst(&mut client, 2);
    assert_eq!(longest(&mut mirror, &mut client), 100);
    eventually("pages are short again", || asked.try_iter().last() == Some(8));
}

/// A busy machine may well cause a timeout, but not at every read.
fn a_short_timeout_leaves_an_idle_mirror_alone(store: Subject) {
    let config = recording("native");
    let [single, primary] = [(); 2].map(|()| Server::with(&config));
    let (replica, cluster) =
        (primary.replica(Launch::new(&config)), Cluster::with(2, false, &config));
    let idle = [
        (&single, json!({})),
        (&cluster.nodes[0], json!({"cluster": true})),
        (&primary, json!({"replicaPort": replica.port})),
    ]
    .map(|(server, arguments)| {
        let mirror = store.mirror(server.port, with(arguments, json!({"clientTimeoutMs": 900})));
        (server, mirror)
    });
    for (server, _) in &idle {
        let mut listed = (i64::MAX, 0);
        eventually("it reads on without a listing", || {
            let now = (server.client().calls("scan"), server.client().calls("xrange"));
            if now.0 != listed.0 {
                listed = now;
            }
            now.1 >= listed.1 + 2
        });
    }
}

/// Before each `SCAN` it edits two entries, trims the stream to the length, and tells the time.
fn writing_proxy(server: &Server, length: Arc<AtomicI32>) -> (Proxy, Receiver<Instant>) {
    let (client, (sender, scans)) = (Mutex::new(database(server)), channel());
    let write = move |request: &[u8]| {
        let scan = request.to_ascii_uppercase().windows(6).any(|word| word == b"\nSCAN\r");
        if scan && sender.send(Instant::now()).is_ok() {
            let edit = |name: &str| words!("VSTATE.EDIT", key(name), "ANY INCR /n 1");
            let mut client = client.lock().unwrap();
            client.must_multi(&[edit("a"), edit("b")]);
            must!(client, "XTRIM", FEED, "MAXLEN", length.load(SeqCst));
            // Longer than a listing leaves the stream unread.
            sleep(Duration::from_millis(15));
        }
        true
    };
    (Proxy::faulty(server.port, write, |_| false), scans)
}

fn a_listing_outlasts_what_the_stream_holds(store: Subject) {
    let (server, mut client) = start("native");
    client.must_pipeline(&Vec::from_iter((0..8000).map(|n| words!("SET", n, "other"))));
    let (proxy, scans) = writing_proxy(&server, Arc::new(3.into()));
    let mut mirror = store.mirror(proxy.port, json!({"attempts": 1}));
    assert!(scans.try_iter().count() > 4);
    assert_eq!(mirror.difference(&mut client), None);
}

fn a_mirror_that_is_always_overtaken_says_why_and_pauses(store: Subject) {
    let ((server, mut client), length) = (start("native"), Arc::new(AtomicI32::new(1)));
    let (proxy, scans) = writing_proxy(&server, length.clone());
    let ending = store.begin(proxy.port, json!({"attempts": 2})).answer();
    assert_ending(&ending, "error", "a larger size in its rule");
    assert!(!ending.to_string().contains("b'"), "{ending}");

    length.store(100, SeqCst);
    let mut mirror = store.mirror(proxy.port, json!({}));
    length.store(1, SeqCst);
    scans.try_iter().for_each(drop);
    must!(client, "XADD", FEED, "* op reset");
    let times = [(); 8].map(|()| scans.recv_timeout(PATIENCE).unwrap());
    length.store(100, SeqCst);
    // The store's own pause is 50 ms.
    assert!(times[7] - times[6] > Duration::from_millis(300), "{times:?}");
    mirror.await_equal(&mut client);
}
