//! Runs each example's tests and program against a single server and a cluster. It needs the
//! examples' toolchains, so it stands apart from the suite.

use std::collections::HashSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use testkit::{Cluster, Proxy, Server, eventually, project_path, run};

/// Loses the reply to the first command that holds `lose-reply:` and a new UUID.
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

/// In `program`, `ARGS` stands for its arguments.
fn check(language: &str, tests: &str, program: &str) {
    let (single, cluster) = (Server::start(), Cluster::start(3, false));
    let lost = Arc::<Mutex<HashSet<String>>>::default();
    let lossy = |server| lossy(server, lost.clone());
    let (front, proxies) = (lossy(&single), cluster.nodes.iter().map(lossy).collect::<Vec<_>>());
    announce(&cluster, &proxies);
    let shell = |line: &str| {
        let output = Command::new("sh")
            .args(["-c", &format!("timeout 300 {line} 2>&1")])
            .current_dir(project_path("examples").join(language))
            .env("VSTATE_PORT", front.port.to_string())
            .env("VSTATE_CLUSTER_PORT", proxies[0].port.to_string())
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{line}\n{text}");
        text
    };

    let report = shell(tests);
    let lines: Vec<_> = report.lines().collect();
    println!("{}", lines[lines.len().saturating_sub(10)..].join("\n"));
    for args in [front.port.to_string(), format!("{} --cluster", proxies[0].port)] {
        let printed = shell(&program.replace("ARGS", &args));
        assert!(printed.contains("n = 100 at version "), "{printed}");
    }

    let total = |field| {
        let values =
            cluster.nodes.iter().filter_map(|node| node.client().info("everything", field));
        values.map(|value| value.trim_start_matches("count=").parse::<usize>().unwrap()).sum()
    };
    assert_ne!(0usize, total("vstate_replays"), "nothing was resent");
    // After a lost reply ioredis tries a random node. Every other command must find its own.
    assert!(lost.lock().unwrap().len() >= total("errorstat_MOVED"), "keys were misrouted");
}

#[test]
fn java() {
    check("java", "mvn -B -ntp test", "mvn -B -q exec:java -Dexec.args='ARGS'");
}

#[test]
fn node() {
    check("node", "npm test", "node main.js ARGS");
}

#[test]
fn python() {
    let python = "../../.tools/python/bin/python";
    check("python", &format!("{python} -m pytest -q"), &format!("{python} main.py ARGS"));
}
