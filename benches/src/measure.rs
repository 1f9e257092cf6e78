//! Meters, statistics and tables.

use std::fmt;
use std::time::{Duration, Instant};
use testkit::{Client, Reply, must, run};

/// Long enough for the kernel's CPU accounting, short enough to see one mood of the machine.
pub const SAMPLE: Duration = Duration::from_millis(50);

pub const SIZES: [(&str, usize); 4] =
    [("128 B", 128), ("4 KB", 4096), ("270 KB", 270_000), ("2.7 MB", 2_700_000)];

/// A JSON object of exactly `size` bytes, shaped like the state of a batch of tasks.
pub fn document(size: usize) -> String {
    let mut text = String::from(r#"{"n":0,"tasks":["#);
    for id in 0.. {
        let task = format!(
            r#"{{"id":{id},"name":"align-{id}","status":"running","cpus":4,"load":0.75,"tags":["a","b"]}},"#
        );
        if text.len() + task.len() + 12 > size {
            break;
        }
        text += &task;
    }
    let text = format!(r#"{}],"pad":""#, text.trim_end_matches(','));
    format!("{text}{}\"}}", "x".repeat(size - text.len() - 2))
}

/// The same, with its member `n` last.
pub fn records(size: usize) -> String {
    let text = document(size);
    format!(r#"{{{},"n":0}}"#, &text[r#"{"n":0,"#.len()..text.len() - 1])
}

/// An object of `count` small members, and then `n`.
pub fn flat(count: usize) -> String {
    let members =
        (0..count).map(|index| format!(r#""member{index:06}":{},"#, 100_000_000_000 + index));
    format!(r#"{{{}"n":0}}"#, members.collect::<String>())
}

/// How many operations go in one batch: small ones are pipelined, or the network would hide them.
pub fn depth_for(size: usize) -> usize {
    if size <= 4096 { 64 } else { 1 }
}

/// Server CPU for one go of `commands`, which are sent `depth` times per batch for one sample.
pub fn repeated_cpu_us(
    c: &mut Client,
    commands: &[Vec<Vec<u8>>],
    depth: usize,
    check: impl Fn(&Reply) -> bool,
) -> f64 {
    let mut batch = Vec::new();
    commands.iter().for_each(|command| Client::encode(command, &mut batch));
    let batch = batch.repeat(depth);
    let (before, start, mut count) = (cpu_us(c), Instant::now(), 0);
    while start.elapsed() < SAMPLE {
        c.send_encoded(&batch).unwrap();
        (0..depth * commands.len()).for_each(|_| assert!(check(&c.receive())));
        count += depth;
    }
    (cpu_us(c) - before) / count as f64
}

/// The user and system time of the whole server process, in microseconds.
pub fn cpu_us(meter: &mut Client) -> f64 {
    let info = run!(meter, "INFO cpu");
    let seconds = info.text().lines().filter_map(|line| {
        line.strip_prefix("used_cpu_sys:").or(line.strip_prefix("used_cpu_user:"))
    });
    seconds.map(|seconds| seconds.parse::<f64>().unwrap() * 1e6).sum()
}

/// The microseconds per call that the server spent inside `command` while `work` ran.
pub fn command_us(meter: &mut Client, command: &str, work: impl FnOnce(&mut Client)) -> f64 {
    must!(meter, "CONFIG RESETSTAT");
    work(meter);
    assert_eq!(command_stat(meter, command, "failed_calls="), 0.0);
    command_stat(meter, command, "usec=") / command_stat(meter, command, "calls=")
}

/// A field of `INFO commandstats`, given with its `=`.
pub fn command_stat(meter: &mut Client, command: &str, name: &str) -> f64 {
    let stats = meter.info("commandstats", &format!("cmdstat_{command}")).unwrap();
    stats.split(',').find_map(|field| field.strip_prefix(name)).unwrap().parse().unwrap()
}

/// One value per round.
#[derive(Clone, Default)]
pub struct Series(pub Vec<f64>);

impl Series {
    pub fn quantile(&self, fraction: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Round by round, so that a slow spell of the machine cancels out.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }
}

/// The median, and half the interquartile range as a share of it.
impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spread = (self.quantile(0.75) - self.quantile(0.25)) / 2.0 / self.median();
        write!(f, "{} ±{:.0}%", figure(self.median()), spread * 100.0)
    }
}

pub fn figure(value: f64) -> String {
    let decimals = if value < 10.0 { 2 } else { usize::from(value < 100.0) };
    format!("{value:.decimals$}")
}

/// Samples each of `count` contestants once per round, after a round to warm up. Each round
/// starts with another, so that none always follows the same one into a cold cache.
pub fn in_turn(count: usize, rounds: usize, mut sample: impl FnMut(usize) -> f64) -> Vec<Series> {
    let mut series = vec![Series::default(); count];
    for round in 0..=rounds {
        for turn in 0..count {
            let index = if round % 2 == 0 {
                (round + turn) % count
            } else {
                (round + count - turn) % count
            };
            let value = sample(index);
            series[index].0.extend((round > 0).then_some(value));
        }
    }
    series
}

pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

pub fn row(label: &str, cells: impl IntoIterator<Item = impl ToString>) {
    let cells: Vec<_> = cells.into_iter().map(|cell| cell.to_string()).collect();
    println!("| {label} | {} |", cells.join(" | "));
}
