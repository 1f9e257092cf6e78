//! The contract, restated for two keys and a counter. It shares no code with the module.

use std::collections::BTreeMap;
use testkit::Reply;

#[derive(Clone, Copy, Debug)]
pub enum Witness {
    Version(i64),
    Absent,
    Present,
    Any,
}

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Check,
    /// Stores `{"s":n}`.
    Cas(u32),
    /// Sets the member `p`.
    Patch(u32),
    Del,
}

/// Always sent with `GET`.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub key: usize,
    pub witness: Witness,
    pub verb: Verb,
}

#[derive(Clone, Debug)]
pub enum Call {
    Get(usize),
    Mget,
    Set(Step),
    Single(Step),
    Wait(Step),
    /// Both keys, then `COUNT`, then `ONCE` on this receipt.
    Txn([Step; 2], u32),
    Lua {
        key: usize,
        expected: i64,
        stamped: i64,
        n: u32,
    },
    PlainDel(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Entry {
    /// `None` after a write whose reply was lost, until some reply shows it.
    version: Option<i64>,
    stored: Option<u32>,
    patched: Option<u32>,
}

impl Entry {
    fn payload(self) -> String {
        let members = [("s", self.stored), ("p", self.patched)]
            .map(|(name, n)| Some(format!(r#""{name}":{}"#, n?)));
        format!("{{{}}}", members.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    entries: [Option<Entry>; 2],
    /// The count that each applied transaction took.
    receipts: BTreeMap<u32, usize>,
}

/// Each method applies an operation, and tells whether `reply` fits. A lost reply always does.
impl State {
    fn apply(&mut self, call: &Call, reply: Option<&Reply>) -> bool {
        match *call {
            Call::Get(key) => reply.is_none_or(|reply| self.reads(key, reply)),
            Call::Mget => {
                reply.is_none_or(|reply| self.reads(0, &reply[0]) && self.reads(1, &reply[1]))
            }
            Call::Set(step) if self.status(step) != "OK" => {
                reply.is_none_or(|reply| *reply == "nil")
            }
            Call::Set(step) => self.write(step, reply),
            Call::Single(step) if self.status(step) == "OK" => self.succeed(step, reply),
            Call::Wait(step) if self.status(step) == "OK" => {
                reply.is_none_or(|reply| *reply == "nil")
            }
            Call::Single(step) | Call::Wait(step) => {
                reply.is_none_or(|reply| self.describes(step, reply))
            }
            Call::Txn(steps, receipt) => self.transact(steps, receipt, reply),
            Call::Lua { key, expected, stamped, n } => {
                let matches =
                    self.entries[key].is_some_and(|entry| entry.version == Some(expected));
                if matches {
                    self.entries[key] =
                        Some(Entry { version: Some(stamped), stored: Some(n), patched: None });
                }
                reply.is_none_or(|reply| reply.int() == i64::from(matches))
            }
            Call::PlainDel(key) => {
                let existed = self.entries[key].take().is_some();
                reply.is_none_or(|reply| reply.int() == i64::from(existed))
            }
        }
    }

    fn status(&self, step: Step) -> &'static str {
        match (step.witness, self.entries[step.key]) {
            (Witness::Absent, Some(_)) => "EXISTS",
            (Witness::Present | Witness::Version(_), None) => "MISSING",
            (Witness::Version(version), Some(entry)) if entry.version != Some(version) => "STALE",
            _ => "OK",
        }
    }

    fn shows(&mut self, key: usize, version: &Reply, payload: Option<&Reply>) -> bool {
        match &mut self.entries[key] {
            None => *version == "nil" && payload.is_none_or(|payload| *payload == "nil"),
            Some(entry) => {
                *version != "nil"
                    && *entry.version.get_or_insert(version.number()) == version.number()
                    && payload.is_none_or(|payload| *payload == entry.payload())
            }
        }
    }

    fn reads(&mut self, key: usize, reply: &Reply) -> bool {
        if *reply == "nil" {
            self.entries[key].is_none()
        } else {
            self.shows(key, &reply[0], Some(&reply[1]))
        }
    }

    /// An outcome for a key that stays as it is.
    fn describes(&mut self, step: Step, outcome: &Reply) -> bool {
        let status = self.status(step);
        let held = status == "OK"
            && matches!((step.verb, step.witness), (Verb::Check, Witness::Version(_)));
        *outcome != "nil"
            && outcome[0] == status
            && (!held || outcome[2] == "nil")
            && self.shows(step.key, &outcome[1], (!held).then(|| &outcome[2]))
    }

    fn write(&mut self, step: Step, version: Option<&Reply>) -> bool {
        let old = self.entries[step.key];
        self.entries[step.key] = match step.verb {
            Verb::Cas(n) => Some(Entry { version: None, stored: Some(n), patched: None }),
            Verb::Patch(n) => Some(Entry {
                version: None,
                stored: old.and_then(|old| old.stored),
                patched: Some(n),
            }),
            Verb::Del | Verb::Check => None,
        };
        let fits = version.is_none_or(|version| self.shows(step.key, version, None));
        let new = self.entries[step.key].and_then(|new| new.version);
        fits && (new.is_none() || new > old.and_then(|old| old.version))
    }

    fn succeed(&mut self, step: Step, outcome: Option<&Reply>) -> bool {
        if let Verb::Check = step.verb {
            return outcome.is_none_or(|outcome| self.describes(step, outcome));
        }
        let fits = self.write(step, outcome.map(|outcome| &outcome[1]));
        let payload = self.entries[step.key]
            .filter(|_| matches!(step.verb, Verb::Patch(_)))
            .map_or("nil".into(), Entry::payload);
        fits && outcome.is_none_or(|outcome| outcome[0] == "OK" && outcome[2] == payload)
    }

    fn transact(&mut self, steps: [Step; 2], receipt: u32, reply: Option<&Reply>) -> bool {
        let says = |status: &str, count: usize| {
            let count = if count == 0 { "nil".into() } else { count.to_string() };
            reply.is_none_or(|reply| {
                reply[0] == status && reply[3] == format!("[OK {count}]") && reply[4] == "[OK nil]"
            })
        };
        let count = self.receipts.len();
        if let Some(&original) = self.receipts.get(&receipt) {
            says("OK", original)
        } else if steps.iter().any(|&step| self.status(step) != "OK") {
            says("REFUSED", count)
                && reply.is_none_or(|reply| {
                    self.describes(steps[0], &reply[1]) && self.describes(steps[1], &reply[2])
                })
        } else {
            self.receipts.insert(receipt, count + 1);
            says("OK", count + 1)
                && (0..2)
                    .all(|index| self.succeed(steps[index], reply.map(|reply| &reply[index + 1])))
        }
    }
}

#[derive(Clone, Debug)]
pub struct Contract;

impl porcupine_rs::Model for Contract {
    type State = State;
    type Op = (Call, Option<Reply>);
    type Metadata = ();

    fn init() -> State {
        State::default()
    }

    fn step(state: &State, (call, reply): &Self::Op) -> (bool, State) {
        let mut next = state.clone();
        (next.apply(call, reply.as_ref()), next)
    }
}
