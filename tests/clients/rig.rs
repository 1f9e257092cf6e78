//! A server and a cluster behind proxies that can lose a reply, and a shell that knows their ports.

use std::collections::HashSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use testkit::{Cluster, Proxy, Server, eventually, project_path, run};

pub struct Rig {
    pub single: Server,
    pub cluster: Cluster,
    /// The ids of the replies that were lost.
    pub lost: Arc<Mutex<HashSet<String>>>,
    language: &'static str,
    front: Proxy,
    proxies: Vec<Proxy>,
}

/// Loses the reply to the first command that holds `lose-reply:` and a new id of 36 characters.
fn lossy(server: &Server, seen: Arc<Mutex<HashSet<String>>>) -> Proxy {
    Proxy::dropping(server.port, move |request| {
        let request = String::from_utf8_lossy(request);
        let id = request.split_once("lose-reply:").and_then(|(_, rest)| rest.get(..36));
        // redis-py asks a cluster for a transaction's keys before it sends it.
        !request.contains("GETKEYS")
            && id.is_some_and(|id| seen.lock().unwrap().insert(id.to_owned()))
    })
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
    pub fn start(language: &'static str) -> Self {
        let (single, cluster) = (Server::start(), Cluster::start(3, false));
        let lost = Arc::<Mutex<HashSet<String>>>::default();
        let lossy = |server| lossy(server, lost.clone());
        let (front, proxies) = (lossy(&single), Vec::from_iter(cluster.nodes.iter().map(lossy)));
        announce(&cluster, &proxies);
        Self { single, cluster, lost, language, front, proxies }
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .current_dir(project_path("examples").join(self.language))
            .env("VSTATE_PORT", self.front.port.to_string())
            .env("VSTATE_CLUSTER_PORT", self.proxies[0].port.to_string());
        command
    }

    pub fn shell(&self, line: &str) -> String {
        let output = self.command(&format!("timeout 300 {line} 2>&1")).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{line}\n{text}");
        text
    }

    /// Shows the end of their report, and returns all of it.
    pub fn own_tests(&self, line: &str) -> String {
        let report = self.shell(line);
        let telling = |line: &&str| (8..200).contains(&line.len()) && !line.contains("---");
        let lines: Vec<_> = report.lines().filter(telling).collect();
        println!("{}", lines[lines.len().saturating_sub(10)..].join("\n"));
        report
    }

    /// In `line`, `ARGS` stands for the program's arguments.
    pub fn program(&self, line: &str) {
        for args in [self.front.port.to_string(), format!("{} --cluster", self.proxies[0].port)] {
            let printed = self.shell(&line.replace("ARGS", &args));
            assert!(printed.contains("n = 100 at version "), "{printed}");
        }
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
