//! Seeded random commands of the server's own, on the keys of [`Documents`]: every way to make, change or
//! remove a string. Many fail, on a key of the wrong type or on a server that lacks them.

use crate::{Documents, frame, words};
use fastrand::Rng;

/// `K` is a key, `V` a value and `N` a small number.
const COMMANDS: &[&str] = &[
    "SET K V",
    "SET K V",
    "SET K V",
    "SET K V NX GET",
    "SET K V XX KEEPTTL",
    "SET K V PX 1",
    "SET K V EX 9000",
    "SET K V EX 9000",
    "SET K V PXAT 1",
    "SET K V IFEQ V",
    "SETNX K V",
    "SETEX K 9000 V",
    "PSETEX K 2 V",
    "GETSET K V",
    "MSET K V K V",
    "MSETNX K V K V",
    "MSETEX 2 K N K N PX 2",
    "APPEND K V",
    "SETRANGE K N V",
    "SETRANGE K 0 N",
    "INCR K",
    "DECRBY K N",
    "INCRBYFLOAT K 0.5",
    "SETBIT K N 1",
    "BITFIELD K INCRBY u8 N 1",
    "BITOP XOR K K K",
    "PFADD K V",
    "PFMERGE K K",
    "PFCOUNT K",
    "DEL K K",
    "UNLINK K",
    "GETDEL K",
    "DELEX K",
    "DELIFEQ K N",
    "GETEX K PXAT 1",
    "GETEX K PX 1",
    "EXPIRE K -1",
    "PEXPIRE K 1",
    "PERSIST K",
    "RENAME K K",
    "RENAMENX K K",
    "COPY K K",
    "COPY K K REPLACE",
    "COPY K K DB 1 REPLACE",
    "COPY K K DB 0",
    "MOVE K 0",
    "MOVE K 1",
    "RESTORE K 0 DUMP",
    "RESTORE K 2 DUMP REPLACE",
    "RESTORE K 1 DUMP REPLACE ABSTTL",
    "SADD K V",
    "LPUSH K V",
    "SUNIONSTORE K K",
    "ZUNIONSTORE K 1 K",
    "SORT K ALPHA STORE K",
    "GET K",
    "SCAN 0",
    "RANDOMKEY",
];

const SCRIPT: &[u8] = b"local at = 1
while ARGV[at] do
  redis.pcall(unpack(ARGV, at + 1, at + ARGV[at]))
  at = at + ARGV[at] + 1
end";

pub struct Natives {
    random: Rng,
    dump: Vec<u8>,
}

impl Natives {
    /// The `dump` is what `RESTORE` is given.
    pub fn new(seed: u64, dump: &[u8]) -> Self {
        Self { random: Rng::with_seed(seed), dump: dump.to_vec() }
    }

    /// A few commands: one by one, in a `MULTI`, or in a script.
    pub fn burst(&mut self) -> Vec<Vec<Vec<u8>>> {
        let commands: Vec<_> = (0..self.random.usize(1..8)).map(|_| self.command()).collect();
        match self.random.u8(..4) {
            0 => [vec![words!("MULTI")], commands, vec![words!("EXEC")]].concat(),
            1 => {
                let counted = commands.iter().flat_map(|command| words!(command.len(), command));
                vec![words!("EVAL", SCRIPT, 0, counted.collect::<Vec<_>>())]
            }
            _ => commands,
        }
    }

    fn command(&mut self) -> Vec<Vec<u8>> {
        let template = self.random.choice(COMMANDS).unwrap().split(' ');
        let fill = |word: &str| match word {
            "K" if self.random.u8(..8) == 0 => b"outside".to_vec(),
            "K" => self.random.choice(Documents::keys()).unwrap().into(),
            "V" => self.value(),
            // From 0, a receipt could be written over an entry, whose payload no event would show.
            "N" => self.random.u8(1..80).to_string().into(),
            "DUMP" => self.dump.clone(),
            _ => word.into(),
        };
        template.map(fill).collect()
    }

    /// Its length is on either side of those at which servers change a string's encoding.
    fn value(&mut self) -> Vec<u8> {
        let len =
            self.random.choice([0, 20, 28, 36, 110, 120, 300]).unwrap() + self.random.usize(..9);
        let payload = format!(r#"{{"a":"{}"}}"#, "é".repeat(len / 2));
        match self.random.u8(..12) {
            0..2 => self.random.u8(..3).to_string().into(),
            2 => Vec::new(),
            3 => b"@vstate-receipt:1:".to_vec(),
            4..7 => payload.into(),
            _ => frame(self.random.u8(..9), &payload),
        }
    }
}
