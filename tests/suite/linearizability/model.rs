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
    /// Raises `p` to this, with `IFCHANGED`.
    Max(u32),
    /// Sets `p` if it is missing, with `IFCHANGED`.
    Default(u32),
    /// Adds 1 to the first member that is below this.
    IncrFirst(u32),
    /// Removes every member that is below this, with `IFCHANGED`.
    Prune(u32),
    Renew,
    Del,
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// `p` is below this.
    Below(u32),
    /// No member is this or more.
    NoneReaches(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fetch {
    Get,
    /// `PICK /p`.
    Member,
    /// All the values before the step, by `WAS` where it takes one, and then their count after it.
    Values,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub key: usize,
    pub witness: Witness,
    pub verb: Verb,
    pub condition: Option<Condition>,
    pub fetch: Fetch,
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
    /// In stored order.
    fn values(self) -> impl Iterator<Item = u32> {
        self.stored.into_iter().chain(self.patched)
    }

    /// What a verb leaves of the entry. A missing key counts as an entry without members.
    fn after(old: Option<Self>, verb: Verb) -> Option<Self> {
        let (stored, patched) = old.map_or((None, None), |old| (old.stored, old.patched));
        let (stored, patched) = match verb {
            Verb::Check | Verb::Renew => return old,
            Verb::Del => return None,
            Verb::Cas(n) => (Some(n), None),
            Verb::Patch(n) => (stored, Some(n)),
            Verb::Max(n) => (stored, patched.max(Some(n))),
            Verb::Default(n) => (stored, patched.or(Some(n))),
            Verb::IncrFirst(limit) if stored.is_some_and(|n| n < limit) => {
                (stored.map(|n| n + 1), patched)
            }
            Verb::Incr | Verb::IncrFirst(_) => (stored, Some(patched.unwrap_or(0) + 1)),
            Verb::Prune(limit) => (stored.filter(|&n| n >= limit), patched.filter(|&n| n >= limit)),
        };
        Some(Self { version: None, stored, patched })
    }

    fn payload(self) -> String {
        let members = [("s", self.stored), ("p", self.patched)]
            .map(|(name, n)| Some(format!(r#""{name}":{}"#, n?)));
        format!("{{{}}}", members.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

/// The third element of an outcome, for a step that found `before` and left `after`.
fn fetched(fetch: Fetch, before: Option<Entry>, after: Option<Entry>) -> String {
    let or_nil = |text: Option<String>| text.unwrap_or("nil".into());
    let list = |entry: Entry| format!("{:?}", Vec::from_iter(entry.values())).replace(' ', "");
    or_nil(match fetch {
        Fetch::Get => after.map(Entry::payload),
        Fetch::Member => {
            after.map(|entry| format!("[{}]", or_nil(entry.patched.map(|n| n.to_string()))))
        }
        Fetch::Values => before.or(after).map(|_| {
            let count = after.map(|entry| entry.values().count().to_string());
            format!("[{} {}]", or_nil(before.map(list)), or_nil(count))
        }),
    })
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
        let values = || entry.into_iter().flat_map(Entry::values);
        let met = |condition| match condition {
            Condition::Below(limit) => {
                entry.and_then(|entry| entry.patched).is_some_and(|n| n < limit)
            }
            Condition::NoneReaches(limit) => values().all(|n| n < limit),
        };
        match (step.witness, entry) {
            (Witness::Absent, Some(_)) => "EXISTS",
            (Witness::Present | Witness::Version(_), None) => "MISSING",
            (Witness::Version(version), Some(entry)) if entry.version != Some(version) => "STALE",
            (_, None) if matches!(step.verb, Verb::Renew) => "MISSING",
            _ if !step.condition.is_none_or(met) => "UNMET",
            _ if matches!(step.verb, Verb::IncrFirst(limit) if values().all(|n| n >= limit)) => {
                "UNMET"
            }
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

    /// Whether a step that passes writes or deletes its entry.
    fn changes(&self, step: Step) -> bool {
        let old = self.entries[step.key];
        match step.verb {
            Verb::Cas(_) | Verb::Patch(_) | Verb::Incr | Verb::IncrFirst(_) => true,
            verb => Entry::after(old, verb).map(Entry::payload) != old.map(Entry::payload),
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
        let (status, entry) = (self.status(step), self.entries[step.key]);
        let held = status == "OK"
            && step.fetch == Fetch::Get
            && matches!(
                (step.verb, step.witness),
                (Verb::Check | Verb::Renew, Witness::Version(_))
            );
        *outcome != "nil"
            && outcome[0] == status
            && outcome[2] == if held { "nil".into() } else { fetched(step.fetch, entry, entry) }
            && self.shows(step.key, &outcome[1], None)
    }

    fn write(&mut self, step: Step, version: Option<&Reply>) -> bool {
        let old = self.entries[step.key];
        self.entries[step.key] = Entry::after(old, step.verb);
        let fits = version.is_none_or(|version| self.shows(step.key, version, None));
        let new = self.entries[step.key].and_then(|new| new.version);
        fits && (new.is_none() || new > old.and_then(|old| old.version))
    }

    fn succeed(&mut self, step: Step, outcome: Option<&Reply>) -> bool {
        if !self.changes(step) {
            return outcome.is_none_or(|outcome| self.describes(step, outcome));
        }
        let before = self.entries[step.key];
        let fits = self.write(step, outcome.map(|outcome| &outcome[1]));
        let sent = matches!(step.verb, Verb::Cas(_)) && step.fetch == Fetch::Get;
        let third =
            if sent { "nil".into() } else { fetched(step.fetch, before, self.entries[step.key]) };
        fits && outcome.is_none_or(|outcome| outcome[0] == "OK" && outcome[2] == third)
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
            let records = steps.iter().filter(|&&step| self.changes(step)).count();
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
