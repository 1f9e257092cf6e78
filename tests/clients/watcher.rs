//! Runs a mirror through a driver, replays what its listener is told, and compares both with a server.

use crate::driver::{Call, Driver, with};
use crate::rig::DATABASE;
use serde_json::{Map, Value, json};
use std::sync::mpsc::Receiver;
use std::thread::sleep;
use std::time::{Duration, Instant};
use testkit::{Client, PATIENCE, Server, must, run};

/// The hash tag puts both on a cluster's first node.
pub const PREFIX: &str = "{b}svc:";
pub const FEED: &str = "{b}feed";

pub fn key(name: impl std::fmt::Display) -> String {
    format!("{PREFIX}{name}")
}

/// The lines of redis.conf that record the prefix, under this setting of `vstate.write`.
pub fn recording(write: &str) -> String {
    format!("vstate.write {write}\nvstate.feeds \"{PREFIX} {FEED} 64mb changes\"\n")
}

/// A connection to the database that the drivers use outside a cluster.
pub fn database(server: &Server) -> Client {
    let mut client = server.client();
    must!(client, "SELECT", DATABASE);
    client
}

/// A payload that is long enough for a small edit to be recorded as `changes`.
pub fn padded(n: usize) -> Vec<u8> {
    format!(r#"{{"név":"żółw 🐢","pad":"{}","n":{n}}}"#, "é".repeat(600)).into()
}

/// One client's store.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub driver: &'a Driver,
    pub name: &'a str,
}

impl Subject<'_> {
    /// By default the mirror is of [`PREFIX`], and has a listener.
    pub fn begin(&self, port: u16, arguments: Value) -> Watcher {
        let request = json!({
            "store": self.name, "op": "mirror", "key": PREFIX, "port": port, "listen": true,
            "pauseMs": 50,
        });
        let request = with(request, arguments);
        let call = self.driver.begin(request.clone());
        Watcher { lines: call.lines(), call, request, replayed: Map::new(), calls: Vec::new() }
    }

    /// Gives the mirror once it has caught up.
    #[track_caller]
    pub fn mirror(&self, port: u16, arguments: Value) -> Watcher {
        let mut watcher = self.begin(port, arguments);
        watcher.ready();
        watcher
    }
}

pub struct Watcher {
    call: Call,
    lines: Receiver<Value>,
    request: Value,
    /// By key, the version and the value, or null for an entry that can't be decoded.
    replayed: Map<String, Value>,
    /// Every call of the listener so far.
    pub calls: Vec<Value>,
}

impl Watcher {
    pub fn send(&mut self, message: Value) {
        self.call.send(message);
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let Ok(line) = self.lines.recv_timeout(PATIENCE) else {
            panic!("the driver is silent: {}", self.request)
        };
        if let Some(changes) = line["changes"].as_array() {
            changes.iter().for_each(|change| self.replay(change));
            let size = self.replayed.values().filter(|entry| !entry.is_null()).count();
            assert_eq!(line["size"], size, "the map must have the batch: {}", self.request);
            assert!(line["caughtUp"] == true || changes.is_empty(), "{}: {line}", self.request);
            self.calls.push(line.clone());
        }
        line
    }

    /// An entry that can't be decoded counts as held, and its changes have an error in its place.
    fn replay(&mut self, change: &Value) {
        let (key, failed) = (change["key"].as_str().unwrap(), change["error"].is_string());
        let entry = json!({"version": change["version"], "value": change["value"]});
        let entry = if failed { Value::Null } else { entry };
        let fits = match change["op"].as_str().unwrap() {
            "create" => self.replayed.insert(key.into(), entry).is_none(),
            "update" => self.replayed.insert(key.into(), entry).is_some(),
            op => op == "delete" && self.replayed.remove(key) == Some(entry),
        };
        assert!(fits && failed == change["version"].is_null(), "{}: {change}", self.request);
    }

    /// The next line that isn't from the listener.
    #[track_caller]
    pub fn answer(&mut self) -> Value {
        loop {
            let line = self.receive();
            if line.get("changes").is_none() {
                return line;
            }
        }
    }

    #[track_caller]
    pub fn ready(&mut self) {
        assert_eq!(self.answer(), json!({"ready": true}), "{}", self.request);
        assert_eq!(self.request["listen"], !self.calls.is_empty(), "{}", self.request);
    }

    /// The next call of the listener, as each change's op, name, and cause or "error". They are
    /// sorted. A call that says that the mirror is behind gives "stale".
    #[track_caller]
    pub fn told(&mut self) -> Vec<String> {
        let line = self.receive();
        assert!(line["changes"].is_array(), "expected changes, got {line}: {}", self.request);
        if line["caughtUp"] == false { vec!["stale".into()] } else { summary(&line) }
    }

    /// Every change so far, in the form of [`told`](Self::told).
    pub fn history(&self) -> Vec<String> {
        self.calls.iter().flat_map(summary).collect()
    }

    #[track_caller]
    pub fn ask(&mut self) -> Value {
        self.send(json!({"ask": true}));
        let answer = self.answer();
        assert!(answer["entries"].is_object(), "{}: {answer}", self.request);
        answer
    }

    /// Polls until `problem` finds none.
    #[track_caller]
    fn until(&mut self, mut problem: impl FnMut(&mut Self) -> Option<String>) {
        let start = Instant::now();
        while let Some(problem) = problem(self) {
            assert!(start.elapsed() < PATIENCE, "{problem:.2000}: {}", self.request);
            sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn await_key(&mut self, key: &str) {
        self.until(|me| me.ask()["entries"][key].is_null().then(|| format!("{key} never came")));
    }

    /// Gives what the mirror holds when it says that it is behind.
    #[track_caller]
    pub fn await_stale(&mut self) -> Value {
        self.until(|me| {
            let told = me.calls.last().is_none_or(|call| call["caughtUp"] == false);
            (me.ask()["caughtUp"] == true || !told).then(|| "it claims to be current".into())
        });
        self.ask()
    }

    /// The first way in which the mirror, or the replay of its changes, isn't what the server has.
    pub fn difference(&mut self, server: &mut Client) -> Option<String> {
        let (answer, stored) = (self.ask(), stored(server, self.request["key"].as_str().unwrap()));
        let mut held = answer["entries"].as_object().unwrap().clone();
        for key in answer["errors"].as_array().unwrap() {
            assert_eq!(held.insert(key.as_str().unwrap().into(), Value::Null), None, "{key}");
        }
        let compare = |what: &str, copy: &Map<String, Value>| {
            let key = stored.keys().chain(copy.keys()).find(|&k| stored.get(k) != copy.get(k))?;
            Some(format!("{what} has {key} as {:?}, not {:?}", copy.get(key), stored.get(key)))
        };
        compare("the mirror", &held)
            .or_else(|| compare("the replay", self.calls.first().map(|_| &self.replayed)?))
            .or_else(|| (answer["caughtUp"] != true).then(|| "it hasn't caught up".into()))
    }

    #[track_caller]
    pub fn await_equal(&mut self, server: &mut Client) {
        self.until(|me| me.difference(server));
    }

    /// The mirror must end because its prefix isn't recorded. `dead` is for one that had caught up.
    #[track_caller]
    pub fn assert_unrecorded(&mut self, dead: bool) {
        let ending = self.answer();
        let text = ending["error"].as_str().unwrap_or_default();
        let named = text.contains(PREFIX) && text.contains("vstate.feeds");
        assert!(named && (ending["dead"] == true) == dead, "{}: {ending}", self.request);
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.call.abandon();
    }
}

fn summary(call: &Value) -> Vec<String> {
    let describe = |change: &Value| {
        let error = change["error"].as_str().map(|_| "error");
        let name = change["key"].as_str().map(|key| key.trim_start_matches(PREFIX));
        let parts = [change["op"].as_str(), name, change["cause"].as_str(), error];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    };
    let mut changes = Vec::from_iter(call["changes"].as_array().unwrap().iter().map(describe));
    changes.sort();
    changes
}

/// The entries under a prefix, with null for those that aren't JSON.
fn stored(server: &mut Client, prefix: &str) -> Map<String, Value> {
    let keys = run!(server, "KEYS *");
    let keys = keys.items().iter().filter(|key| key.bytes().starts_with(prefix.as_bytes()));
    let entry = |key: &testkit::Reply| {
        let found = run!(server, "VSTATE.MGET", key);
        if found.is_error("") {
            return Some((key.to_string(), found.to_string().into()));
        }
        let found = Some(&found[0]).filter(|found| **found != "nil")?;
        let payload =
            Some(found[1].bytes()).filter(|text| !text.starts_with(b"@vstate-receipt:"))?;
        let entry = serde_json::from_slice(payload)
            .map(|value: Value| json!({"version": found[0].text(), "value": value}));
        Some((key.to_string(), entry.unwrap_or_default()))
    };
    keys.filter_map(entry).collect()
}
