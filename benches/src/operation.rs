//! The operations that are compared, each a chain of calls whose every reply is checked.

use crate::measure::document;
use testkit::{Client, LUA_CAS, Reply, frame, must, now_ms, run, tsid};

const TTL: &[u8] = b"3600000";

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    PlainSet,
    Cas,
    Set,
    Lua,
    Watch,
    IfEq,
    IfDeq,
    PlainGet,
    Get,
    Check,
    RefusedCas,
    RefusedLua,
    ValidatedCas,
    Patch,
    Txn,
    FloorCall,
    FloorDirect,
}

impl Op {
    /// All that the server has.
    pub fn available(c: &mut Client) -> Vec<Self> {
        use Op::*;
        let mut has =
            |option: &str| !run!(c, "SET probe x", option, "0123456789abcdef").is_error("");
        let all = [
            PlainSet,
            Cas,
            Set,
            Lua,
            Watch,
            IfEq,
            IfDeq,
            PlainGet,
            Get,
            Check,
            RefusedCas,
            RefusedLua,
            ValidatedCas,
            Patch,
            Txn,
        ];
        all.into_iter()
            .filter(|op| (*op != IfEq || has("IFEQ")) && (*op != IfDeq || has("IFDEQ")))
            .collect()
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::PlainSet => "plain SET",
            Self::Cas => "VSTATE.CAS",
            Self::Set => "VSTATE.SET",
            Self::Lua => "Lua CAS",
            Self::Watch => "WATCH/MULTI",
            Self::IfEq => "SET IFEQ",
            Self::IfDeq => "SET IFDEQ",
            Self::PlainGet => "plain GET",
            Self::Get => "VSTATE.GET",
            Self::Check => "VSTATE.CHECK",
            Self::RefusedCas => "VSTATE.CAS, refused",
            Self::RefusedLua => "Lua CAS, refused",
            Self::ValidatedCas => "VSTATE.CAS, validate json",
            Self::Patch => "VSTATE.PATCH, one member",
            Self::Txn => "VSTATE.TXN, CAS and CHECK",
            Self::FloorCall => "FLOOR.CALL",
            Self::FloorDirect => "FLOOR.DIRECT",
        }
    }
}

struct Entry {
    key: Vec<u8>,
    version: i64,
    /// The stored bytes, kept up to date only by the operations whose client frames them.
    stored: Vec<u8>,
}

/// A connection, and one entry for each call of a pipeline.
pub struct Driver {
    client: Client,
    /// Two lengths in turn: real updates rarely keep the length.
    payloads: [String; 2],
    batches: usize,
    entries: Vec<Entry>,
    script: Vec<u8>,
    out: Vec<u8>,
}

impl Driver {
    pub fn new(client: Client, size: usize, depth: usize) -> Self {
        Self::alternating(client, [document(size), document(size - 1)], depth)
    }

    pub fn alternating(mut client: Client, payloads: [String; 2], depth: usize) -> Self {
        let script = run!(client, "SCRIPT LOAD", LUA_CAS).bytes().to_vec();
        let entry =
            |index| Entry { key: format!("state:{index}").into(), version: 0, stored: Vec::new() };
        Self {
            client,
            payloads,
            batches: 0,
            entries: (0..depth).map(entry).collect(),
            script,
            out: Vec::new(),
        }
    }

    pub fn depth(&self) -> usize {
        self.entries.len()
    }

    /// Gives every operation the same start.
    pub fn prepare(&mut self, op: Op) {
        must!(
            self.client,
            "CONFIG SET vstate.validate",
            if op == Op::ValidatedCas { "json" } else { "shape" }
        );
        for entry in &mut self.entries {
            entry.version = tsid(now_ms() - 1000, 0);
            entry.stored = frame(entry.version, &self.payloads[0]);
            assert_eq!(run!(self.client, "SET", entry.key, entry.stored, "PX", TTL), "+OK");
        }
    }

    /// Encodes the next batch: one operation on each entry.
    pub fn encode(&mut self, op: Op) {
        self.out.clear();
        self.batches += 1;
        let payload = &self.payloads[self.batches % 2];
        for entry in &mut self.entries {
            let mut add = |words: &[&[u8]]| Client::encode(words, &mut self.out);
            let (key, version) = (&entry.key[..], entry.version.to_string());
            let (version, sent) = (version.as_bytes(), payload.as_bytes());
            let mut old = Vec::new();
            if matches!(op, Op::PlainSet | Op::Lua | Op::Watch | Op::IfEq | Op::IfDeq) {
                entry.version += 1;
                old = std::mem::replace(&mut entry.stored, frame(entry.version, payload));
            }
            let new = &entry.stored[..];
            match op {
                Op::PlainSet => add(&[b"SET", key, new, b"PX", TTL]),
                Op::Cas | Op::ValidatedCas => add(&[b"VSTATE.CAS", key, version, sent, b"PX", TTL]),
                Op::FloorCall | Op::FloorDirect => {
                    add(&[op.label().as_bytes(), key, version, sent, b"PX", TTL])
                }
                Op::Set => add(&[b"VSTATE.SET", key, sent, b"PX", TTL]),
                Op::Lua => add(&[b"EVALSHA", &self.script, b"1", key, version, new, TTL]),
                // Sent without waiting for the version, which flatters it by a round trip.
                Op::Watch => {
                    add(&[b"WATCH", key]);
                    add(&[b"GETRANGE", key, b"0", b"27"]);
                    add(&[b"MULTI"]);
                    add(&[b"SET", key, new, b"PX", TTL]);
                    add(&[b"EXEC"]);
                }
                Op::IfEq => add(&[b"SET", key, new, b"IFEQ", &old, b"PX", TTL]),
                Op::IfDeq => {
                    let digest = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&old));
                    add(&[b"SET", key, new, b"IFDEQ", digest.as_bytes(), b"PX", TTL]);
                }
                Op::PlainGet => add(&[b"GET", key]),
                Op::Get => add(&[b"VSTATE.GET", key]),
                Op::Check => add(&[b"VSTATE.CHECK", key, version]),
                Op::RefusedCas => {
                    add(&[b"VSTATE.CAS", key, b"900000000000000000", sent, b"PX", TTL])
                }
                Op::RefusedLua => {
                    add(&[b"EVALSHA", &self.script, b"1", key, b"900000000000000000", new, TTL])
                }
                Op::Patch => add(&[b"VSTATE.PATCH", key, version, br#"{"n":1}"#]),
                Op::Txn => add(&[
                    b"VSTATE.TXN",
                    b"2",
                    key,
                    b"lock",
                    b"CAS",
                    version,
                    sent,
                    b"PX",
                    TTL,
                    b"CHECK",
                    b"ABSENT",
                ]),
            }
        }
    }

    /// Sends the batch, and checks that each operation did what its row says.
    pub fn exchange(&mut self, op: Op) {
        self.client.send_encoded(&self.out).unwrap();
        for entry in &mut self.entries {
            if op == Op::Watch {
                (0..4).for_each(|_| assert!(!self.client.receive().is_failure()));
            }
            let reply = self.client.receive();
            match op {
                Op::PlainSet | Op::IfEq | Op::IfDeq => assert_eq!(reply.text(), "OK"),
                Op::Cas
                | Op::ValidatedCas
                | Op::Patch
                | Op::Check
                | Op::FloorCall
                | Op::FloorDirect => entry.version = landed(&reply),
                Op::Txn => {
                    assert_eq!(reply[0].text(), "OK");
                    entry.version = landed(&reply[1]);
                }
                Op::Set => entry.version = reply.number(),
                Op::Lua => assert_eq!(reply.int(), 1),
                Op::Watch => assert_eq!(reply[0].text(), "OK"),
                Op::PlainGet => assert_eq!(reply.bytes().len(), entry.stored.len()),
                Op::Get => assert_eq!(reply[1].bytes().len(), self.payloads[0].len()),
                Op::RefusedCas => assert_eq!(reply[0].text(), "STALE"),
                Op::RefusedLua => assert_eq!(reply.int(), 0),
            }
        }
    }
}

fn landed(outcome: &Reply) -> i64 {
    assert_eq!(outcome[0].text(), "OK");
    outcome[1].number()
}
