//! Rules in a cluster, where a feed goes with its slot.

use super::{RESET, Tail, counts, long, set_rules};
use testkit::{Client, Cluster, Documents, Follower, eventually, must, run, words};

const STREAM: &str = "{b}recorded";

/// Two primaries and their replicas. The first has `{b}` and `{c}`, and the second `{a}`.
fn cluster() -> Option<(Cluster, [Client; 2])> {
    let cluster = Cluster::with(2, true, "");
    let rules = "{b} {b}recorded 1gb changes {c}: {c} 1gb new {a}: {a} 1gb new";
    cluster.nodes.iter().all(|node| set_rules(node, rules)).then_some(())?;
    let clients = [0, 1].map(|node| cluster.nodes[node].client());
    Some((cluster, clients))
}

/// Takes a snapshot after the last reset, writes, and follows.
#[track_caller]
fn assert_follows(cluster: &Cluster, c: &mut Client, node: usize) {
    let mut tail = Tail::of(STREAM);
    eventually("the feed has settled with a reset", || {
        run!(c, "VSTATE.FEED {b}") == STREAM
            && tail.shown(c).last().is_some_and(|last| last == RESET)
    });
    let mut follower = Follower::snapshot(c, "{b}");
    for key in Documents::keys() {
        must!(c, "VSTATE.SET", key, "{}");
    }
    c.must_pipeline(&Documents::new(1).writes(100));
    tail.catch_up(c, &mut follower, "{b}");
    let mut replica = cluster.nodes[node + 2].client();
    cluster.nodes[node].sync(&cluster.nodes[node + 2]);
    must!(replica, "READONLY");
    assert!(run!(replica, "XRANGE", STREAM, "- +") == run!(c, "XRANGE", STREAM, "- +"));
}

#[test]
fn only_the_node_that_has_the_slot_has_the_stream_also_after_a_flush() {
    let Some((cluster, mut nodes)) = cluster() else { return };
    let refusal = run!(nodes[0], "CONFIG SET vstate.feeds", b"svc: {svc}feed 1mb new");
    refusal.assert_error_among(&[
        "rule 1: in a cluster its prefix must hold its stream's whole hash tag",
    ]);
    run!(nodes[1], "VSTATE.FEED {b}").assert_error("MOVED");
    for _ in 0..2 {
        assert_eq!(nodes.each_mut().map(|c| run!(c, "DBSIZE").int()), [2, 1]);
        assert_follows(&cluster, &mut nodes[0], 0);
        assert_eq!(run!(cluster.nodes[2].client(), "DBSIZE"), run!(nodes[0], "DBSIZE"));
        nodes.iter_mut().for_each(|c| must!(c, "FLUSHALL"));
    }
    assert!(cluster.nodes.iter().all(|node| !node.log().contains("loses records")));
}

#[test]
fn a_feed_goes_on_after_a_reset_wherever_its_slot_has_moved() {
    let Some((cluster, mut nodes)) = cluster() else { return };
    let slot = cluster.slot("{b}");
    assert_follows(&cluster, &mut nodes[0], 0);

    cluster.begin_move(slot, 0, 1);
    assert!(
        run!(nodes[0], "VSTATE.FEED {b}").is_error("TRYAGAIN")
            || run!(nodes[0], "VSTATE.FEED {b}").is_error("ASK")
    );
    let mut tail = Tail::of(STREAM);
    tail.read(&mut nodes[0]);
    let migrate = |key: &str| words!("MIGRATE 127.0.0.1", cluster.nodes[1].port, key, "0 60000");
    must!(nodes[0], "SET {b}0 {}");
    nodes[0].must(&migrate("{b}0"));
    let shown = tail.shown(&mut nodes[0]);
    assert!(shown.last().unwrap() == RESET && !shown.concat().contains("delete"), "{shown:?}");
    // From here on the source can add no record, and its writes still succeed.
    nodes[0].must(&migrate(STREAM));
    let left = run!(nodes[0], "KEYS {b}[1-5]");
    let losses = counts(&mut nodes[0])[2];
    must!(nodes[0], "VSTATE.SET", left[0], "{}");
    assert_eq!(counts(&mut nodes[0])[2], losses + 1);
    cluster.finish_move(slot, 0, 1);
    assert_follows(&cluster, &mut nodes[1], 1);
    assert_eq!(run!(nodes[0], "CLUSTER COUNTKEYSINSLOT", slot), ":0");

    let [target, source] = &mut nodes;
    if run!(source, "COMMAND INFO cluster|migrateslots") != "[nil]" {
        must!(source, "CLUSTER MIGRATESLOTS SLOTSRANGE", slot, slot, "NODE", cluster.id(0));
    } else if run!(target, "COMMAND INFO cluster|migration") != "[nil]" {
        must!(target, "CLUSTER MIGRATION IMPORT", slot, slot);
    } else {
        cluster.begin_move(slot, 1, 0);
        cluster.finish_move(slot, 1, 0);
    }
    let mut documents = Documents::new(2);
    eventually("the slot has arrived", || {
        _ = source.pipeline(&documents.writes(5));
        cluster.owner(slot, 0) == 0
    });
    assert_follows(&cluster, target, 0);
    eventually("the source has nothing left", || run!(source, "DBSIZE") == ":1");
    assert!(cluster.nodes.iter().all(|node| !node.log().contains("loses records")));
}

#[test]
fn an_entry_may_expire_amid_a_multi_on_another_slot() {
    let cluster = Cluster::with(1, false, "enable-debug-command yes");
    if !set_rules(&cluster.nodes[0], "{b} {b}recorded 1gb new") {
        return;
    }
    let (mut c, mut tail, mut follower) =
        (cluster.nodes[0].client(), Tail::of(STREAM), Follower::default());
    must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
    for finder in ["RANDOMKEY", "SCAN 0 COUNT 100000"] {
        for value in ["7", "short", &long(1)] {
            must!(c, "SET {b}1", value, "PX 2");
            eventually("the key has expired", || {
                c.must_multi(&[words!("GET {x}"), words!(finder)]);
                run!(c, "DBSIZE") == ":1"
            });
        }
    }
    tail.catch_up(&mut c, &mut follower, "{b}");
    assert_eq!([follower.seen["expired"], follower.seen["reset"]], [6, 1]);
}
