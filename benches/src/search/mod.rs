//! Searches for the requests that take the most time, and the most memory, for each unit of work.
//!
//! It tries random ones on the model, and varies the worst so far. The winners are then scaled up to the
//! default `vstate.max-work`, and sent to a server. `SEED` and `TRIALS` change the search.

mod generate;

use crate::measure::{figure, row, table};
use crate::worst;
use fastrand::Rng;
use generate::{Genes, Trial};
use model::buffer::Buffer;
use model::decide::build::Env;
use model::decide::decision::Write;
use model::decide::txn::{self, Counter, KeyState};
use model::entry::frame::KeyValue;
use model::entry::stamper::Stamper;
use model::entry::version::Version;
use model::request::parser::Parser;
use model::settings::Settings;
use model::work::Work;
use peak_alloc::PeakAlloc;
use std::time::Instant;
use testkit::{must, words};

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

/// A trial is scaled to about so many units, which hides what any command costs.
const UNITS: usize = 4 << 20;
const WINNERS: usize = 5;

#[derive(Clone, Copy)]
struct Score {
    genes: Genes,
    ns_per_unit: f64,
    bytes_per_unit: f64,
    /// For each byte of the entry.
    units_per_byte: f64,
}

type Measure = fn(&Score) -> f64;

/// A `TXN` with the trial's step on each of so many keys, from `numkeys` on.
fn arguments(trial: &Trial, keys: usize) -> Vec<&str> {
    static NUMBERS: std::sync::LazyLock<Vec<String>> =
        std::sync::LazyLock::new(|| (0..=1024).map(|n| n.to_string()).collect());
    let all_keys = keys + usize::from(!trial.last_step.is_empty());
    let steps = std::iter::repeat_n(&trial.step, keys).chain([&trial.last_step]).flatten();
    [&NUMBERS[all_keys]]
        .into_iter()
        .chain(&NUMBERS[..all_keys])
        .chain(steps)
        .map(String::as_str)
        .collect()
}

/// The units, the nanoseconds and the bytes that a trial takes from judging to its result.
fn run(trial: &Trial) -> Option<[usize; 3]> {
    let (work, words) =
        (Work::within(&Settings { max_work: 8 * UNITS, ..Settings::DEFAULT }), arguments(trial, 1));
    // What parsing takes has a limit of its own.
    let (_, steps) = Parser::new(&words, 1, &work).txn().ok()?;
    let stored = KeyValue::Text(trial.stored.as_bytes());
    let keys = [stored, KeyValue::Missing].map(|stored| KeyState {
        name: b"k",
        stored,
        deadline: None,
        counter: Counter::Unset,
    });
    let mut env = Env { work: &work, now_ms: 1, stamper: &mut Stamper::new(1, Version::ZERO) };
    MEMORY.reset_peak_usage();
    let (before, start) = (MEMORY.current_usage(), Instant::now());
    let decision = txn::decide::<Vec<u8>>(&steps, &keys[..steps.len()], &mut env);
    assert!(decision.as_ref().err().is_none_or(|error| error.bug().is_none()), "{words:.300?}");
    if let Ok(Some(Write::Entry(write))) = decision.as_ref().map(|txn| &txn.decisions[0].write) {
        std::hint::black_box(Vec::joined(write.payload.pieces(stored.entry().unwrap()).unwrap()));
    }
    Some([work.spent(), start.elapsed().as_nanos() as usize, MEMORY.peak_usage() - before])
}

fn score(genes: Genes, runs: usize) -> Option<Score> {
    let small = genes.trial(4096);
    let size = (small.stored.len() * UNITS / run(&small)?[0].max(1)).min(UNITS / 2);
    let trial = genes.trial(size);
    // The quickest run is the least disturbed.
    let [units, ns, bytes] =
        (0..runs).map(|_| run(&trial)).min_by_key(|costs| costs.map(|[_, ns, _]| ns))??;
    // One that ends early still has its fixed costs, and no cost in proportion to anything.
    let per_unit = |amount: usize| amount as f64 / units.max(UNITS / 8) as f64;
    let units_per_byte = units as f64 / trial.stored.len() as f64;
    Some(Score {
        genes,
        ns_per_unit: per_unit(ns),
        bytes_per_unit: per_unit(bytes),
        units_per_byte,
    })
}

/// The worst trials by this measure. Each descends from a random one of its own, so that they differ.
fn worst_by(measure: fn(&Score) -> f64, trials: usize, random: &mut Rng) -> Vec<Score> {
    let by_measure = |a: &Score, b: &Score| measure(b).total_cmp(&measure(a));
    let mut best: Vec<_> =
        (0..trials / 2).filter_map(|_| score(Genes([(); 8].map(|()| random.u64(..))), 2)).collect();
    best.sort_by(by_measure);
    best.truncate(4 * WINNERS);
    best = best.into_iter().filter_map(|first| score(first.genes, 5)).collect();
    for trial in 0..trials / 2 {
        let place = trial % best.len();
        let mut genes = best[place].genes;
        (0..random.usize(1..3)).for_each(|_| genes.0[random.usize(..8)] = random.u64(..));
        let is_worse = |own: &Score| measure(own) > measure(&best[place]);
        if let Some(worse) =
            score(genes, 1).filter(is_worse).and_then(|_| score(genes, 5)).filter(is_worse)
        {
            best[place] = worse;
        }
    }
    best.sort_by(by_measure);
    best.truncate(WINNERS);
    best
}

fn shown(genes: Genes) -> String {
    let Trial { stored, step, last_step } = genes.trial(300);
    let options: Vec<_> = step.iter().take(9).map(|word| format!("{word:.50}")).collect();
    format!(
        "`{} ... ({} words) {}` on `{:.60}`",
        options.join(" "),
        step.len(),
        last_step.join(" "),
        &stored[8..]
    )
    .replace('|', "\\|")
}

pub fn report() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (mut random, trials) = (Rng::with_seed(number("SEED", 1)), number("TRIALS", 3000) as usize);
    let pick_us = worst::pick_by_id_us();
    let columns = [
        "",
        "ns per unit",
        "bytes per unit",
        "at the limit: over a PICK by id",
        "memory over max-work",
    ];
    let measures: [(_, Measure); 2] =
        [("time", |score| score.ns_per_unit), ("memory", |score| score.bytes_per_unit)];
    for (name, measure) in measures {
        table(&format!("The most {name} for each unit of work, in {trials} trials"), &columns);
        for score in worst_by(measure, trials, &mut random) {
            let max_work = Settings::DEFAULT.max_work as f64;
            let total = (0.97 * max_work / score.units_per_byte.max(1.0)) as usize;
            let keys = total.div_ceil(16 << 20);
            let trial = score.genes.trial(total / keys);
            let command = words!(
                "VSTATE.TXN",
                arguments(&trial, keys).into_iter().map(Vec::from).collect::<Vec<_>>()
            );
            let (seconds, bytes) = worst::measure(
                |c| (0..keys).for_each(|key| must!(c, "SET", key, trial.stored.as_bytes())),
                &command,
            );
            row(
                &shown(score.genes),
                [
                    score.ns_per_unit,
                    score.bytes_per_unit,
                    seconds * 1e6 / pick_us,
                    bytes / max_work,
                ]
                .map(figure),
            );
        }
    }
}
