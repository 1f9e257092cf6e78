//! What a rule of `vstate.feeds` costs. Each comparison is between a server with a rule and one without.

use crate::measure::{
    SIZES, Series, cpu_us, depth_for, document, figure, in_turn, repeated_cpu_us, row, table,
};
use std::time::{Duration, Instant};
use testkit::{Client, Server, eventually, frame, must, now_ms, run, words};

const ROUNDS: usize = 21;
const STREAM_BYTES: usize = 64 << 20;

type Command = Vec<Vec<u8>>;

pub fn report() {
    let plain = Server::start();
    if !plain.can_record() {
        return println!("\nThis server can't record a prefix.");
    }
    let rules = format!("new: feed {STREAM_BYTES} new changes: feed {STREAM_BYTES} changes");
    let recording = Server::with(&format!("vstate.feeds {rules:?}"));
    let mut clients = [&recording, &plain].map(Server::client);
    writes(&mut clients);
    small_edit(&mut clients);
    expiries(&mut clients);
    at_rest(&mut clients);
}

/// The cost of the first commands on the server with the rule, over that of the second on the other.
fn ratio(clients: &mut [Client; 2], write: &str, size: usize, commands: [&[Command]; 2]) -> Series {
    for c in clients.iter_mut() {
        must!(c, "CONFIG SET vstate.write", write);
    }
    let series = in_turn(2, ROUNDS, |side| {
        repeated_cpu_us(&mut clients[side], commands[side], depth_for(size), |reply| {
            !reply.is_failure()
        })
    });
    series[0].over(&series[1])
}

fn writes(clients: &mut [Client; 2]) {
    table("Server CPU of a write with a rule", &["", "128 B", "4 KB", "270 KB"]);
    let set = |key: &str, payload: &str| words!("SET", key, frame(5, payload), "PX 3600000");
    let cas = |key: &str, payload: &str| words!("VSTATE.CAS", key, "ANY", payload, "PX 3600000");
    let logged = |form: &str, payload: &str| {
        words!(
            "VSTATE.TXN 2 k feed CAS ANY",
            payload,
            "PX 3600000 LOG MAXBYTES",
            STREAM_BYTES,
            form
        )
    };
    type Make<'m> = (&'m dyn Fn(&str, &str) -> Command, &'m str);
    let rows: [(&str, &str, [Make<'_>; 2]); 7] = [
        (
            "SET outside the prefix, over the same with no rule",
            "native",
            [(&set, "k"), (&set, "k")],
        ),
        ("SET under new, over the same with no rule", "native", [(&set, "new:k"), (&set, "k")]),
        ("SET under new, over a CAS with LOG NEW", "native", [(&set, "new:k"), (&logged, "NEW")]),
        ("CAS under new, over LOG NEW", "native", [(&cas, "new:k"), (&logged, "NEW")]),
        ("the same in place", "in-place", [(&cas, "new:k"), (&logged, "NEW")]),
        (
            "CAS under changes, over LOG CHANGES",
            "native",
            [(&cas, "changes:k"), (&logged, "CHANGES")],
        ),
        ("the same in place", "in-place", [(&cas, "changes:k"), (&logged, "CHANGES")]),
    ];
    for (label, write, sides) in rows {
        let ratios = SIZES[..3].iter().map(|&(_, size)| {
            let payloads = [document(size), document(size).replacen(r#""n":0"#, r#""n":10"#, 1)];
            let [ours, theirs] =
                sides.map(|(make, word)| payloads.each_ref().map(|payload| make(word, payload)));
            ratio(clients, write, size, [&ours, &theirs])
        });
        row(label, ratios);
    }
}

fn small_edit(clients: &mut [Client; 2]) {
    let columns = ["", "server CPU, over the same with no rule", "bytes of the record"];
    table("An EDIT of one member of 270 KB, under changes", &columns);
    let size = SIZES[2].1;
    for (place, pointer) in [("first", "/n"), ("a middle", "/tasks/1400/status")] {
        let edits =
            ["1", "1000"].map(|value| words!("VSTATE.EDIT changes:k PRESENT PUT", pointer, value));
        for write in ["native", "in-place"] {
            clients.iter_mut().for_each(|c| must!(c, "VSTATE.SET changes:k", document(size)));
            let cost = ratio(clients, write, size, [&edits, &edits]);
            let last = run!(clients[0], "XREVRANGE feed + - COUNT 1");
            let bytes: usize = last[0][1].items().iter().map(|word| word.bytes().len()).sum();
            row(&format!("{place} member, {write}"), [cost.to_string(), bytes.to_string()]);
        }
    }
}

fn fill(c: &mut Client, count: usize, deadline: &str) {
    must!(c, "FLUSHALL SYNC");
    let stored = frame(5, &document(128));
    let sets: Vec<_> =
        (0..count).map(|n| words!(format!("SET new:{n}"), stored, deadline)).collect();
    sets.chunks(1000).for_each(|sets| c.must_pipeline(sets));
}

/// From the keys' deadline until all have expired: the milliseconds, those of the server's CPU, and the longest
/// that a client waited.
fn expire(c: &mut Client, count: usize) -> [f64; 3] {
    let deadline = now_ms() + 200 + count as i64 / 50;
    fill(c, count, &format!("PXAT {deadline}"));
    assert!(now_ms() < deadline, "the machine is too slow to store the keys in time");
    eventually("the deadline has passed", || now_ms() > deadline);
    let (before, start, mut longest) = (cpu_us(c), Instant::now(), 0f64);
    eventually("all have expired", || {
        let asked = Instant::now();
        let left = run!(c, "DBSIZE").int();
        longest = longest.max(asked.elapsed().as_secs_f64() * 1e3);
        left <= 1
    });
    [start.elapsed().as_secs_f64() * 1e3, (cpu_us(c) - before) / 1e3, longest]
}

fn expiries(clients: &mut [Client; 2]) {
    let columns = [
        "",
        "ms for 10,000",
        "100,000 over that",
        "the same in server CPU",
        "the longest wait of another client, ms",
    ];
    table("Keys of 128 B that expire at once", &columns);
    for (label, c) in ["recorded", "with no rule"].into_iter().zip(clients) {
        let (mut cpu, mut longest) = ([(); 2].map(|()| Series::default()), 0f64);
        let time = in_turn(2, 7, |side| {
            let [ms, cpu_ms, wait_ms] = expire(c, [10_000, 100_000][side]);
            cpu[side].0.push(cpu_ms);
            longest = longest.max(wait_ms);
            ms
        });
        let series = [&time[0], &time[1].over(&time[0]), &cpu[1].over(&cpu[0])];
        row(label, series.map(Series::to_string).into_iter().chain([figure(longest)]));
    }
}

fn at_rest(clients: &mut [Client; 2]) {
    const KEYS: usize = 200_000;
    table(
        "200,000 entries of 128 B, at rest",
        &["", "bytes each, besides the stream", "% of a core"],
    );
    for (label, c) in ["recorded", "with no rule"].into_iter().zip(clients) {
        fill(c, 0, "");
        let before = c.stat("memory", "used_memory");
        fill(c, KEYS, "");
        must!(c, "XTRIM feed MAXLEN 0");
        let bytes = (c.stat("memory", "used_memory") - before) / KEYS as i64;
        let (before, start) = (cpu_us(c), Instant::now());
        std::thread::sleep(Duration::from_secs(3));
        let share = (cpu_us(c) - before) / start.elapsed().as_secs_f64() / 1e4;
        row(label, [bytes.to_string(), figure(share)]);
    }
}
