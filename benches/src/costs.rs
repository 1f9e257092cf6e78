//! What each operation costs, by size.

use crate::chart;
use crate::measure::{SIZES, Series, cpu_us, figure, in_turn, row, table};
use crate::operation::{Driver, Op};
use std::time::{Duration, Instant};
use testkit::{Client, Launch, Server};

/// Long enough for the kernel's CPU accounting, short enough to see one mood of the machine.
const SAMPLE: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
struct Costs {
    cpu_us: Series,
    per_second: Series,
    /// Of a whole batch.
    latency_us: Series,
    wire_bytes: f64,
}

fn pipeline_depth(size: usize) -> usize {
    if size <= 4096 { 64 } else { 4 }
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

        let (cpu_before, start, mut count) = (cpu_us(&mut meter), Instant::now(), 0.0);
        while start.elapsed() < SAMPLE {
            driver.encode(op);
            let sent = Instant::now();
            driver.exchange(op);
            costs.latency_us.0.push(sent.elapsed().as_secs_f64() * 1e6);
            count += depth as f64;
        }
        costs.per_second.0.push(count / start.elapsed().as_secs_f64());
        settle();
        (cpu_us(&mut meter) - cpu_before) / count
    });
    costs.into_iter().zip(cpu).map(|(costs, cpu_us)| Costs { cpu_us, ..costs }).collect()
}

/// Server CPU alone, with many rounds: pipelined up to 4 KB, and with no replica.
pub fn targets() {
    let server = Server::start();
    let ops = Op::available(&mut server.client());
    let by_size = SIZES.map(|(_, size)| {
        compare(&server, None, &ops, size, if size <= 4096 { pipeline_depth(size) } else { 1 }, 21)
    });
    let cpu = |op: Op| {
        let index = ops.iter().position(|other| *other == op)?;
        Some(by_size.each_ref().map(|costs| costs[index].cpu_us.clone()))
    };
    let ratio = |op, base| {
        cpu(op).zip(cpu(base)).map(|(op, base)| [0, 1, 2, 3].map(|size| op[size].over(&base[size])))
    };
    let columns = [&[""][..], &SIZES.map(|(name, _)| name)].concat();

    table("Server CPU per operation, µs", &columns);
    ops.iter().for_each(|&op| row(op.label(), cpu(op).unwrap()));

    table("Ratios of server CPU", &columns);
    let pairs = [
        (Op::Lua, Op::Cas),
        (Op::Cas, Op::PlainSet),
        (Op::Get, Op::PlainGet),
        (Op::Watch, Op::Cas),
        (Op::IfEq, Op::Cas),
        (Op::IfDeq, Op::Cas),
    ];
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
            for depth in [pipeline_depth(size), 1] {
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
