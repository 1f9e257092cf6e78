//! A `CAS` with `BASE`, against one without.

use crate::measure::{SAMPLE, cpu_us};
use crate::measure::{depth_for, in_turn, row, table};
use crate::paths::{RECORDS, tasks};
use std::time::Instant;
use testkit::{Client, Server, must, words};

/// What the stored payload has that the program's type lacks: a text, and what stands in its place.
const UNKNOWN: [(&str, [&str; 2]); 2] = [
    ("one top-level member", [r#"{"tasks""#, r#"{"region":"eu","tasks""#]),
    ("a member of every record", [r#""cpus""#, r#""zone":1,"cpus""#]),
];

/// Server CPU per update, each of which changes the state of one record.
fn update_us(c: &mut Client, count: usize, [known, stored]: [&str; 2], with_base: bool) -> f64 {
    let before = tasks(count);
    let middle = format!(r#"{:05}","state":""#, count / 2);
    let texts = [before.replace(&format!("{middle}running"), &format!("{middle}done")), before];
    let stored = testkit::frame(5, &texts[1].replace(known, stored));
    let mut versions = vec![5; depth_for(texts[0].len())];
    (0..versions.len()).for_each(|key| must!(c, "SET", key, stored));
    let (cpu, start, mut round) = (cpu_us(c), Instant::now(), 0);
    while start.elapsed() < SAMPLE {
        let [payload, base] = [round % 2, 1 - round % 2].map(|index| texts[index].as_bytes());
        let base = if with_base { words!("BASE", base) } else { Vec::new() };
        let update =
            |(key, version): (usize, &i64)| words!("VSTATE.CAS", key, version, payload, base);
        let replies = c.pipeline(&versions.iter().enumerate().map(update).collect::<Vec<_>>());
        (versions, round) = (replies.iter().map(|reply| reply.ok_version()).collect(), round + 1);
    }
    (cpu_us(c) - cpu) / (round * versions.len()) as f64
}

pub fn report() {
    let server = Server::start();
    let mut c = server.client();
    let columns = ["the type lacks", "4 KB", "270 KB", "ten times the records"];
    table("Server CPU of a CAS with BASE, over one without", &columns);
    for (label, unknown) in UNKNOWN {
        let contestants =
            [(36, true), (36, false), (RECORDS, true), (RECORDS, false), (10 * RECORDS, true)];
        let s = in_turn(contestants.len(), 21, |index| {
            let (count, with_base) = contestants[index];
            update_us(&mut c, count, unknown, with_base)
        });
        row(label, [s[0].over(&s[1]), s[2].over(&s[3]), s[4].over(&s[2])]);
    }
}
