//! Sixteen writers who each add 1 to the same entry, with no backoff.

use crate::measure::{SIZES, document, in_turn, row, table};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use testkit::{Client, LUA_CAS, Server, frame, must, run};

const WRITERS: usize = 16;
const SAMPLE: Duration = Duration::from_millis(300);

/// Splits the number that follows `prefix` from the text after its comma.
fn leading<'a>(text: &'a str, prefix: &str) -> (i64, &'a str) {
    let (number, rest) = text.strip_prefix(prefix).unwrap().split_once(',').unwrap();
    (number.parse().unwrap(), rest)
}

fn incremented(members: &str) -> String {
    let (count, rest) = leading(members, "\"n\":");
    format!("{{\"n\":{},{rest}", count + 1)
}

/// Retries from the payload in the refusal, and goes on from its own after a success.
fn with_vstate(c: &mut Client, until: Instant) -> i64 {
    let entry = run!(c, "VSTATE.GET hot");
    let (mut version, mut payload, mut committed) =
        (entry[0].number(), entry[1].text().to_owned(), 0);
    while Instant::now() < until {
        payload = incremented(&payload[1..]);
        let outcome = run!(c, "VSTATE.CAS hot", version, payload.as_bytes(), "PX 3600000 GET");
        version = outcome[1].number();
        match outcome[0].text() {
            "OK" => committed += 1,
            _ => payload = outcome[2].text().to_owned(),
        }
    }
    committed
}

fn with_lua(c: &mut Client, until: Instant) -> i64 {
    static STAMP: AtomicI64 = AtomicI64::new(900_000_000_000_000_000);
    let (script, mut committed) = (run!(c, "SCRIPT LOAD", LUA_CAS), 0);
    while Instant::now() < until {
        let stored = run!(c, "GET hot");
        let (version, members) = leading(stored.text(), "{\"@v\":");
        let framed = frame(STAMP.fetch_add(1, Relaxed), &incremented(members));
        committed += run!(c, "EVALSHA", script, "1 hot", version, framed, 3_600_000).int();
    }
    committed
}

fn with_edit(c: &mut Client, until: Instant) -> i64 {
    let mut committed = 0;
    while Instant::now() < until {
        run!(c, "VSTATE.EDIT hot PRESENT INCR /n 1").ok_version();
        committed += 1;
    }
    committed
}

pub fn report() {
    let server = Server::start();
    let mut writers: Vec<_> = (0..WRITERS).map(|_| server.client()).collect();
    table(
        "Sixteen writers on one key, committed updates per second",
        &["", "GET and Lua CAS", "VSTATE.CAS with GET", "VSTATE.EDIT", "CAS / Lua", "EDIT / CAS"],
    );
    for (name, size) in &SIZES[..3] {
        let series = in_turn(3, 11, |index| {
            let (write, mut c) = ([with_lua, with_vstate, with_edit][index], server.client());
            must!(c, "VSTATE.SET hot", document(*size));
            let start = Instant::now();
            let committed: i64 = std::thread::scope(|scope| {
                let threads: Vec<_> = writers
                    .iter_mut()
                    .map(|c| scope.spawn(move || write(c, start + SAMPLE)))
                    .collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).sum()
            });
            let seconds = start.elapsed().as_secs_f64();
            assert_eq!(leading(run!(c, "VSTATE.GET hot")[1].text(), "{\"n\":").0, committed);
            committed as f64 / seconds
        });
        row(name, series.iter().chain(&[series[1].over(&series[0]), series[2].over(&series[1])]));
    }
}
