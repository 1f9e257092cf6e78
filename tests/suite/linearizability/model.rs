//! The contract, restated for two keys, a counter and a feed. It shares no code with the module.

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
    /// Adds 1 to the member `p`.
    Incr,
    Renew,
    Del,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub key: usize,
    pub witness: Witness,
    pub verb: Verb,
    /// The condition that `p` is below this.
    pub below: Option<u32>,
    /// `PICK /p` in place of `GET`.
    pub picks: bool,
}

#[derive(Clone, Debug)]
pub enum Call {
    Get(usize),
    Mget,
    Set(Step),
    Single(Step),
    Wait(Step),
    /// On both keys, with the options of the first.
    Mwait([Step; 2]),
    FeedLength,
    /// Both keys, then `COUNT`, then `ONCE` on this receipt, then `LOG`.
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
    /// The third element of an outcome.
    fn fetched(self, picks: bool) -> String {
        match self.patched {
            _ if !picks => self.payload(),
            Some(n) => format!("[{n}]"),
            None => "[nil]".into(),
        }
    }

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
    records: usize,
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
            Call::Mwait(steps) => reply.is_none_or(|reply| self.ends_wait(steps, reply)),
            Call::FeedLength => reply.is_none_or(|reply| reply.int() == self.records as i64),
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
        let entry = self.entries[step.key];
        let met = |limit| entry.and_then(|entry| entry.patched).is_some_and(|n| n < limit);
        match (step.witness, entry) {
            (Witness::Absent, Some(_)) => "EXISTS",
            (Witness::Present | Witness::Version(_), None) => "MISSING",
            (Witness::Version(version), Some(entry)) if entry.version != Some(version) => "STALE",
            (_, None) if matches!(step.verb, Verb::Renew) => "MISSING",
            _ if !step.below.is_none_or(met) => "UNMET",
            _ => "OK",
        }
    }

    fn ends_wait(&mut self, steps: [Step; 2], reply: &Reply) -> bool {
        let failing: Vec<_> = steps.into_iter().filter(|&step| self.status(step) != "OK").collect();
        let rows = if *reply == "nil" { &[] } else { reply.items() };
        rows.len() == failing.len()
            && failing.into_iter().zip(rows).all(|(step, row)| {
                row[0] == step.key.to_string()
                    && self.describes(step, &Reply::Array(row.items()[1..].into()))
            })
    }

    fn fetches(&self, step: Step, third: &Reply) -> bool {
        *third == self.entries[step.key].map_or("nil".into(), |entry| entry.fetched(step.picks))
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
            && !step.picks
            && matches!(
                (step.verb, step.witness),
                (Verb::Check | Verb::Renew, Witness::Version(_))
            );
        *outcome != "nil"
            && outcome[0] == status
            && if held { outcome[2] == "nil" } else { self.fetches(step, &outcome[2]) }
            && self.shows(step.key, &outcome[1], None)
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
            Verb::Incr => Some(Entry {
                version: None,
                stored: old.and_then(|old| old.stored),
                patched: Some(old.and_then(|old| old.patched).unwrap_or(0) + 1),
            }),
            Verb::Del | Verb::Check | Verb::Renew => None,
        };
        let fits = version.is_none_or(|version| self.shows(step.key, version, None));
        let new = self.entries[step.key].and_then(|new| new.version);
        fits && (new.is_none() || new > old.and_then(|old| old.version))
    }

    fn succeed(&mut self, step: Step, outcome: Option<&Reply>) -> bool {
        if let Verb::Check | Verb::Renew = step.verb {
            return outcome.is_none_or(|outcome| self.describes(step, outcome));
        }
        let fits = self.write(step, outcome.map(|outcome| &outcome[1]));
        let sent = matches!(step.verb, Verb::Cas(_)) && !step.picks;
        fits && outcome.is_none_or(|outcome| {
            outcome[0] == "OK"
                && if sent { outcome[2] == "nil" } else { self.fetches(step, &outcome[2]) }
        })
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
            let changes = |step: &&Step| match step.verb {
                Verb::Check | Verb::Renew => false,
                Verb::Del => self.entries[step.key].is_some(),
                _ => true,
            };
            let records = steps.iter().filter(changes).count();
            self.records += records;
            self.receipts.insert(receipt, count + 1);
            says("OK", count + 1)
                && reply.is_none_or(|reply| (reply[5][1] == "nil") == (records == 0))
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
