//! How costs grow with the input, and memory per key.

use crate::measure::{SIZES, command_us, document, flat, in_turn, row, table};
use std::time::Instant;
use testkit::{Client, Server, must, run, words};

const ROUNDS: usize = 21;

type Command = Vec<Vec<u8>>;

pub fn report() {
    let server = Server::with("slowlog-log-slower-than -1");
    let mut c = server.client();
    constant_time(&mut c);
    patch_against_a_tree(&mut c);
    tenfold(&mut c);
    memory(&mut c);
}

/// Command time of `times` calls, whose replies must begin with `status`.
fn time(c: &mut Client, command: &Command, times: usize, status: &str) -> f64 {
    let name = String::from_utf8_lossy(&command[0]).to_lowercase();
    command_us(c, &name, |c| {
        assert!(c.pipeline(&vec![command.clone(); times]).iter().all(|reply| reply[0] == status))
    })
}

fn constant_time(c: &mut Client) {
    table("Command time by stored size, µs", &[&[""][..], &SIZES.map(|(name, _)| name)].concat());
    SIZES.iter().for_each(|(_, size)| must!(c, "VSTATE.SET", *size, document(*size)));
    for (label, name, rest, status) in [
        ("VSTATE.CHECK", "VSTATE.CHECK", "1", "STALE"),
        ("VSTATE.CAS, refused", "VSTATE.CAS", "1 {}", "STALE"),
        ("VSTATE.RENEW", "VSTATE.RENEW", "PRESENT EX 9000", "OK"),
    ] {
        row(
            label,
            in_turn(SIZES.len(), ROUNDS, |index| {
                time(c, &words!(name, SIZES[index].1, rest), 5000, status)
            }),
        );
    }
}

fn patch_against_a_tree(c: &mut Client) {
    table(
        "A one-member patch of 270 KB",
        &["", "VSTATE.PATCH, µs", "serde_json Value and back, µs", "ratio"],
    );
    for (label, text) in
        [("nested records", document(270_000)), ("9,600 top-level members", flat(9600))]
    {
        must!(c, "VSTATE.SET doc", text);
        let series = in_turn(2, ROUNDS, |index| {
            if index == 0 {
                return time(c, &words!(r#"VSTATE.PATCH doc PRESENT {"n":1}"#), 10, "OK");
            }
            let start = Instant::now();
            for _ in 0..10 {
                let tree: serde_json::Value = serde_json::from_str(&text).unwrap();
                std::hint::black_box(serde_json::to_vec(&tree).unwrap());
            }
            start.elapsed().as_secs_f64() * 1e5
        });
        row(label, [&series[0], &series[1], &series[0].over(&series[1])]);
    }
}

fn tenfold(c: &mut Client) {
    let document_of = |c: &mut Client, size: usize| {
        must!(c, "VSTATE.SET", size, document(size));
        words!("VSTATE.PATCH", size, r#"PRESENT {"n":1}"#)
    };
    let edit_of = |size: usize| words!("VSTATE.EDIT", size, "PRESENT INCR /n 1");
    let picks_of = |count: usize| {
        let picks: String =
            (0..count).map(|index| format!("PICK /member{:06} ", index * 9600 / count)).collect();
        words!("VSTATE.CHECK flat PRESENT", picks)
    };
    document_of(c, 27_000);
    must!(c, "VSTATE.SET flat", flat(9600));
    let patch_of = |count: usize| words!(format!("VSTATE.PATCH patched:{count} ANY"), flat(count));
    let txn_of = |count: usize| {
        let keys: Command = (0..count).flat_map(|key| words!(format!("txn:{key}"))).collect();
        words!("VSTATE.TXN", count, keys, format!("CAS ANY {} ", document(128)).repeat(count))
    };
    let cases = [
        ("PATCH, 270 KB and 2.7 MB stored", [document_of(c, 270_000), document_of(c, 2_700_000)]),
        ("EDIT, 27 KB and 270 KB stored", [edit_of(27_000), edit_of(270_000)]),
        ("EDIT, 270 KB and 2.7 MB stored", [edit_of(270_000), edit_of(2_700_000)]),
        ("6 and 60 picks from 270 KB", [picks_of(6), picks_of(60)]),
        ("PATCH of 1,000 and 10,000 members", [patch_of(1000), patch_of(10_000)]),
        ("TXN of 100 and 1,000 keys", [txn_of(100), txn_of(1000)]),
    ];
    table("Ten times the input", &["", "small, µs", "large, µs", "ratio"]);
    for (label, commands) in cases {
        let series = in_turn(2, ROUNDS, |index| time(c, &commands[index], 5, "OK"));
        row(label, [&series[0], &series[1], &series[1].over(&series[0])]);
    }
}

fn memory(c: &mut Client) {
    let course = [0, 1, 2, 3, 2, 1, 0].map(|index| SIZES[index]);
    let usage = course.map(|(_, size)| {
        run!(c, "VSTATE.CAS a ANY", document(size), "PX 3600000").ok_version();
        must!(c, "SET b", run!(c, "GET a"), "PX 3600000");
        ["a", "b"].map(|key| run!(c, "MEMORY USAGE", key).int())
    });
    table(
        "MEMORY USAGE of one key as it grows and shrinks, bytes",
        &[&[""][..], &course.map(|(name, _)| name)].concat(),
    );
    row("VSTATE.CAS", usage.map(|[ours, _]| ours));
    row("plain SET", usage.map(|[_, plain]| plain));
}
