//! What each operation costs, by size.

use crate::chart;
use crate::measure::{SAMPLE, SIZES, Series, cpu_us, depth_for, figure, in_turn, row, table};
use crate::operation::{Driver, Op};
use std::time::Instant;
use testkit::{Client, Launch, Server};

#[derive(Clone, Default)]
struct Costs {
    cpu_us: Series,
    per_second: Series,
    /// Of a whole batch.
    latency_us: Series,
    wire_bytes: f64,
}

pub struct Sample {
    pub cpu_us: f64,
    per_second: f64,
    latency_us: Vec<f64>,
}

/// Repeats `op` for one sample's time. `settle` waits for work that the server does afterwards.
pub fn sample(meter: &mut Client, driver: &mut Driver, op: Op, settle: impl FnOnce()) -> Sample {
    let (cpu_before, start, mut latency_us) = (cpu_us(meter), Instant::now(), Vec::new());
    while start.elapsed() < SAMPLE {
        driver.encode(op);
        let sent = Instant::now();
        driver.exchange(op);
        latency_us.push(sent.elapsed().as_secs_f64() * 1e6);
    }
    let count = (latency_us.len() * driver.depth()) as f64;
    let per_second = count / start.elapsed().as_secs_f64();
    settle();
    Sample { cpu_us: (cpu_us(meter) - cpu_before) / count, per_second, latency_us }
}

/// Bytes to and from clients.
fn wire_bytes(meter: &mut Client) -> i64 {
    let [read, written, replicated] = ["input", "output", "repl_output"]
        .map(|name| meter.stat("stats", &format!("total_net_{name}_bytes")));
    read + written - replicated
}

fn compare(
    server: &Server,
    replica: Option<&Server>,
    ops: &[Op],
    size: usize,
    depth: usize,
    rounds: usize,
) -> Vec<Costs> {
    let (mut meter, mut driver) = (server.client(), Driver::new(server.client(), size, depth));
    let mut costs = vec![Costs::default(); ops.len()];
    let settle = || replica.into_iter().for_each(|replica| server.sync(replica));
    let cpu = in_turn(ops.len(), rounds, |index| {
        let (op, costs) = (ops[index], &mut costs[index]);
        driver.prepare(op);
        settle();
        // Asking for the counter moves it too.
        let (unasked, bytes_before) = (wire_bytes(&mut meter), wire_bytes(&mut meter));
        driver.encode(op);
        driver.exchange(op);
        let bytes = wire_bytes(&mut meter) - bytes_before - (bytes_before - unasked);
        costs.wire_bytes = bytes as f64 / depth as f64;

        let sample = sample(&mut meter, &mut driver, op, settle);
        costs.latency_us.0.extend(sample.latency_us);
        costs.per_second.0.push(sample.per_second);
        sample.cpu_us
    });
    costs.into_iter().zip(cpu).map(|(costs, cpu_us)| Costs { cpu_us, ..costs }).collect()
}

/// Server CPU alone, with many rounds: pipelined up to 4 KB, and with no replica.
pub fn targets() {
    let server = Server::start();
    let ops = Op::available(&mut server.client());
    let by_size = SIZES.map(|(_, size)| compare(&server, None, &ops, size, depth_for(size), 21));
    let cpu = |op: Op| {
        let index = ops.iter().position(|other| *other == op)?;
        Some(by_size.each_ref().map(|costs| costs[index].cpu_us.clone()))
    };
    let ratio = |op, base| {
        cpu(op).zip(cpu(base)).map(|(op, base)| [0, 1, 2, 3].map(|size| op[size].over(&base[size])))
    };
    let columns = [&[""][..], &SIZES.map(|(name, _)| name)].concat();

    table("Server CPU per operation: µs for the plain commands, and multiples of those", &columns);
    for &op in &ops {
        let base = if matches!(op, Op::PlainGet | Op::Get) { Op::PlainGet } else { Op::PlainSet };
        row(op.label(), if op == base { cpu(op) } else { ratio(op, base) }.unwrap());
    }

    table("Ratios of server CPU", &columns);
    let pairs =
        [(Op::Lua, Op::Cas), (Op::Watch, Op::Cas), (Op::IfEq, Op::Cas), (Op::IfDeq, Op::Cas)];
    for (op, base) in pairs {
        if let Some(ratios) = ratio(op, base) {
            row(&format!("{} / {}", op.label(), base.label()), ratios);
        }
    }
    let bars = [Op::Cas, Op::IfDeq, Op::IfEq, Op::Watch, Op::Lua]
        .map(|op| Some((op.label(), ratio(op, Op::PlainSet)?.map(|ratio| ratio.median()))));
    chart::draw(&bars.into_iter().flatten().collect::<Vec<_>>());
}

/// Every figure, pipelined and not, with and without a replica.
pub fn detail() {
    for with_replica in [false, true] {
        let server = Server::with("client-output-buffer-limit replica 0 0 0");
        let replica = with_replica.then(|| server.replica(Launch::new("").without_module()));
        let ops = Op::available(&mut server.client());
        for (name, size) in SIZES {
            for depth in [depth_for(size).max(4), 1] {
                let title = format!(
                    "{name}, {depth} at a time, {}",
                    if with_replica { "one replica" } else { "no replica" }
                );
                let all = compare(&server, replica.as_ref(), &ops, size, depth, 7);
                table(
                    &title,
                    &["", "CPU µs", "× plain SET", "per second", "p50 µs", "p99 µs", "wire bytes"],
                );
                for (op, costs) in ops.iter().zip(&all) {
                    let relative = costs.cpu_us.over(&all[0].cpu_us).median();
                    let figures = [
                        relative,
                        costs.per_second.median(),
                        costs.latency_us.median(),
                        costs.latency_us.quantile(0.99),
                        costs.wire_bytes,
                    ];
                    row(
                        op.label(),
                        [costs.cpu_us.to_string()].into_iter().chain(figures.map(figure)),
                    );
                }
            }
        }
    }
}
