//! Redis Cluster: routing, slots on the move, and failover.

use crate::txn::{balance, transfer};
use crate::wait::{blocked_in, waiter};
use crate::wait_clients::{reply_after_pushes, tracking};
use redis::cluster::{ClusterClient, ClusterConnection};
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};
use testkit::{Cluster, Follower, PATIENCE, Reply, eventually, must, run, scale, words};

/// What a script is told when it names keys of two slots.
const ACROSS_SLOTS: &[&str] = &["hash to the same slot", "access a non local key"];

const GROUPS: usize = 6;

/// A real cluster client, with the retry loop that an application puts around it.
struct Routed {
    client: ClusterClient,
    connection: ClusterConnection,
}

impl Routed {
    fn connect(ports: &[u16]) -> Self {
        let nodes = ports.iter().map(|port| format!("redis://127.0.0.1:{port}"));
        let client = ClusterClient::builder(nodes)
            .retries(4)
            .min_retry_wait(1)
            .max_retry_wait(20)
            .response_timeout(Duration::from_secs(10))
            .build()
            .unwrap();
        Self { connection: client.get_connection().unwrap(), client }
    }

    /// Sends the very same command until a node gives a reply that isn't a redirect or an outage.
    fn insist(&mut self, key: &str, words: &[Vec<u8>]) -> Reply {
        let mut command = redis::Cmd::new();
        words.iter().for_each(|word| _ = command.arg(word));
        let node = SingleNodeRoutingInfo::SpecificNode(Route::with_key(key, SlotAddr::Master));
        let (route, start) = (RoutingInfo::SingleNode(node), Instant::now());
        loop {
            match self.connection.route_command(&command, route.clone()).map(Reply::from) {
                Ok(reply) if !reply.is_error("") => return reply,
                failure => assert!(start.elapsed() < PATIENCE, "{failure:?}"),
            }
            // This client doesn't read the slot map again when a node is down.
            if let Ok(connection) = self.client.get_connection() {
                self.connection = connection;
            }
        }
    }
}

/// Transfers that each move 1 from `a` to `b`, count and log themselves, and leave a receipt.
struct Load {
    ports: Vec<u16>,
    acknowledged: [AtomicI64; GROUPS],
    stop: AtomicBool,
}

impl Load {
    fn write(&self, writer: &str, seed: u64, lossless: bool) {
        let (mut connection, mut random) =
            (Routed::connect(&self.ports), fastrand::Rng::with_seed(seed));
        for operation in (0..).take_while(|_| !self.stop.load(SeqCst)) {
            let group = random.usize(..GROUPS);
            let [a, b, count, feed, receipt] =
                ["a", "b", "count", "feed", &format!("op:{writer}:{seed}:{operation}")]
                    .map(|name| format!("{{{group}}}{name}"));
            let entries = connection.insist(&a, &words!("VSTATE.MGET", a, b));
            assert_eq!(entries.items().iter().map(balance).sum::<i64>(), 0);
            let txn = words!(
                "VSTATE.TXN 5",
                a,
                b,
                count,
                feed,
                receipt,
                transfer(&entries, 1),
                "COUNT f LOG NEW ONCE 9000000"
            );
            let reply = connection.insist(&a, &txn);
            if reply[0] == "OK" {
                self.acknowledged[group].fetch_add(1, SeqCst);
                let again = connection.insist(&a, &txn);
                assert!(!lossless || again == reply, "{again} for {reply}");
            }
        }
    }

    fn await_progress(&self) {
        let goals = self.acknowledged.each_ref().map(|count| count.load(SeqCst) + 5);
        eventually("every group has new transfers", || {
            self.acknowledged.iter().zip(goals).all(|(count, goal)| count.load(SeqCst) >= goal)
        });
    }

    fn during(&self, name: &str, lossless: bool, faults: impl FnOnce()) {
        self.stop.store(false, SeqCst);
        thread::scope(|scope| {
            (0..4).for_each(|seed| _ = scope.spawn(move || self.write(name, seed, lossless)));
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                self.await_progress();
                faults();
                self.await_progress();
            }));
            self.stop.store(true, SeqCst);
            result.unwrap();
        });
    }

    /// How many transfers each group holds. Balances, counter, receipts and feed must agree on it.
    fn audit(&self) -> [i64; GROUPS] {
        let mut connection = Routed::connect(&self.ports);
        std::array::from_fn(|group| {
            let mut ask = |line: &str| {
                connection.insist(
                    &format!("{{{group}}}"),
                    &words!(line.replace('#', &format!("{{{group}}}"))),
                )
            };
            let count = ask("HGET #count f").number();
            assert_eq!(
                ask("VSTATE.MGET #a #b").items().iter().map(balance).collect::<Vec<_>>(),
                [-count, count]
            );
            assert_eq!(ask("KEYS #op:*").items().len() as i64, count);
            let follower = Follower::replay(&ask("XRANGE #feed - +"));
            let rebuilt = ["a", "b"].map(|name| follower.entry(&format!("{{{group}}}{name}")));
            assert_eq!(
                (follower.transactions as i64 - 1, &rebuilt[..]),
                (count, ask("VSTATE.MGET #a #b").items())
            );
            count
        })
    }
}

#[test]
fn transfers_survive_resharding_and_a_failover() {
    let mut cluster = Cluster::start(3, true);
    let load = Load {
        ports: cluster.nodes.iter().map(|node| node.port).collect(),
        acknowledged: Default::default(),
        stop: AtomicBool::new(false),
    };
    let mut connection = Routed::connect(&load.ports);
    for tag in (0..GROUPS).map(|group| format!("{{{group}}}")) {
        let opening = r#"CAS ABSENT {"balance":0} "#.repeat(2);
        let txn = words!(format!("VSTATE.TXN 3 {tag}a {tag}b {tag}feed"), opening, "LOG NEW");
        assert_eq!(connection.insist(&tag, &txn)[0], "OK");
    }
    let slots: Vec<_> = (0..GROUPS).map(|group| cluster.slot(&format!("{{{group}}}"))).collect();
    let agreed_owner = |cluster: &Cluster, slot| {
        eventually("the nodes agree", || {
            (0..6).all(|node| cluster.owner(slot, node) == cluster.owner(slot, 0))
        });
        cluster.owner(slot, 0)
    };

    load.during("resharding", true, || {
        for &slot in slots.iter().cycle().take(scale(4, 60)) {
            let from = agreed_owner(&cluster, slot);
            cluster.begin_move(slot, from, (from + 1) % 3);
            cluster.move_keys(slot, from, (from + 1) % 3, 1);
            cluster.finish_move(slot, from, (from + 1) % 3);
            agreed_owner(&cluster, slot);
            load.await_progress();
        }
    });
    let before = load.audit();
    assert_eq!(before, load.acknowledged.each_ref().map(|count| count.load(SeqCst)));

    let victim = agreed_owner(&cluster, slots[0]);
    cluster.nodes[victim].sync(&cluster.nodes[victim + 3]);
    load.during("failover", false, || cluster.nodes[victim].kill());
    assert_eq!(cluster.owner(slots[0], victim + 3), victim + 3);
    // Replication is asynchronous, so the last transfers may be lost, but each as a whole.
    for ((count, before), acknowledged) in
        load.audit().into_iter().zip(before).zip(&load.acknowledged)
    {
        assert!(before < count && count <= acknowledged.load(SeqCst));
    }
}

/// Two nodes, of which the first serves the keys `{b}...`, and their slot.
fn pair() -> (Cluster, i64) {
    let cluster = Cluster::start(2, false);
    let slot = cluster.slot("{b}");
    assert_eq!(cluster.owner(slot, 0), 0);
    must!(cluster.nodes[0].client(), r#"MSET {b}1 {"@v":5} {b}2 {"@v":5}"#);
    (cluster, slot)
}

#[test]
fn no_transaction_is_partial_on_a_moving_slot() {
    let (cluster, slot) = pair();
    let (mut source, mut target) = (cluster.nodes[0].client(), cluster.nodes[1].client());
    run!(source, "VSTATE.TXN 2 {b}1 {c}1 DEL ANY DEL ANY").assert_error("CROSSSLOT");
    run!(source, "VSTATE.TXN 2 {b}1 {f}1 CHECK ANY CAS ANY {}").assert_error("CROSSSLOT");
    run!(source, "VSTATE.MWAIT 2 {b}1 {f}1 1 1 0").assert_error("CROSSSLOT");
    run!(target, "VSTATE.MWAIT 2 {b}1 {b}2 1 1 0").assert_error("MOVED");
    assert_eq!(cluster.owner(cluster.slot("{f}"), 0), 0);
    let script =
        b"return redis.call('VSTATE.TXN', 2, KEYS[1], '{f}1', 'DEL', 'ANY', 'CHECK', 'ANY')";
    run!(source, "EVAL", script, "1 {b}1").assert_error_among(ACROSS_SLOTS);
    run!(target, "VSTATE.TXN 1 {b}1 DEL ANY").assert_error("MOVED");
    cluster.begin_move(slot, 0, 1);

    let txn = words!("VSTATE.TXN 2 {b}1 {b}2 CAS ANY {} CAS ANY {}");
    assert_eq!(source.call(&txn)[0], "OK");
    run!(source, "VSTATE.TXN 2 {b}1 {b}new CAS ANY {} ONCE 9000").assert_error("TRYAGAIN");
    run!(source, "VSTATE.TXN 2 {b}1 {b}new CAS ANY {} LOG").assert_error("TRYAGAIN");
    run!(source, "VSTATE.MWAIT 2 {b}1 {b}new PRESENT PRESENT 0").assert_error("TRYAGAIN");
    run!(source, "VSTATE.TXN 2 {b}1 {b}new CAS ANY {} CHECK ABSENT").assert_error("TRYAGAIN");
    // Routed while both keys exist, and run when one doesn't.
    let before = run!(source, "GET {b}1");
    let replies = source.multi(&[words!("DEL {b}2"), txn.clone(), words!("VSTATE.SET {b}2 {}")]);
    replies.items()[1..]
        .iter()
        .for_each(|reply| reply.assert_error("TRYAGAIN nothing was written"));
    assert_eq!(run!(source, "GET {b}1"), before);

    run!(source, "VSTATE.SET {b}2 {}").assert_error("ASK");
    target.pipeline(&[words!("ASKING"), words!("VSTATE.SET {b}2 {}")])[1].number();
    target.pipeline(&[words!("ASKING"), txn.clone()])[1].assert_error("TRYAGAIN");
    cluster.move_keys(slot, 0, 1, 1);
    let deleting = words!("VSTATE.TXN 2 {b}1 {b}2 DEL PRESENT CAS PRESENT {}");
    assert_eq!(target.pipeline(&[words!("ASKING"), deleting])[1][0], "OK");
    cluster.finish_move(slot, 0, 1);
    assert_eq!(target.call(&txn)[0], "OK");
}

#[test]
fn waiters_are_redirected_when_their_slot_has_moved() {
    let (cluster, slot) = pair();
    let waiters = [
        "WAIT {b}1 5 0",
        "WAIT {b}2 PRESENT 0",
        "WAIT {b}none ABSENT 0",
        "MWAIT 2 {b}1 {b}2 5 5 0",
    ]
    .map(|command| blocked_in(&cluster.nodes[0], cluster.nodes[0].client(), command));
    cluster.begin_move(slot, 0, 1);
    cluster.finish_move(slot, 0, 1);
    for mut waiter in waiters {
        assert_eq!(waiter.receive(), format!("!MOVED {slot} 127.0.0.1:{}", cluster.nodes[1].port));
        assert_eq!(run!(waiter, "PING"), "+PONG");
    }
    cluster.nodes[0].client().await_waiters(0);
}

#[test]
fn a_delete_during_a_move_that_is_called_off_still_wakes() {
    let (cluster, slot) = pair();
    let (mut waiter, mut source) =
        (waiter(&cluster.nodes[0], 0, "{b}1 5 0"), cluster.nodes[0].client());
    cluster.begin_move(slot, 0, 1);
    must!(source, "DEL {b}1");
    (0..3).for_each(|_| assert_eq!(source.stat("vstate", "vstate_waiters"), 1));
    must!(source, "CLUSTER SETSLOT", slot, "STABLE");
    assert_eq!(waiter.receive(), "[MISSING nil]");
}

#[test]
fn a_wait_that_ends_while_its_key_may_be_elsewhere_is_not_told_nil() {
    let (cluster, slot) = pair();
    let source = &cluster.nodes[0];
    let mut c = source.client();
    let unblocked = waiter(source, 0, "{b}1 5 0");
    let list = run!(c, "CLIENT LIST");
    let line = list.text().lines().find(|line| line.contains("cmd=vstate.wait")).unwrap();
    let id = line.split([' ', '=']).nth(1).unwrap();
    let timed = waiter(source, 0, "{b}1 5 3000");
    cluster.begin_move(slot, 0, 1);
    must!(c, "DEL {b}1");
    must!(c, "CLIENT UNBLOCK", id);
    for mut waiter in [unblocked, timed] {
        waiter.receive().assert_error("TRYAGAIN the wait has ended");
    }
}

#[test]
fn a_caching_waiter_is_woken_though_one_of_its_keys_was_elsewhere_meanwhile() {
    let (cluster, slot) = pair();
    let (source, mwait) = (&cluster.nodes[0], "MWAIT 2 {b}1 {b}none 5 ABSENT 0");
    let (mut waiter, mut c) =
        (blocked_in(source, tracking(source.client()), mwait), source.client());
    cluster.begin_move(slot, 0, 1);
    must!(c, r#"SET {b}1 {"@v":6}"#);
    (0..3).for_each(|_| must!(c, "PING"));
    must!(c, "CLUSTER SETSLOT", slot, "STABLE");
    assert_eq!(reply_after_pushes(&mut waiter), "[[{b}1 STALE 6]]");
}

#[test]
fn the_newest_way_that_a_server_has_to_move_a_slot_works() {
    let (cluster, slot) = pair();
    let (source, target) = (&cluster.nodes[0], &cluster.nodes[1]);
    let mut waiter = waiter(source, 0, "{b}1 5 0");
    if run!(source.client(), "COMMAND INFO cluster|migrateslots") != "[nil]" {
        assert_eq!(
            run!(
                source.client(),
                "CLUSTER MIGRATESLOTS SLOTSRANGE",
                slot,
                slot,
                "NODE",
                cluster.id(1)
            ),
            "+OK"
        );
    } else if run!(target.client(), "COMMAND INFO cluster|migration") != "[nil]" {
        must!(target.client(), "CLUSTER MIGRATION IMPORT", slot, slot);
    } else {
        cluster.begin_move(slot, 0, 1);
        cluster.finish_move(slot, 0, 1);
    }
    waiter.receive().assert_error("MOVED");
    run!(target.client(), "VSTATE.CAS {b}1 5 {}").ok_version();
}

#[test]
fn a_scripts_call_across_slots_or_without_keys_spoils_no_later_command() {
    let (cluster, slot) = pair();
    let mut c = cluster.nodes[0].client();
    let large = format!("VSTATE.SET {{b}}1 {{{}}}", "x".repeat(testkit::LARGE));
    let commands = [
        &large,
        "VSTATE.SET {b}1 {}",
        "VSTATE.RENEW {b}1 ANY EX 900",
        "VSTATE.TXN 4 {b}1 {b}2 {b}n {b}feed CAS ANY {} DEL ANY COUNT f LOG",
        "VSTATE.MWAIT 2 {b}1 {b}2 1 1 0",
    ];
    for command in commands {
        run!(c, "EVAL", b"return redis.pcall('MGET', '{b}1', '{c}1')", 0)
            .assert_error_among(ACROSS_SLOTS);
        must!(c, command);
    }
    cluster.begin_move(slot, 0, 1);
    must!(c, "EVAL", b"return redis.call('PING')", 0);
    run!(c, "VSTATE.TXN 2 {b}1 {b}new CAS ANY {} ONCE 9000").assert_error("TRYAGAIN");
}

#[test]
fn a_waiter_on_a_primary_that_is_demoted_is_told_so() {
    let cluster = Cluster::start(1, true);
    let mut waiter = waiter(&cluster.nodes[0], 0, "k ABSENT 0");
    assert_eq!(run!(cluster.nodes[1].client(), "CLUSTER FAILOVER TAKEOVER"), "+OK");
    let reply = waiter.receive();
    assert!(reply.is_error("UNBLOCKED") || reply.is_error("MOVED"), "{reply}");
    cluster.nodes[0].client().await_waiters(0);
}
