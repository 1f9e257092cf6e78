//! `vstate.write in-place` against `native`. Every write here changes its entry's length.

use crate::costs::sample;
use crate::measure::{SAMPLE, SIZES, Series, cpu_us, depth_for, document, in_turn, row, table};
use crate::operation::{Driver, Op};
use std::time::Instant;
use testkit::{Client, Launch, Server, must, run, words};

const ROUNDS: usize = 21;
const SETTINGS: [&str; 2] = ["native", "in-place"];
const LARGE: usize = 270_000;

type Command = Vec<Vec<u8>>;

pub fn report() {
    let (alone, replicated) = (Stage::start(false), Stage::start(true));
    bytes_to_a_replica(&replicated);
    cas_over_set(&alone, &replicated);
    edit_over_pick(&replicated);
    edit_with_receipt(&replicated);
    little_in_common(&alone);
    tenfold(&replicated);
    memory(&alone);
}

struct Stage {
    primary: Server,
    replica: Option<Server>,
}

impl Stage {
    fn start(with_replica: bool) -> Self {
        // A ping would count among the bytes of a write.
        let config = "client-output-buffer-limit replica 0 0 0\nrepl-ping-replica-period 3000\n\
                      repl-timeout 4000";
        let primary = Server::with(config);
        Self { replica: with_replica.then(|| primary.replica(Launch::new(config))), primary }
    }

    /// A connection to the primary, once both servers have this setting.
    fn under(&self, setting: &str) -> Client {
        for server in self.replica.iter().chain([&self.primary]) {
            must!(server.client(), "CONFIG SET vstate.write", setting);
        }
        self.primary.client()
    }

    fn settle(&self) {
        self.replica.iter().for_each(|replica| self.primary.sync(replica));
    }

    /// The primary's CPU for each `op`, which writes the two payloads in turn.
    fn whole_us(&self, setting: &str, op: Op, payloads: &[String; 2]) -> f64 {
        let depth = depth_for(payloads[0].len());
        let mut driver = Driver::alternating(self.under(setting), payloads.clone(), depth);
        driver.prepare(op);
        self.settle();
        sample(&mut self.primary.client(), &mut driver, op, || self.settle()).cpu_us
    }

    /// The primary's CPU for each of the `commands`, which are sent in turn and one at a time.
    fn member_us(&self, setting: &str, stored: &str, commands: &[Command]) -> f64 {
        let mut c = self.under(setting);
        must!(c, "VSTATE.SET doc", stored);
        self.settle();
        let (before, start, mut count) = (cpu_us(&mut c), Instant::now(), 0);
        while start.elapsed() < SAMPLE {
            assert_eq!(c.call(&commands[count % commands.len()])[0], "OK");
            count += 1;
        }
        self.settle();
        (cpu_us(&mut c) - before) / count as f64
    }
}

/// A document, and the same with a shorter status in up to `count` tasks at even distances.
fn with_changes(size: usize, count: usize) -> [String; 2] {
    let before = document(size);
    let places: Vec<_> = before.match_indices("running").map(|(at, _)| at).collect();
    let mut after = before.clone();
    let step = places.len().div_ceil(count);
    for at in places.into_iter().skip(step / 2).step_by(step).rev() {
        after.replace_range(at..at + "running".len(), "done");
    }
    [before, after]
}

/// The status of the task that stands this far into a document, from 0 to 1.
fn status_at(document: &str, share: f64) -> String {
    let last = document.matches("running").count() - 1;
    format!("/tasks/{}/status", (last as f64 * share) as usize)
}

fn edits(pointer: &str) -> [Command; 2] {
    [r#""done""#, r#""running""#].map(|value| words!("VSTATE.EDIT doc PRESENT PUT", pointer, value))
}

fn bytes_to_a_replica(stage: &Stage) {
    table("Bytes to a replica, for a write to 270 KB", &["", "native", "in-place"]);
    let [before, after] = with_changes(LARGE, 6);
    let [edit, _] = edits(&status_at(&before, 0.5));
    for (label, command) in [
        ("EDIT of one member", edit),
        ("PATCH of one member", words!(r#"VSTATE.PATCH doc PRESENT {"n":1000}"#)),
        ("CAS that differs in six places", words!("VSTATE.CAS doc PRESENT", after, "EX 3600")),
    ] {
        let bytes = SETTINGS.map(|setting| {
            let mut c = stage.under(setting);
            must!(c, "VSTATE.SET doc", before);
            let offset = c.stat("replication", "master_repl_offset");
            c.must(&command);
            c.stat("replication", "master_repl_offset") - offset
        });
        row(label, bytes);
    }
}

fn cas_over_set(alone: &Stage, replicated: &Stage) {
    table(
        "Server CPU of a CAS, over a plain SET",
        &[&[""][..], &SIZES.map(|(name, _)| name)].concat(),
    );
    let contestants = [
        ("plain SET", "native", Op::PlainSet, 1),
        ("native", "native", Op::Cas, 1),
        ("in-place, one change", "in-place", Op::Cas, 1),
        ("in-place, up to six changes", "in-place", Op::Cas, 6),
    ];
    for (replicas, stage) in [("no replica", alone), ("one replica", replicated)] {
        let by_size = SIZES.map(|(_, size)| {
            let payloads = contestants.map(|(.., changes)| with_changes(size, changes));
            in_turn(contestants.len(), ROUNDS, |index| {
                let (_, setting, op, _) = contestants[index];
                stage.whole_us(setting, op, &payloads[index])
            })
        });
        for (index, (label, ..)) in contestants.iter().enumerate().skip(1) {
            let ratios = by_size.iter().map(|series| series[index].over(&series[0]));
            row(&format!("{replicas}: {label}"), ratios);
        }
    }
}

fn edit_over_pick(stage: &Stage) {
    table(
        "Server CPU of an EDIT of 270 KB with one replica, over a PICK of the same member",
        &["the member is", "PICK, µs", "native", "in-place"],
    );
    let stored = document(LARGE);
    for (label, share) in [("first", 0.0), ("in the middle", 0.5), ("last", 1.0)] {
        let pointer = status_at(&stored, share);
        let (pick, edits) = ([words!("VSTATE.CHECK doc PRESENT PICK", pointer)], edits(&pointer));
        let series = in_turn(3, ROUNDS, |index| match SETTINGS.get(index) {
            Some(setting) => stage.member_us(setting, &stored, &edits),
            None => stage.member_us("native", &stored, &pick),
        });
        row(label, [&series[2], &series[0].over(&series[2]), &series[1].over(&series[2])]);
    }
}

fn edit_with_receipt(stage: &Stage) {
    table(
        "Server CPU of an EDIT of 270 KB under in-place, with one replica",
        &["", "alone, µs", "in a TXN with ONCE, over that"],
    );
    let stored = document(LARGE);
    let bare = edits("/n");
    // Enough for a sample. The receipts of the last one are gone with its flush.
    let guarded: Vec<_> = (0..100_000)
        .map(|index| {
            words!("VSTATE.TXN 2 doc", index, "EDIT", bare[index % 2][2..].to_vec(), "ONCE 90000")
        })
        .collect();
    let series = in_turn(2, ROUNDS, |index| {
        must!(stage.primary.client(), "FLUSHALL");
        stage.member_us("in-place", &stored, [&bare[..], &guarded][index])
    });
    row("one member", [&series[0], &series[1].over(&series[0])]);
}

fn little_in_common(stage: &Stage) {
    table(
        "Server CPU of a CAS that changes everything, under in-place over native",
        &[&[""][..], &SIZES.map(|(name, _)| name)].concat(),
    );
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |size: usize| {
        format!(r#"{{"a":"{}"}}"#, (8..size).map(|_| random.alphanumeric()).collect::<String>())
    };
    let unrelated = SIZES.map(|(_, size)| [noise(size), noise(size - 1)]);
    let alike = SIZES.map(|(_, size)| {
        let before = document(size);
        let after = before.replace("align", "index").replace("running", "queued");
        [before, after]
    });
    for (label, by_size) in [("nothing in common", unrelated), ("each record differs", alike)] {
        let ratios = by_size.map(|payloads| {
            let series =
                in_turn(2, ROUNDS, |index| stage.whole_us(SETTINGS[index], Op::Cas, &payloads));
            series[1].over(&series[0])
        });
        row(label, ratios);
    }
}

fn tenfold(stage: &Stage) {
    table(
        "Server CPU for ten times the document, under in-place with one replica",
        &["", "270 KB over 27 KB", "2.7 MB over 270 KB"],
    );
    let payloads = [LARGE / 10, LARGE, LARGE * 10].map(|size| with_changes(size, 6));
    let growth = |series: Vec<Series>| [series[1].over(&series[0]), series[2].over(&series[1])];
    let edit = in_turn(3, ROUNDS, |index| {
        let stored = &payloads[index][0];
        stage.member_us("in-place", stored, &edits(&status_at(stored, 0.5)))
    });
    row("EDIT of a member in the middle", growth(edit));
    for (label, op) in [("CAS that differs in six places", Op::Cas), ("plain SET", Op::PlainSet)] {
        row(label, growth(in_turn(3, ROUNDS, |i| stage.whole_us("in-place", op, &payloads[i]))));
    }
}

fn memory(stage: &Stage) {
    const EDITS: usize = 10_000;
    table(
        "MEMORY USAGE over that after a plain SET, during 10,000 edits that grow and shrink an entry",
        &[&[""][..], &SIZES.map(|(name, _)| name)].concat(),
    );
    let mut c = stage.under("in-place");
    let ratios = SIZES.map(|(_, size)| {
        must!(c, "VSTATE.SET a", document(size));
        let mut ratios = Series::default();
        for edit in 0..EDITS {
            // The entry grows by half and shrinks again, five times.
            let len = (edit % 2000).abs_diff(1000).abs_diff(1000) * size / 2000;
            must!(c, "VSTATE.EDIT a PRESENT PUT /n", format!("\"{}\"", "x".repeat(len)));
            if edit % 37 == 0 || edit == EDITS - 1 {
                must!(c, "SET b", run!(c, "GET a"));
                let [ours, plain] = ["a", "b"].map(|key| run!(c, "MEMORY USAGE", key).int());
                ratios.0.push(ours as f64 / plain as f64);
            }
        }
        ratios
    });
    row("at most", ratios.iter().map(|ratios| format!("{:.2}", ratios.quantile(1.0))));
    row("at the end", ratios.iter().map(|ratios| format!("{:.2}", ratios.0[ratios.0.len() - 1])));
}
