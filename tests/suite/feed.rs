//! `LOG` and `EMIT`. Crashes, failovers and resharding have their own files.

use fastrand::Rng;
use std::collections::BTreeSet;
use std::thread;
use testkit::{Client, Documents, Follower, Proxy, Server, must, run, scale, words};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

fn random_transaction(random: &mut Rng, receipt: &str) -> Vec<Vec<u8>> {
    let steps = [
        "EDIT ANY INCR /n 1",
        "EDIT PRESENT APPEND /l 0 IF /n LT 3",
        r#"CAS ABSENT {"n":0}"#,
        r#"PATCH ANY {"l":null}"#,
        "CAS ANY {} PXAT 1",
        "RENEW ANY PXAT 1",
        "RENEW ANY EX 9000",
        "CHECK PRESENT",
        "DEL ANY",
    ];
    let keys = random.choose_multiple(KEYS, 2).join(" ");
    let [first, second] = [(); 2].map(|()| random.choice(steps).unwrap());
    words!("VSTATE.TXN 4 feed", keys, receipt, "LOG NEW", first, second, "ONCE 900000")
}

#[test]
fn replaying_the_feed_rebuilds_the_store_under_contention_and_resends() {
    let server = Server::start();
    let write = |seed: u64| {
        let (mut c, mut random, proxy) =
            (server.client(), Rng::with_seed(seed), Proxy::to(server.port));
        let ids = (0..scale(300, 20_000)).filter_map(|index| {
            let txn = random_transaction(&mut random, &format!("op:{seed}:{index}"));
            if random.u8(..20) == 0 {
                proxy.drop_next_reply();
                assert!(Client::connect(proxy.port).try_call(&txn).is_err());
            }
            let reply = c.call(&txn);
            assert!(reply[0] == "REFUSED" || c.call(&txn) == reply);
            (reply[1][1] != "nil").then(|| reply[1][1].text().to_owned())
        });
        ids.collect::<Vec<_>>()
    };
    let acknowledged: BTreeSet<_> = thread::scope(|scope| {
        let writers: Vec<_> = (0..4).map(|seed| scope.spawn(move || write(seed))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let mut c = server.client();
    let records = run!(c, "XRANGE feed - +");
    let follower = Follower::replay(&records);
    KEYS.iter().for_each(|key| assert_eq!(follower.entry(key), run!(c, "VSTATE.GET", key)));
    let last_of_each =
        records.items().iter().filter(|record| record[1].field("more").unwrap() == &"0");
    assert_eq!(
        last_of_each.map(|record| record[0].text().to_owned()).collect::<BTreeSet<_>>(),
        acknowledged
    );
    assert!(acknowledged.len() > 300);
}

#[test]
#[should_panic(expected = "previous")]
fn the_follower_notices_a_write_that_was_not_logged() {
    let server = Server::start();
    let mut c = server.client();
    for command in
        ["TXN 2 k feed CAS ANY {} LOG NEW", "SET k {}", "TXN 2 k feed CAS ANY {} LOG NEW"]
    {
        must!(c, format!("VSTATE.{command}"));
    }
    Follower::replay(&run!(c, "XRANGE feed - +"));
}

#[test]
fn a_consumer_group_drains_an_outbox_through_a_consumers_crash() {
    let server = Server::start();
    let mut c = server.client();
    must!(c, "XGROUP CREATE outbox mailers 0 MKSTREAM");
    let place = |order: &usize| {
        let step = format!("EDIT ANY IF /orders NE 7 INCR /orders 1 EMIT FIELD order {order}");
        let mut c = server.client();
        run!(c, "VSTATE.TXN 2", format!("customer:{}", order % 5), "outbox", step)[0] == "OK"
    };
    let placed: Vec<_> = (0..50).filter(place).map(|order| order.to_string()).collect();
    assert_eq!(placed.len(), 35);

    // This one takes ten events, and dies before it has acknowledged any.
    assert_eq!(
        run!(server.client(), "XREADGROUP GROUP mailers first COUNT 10 STREAMS outbox >")[0][1]
            .items()
            .len(),
        10
    );
    let reclaimed = run!(c, "XAUTOCLAIM outbox mailers second 0 0");
    let fresh = run!(c, "XREADGROUP GROUP mailers second STREAMS outbox >");
    let handled = reclaimed[1].items().iter().chain(fresh[0][1].items()).map(|event| {
        assert_eq!(run!(c, "XACK outbox mailers", event[0]), ":1");
        event[1][1].to_string()
    });
    assert_eq!(handled.collect::<Vec<_>>(), placed);
    assert_eq!(run!(c, "XPENDING outbox mailers")[0], ":0");
}

#[test]
fn a_blocked_reader_gets_all_the_records_of_a_transaction_with_their_bytes_intact() {
    let server = Server::start();
    let (mut c, mut reader) = (server.client(), server.client());
    reader.send(&words!("XREAD BLOCK 0 STREAMS feed 0"));
    testkit::eventually("the reader blocks", || c.stat("clients", "blocked_clients") == 1);
    let (key, text) = (b"k\0\r\n", b"007\xff\0");
    let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(testkit::LARGE));
    must!(c, "VSTATE.SET", key, large);
    must!(c, "VSTATE.TXN 3", key, "other feed CAS ANY {} CAS ANY {} LOG OLD FIELD", b"", text);
    let records = &reader.receive()[0][1];
    let fields = ["key", "old", ""].map(|name| records[0][1].field(name).unwrap().bytes());
    assert!(fields == [&key[..], large.as_bytes(), text] && records.items().len() == 2);
}

#[test]
fn maxlen_trims_as_it_does_for_xadd() {
    let server = Server::start();
    let mut c = server.client();
    let reply = run!(c, "VSTATE.TXN 3 a b feed CAS ANY {} CAS ANY {} LOG MAXLEN 1");
    let records = run!(c, "XRANGE feed - +");
    assert_eq!(
        (records.items().len(), &records[0][0], records[0][1][1].text()),
        (1, &reply[3][1], "b")
    );
    for _ in 0..250 {
        must!(c, "VSTATE.TXN 1 ours EMIT MAXLEN ~ 10 FIELD f v");
        must!(c, "XADD native MAXLEN ~ 10 * f v");
    }
    assert_eq!(run!(c, "XLEN ours"), run!(c, "XLEN native"));
}

#[test]
fn a_stream_that_is_short_of_ids_takes_none_of_the_records() {
    let server = Server::start();
    let mut c = server.client();
    let max = u64::MAX;
    // Emptied, so that only the stream itself knows its last id.
    must!(c, "XADD feed MAXLEN 0", format!("{max}-{}", max - 1), "f v");
    let mut assert_spent = |txn: &str, step: usize| {
        let before = c.snapshot();
        let error =
            format!("!ERR nothing was written: the stream has run out of ids (step {step})");
        assert_eq!((run!(c, "VSTATE.TXN", txn).to_string(), c.snapshot()), (error, before));
    };
    assert_spent("3 a b feed CAS ANY {} CAS ANY {} LOG", 3);
    let last = run!(server.client(), "VSTATE.TXN 2 a feed CAS ANY {} LOG");
    assert_eq!(last[2], format!("[OK {max}-{max}]"));
    assert_spent("2 a feed DEL ANY LOG", 2);
    assert_spent("3 other feed a EMIT FIELD f v EMIT FIELD f v DEL ANY", 2);
}

#[test]
fn a_feed_of_changes_rebuilds_the_store() {
    let server = Server::start();
    let mut c = server.client();
    for write in Documents::new(4).writes(scale(1500, 50_000)) {
        let Some(verb) = write[0].strip_prefix(b"VSTATE.") else { continue };
        let steps = match verb {
            b"TXN" => continue,
            b"SET" => words!("CAS ANY", write[2..].to_vec()),
            _ => words!(verb, write[2..].to_vec()),
        };
        must!(c, "VSTATE.TXN 2", write[1], "feed", steps, "LOG CHANGES");
    }
    let follower = Follower::replay(&run!(c, "XRANGE feed - +"));
    assert_eq!(follower.difference(&Follower::snapshot(&mut c, "{b}")), None);
    assert!(follower.seen["changes"] > 500, "{:?}", follower.seen);
    let clash = run!(c, "VSTATE.TXN 2 k feed DEL ANY LOG CHANGES FIELD changes 1");
    clash.assert_error("ERR a name would occur twice");
    must!(c, "VSTATE.TXN 2 k feed DEL ANY LOG NEW FIELD changes 1");
}
