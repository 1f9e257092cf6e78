//! Calls a package's store through its driver, a program that prints a port and listens on it.
//!
//! A call is one connection, with a JSON object on each line. The first is the request: `op`, `key`,
//! the server's `port`, the store's settings and the operation's arguments. The driver's last line
//! is one of `{"ok": result}`, `{"refused": status, "key", "version", "picked", "step"}`,
//! `{"gaveUp": message}`, `{"receipt": message}`, `{"gap": message}`, `{"unknown": message}`,
//! `{"unconfirmed": message}`, `{"cancelled": true}` and `{"error": text}`.
//!
//! - A source may begin with keywords, a condition with `"NOT"`, and an operand may be
//!   `{"$now": ms}` or `{"$chosen": true}`. The driver makes each of these with its package's own
//!   function.
//! - An `edit` may have `for`, and with that a number of records in `first` and a value in `or`.
//! - `records` is an edit whose pick `text` is decoded into accounts, from a refusal too. It gives
//!   the status, and then each account's `id` and `balance` in one string.
//! - A `commit` has `steps`, each like a request, and gives their results. A step with a `feed` of
//!   its own, or null for none, is added through `join` of a store with that feed.
//! - Requests with the same `shared` name use one pool of sessions, which starts empty.
//! - `narrow` sets `status` to "done" through a type that has nothing else: in `key`, or in `keys`.
//! - `copy` gets `key` as an untyped value, and puts that under `to`.
//! - `path` fills a `template` with `values`, and `pointer` joins `names`.
//! - An update sends `{"change": value}` whenever the store calls its function. The answer is
//!   `{"value": new}`, or null there to make the function throw.
//! - A follower sends `{"record": {"id", "fields"}}` for each record. With `hold` it first sends
//!   `{"called": true}` after the call, and waits for a line before it iterates. With `step` it waits
//!   for a line after each record, until one has `"last": true`.
//! - Any line cancels a wait, a follower, or an update after an answer with `"last": true`.
//!
//! A `mirror` has its prefix in `key`. With `typed` its values are the accounts of `records`. With
//! `sentinel`, `port` is that of a Sentinel, which knows the primary as `m`. With `clientTimeoutMs` its
//! client has that timeout.
//!
//! - With `listen`, each call of the listener sends `{"changes": [{"key", "op", "version", "value",
//!   "cause", "error"}], "caughtUp", "size"}`, with null for what is absent. With `hold` the listener
//!   then waits for `{"go": true}`, or for `{"throw": true}`, which makes it throw.
//! - `{"ready": true}` is sent when the store has returned the mirror.
//! - From then on, also while the listener is held, `{"ask": true}` is answered by `{"entries": {key:
//!   {"version", "value"}}, "errors": [sorted keys], "caughtUp"}`, or `{"dead": text}` if reading fails.
//! - `{}` cancels the mirror, and `{"close": true}` closes it, which ends the call with null.
//! - If the mirror fails, the last line is `{"error": text}`. It also has `"dead": true` if the store
//!   had returned the mirror, and reading that fails too.

use crate::rig::{DATABASE, Rig};
use crate::shell::Shell;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use testkit::{Client, PATIENCE, Running, must};

pub struct Driver {
    process: Running,
    port: u16,
}

impl Driver {
    pub fn start(shell: &Shell, line: &str) -> Self {
        let child = shell.command(&format!("exec {line}")).stdout(Stdio::piped()).spawn().unwrap();
        let mut driver = Self { process: Running(child), port: 0 };
        let mut port = String::new();
        BufReader::new(driver.process.0.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
        driver.port = port.trim().parse().expect("the driver prints its port");
        driver
    }

    pub fn begin(&self, request: Value) -> Call {
        let defaults = json!({
            "cluster": false, "when": [], "attempts": 100_000, "windowMs": 60_000, "pauseMs": 5,
            "ttlMs": 900_000, "timeoutMs": 60_000,
        });
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut call = Call(BufReader::new(stream));
        call.send(with(defaults, request));
        call
    }
}

/// The members of both.
pub fn with(mut arguments: Value, more: Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

pub struct Call(BufReader<TcpStream>);

impl Call {
    pub fn send(&mut self, message: Value) {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Has a thread read the lines from now on, so that the driver never waits to send one.
    pub fn lines(&self) -> Receiver<Value> {
        let (stream, (sender, receiver)) = (self.0.get_ref().try_clone().unwrap(), channel());
        // A driver may rightly have nothing to say for long. Whoever waits for a line has a timeout.
        stream.set_read_timeout(None).unwrap();
        thread::spawn(move || {
            let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        receiver
    }

    /// Sends a line that cancels, whether or not the call has ended.
    pub fn abandon(&mut self) {
        let _ = self.0.get_mut().write_all(b"{}\n");
    }

    #[track_caller]
    pub fn ok(&mut self) -> Value {
        ok(self.receive())
    }

    #[track_caller]
    pub fn record(&mut self) -> Value {
        let message = self.receive();
        assert!(message["record"].is_object(), "expected a record, got {message}");
        message["record"].clone()
    }

    #[track_caller]
    pub fn cancel(&mut self) {
        self.send(json!({}));
        assert_eq!(self.receive(), json!({"cancelled": true}));
    }

    /// Plays an update's function until the call ends. Null from `change` throws.
    #[track_caller]
    pub fn changing(&mut self, mut change: impl FnMut(&Value) -> Value) -> Value {
        loop {
            let message = self.receive();
            let Some(value) = message.get("change") else { return message };
            self.send(json!({"value": change(value)}));
        }
    }
}

/// The result in a call's last line, which must be a success.
#[track_caller]
pub fn ok(ending: Value) -> Value {
    ending.get("ok").unwrap_or_else(|| panic!("expected a result, got {ending}")).clone()
}

/// One client's store, on the single server or on the cluster.
#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub rig: &'a Rig,
    pub driver: &'a Driver,
    pub name: &'a str,
    pub cluster: bool,
}

impl Store<'_> {
    pub fn begin(&self, op: &str, key: &str, arguments: Value) -> Call {
        let request = json!({
            "store": self.name, "cluster": self.cluster, "port": self.rig.port(self.cluster),
            "op": op, "key": key,
        });
        self.driver.begin(with(request, arguments))
    }

    #[track_caller]
    pub fn ok(&self, op: &str, key: &str, arguments: Value) -> Value {
        self.begin(op, key, arguments).ok()
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> Value {
        self.ok("get", key, json!({}))
    }

    #[track_caller]
    pub fn put(&self, key: &str, value: Value) -> Value {
        self.ok("put", key, json!({"value": value}))
    }

    /// The last line of a call that has no function to play.
    pub fn ending(&self, op: &str, key: &str, arguments: Value) -> Value {
        self.begin(op, key, arguments).receive()
    }

    /// A connection to the server that holds `key`, past the store and the proxy.
    pub fn server(&self, key: &str) -> Client {
        if self.cluster {
            return self.rig.cluster.nodes[self.rig.owner(key)].client();
        }
        let mut client = self.rig.single.client();
        must!(client, "SELECT", DATABASE);
        client
    }

    /// A pool of Jedis throws after a lost reply. Every other client resends.
    pub fn resends(&self) -> bool {
        self.cluster || self.name != "jedis"
    }
}
