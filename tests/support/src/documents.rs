//! Seeded random writes to documents that change a little at a time, as `vstate.write in-place`
//! is made for. Every command is well formed.

use crate::words;
use fastrand::Rng;

/// How many records each key's document has: from 150 bytes to 30 KB.
const SIZES: [usize; 6] = [2, 5, 20, 60, 120, 400];

pub struct Documents {
    random: Rng,
    expiries: Vec<&'static str>,
}

impl Documents {
    /// With deadlines that never come.
    pub fn new(seed: u64) -> Self {
        let expiries = vec!["", "KEEPTTL", "KEEPTTL", "EXAT 4000000000", "PXAT 4000000000123"];
        Self { random: Rng::with_seed(seed), expiries }
    }

    /// Also with deadlines that come in the midst of the writes, or have passed.
    pub fn expiring(mut self) -> Self {
        self.expiries = self.expiries.repeat(4);
        self.expiries.extend(["PX 1", "PX 5", "PX 30", "PXAT 1"]);
        self
    }

    /// All have the hash tag `{b}`.
    pub fn keys() -> Vec<String> {
        (0..SIZES.len()).map(|index| format!("{{b}}{index}")).collect()
    }

    pub fn writes(&mut self, count: usize) -> Vec<Vec<Vec<u8>>> {
        (0..count).map(|_| self.write()).collect()
    }

    fn write(&mut self) -> Vec<Vec<u8>> {
        let index = self.random.usize(..SIZES.len());
        let other = (index + self.random.usize(1..SIZES.len())) % SIZES.len();
        let keys = Self::keys();
        let key = &keys[index];
        match self.random.u8(..40) {
            0 => words!("VSTATE.DEL", key, "ANY"),
            1 => words!("SET", key, self.document(index)),
            2 => words!("COPY", keys[other], key, "REPLACE"),
            3..6 => words!("VSTATE.SET", key, self.document(index), self.expiry()),
            6..12 => {
                let (first, second) = (self.step(index), self.step(other));
                let keys = words!("VSTATE.TXN 3", key, keys[other], "{b}feed");
                words!(keys, first.0, first.1, second.0, second.1, "LOG MAXLEN 3")
            }
            _ => {
                let (verb, operands) = self.step(index);
                words!(format!("VSTATE.{verb}"), key, operands)
            }
        }
    }

    fn step(&mut self, index: usize) -> (&'static str, Vec<Vec<u8>>) {
        let record = self.random.usize(..SIZES[index]);
        let text = self.text();
        let (verb, operand) = match self.random.u8(..9) {
            0..3 => ("CAS", self.document(index)),
            3 => ("PATCH", format!(r#"{{"r{record}":{{"note":{text}}},"last":null}}"#)),
            4 => ("EDIT", format!("REMOVE /r{record} INCR /n 7")),
            5 => ("EDIT", format!("APPEND /log {text} PUT /r{record}/note 0 PICK /log")),
            6 => ("EDIT", format!("PUT /r{record}/note {text} PUT /last {text} GET")),
            _ => ("EDIT", format!("PUT /r{record}/note {text}")),
        };
        (verb, words!("ANY", operand, self.expiry()))
    }

    /// One of many that differ in a few records.
    fn document(&mut self, index: usize) -> String {
        let mut notes = vec![r#""""#.to_owned(); SIZES[index]];
        for _ in 0..self.random.usize(..4) {
            notes[self.random.usize(..SIZES[index])] = self.text();
        }
        let records = notes.iter().enumerate().map(|(id, note)| {
            format!(r#","r{id}":{{"name":"align-{id}","status":"running","cpus":4,"note":{note}}}"#)
        });
        format!(r#"{{"n":0{}}}"#, records.collect::<String>())
    }

    fn text(&mut self) -> String {
        let len = if self.random.u8(..20) == 0 { 3000 } else { 12 };
        let len = self.random.usize(..len);
        format!("{:?}", (0..len).map(|_| self.random.alphanumeric()).collect::<String>())
    }

    fn expiry(&mut self) -> &'static str {
        self.expiries[self.random.usize(..self.expiries.len())]
    }
}
