//! What waiters cost other commands, and what waking them costs.

use crate::measure::{
    cpu_us, document, figure, flat, in_turn, records, repeated_cpu_us, row, table,
};
use std::time::{Duration, Instant};
use testkit::{Client, Launch, Server, eventually, must, run, words};

const DEPTH: usize = 64;

pub fn report() {
    idle();
    waking();
    sleeping();
    standing_by();
    crowd();
    stalls();
    wide_crowds();
}

/// Server CPU per plain `SET`.
fn set_cost(c: &mut Client, expiry: &str, depth: usize) -> f64 {
    let sets: Vec<_> =
        (0..depth).map(|key| words!(format!("SET state:{key}"), document(128), expiry)).collect();
    repeated_cpu_us(c, &sets, 1, |reply| reply.text() == "OK") / depth as f64
}

/// Clients that are blocked in these commands.
pub fn block(server: &Server, commands: impl Iterator<Item = Vec<Vec<u8>>>) -> Vec<Client> {
    let blocked = |command: Vec<Vec<u8>>| {
        let mut waiter = server.client();
        waiter.send(&command);
        waiter
    };
    let (waiters, mut c): (Vec<_>, _) = (commands.map(blocked).collect(), server.client());
    eventually("all have blocked", || c.stat("clients", "blocked_clients") == waiters.len() as i64);
    waiters
}

fn idle() {
    let setups = [
        ("no module", None),
        ("before the first WAIT", Some(0)),
        ("50 waiters", Some(50)),
        ("5,000 waiters", Some(5000)),
    ];
    let mut stages = setups.map(|(_, waiters)| {
        let launch = Launch::new("");
        let server =
            if waiters.is_some() { launch.start() } else { launch.without_module().start() };
        let mut c = server.client();
        let wait = |key: String| words!("VSTATE.WAIT", key, run!(c, "VSTATE.SET", key, "{}"), 0);
        let clients =
            block(&server, (0..waiters.unwrap_or(0)).map(|key| format!("job:{key}")).map(wait));
        (c, clients, server)
    });
    table(
        "Server CPU of a plain SET of 128 B, against a server without the module",
        &[&[""][..], &setups.map(|(name, _)| name)[1..]].concat(),
    );
    for (label, expiry, depth) in [
        ("pipelined", "", DEPTH),
        ("pipelined, with PX", "PX 3600000", DEPTH),
        ("one at a time", "", 1),
    ] {
        let series =
            in_turn(stages.len(), 31, |index| set_cost(&mut stages[index].0, expiry, depth));
        row(label, series[1..].iter().map(|cost| cost.over(&series[0])));
    }
}

fn waking() {
    let server = Server::start();
    let mut c = server.client();
    let counts = [50, 500, 5000];
    let mut clients: Vec<_> = (0..5000).map(|_| server.client()).collect();
    let series = in_turn(counts.len(), 9, |index| {
        let (waiters, version) = (&mut clients[..counts[index]], run!(c, "VSTATE.SET job {}"));
        waiters
            .iter_mut()
            .for_each(|waiter| waiter.send(&words!("VSTATE.WAIT job", version, "0 GET")));
        c.await_waiters(waiters.len());
        let before = cpu_us(&mut c);
        must!(c, "VSTATE.SET job", document(128));
        waiters.iter_mut().for_each(|waiter| assert_eq!(waiter.receive()[0], "STALE"));
        (cpu_us(&mut c) - before) / waiters.len() as f64
    });
    table("Waking all the waiters on one key", &["", "50", "500", "5,000"]);
    row("server CPU per waiter, µs", series);
}

/// Writes that wake no one, one at a time, so that each is followed by a look at its key.
fn sleeping() {
    table("Server CPU of a write that wakes no one, µs", &["", "few", "many", "ratio"]);
    let conditions = |count: usize| {
        let wait = move |index| {
            words!(format!("VSTATE.WAIT 0 ANY 0 IF /member{:06} NE {index}", index * 19))
        };
        (0..count).map(wait).collect::<Vec<_>>()
    };
    let thresholds = |count: usize| {
        (1..=count).map(|limit| words!("VSTATE.WAIT 0 ANY 0 IF /n NE", limit)).collect::<Vec<_>>()
    };
    let keys = |count: usize| {
        let names: String = (0..count).map(|key| format!("{key} ")).collect();
        vec![words!("VSTATE.MWAIT", count, names, "ANY ".repeat(count), "0 IF /n NE 1")]
    };
    let cases = [
        (
            "1 and 500 waiters, each with another test of one member of 270 KB",
            records(270_000),
            [thresholds(1), thresholds(500)],
        ),
        (
            "1 and 500 waiters, each on another member of 270 KB",
            flat(9600),
            [conditions(1), conditions(500)],
        ),
        ("an MWAIT of 1 and of 1,000 keys", document(128), [keys(1), keys(1000)]),
    ];
    for (label, payload, waits) in cases {
        let mut stages = waits.map(|waits| {
            let server = Server::start();
            (server.client(), block(&server, waits.into_iter()), server)
        });
        let write = [words!("VSTATE.CAS 0 ANY", payload)];
        let series = in_turn(2, 21, |index| {
            repeated_cpu_us(&mut stages[index].0, &write, 1, |reply| reply[0] == "OK")
        });
        stages.iter_mut().for_each(|(c, waiters, _)| c.await_waiters(waiters.len()));
        row(label, [&series[0], &series[1], &series[1].over(&series[0])]);
    }
}

fn standing_by() {
    table("10,000 clients that wait for missing keys", &["", "VSTATE.WAIT", "BLPOP"]);
    let shares = [("VSTATE.WAIT", "ABSENT 0"), ("BLPOP", "0")].map(|(name, rest)| {
        let server = Server::with("maxclients 10100");
        let (mut c, _waiters) =
            (server.client(), block(&server, (0..10_000).map(|key| words!(name, key, rest))));
        let (before, start) = (cpu_us(&mut c), Instant::now());
        std::thread::sleep(Duration::from_secs(4));
        figure((cpu_us(&mut c) - before) / start.elapsed().as_secs_f64() / 1e4)
    });
    row("% of a core", shares);
}

fn crowd() {
    let server = Server::with("maxmemory-clients 100mb");
    let mut c = server.client();
    must!(c, "CLIENT NO-EVICT ON");
    let _unread = block(&server, (0..2000).map(|_| words!("VSTATE.WAIT k ABSENT 0 GET")));
    must!(c, "VSTATE.SET k", document(1_000_000));
    let longest = longest_stall_ms(&mut c, |c| c.stat("vstate", "vstate_waiters") == 0);
    table(
        "2,000 waiters fetch 1 MB under maxmemory-clients 100mb",
        &["", "peak memory, MB", "longest stall, ms"],
    );
    row("none reads its reply", [server.peak_memory() as f64 / 1e6, longest].map(figure));
}

/// The longest that one call of `done` takes, until it is true.
fn longest_stall_ms(c: &mut Client, mut done: impl FnMut(&mut Client) -> bool) -> f64 {
    let mut longest = Duration::ZERO;
    loop {
        let start = Instant::now();
        let is_done = done(c);
        longest = longest.max(start.elapsed());
        if is_done {
            return longest.as_secs_f64() * 1e3;
        }
    }
}

/// Commands that touch the keys of many waiters at once, and end no wait.
fn stalls() {
    const KEYS: usize = 1000;
    table(
        "2,000 waiters with conditions on 1,000 entries of 1 MB: longest stall afterwards, ms",
        &["", "FLUSHDB of another database", "TXN of 1,000 RENEWs", "SWAPDB there and back"],
    );
    let keys: String = (0..KEYS).map(|key| format!("{key} ")).collect();
    let causes = [
        vec![words!("SELECT 1"), words!("FLUSHDB"), words!("SELECT 0")],
        vec![words!("VSTATE.TXN", KEYS, keys, "RENEW ANY PX 3600000 ".repeat(KEYS))],
        vec![words!("SWAPDB 0 1"), words!("SWAPDB 0 1")],
    ];
    let plain = flat(36_000);
    for (label, payload) in
        [("plain names", plain.clone()), ("escaped names", plain.replace("member", r"\u00e9"))]
    {
        let server = Server::start();
        let mut c = server.client();
        (0..KEYS).for_each(|key| must!(c, "SET", key, payload));
        let wait = |index| words!("VSTATE.WAIT", index % KEYS, "PRESENT 0 IF /none ABSENT");
        let waiters = block(&server, (0..2 * KEYS).map(wait));
        let stalls = causes.each_ref().map(|cause| {
            c.must_pipeline(cause);
            // A turn follows each round trip, and none of these causes needs so many.
            let mut trips = 0..200;
            figure(longest_stall_ms(&mut c, |c| {
                run!(c, "PING") == "+PONG" && trips.next().is_none()
            }))
        });
        c.await_waiters(waiters.len());
        row(label, stalls);
    }
}

fn wide_crowds() {
    const KEYS: usize = 1000;
    let keys: String = (0..KEYS).map(|key| format!("{key} ")).collect();
    let write = words!("MSET", keys.replace(' ', &format!(" {} ", document(128))));
    let mwait = words!("VSTATE.MWAIT", KEYS, keys, "ABSENT ".repeat(KEYS), "0 GET");
    let counts = [100, 1000];
    let series = in_turn(counts.len(), 3, |index| {
        let server = Server::start();
        let mut c = server.client();
        let mut waiters = block(&server, (0..counts[index]).map(|_| mwait.clone()));
        let before = cpu_us(&mut c);
        c.must_pipeline(std::slice::from_ref(&write));
        waiters.iter_mut().for_each(|waiter| assert_eq!(waiter.receive()[KEYS - 1][1], "EXISTS"));
        (cpu_us(&mut c) - before) / 1e3
    });
    table("Waking MWAITs with GET, each on the same 1,000 keys", &["", "100", "1,000", "ratio"]);
    row("server CPU, ms", [&series[0], &series[1], &series[1].over(&series[0])]);
}
