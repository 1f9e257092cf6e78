//! After each fault, under load, a mirror and the replay of its changes must equal the server.
//! All the stores of a language go through a fault together.

use super::with;
use crate::load::Load;
use crate::rig::DATABASE;
use crate::watcher::{FEED, Subject, Watcher, database, key, padded};
use serde_json::{Value, json};
use testkit::{Client, Cluster, Launch, Server, eventually, must, run, words};

/// Each is given the lines of redis.conf that record the prefix.
pub const CASES: &[fn(&[Subject], &str)] = &[
    a_crash_that_loses_writes,
    a_sentinel_failover_that_loses_writes,
    a_failover_to_a_primary_without_the_rule,
    a_cluster_failover_that_loses_writes,
    a_cluster_failover_whose_old_primary_lives_on,
    a_flush_a_swap_and_a_deleted_stream,
    a_full_memory,
    a_slot_that_moves_in_both_ways,
];

/// For each store, a mirror with a listener and one without.
struct Mirrors(Vec<Watcher>);

impl Mirrors {
    fn start(stores: &[Subject], port: u16, arguments: Value) -> Self {
        let both = |store: &Subject| {
            [true, false]
                .map(|on| store.begin(port, with(json!({"listen": on}), arguments.clone())))
        };
        let mut mirrors = Vec::from_iter(stores.iter().flat_map(both));
        mirrors.iter_mut().for_each(Watcher::ready);
        Self(mirrors)
    }

    /// Writes an entry, and waits until every mirror has it.
    #[track_caller]
    fn await_mark(&mut self, server: &mut Client) {
        let mark = key(format!("mark:{}", fastrand::u64(..)));
        must!(server, "VSTATE.SET", mark, "{}");
        for mirror in &mut self.0 {
            mirror.await_key(&mark);
        }
    }

    #[track_caller]
    fn await_equal(&mut self, server: &mut Client) {
        for mirror in &mut self.0 {
            mirror.await_equal(server);
        }
    }

    /// `fault` gives a connection to the primary that it leaves. The mirrors must catch up with that
    /// while the load goes on, and equal it when the load has ended.
    #[track_caller]
    fn survive(&mut self, ports: &[u16], fault: impl FnOnce(&mut Self, &Load) -> Client) {
        let mut primary = None;
        Load::around(ports, |load| {
            let mut client = fault(self, load);
            self.await_mark(&mut client);
            primary = Some(client);
        });
        self.await_equal(&mut primary.unwrap());
    }

    /// Has the mirrors see a create, an update and a delete that the caller then loses.
    fn see_doomed_writes(&mut self, server: &mut Client) {
        must!(server, "VSTATE.EDIT", key("changed"), "PRESENT INCR /n 1");
        must!(server, "VSTATE.DEL", key("removed"), "PRESENT");
        self.await_mark(server);
    }
}

fn seed(server: &mut Client) {
    for name in ["kept", "changed", "removed"] {
        must!(server, "VSTATE.SET", key(name), padded(0));
    }
}

#[track_caller]
fn assert_doomed_writes_are_lost(server: &mut Client) {
    assert_eq!(run!(server, "VSTATE.GET", key("changed"), "PICK /n")[1], "[0]");
    assert_eq!(run!(server, "EXISTS", key("removed")), ":1");
}

/// Lets the replica catch up, and then keeps it from getting any more.
fn cut_off(primary: &Server, replica: &Server) {
    primary.sync(replica);
    must!(replica.client(), "CONFIG SET masteruser nobody masterauth wrong");
    must!(primary.client(), "CLIENT KILL TYPE replica");
}

fn a_crash_that_loses_writes(stores: &[Subject], config: &str) {
    let mut server = Server::with(config);
    let mut client = database(&server);
    seed(&mut client);
    let mut mirrors = Mirrors::start(stores, server.port, json!({}));
    mirrors.survive(&[server.port], |mirrors, _| {
        must!(client, "SAVE");
        mirrors.see_doomed_writes(&mut client);
        server.kill();
        for mirror in &mut mirrors.0 {
            assert_eq!(mirror.await_stale()["entries"][key("changed")]["value"]["n"], 1);
        }
        server.restart();
        database(&server)
    });
    assert_doomed_writes_are_lost(&mut database(&server));
}

struct Watched {
    primary: Server,
    replica: Server,
    sentinel: Server,
}

impl Watched {
    fn start(config: &str, replica_config: &str) -> Self {
        let primary = Server::with(config);
        let replica = primary.replica(Launch::new(replica_config));
        // With a quorum that it can't reach, a busy machine starts no failover.
        let sentinel = primary.sentinel(2, "");
        seed(&mut database(&primary));
        Self { primary, replica, sentinel }
    }

    fn mirrors(&self, stores: &[Subject]) -> Mirrors {
        Mirrors::start(stores, self.sentinel.port, json!({"sentinel": true}))
    }

    fn fail_over(&mut self) {
        self.primary.kill();
        let mut sentinel = self.sentinel.client();
        eventually("the failover begins", || run!(sentinel, "SENTINEL FAILOVER m") == "+OK");
        eventually("Sentinel has promoted the replica", || {
            let address = run!(sentinel, "SENTINEL GET-MASTER-ADDR-BY-NAME m");
            address[1].number() == i64::from(self.replica.port)
        });
    }
}

fn a_sentinel_failover_that_loses_writes(stores: &[Subject], config: &str) {
    let mut servers = Watched::start(config, config);
    servers.mirrors(stores).survive(&[servers.primary.port, servers.replica.port], |mirrors, _| {
        cut_off(&servers.primary, &servers.replica);
        mirrors.see_doomed_writes(&mut database(&servers.primary));
        servers.fail_over();
        database(&servers.replica)
    });
    assert_doomed_writes_are_lost(&mut database(&servers.replica));
}

fn a_failover_to_a_primary_without_the_rule(stores: &[Subject], config: &str) {
    let mut servers = Watched::start(config, "");
    let mut mirrors = servers.mirrors(stores);
    Load::around(&[servers.primary.port, servers.replica.port], |_| servers.fail_over());
    mirrors.0.iter_mut().for_each(|mirror| mirror.assert_unrecorded(true));
}

fn a_cluster_failover_that_loses_writes(stores: &[Subject], config: &str) {
    let mut cluster = Cluster::with(2, true, config);
    let ports = Vec::from_iter(cluster.nodes.iter().map(|node| node.port));
    let mut old = cluster.nodes[0].client();
    seed(&mut old);
    let mut mirrors = Mirrors::start(stores, ports[1], json!({"cluster": true}));
    mirrors.survive(&[ports[0], ports[2]], |mirrors, load| {
        cut_off(&cluster.nodes[0], &cluster.nodes[2]);
        mirrors.see_doomed_writes(&mut old);
        assert_eq!(cluster.nodes[2].client().info("commandstats", "cmdstat_scan"), None);
        cluster.nodes[0].kill();
        must!(cluster.nodes[2].client(), "CLUSTER FAILOVER TAKEOVER");
        load.await_writes();
        cluster.nodes[2].client()
    });
    assert_doomed_writes_are_lost(&mut cluster.nodes[2].client());
}

/// No connection is lost, and the old primary's stream goes on as a replica's.
fn a_cluster_failover_whose_old_primary_lives_on(stores: &[Subject], config: &str) {
    let cluster = Cluster::with(2, true, config);
    let (old, new) = (&cluster.nodes[0], &cluster.nodes[2]);
    seed(&mut old.client());
    let mut mirrors = Mirrors::start(stores, old.port, json!({"cluster": true}));
    mirrors.survive(&[old.port, new.port], |_, _| {
        old.sync(new);
        must!(new.client(), "CLUSTER FAILOVER TAKEOVER");
        eventually("the old primary has stepped down", || run!(old.client(), "ROLE")[0] == "slave");
        new.client()
    });
}

fn a_flush_a_swap_and_a_deleted_stream(stores: &[Subject], config: &str) {
    let server = Server::with(config);
    let (mut client, mut other) = (database(&server), server.client());
    let mut mirrors = None;
    let hidden = words!("VSTATE.EDIT", key("changed"), "PRESENT INCR /n 1");
    for fault in [
        vec![words!("FLUSHALL")],
        // First for a database with a stream of its own, and then for an empty one.
        vec![words!("SWAPDB 0", DATABASE)],
        vec![words!("SWAPDB 1", DATABASE)],
        vec![hidden, words!("DEL", FEED)],
    ] {
        must!(other, "VSTATE.SET", key("swapped"), "{}");
        seed(&mut client);
        // These begin under load, too.
        let start = || Mirrors::start(stores, server.port, json!({}));
        Load::around(&[server.port], |_| _ = mirrors.get_or_insert_with(start));
        mirrors.as_mut().unwrap().survive(&[server.port], |_, _| {
            client.must_multi(&fault);
            database(&server)
        });
    }
    // Without load, no later record gives these away.
    let mut mirrors = mirrors.unwrap();
    for fault in [words!("DEL", FEED), words!("XTRIM", FEED, "MAXLEN 0"), words!("FLUSHALL")] {
        client.must_multi(&[words!("VSTATE.EDIT", key("changed"), "PRESENT INCR /n 1"), fault]);
        mirrors.await_equal(&mut client);
    }
}

fn a_full_memory(stores: &[Subject], config: &str) {
    let server = Server::with(config);
    let mut client = database(&server);
    seed(&mut client);
    let mut mirrors = Mirrors::start(stores, server.port, json!({}));
    // An entry is evicted, then the stream, and then everything.
    for (policy, victim) in [
        ("volatile-lru", key("removed")),
        ("volatile-lru", FEED.into()),
        ("allkeys-lru", key("kept")),
    ] {
        mirrors.survive(&[server.port], |mirrors, _| {
            must!(client, "EXPIRE", victim, 900);
            must!(client, "CONFIG SET maxmemory-policy", policy, "maxmemory 1");
            eventually("it is evicted", || run!(client, "TTL", victim).int() < 0);
            mirrors.await_equal(&mut client);
            must!(client, "CONFIG SET maxmemory 0");
            database(&server)
        });
    }
    assert!(mirrors.0[0].history().contains(&"delete removed evicted".into()));
}

fn a_slot_that_moves_in_both_ways(stores: &[Subject], config: &str) {
    let config = format!("{config}cluster-require-full-coverage no");
    let mut cluster = Cluster::with(3, false, &config);
    let (ports, slot) = ([0, 1].map(|node| cluster.nodes[node].port), cluster.slot(FEED));
    let [mut first, mut second] = [0, 1].map(|node| cluster.nodes[node].client());
    seed(&mut first);
    let mut mirrors = Mirrors::start(stores, ports[0], json!({"cluster": true}));
    let await_owner = |cluster: &Cluster, owner| {
        eventually("the slot has moved", || (0..3).all(|node| cluster.owner(slot, node) == owner));
    };

    mirrors.survive(&ports, |mirrors, _| {
        cluster.begin_move(slot, 0, 1);
        // From here on, what changes on the first node has no stream to be recorded in.
        must!(first, "MIGRATE 127.0.0.1", ports[1], key("kept"), "0 60000");
        must!(first, "MIGRATE 127.0.0.1", ports[1], FEED, "0 60000 REPLACE");
        must!(first, "VSTATE.EDIT", key("changed"), "PRESENT INCR /n 1");
        must!(first, "DEL", key("removed"));
        for mirror in &mut mirrors.0 {
            mirror.await_stale();
        }
        cluster.finish_move(slot, 0, 1);
        await_owner(&cluster, 1);
        cluster.nodes[1].client()
    });

    let migrates = run!(second, "COMMAND INFO cluster|migrateslots") != "[nil]";
    let imports = run!(first, "COMMAND INFO cluster|migration") != "[nil]";
    let owner = usize::from(!migrates && !imports);
    mirrors.survive(&ports, |_, _| {
        if migrates {
            must!(second, "CLUSTER MIGRATESLOTS SLOTSRANGE", slot, slot, "NODE", cluster.id(0));
        } else if imports {
            must!(first, "CLUSTER MIGRATION IMPORT", slot, slot);
        }
        await_owner(&cluster, owner);
        cluster.nodes[owner].client()
    });

    // A listing needs no other node.
    cluster.nodes[2].kill();
    mirrors.survive(&ports, |_, _| {
        let mut client = cluster.nodes[owner].client();
        client.must_multi(&[words!("DEL", key("changed")), words!("DEL", FEED)]);
        client
    });
    // A listing of half a slot would have found it gone.
    assert!(!mirrors.0.iter().flat_map(Watcher::history).any(|told| told.contains("delete kept")));
}
