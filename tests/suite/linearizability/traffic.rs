//! Clients that send random calls, drop connections, and record what they saw.

use super::model::{Call, Condition, Contract, Fetch, Step, Verb, Witness};
use fastrand::Rng;
use porcupine_rs::Operation;
use std::sync::Barrier;
use std::time::Instant;
use testkit::{Client, LUA_CAS, Reply, eventually, frame, run, words};

const CLIENTS: u32 = 4;
const CALLS: u32 = 40;

fn operands(step: Step) -> (&'static str, Vec<Vec<u8>>) {
    let witness = match step.witness {
        Witness::Version(version) => version.to_string(),
        keyword => format!("{keyword:?}"),
    };
    match step.verb {
        Verb::Check => ("CHECK", words!(witness)),
        Verb::Cas(n) => ("CAS", words!(witness, format!(r#"{{"s":{n}}}"#))),
        Verb::Patch(n) => ("PATCH", words!(witness, format!(r#"{{"p":{n}}}"#))),
        Verb::Incr => ("EDIT", words!(witness, "INCR /p 1")),
        Verb::Max(n) => ("EDIT", words!(witness, format!("MAX $.p {n} IFCHANGED"))),
        Verb::Default(n) => {
            ("EDIT", words!(witness, format!("DEFAULT /p {n} IFCHANGED EX 900 IFNEW")))
        }
        Verb::IncrFirst(limit) => ("EDIT", words!(witness, format!("INCR FIRST $[?@<{limit}] 1"))),
        Verb::Prune(limit) => ("EDIT", words!(witness, format!("REMOVE $[?@<{limit}] IFCHANGED"))),
        Verb::Renew => ("RENEW", words!(witness, "EX 900")),
        Verb::Del => ("DEL", words!(witness)),
    }
}

fn options(step: Step) -> Vec<Vec<u8>> {
    let condition = step.condition.map(|condition| match condition {
        Condition::Below(limit) => format!("IF /p LT {limit}"),
        Condition::NoneReaches(limit) => format!("IF NOT $.* GE {limit}"),
    });
    let fetch = match (step.fetch, step.verb) {
        (Fetch::Get, _) => "GET",
        (Fetch::Member, _) => "PICK /p",
        (Fetch::Values, Verb::Check | Verb::Renew) => "PICK $.* PICK COUNT $.*",
        (Fetch::Values, _) => "WAS $.* PICK COUNT $.*",
    };
    words!(condition.unwrap_or_default(), fetch)
}

fn encode(call: &Call) -> Vec<Vec<u8>> {
    match *call {
        Call::Get(key) => words!("VSTATE.GET", key),
        Call::Mget => words!("VSTATE.MGET 0 1"),
        Call::Set(step) => {
            let condition = match step.witness {
                Witness::Absent => "NX",
                Witness::Present => "XX",
                _ => "",
            };
            words!("VSTATE.SET", step.key, operands(step).1[1], condition)
        }
        Call::Single(step) => {
            words!(
                format!("VSTATE.{}", operands(step).0),
                step.key,
                operands(step).1,
                options(step)
            )
        }
        Call::Wait(step) => words!("VSTATE.WAIT", step.key, operands(step).1, 1, options(step)),
        Call::Mwait([first, second]) => {
            words!("VSTATE.MWAIT 2 0 1", operands(first).1, operands(second).1, 1, options(first))
        }
        Call::FeedLength => words!("XLEN feed"),
        Call::Txn(steps, receipt) => {
            let [first, second] =
                steps.map(|step| words!(operands(step).0, operands(step).1, options(step)));
            words!(
                format!("VSTATE.TXN 5 0 1 counter receipt:{receipt} feed"),
                first,
                second,
                "COUNT f ONCE 900000 LOG"
            )
        }
        Call::Lua { key, expected, stamped, n } => words!(
            "EVAL",
            LUA_CAS,
            1,
            key,
            expected,
            frame(stamped, &format!(r#"{{"s":{n}}}"#)),
            900_000
        ),
        Call::PlainDel(key) => words!("DEL", key),
    }
}

pub struct Recorder {
    port: u16,
    id: u32,
    epoch: Instant,
    client: Client,
    pub history: Vec<Operation<Contract>>,
}

impl Recorder {
    pub fn new(port: u16, id: u32, epoch: Instant) -> Self {
        Self { port, id, epoch, client: Client::connect(port), history: Vec::new() }
    }

    pub fn call(&mut self, call: Call) -> Reply {
        let call_time = self.now();
        let reply = self.client.call(&encode(&call));
        self.note(call_time, self.now(), call, Some(reply.clone()));
        reply
    }

    /// Hangs up after a part of the command, or all of it. It may take effect at any later time.
    fn lose(&mut self, call: Call, whole: bool) {
        let (call_time, mut bytes) = (self.now(), Vec::new());
        Client::encode(&encode(&call), &mut bytes);
        self.client.send_encoded(&bytes[..bytes.len() - if whole { 0 } else { 3 }]).unwrap();
        self.client = Client::connect(self.port);
        self.note(call_time, i64::MAX, call, None);
    }

    fn now(&self) -> i64 {
        self.epoch.elapsed().as_nanos() as i64
    }

    fn note(&mut self, call_time: i64, return_time: i64, call: Call, reply: Option<Reply>) {
        self.history.push(Operation {
            client_id: Some(self.id),
            call_time,
            return_time,
            op: (call, reply),
            metadata: None,
        });
    }
}

/// `n` is unique in the history, and `known` holds the version last read from each key.
fn random_call(random: &mut Rng, n: u32, known: [i64; 2]) -> Call {
    let key = random.usize(..2);
    let mut step = |key: usize| {
        let version = Witness::Version(known[key]);
        let witness = [version, version, version, Witness::Absent, Witness::Present, Witness::Any]
            [random.usize(..6)];
        let limit = random.u32(..CLIENTS * CALLS);
        let verbs = [
            Verb::Check,
            Verb::Cas(n),
            Verb::Patch(n),
            Verb::Incr,
            Verb::Max(n),
            Verb::Default(n),
            Verb::IncrFirst(limit),
            Verb::Prune(limit),
            Verb::Renew,
            Verb::Del,
        ];
        let verb = match random.choice(verbs).unwrap() {
            Verb::Renew if matches!(witness, Witness::Absent) => Verb::Cas(n),
            verb => verb,
        };
        let limit = random.u32(..CLIENTS * CALLS);
        let conditions = [Condition::Below(limit), Condition::NoneReaches(limit)];
        let condition = conditions.get(random.usize(..7)).copied();
        let fetch = random.choice([Fetch::Get, Fetch::Member, Fetch::Values]).unwrap();
        Step { key, witness, verb, condition, fetch }
    };
    let steps = [step(0), step(1)];
    let checks = steps.map(|step| Step {
        key: step.key,
        witness: step.witness,
        verb: Verb::Check,
        ..steps[0]
    });
    let can_end = |step: Step| step.condition.is_some() || !matches!(step.witness, Witness::Any);
    let keyword = [Witness::Absent, Witness::Present, Witness::Any][random.usize(..3)];
    match random.u8(..18) {
        0..3 => Call::Get(key),
        3..5 => Call::Mget,
        5 => Call::Set(Step {
            key,
            witness: keyword,
            verb: Verb::Cas(n),
            condition: None,
            fetch: Fetch::Get,
        }),
        6 if can_end(checks[key]) => Call::Wait(checks[key]),
        16 if checks.into_iter().all(can_end) => Call::Mwait(checks),
        17 => Call::FeedLength,
        6..11 | 16 => Call::Single(steps[key]),
        11..14 => Call::Txn(steps, n),
        14 => Call::Lua { key, expected: known[key], stamped: 100 + i64::from(n), n },
        _ => Call::PlainDel(key),
    }
}

fn play(recorder: &mut Recorder, seed: u64) {
    let mut random = Rng::with_seed(seed * 100 + u64::from(recorder.id));
    let mut known = [1, 1];
    let version = |entry: &Reply| if *entry == "nil" { 1 } else { entry[0].number() };
    for index in 0..CALLS {
        let call = random_call(&mut random, recorder.id * CALLS + index, known);
        if random.u8(..30) == 0 {
            recorder.lose(call.clone(), random.u8(..4) > 0);
            // A transaction has `ONCE`, so it is sent again.
            if !matches!(call, Call::Txn(..)) {
                continue;
            }
        }
        let reply = recorder.call(call.clone());
        match call {
            Call::Get(key) => known[key] = version(&reply),
            Call::Mget => known = [version(&reply[0]), version(&reply[1])],
            _ => {}
        }
    }
}

pub fn record(port: u16, seed: u64) -> Vec<Operation<Contract>> {
    let (epoch, start) = (Instant::now(), &Barrier::new(CLIENTS as usize));
    let history = std::thread::scope(|scope| {
        let client = |id| {
            let mut recorder = Recorder::new(port, id, epoch);
            scope.spawn(move || {
                start.wait();
                play(&mut recorder, seed);
                recorder.history
            })
        };
        (0..CLIENTS)
            .map(client)
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    // So that no abandoned call lands in the next history.
    let mut c = Client::connect(port);
    eventually("all have hung up", || run!(c, "CLIENT LIST").text().lines().count() == 1);
    history
}
