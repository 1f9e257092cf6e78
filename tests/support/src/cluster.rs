use crate::{Launch, Server, eventually, free_port, run};

const SLOTS: usize = 16384;

pub struct Cluster {
    /// The first primaries, then their replicas in the same order.
    pub nodes: Vec<Server>,
}

impl Cluster {
    pub fn start(primaries: usize, with_replicas: bool) -> Self {
        Self::with(primaries, with_replicas, "")
    }

    pub fn with(primaries: usize, with_replicas: bool, more_config: &str) -> Self {
        let bus_ports: Vec<_> =
            (0..primaries * (1 + usize::from(with_replicas))).map(|_| free_port()).collect();
        let launch = |bus_port| {
            let config =
                "cluster-enabled yes\ncluster-node-timeout 3000\ncluster-replica-validity-factor 0";
            Launch::new(&format!(
                "{config}\ncluster-allow-replica-migration no\ncluster-port {bus_port}\n{more_config}"
            ))
            .start()
        };
        let cluster = Self { nodes: bus_ports.iter().map(launch).collect() };
        for (index, node) in cluster.nodes.iter().enumerate() {
            let mut client = node.client();
            assert_eq!(run!(client, "CLUSTER SET-CONFIG-EPOCH", index + 1), "+OK");
            if index < primaries {
                let (first, end) = (index * SLOTS / primaries, (index + 1) * SLOTS / primaries);
                assert_eq!(run!(client, "CLUSTER ADDSLOTSRANGE", first, end - 1), "+OK");
            }
        }
        for (index, node) in cluster.nodes.iter().enumerate() {
            for (other, bus_port) in cluster.nodes.iter().zip(&bus_ports).take(index) {
                assert_eq!(
                    run!(node.client(), "CLUSTER MEET 127.0.0.1", other.port, *bus_port),
                    "+OK"
                );
            }
        }
        for (primary, replica) in cluster.nodes.iter().skip(primaries).enumerate() {
            let (mut client, id) = (replica.client(), cluster.id(primary));
            eventually("the replica knows its primary", || {
                run!(client, "CLUSTER REPLICATE", id) == "+OK"
            });
        }
        for (primary, replica) in cluster.nodes.iter().zip(&cluster.nodes[primaries..]) {
            primary.sync(replica);
        }
        for node in &cluster.nodes {
            let mut client = node.client();
            eventually("the cluster is up", || {
                let nodes = run!(client, "CLUSTER NODES");
                run!(client, "CLUSTER INFO").text().contains("cluster_state:ok")
                    && nodes.text().matches("slave ").count() == cluster.nodes.len() - primaries
            });
        }
        cluster
    }

    pub fn id(&self, node: usize) -> String {
        run!(self.nodes[node].client(), "CLUSTER MYID").text().to_owned()
    }

    pub fn slot(&self, key: &str) -> i64 {
        run!(self.nodes[0].client(), "CLUSTER KEYSLOT", key).int()
    }

    /// The node that serves `slot`, in the view of node `asked`.
    pub fn owner(&self, slot: i64, asked: usize) -> usize {
        let port = self.owner_port(slot, asked);
        self.nodes.iter().position(|node| node.port == port).unwrap()
    }

    /// The port that the [`owner`](Self::owner) announces.
    pub fn owner_port(&self, slot: i64, asked: usize) -> u16 {
        let ranges = run!(self.nodes[asked].client(), "CLUSTER SLOTS");
        let range =
            ranges.items().iter().find(|range| (range[0].int()..=range[1].int()).contains(&slot));
        range.unwrap()[2][1].int() as u16
    }

    pub fn begin_move(&self, slot: i64, from: usize, to: usize) {
        assert_eq!(
            run!(self.nodes[to].client(), "CLUSTER SETSLOT", slot, "IMPORTING", self.id(from)),
            "+OK"
        );
        assert_eq!(
            run!(self.nodes[from].client(), "CLUSTER SETSLOT", slot, "MIGRATING", self.id(to)),
            "+OK"
        );
    }

    /// Moves up to `count` keys of a slot. False if there were none.
    pub fn move_keys(&self, slot: i64, from: usize, to: usize, count: usize) -> bool {
        let mut source = self.nodes[from].client();
        let keys = run!(source, "CLUSTER GETKEYSINSLOT", slot, count);
        let keys: Vec<_> = keys.items().iter().map(|key| key.bytes().to_vec()).collect();
        if !keys.is_empty() {
            assert_eq!(
                run!(source, "MIGRATE 127.0.0.1", self.nodes[to].port, b"", "0 60000 KEYS", keys),
                "+OK"
            );
        }
        !keys.is_empty()
    }

    pub fn finish_move(&self, slot: i64, from: usize, to: usize) {
        while self.move_keys(slot, from, to, 50) {}
        for node in [to, from] {
            assert_eq!(
                run!(self.nodes[node].client(), "CLUSTER SETSLOT", slot, "NODE", self.id(to)),
                "+OK"
            );
        }
    }
}
