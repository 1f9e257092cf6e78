//! Keys that a command may bring from elsewhere, on servers whose events for that vstate can't use.
//!
//! A command filter sees a command when it arrives, which may be long before it runs. So each key is looked at
//! when the next command has ended, after its client's `EXEC`, and at the next two ticks.

use std::collections::BTreeMap;

/// A client that a pause has held up may still be waiting at the first tick after it.
const TICKS: u8 = 2;

/// Each command that can make a string without a string's event, and which argument names the key.
pub const COMMANDS: [(&str, usize); 6] = [
    ("RENAME", 2),
    ("RENAMENX", 2),
    ("COPY", 2),
    ("MOVE", 1),
    ("RESTORE", 1),
    ("RESTORE-ASKING", 1),
];

struct Expected {
    key: Vec<u8>,
    ticks: u8,
    /// Its client hasn't ended a `MULTI` since.
    may_be_queued: bool,
}

#[derive(Default)]
pub struct Arrivals {
    by_client: BTreeMap<u64, Vec<Expected>>,
    /// To be looked at as soon as possible.
    pub due: Vec<Vec<u8>>,
}

impl Arrivals {
    pub fn expect(&mut self, client: u64, key: &[u8]) {
        let expected = Expected { key: key.to_vec(), ticks: 0, may_be_queued: true };
        self.by_client.entry(client).or_default().push(expected);
        self.due.push(key.to_vec());
    }

    /// The client has sent `EXEC` or `DISCARD`.
    pub fn end_multi(&mut self, client: u64) {
        let expected = self.by_client.get_mut(&client).into_iter().flatten().rev();
        for one in expected.take_while(|one| one.may_be_queued) {
            (one.may_be_queued, one.ticks) = (false, 0);
            self.due.push(one.key.clone());
        }
    }

    /// Writes are paused, so any of the commands may be yet to run.
    pub fn hold(&mut self) {
        self.by_client.values_mut().flatten().for_each(|one| one.ticks = 0);
    }

    pub fn tick(&mut self, is_in_multi: impl Fn(u64) -> bool) {
        self.by_client.retain(|&client, expected| {
            let is_in_multi = is_in_multi(client);
            expected.retain_mut(|one| {
                if !(is_in_multi && one.may_be_queued) {
                    one.ticks += 1;
                    self.due.push(one.key.clone());
                }
                one.ticks < TICKS
            });
            !expected.is_empty()
        });
    }
}
