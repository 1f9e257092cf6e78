//! What waiters cost other commands, and what waking them costs.

use crate::measure::{cpu_us, document, in_turn, row, table};
use testkit::{Client, Launch, Server, run, words};

const DEPTH: usize = 64;

pub fn report() {
    idle();
    waking();
}

/// Server CPU per plain `SET`.
fn set_cost(c: &mut Client, expiry: &str, depth: usize, batches: usize) -> f64 {
    let mut batch = Vec::new();
    (0..depth).for_each(|key| {
        Client::encode(&words!(format!("SET state:{key}"), document(128), expiry), &mut batch)
    });
    let before = cpu_us(c);
    for _ in 0..batches {
        c.send_encoded(&batch).unwrap();
        (0..depth).for_each(|_| assert_eq!(c.receive().text(), "OK"));
    }
    (cpu_us(c) - before) / (depth * batches) as f64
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
        let wait = |key| {
            let mut waiter = server.client();
            waiter.send(&words!("VSTATE.WAIT", key, run!(c, "VSTATE.SET", key, "{}"), 0));
            waiter
        };
        let clients: Vec<_> =
            (0..waiters.unwrap_or(0)).map(|key| format!("job:{key}")).map(wait).collect();
        waiters.into_iter().for_each(|count| c.await_waiters(count));
        (c, clients, server)
    });
    table(
        "Server CPU of a plain SET of 128 B, against a server without the module",
        &[&[""][..], &setups.map(|(name, _)| name)[1..]].concat(),
    );
    for (label, expiry, depth, batches) in [
        ("pipelined", "", DEPTH, 500),
        ("pipelined, with PX", "PX 3600000", DEPTH, 500),
        ("one at a time", "", 1, 2000),
    ] {
        let series = in_turn(stages.len(), 31, |index| {
            set_cost(&mut stages[index].0, expiry, depth, batches)
        });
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
        run!(c, "VSTATE.SET job", document(128));
        waiters.iter_mut().for_each(|waiter| assert_eq!(waiter.receive()[0], "STALE"));
        (cpu_us(&mut c) - before) / waiters.len() as f64
    });
    table("Waking all the waiters on one key", &["", "50", "500", "5,000"]);
    row("server CPU per waiter, µs", series);
}
