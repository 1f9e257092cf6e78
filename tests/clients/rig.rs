//! A server and a cluster behind proxies that make faults, and a shell that knows their ports.

use crate::network::Network;
use crate::shell::Shell;
use testkit::{Cluster, Proxy, Server, eventually, project_path, run};

/// The database that the drivers use outside a cluster. A client that forgets it reads 0.
pub const DATABASE: i32 = 3;

pub struct Rig {
    pub single: Server,
    pub cluster: Cluster,
    pub network: Network,
    pub shell: Shell,
    front: Proxy,
    proxies: Vec<Proxy>,
}

/// A shell in a package's folder.
pub fn package_shell(language: &str) -> Shell {
    let variables = vec![("VSTATE_DB", DATABASE.to_string())];
    Shell { folder: project_path("clients").join(language), variables }
}

/// Has the nodes send clients to their proxies.
fn announce(cluster: &Cluster, proxies: &[Proxy]) {
    for (node, proxy) in cluster.nodes.iter().zip(proxies) {
        assert_eq!(run!(node.client(), "CONFIG SET cluster-announce-port", proxy.port), "+OK");
    }
    for node in &cluster.nodes {
        eventually("the node knows every proxy", || {
            let nodes = run!(node.client(), "CLUSTER NODES");
            proxies.iter().all(|proxy| nodes.text().contains(&format!(":{}@", proxy.port)))
        });
    }
}

impl Rig {
    pub fn start(language: &str) -> Self {
        let (single, cluster) = (Server::start(), Cluster::start(3, false));
        let network = Network::default();
        let lossy = |server| network.proxy_to(server);
        let (front, proxies) = (lossy(&single), Vec::from_iter(cluster.nodes.iter().map(lossy)));
        announce(&cluster, &proxies);
        let mut shell = package_shell(language);
        shell.variables.extend([
            ("VSTATE_PORT", front.port.to_string()),
            ("VSTATE_CLUSTER_PORT", proxies[0].port.to_string()),
        ]);
        Self { single, cluster, network, shell, front, proxies }
    }

    pub fn port(&self, cluster: bool) -> u16 {
        if cluster { self.proxies[0].port } else { self.front.port }
    }

    /// Shows the end of their report, and returns all of it.
    pub fn own_tests(&self, line: &str) -> String {
        let report = self.shell.run(line);
        let telling = |line: &&str| (8..200).contains(&line.len()) && !line.contains("---");
        let lines: Vec<_> = report.lines().filter(telling).collect();
        println!("{}", lines[lines.len().saturating_sub(10)..].join("\n"));
        report
    }

    /// The node that serves a key. The nodes name each other by their proxies.
    pub fn owner(&self, key: &str) -> usize {
        let port = self.cluster.owner_port(self.cluster.slot(key), 0);
        self.proxies.iter().position(|proxy| proxy.port == port).unwrap()
    }

    /// How many errors with this code the cluster has given.
    pub fn errors(&self, code: &str) -> usize {
        let field = format!("errorstat_{code}");
        let values =
            self.cluster.nodes.iter().filter_map(|node| node.client().info("errorstats", &field));
        values.map(|value| value.trim_start_matches("count=").parse::<usize>().unwrap()).sum()
    }
}
