//! Seeded random commands: mostly well formed, so that they get deep, and then damaged.

use crate::{Client, Reply, run, words};
use fastrand::Rng;
use std::collections::BTreeMap;

const KEYS: &[&str] = &["a", "b", "c", "d", "e", "f", ""];
const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "5",
    "-1",
    "007",
    "1024",
    "90000",
    "4294967297",
    "9223372036854775807",
    "-9223372036854775808",
    "99999999999999999999",
];
const WITNESSES: &[&str] =
    &["ANY", "ANY", "any", "ABSENT", "PRESENT", "0", "5", "-7833503709921256426"];
const OPTIONS: &[&str] = &[
    "",
    "",
    "",
    "GET",
    "KEEPTTL",
    "EX 100",
    "PX 1",
    "PXAT 1",
    "EXAT 4000000000 GET",
    "NX",
    "XX",
    "IFCHANGED",
    "IFCHANGED PXAT 1",
    "EX 100 IFNEW",
    "IFNEW PX 1 IFCHANGED GET",
];
const POINTERS: &[&str] = &["/a", "/b", "/b/0", "/b/1/a", "/c/a", "/~0", "/"];
const PATHS: &[&str] = &[
    "$.a",
    "$.*",
    "$.b[*]",
    "$.b[-1].a",
    "$.b[:-1]",
    "$['c'].*.a",
    "$[?@.a==null]",
    "$.b[?@<=NOW-5].n",
    r#"$.*[?!(@.a>"\u0031"||@[-1])&&1e9!=@]"#,
    "$..a",
    "$[?@[?@.a!=0]]",
    "$.b[?@==0||@==1||@.a==2||@==3]",
    "@",
    "@.a",
    "@[0].a",
];
const SOURCE_KEYWORDS: &[&str] = &["", "", "FIRST", "COUNT"];
const TARGET_KEYWORDS: &[&str] = &["", "", "FIRST", "OPTIONAL"];
const TESTS: &[&str] =
    &["EQ 1", "NE null", "LT 1e399", r#"GE "x""#, "IN [1,2]", "LE NOW+5", "PRESENT", "ABSENT"];
const EDITS: &[&str] = &[
    "PUT ? []",
    r#"PUT ? {"a":"\ud800"}"#,
    "REMOVE ?",
    "INCR ? 1",
    "INCR ? -0.5",
    "APPEND ? 0",
    "APPEND ? @",
    "DEFAULT ? {}",
    "MIN ? NOW",
    r#"MAX ? "x1""#,
];
const CHOICES: &[&str] = &[
    "",
    "",
    "FOR $.b[*]",
    "FOR FIRST 2 $.*",
    "FOR OPTIONAL $[?@.a]",
    r#"FOR $.b[?@.a==1] OR {"a":1}"#,
    "FOR FIRST $.c[?@!=0] OR [0]",
];
const DEADLINES: &[&str] = &["PERSIST", "EX 100", "PX 1", "PXAT 1"];
const RECORDS: &[&str] = &[
    "",
    "NEW OLD",
    "CHANGES",
    "MAXLEN 0",
    "MAXLEN ~ 2 PICK /a FIELD g h",
    "PICK COUNT $.* PICK $.b[?@.a]",
    "MAXBYTES 300 WAS /a WAS $.*",
];
const CHANGES: &[&str] =
    &["6,1,1:6;", "8,5,0:;", "6,1,2:77;14,0,1:x;", "9,9,0:;", "9,2,0:;7,1,0:;", ""];
const TEXTS: &[&str] = &[
    "{}",
    r#"{"a":1}"#,
    r#"{"a":"x0","b":[0,{"a":"\u00311"}],"c":{"a":null}}"#,
    r#"{"a":null,"c":{"a":{"a":1e999}}}"#,
    "\u{feff}\r\n{ \"a\" : 2 }\n",
    r#"{"a":1,"a":2}"#,
    r#"{"@v":5,"a":1}"#,
    "{ \"@v\": 5, \"b\": [] }",
    r#"{"a":[tru],"c":{"a":1,}}"#,
    r#"{"@v":99999999999999999999}"#,
    r#"{"\ud800":"Ā"}"#,
    "@vstate-receipt:1:",
    "12",
];
const OTHER_COMMANDS: &[&str] = &[
    "DEL",
    "DEL",
    "DEL",
    "PERSIST",
    "INCR",
    "LPUSH ? x",
    "HSET ? f x",
    "HSET ? f 9223372036854775806",
    "SETRANGE ? 7 x",
    "PEXPIRE ? 1",
    "XADD ? 18446744073709551615-18446744073709551614 f x",
];

struct Generator(Rng);

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.0.usize(..choices.len())]
    }

    fn word(&mut self, choices: &[&'static str]) -> Vec<u8> {
        self.pick(choices).into()
    }

    fn text(&mut self) -> Vec<u8> {
        match self.0.usize(..500) {
            0 => format!(r#"{{"b":"{}"}}"#, "x".repeat(self.0.usize(..200_000))).into(),
            _ => self.word(TEXTS),
        }
    }

    /// `count` at most of these options. The `?` of each becomes a pointer, or a path after one of
    /// the `keywords`.
    fn at_places(
        &mut self,
        options: &[&str],
        keywords: &[&'static str],
        count: usize,
    ) -> Vec<Vec<u8>> {
        let mut words = Vec::new();
        for _ in 0..self.0.usize(1..=count) {
            let place = if self.0.bool() {
                self.pick(POINTERS).to_owned()
            } else {
                format!("{} {}", self.pick(keywords), self.pick(PATHS))
            };
            words.extend(words!(self.0.choice(options).unwrap().replace('?', &place)));
        }
        words
    }

    fn operands(&mut self, verb: &str) -> Vec<Vec<u8>> {
        let mut operands = self.plain_operands(verb);
        let condition = format!("IF {} ? {}", self.pick(&["", "NOT"]), self.pick(TESTS));
        let options = match verb {
            "GET" => &["PICK ?"][..],
            "CHECK" | "RENEW" | "WAIT" | "MWAIT" => &["PICK ?", &condition],
            "CAS" | "PATCH" | "EDIT" | "DEL" => &["PICK ?", "WAS ?", &condition],
            _ => return operands,
        };
        if self.0.bool() {
            operands.extend(self.at_places(options, SOURCE_KEYWORDS, 2));
        }
        operands
    }

    fn plain_operands(&mut self, verb: &str) -> Vec<Vec<u8>> {
        match verb {
            "GET" | "FEED" => vec![],
            "EDIT" => words!(
                self.word(WITNESSES),
                self.pick(CHOICES),
                self.at_places(EDITS, TARGET_KEYWORDS, 3),
                self.pick(OPTIONS)
            ),
            "RENEW" => words!(self.word(WITNESSES), self.pick(DEADLINES), self.pick(&["", "GET"])),
            "MWAIT" => words!(self.word(KEYS), self.word(WITNESSES), self.plain_operands("WAIT")),
            "LOG" => words!(self.pick(RECORDS)),
            "EMIT" => words!("FIELD f", self.text()),
            "MGET" => words!(self.word(KEYS), self.word(KEYS)),
            "SET" => words!(self.text(), self.pick(OPTIONS)),
            "CAS" if self.0.u8(..5) == 0 => {
                words!("5", self.text(), "BASE", self.text(), self.pick(OPTIONS))
            }
            "CAS" | "PATCH" => words!(self.word(WITNESSES), self.text(), self.pick(OPTIONS)),
            "WAIT" => words!(self.word(WITNESSES), 1, self.pick(&["", "GET"])),
            "INDEX" => words!(self.text()),
            "COUNT" if self.0.bool() => words!("f"),
            "COUNT" => words!("f INTO", self.word(POINTERS)),
            "ONCE" => words!(self.pick(&[
                "1",
                "90000",
                "90000 AS a",
                "0 AS a",
                "1 CALL 2 4000000000000",
                "1 CALL 1 0"
            ])),
            _ => words!(self.word(WITNESSES), self.pick(&["", "GET"])),
        }
    }

    fn transaction(&mut self) -> Vec<Vec<u8>> {
        let mut keys: Vec<_> = KEYS.iter().map(|key| key.as_bytes().to_vec()).collect();
        self.0.shuffle(&mut keys);
        keys.truncate(self.0.usize(1..5));
        let mut command = words!("VSTATE.TXN", keys.len(), keys);
        for _ in &keys {
            let verb = self.pick(&[
                "CAS", "CAS", "CAS", "PATCH", "EDIT", "RENEW", "CHECK", "DEL", "INDEX", "COUNT",
                "ONCE", "LOG", "EMIT",
            ]);
            command.extend(words!(verb, self.operands(verb)));
        }
        command
    }

    fn damage(&mut self, command: &mut Vec<Vec<u8>>) {
        let at = self.0.usize(1..command.len());
        let (len, byte) = (command[at].len(), self.0.u8(..));
        match self.0.u8(..6) {
            0 => drop(command.remove(at)),
            1 => command.insert(at, self.word(WITNESSES)),
            2 => command[at] = self.word(NUMBERS),
            3 => command[at].truncate(self.0.usize(..=len)),
            4 => command[at].insert(self.0.usize(..=len), byte),
            _ => command.truncate(at),
        }
    }

    fn command(&mut self) -> Vec<Vec<u8>> {
        let mut command = match self.pick(&[
            "GET", "MGET", "SET", "CAS", "PATCH", "DEL", "CHECK", "WAIT", "TXN", "TXN", "TXN",
            "EDIT", "EDIT", "RENEW", "MWAIT", "SPLICE", "FEED", "other", "other", "other",
        ]) {
            "TXN" => self.transaction(),
            "MWAIT" => words!("VSTATE.MWAIT 2", self.word(KEYS), self.operands("MWAIT")),
            // It fits one of the texts.
            "SPLICE" => words!(
                "VSTATE.SPLICE",
                self.word(KEYS),
                "5 14",
                self.word(CHANGES),
                self.pick(OPTIONS)
            ),
            "other" => return self.other(),
            verb => words!(format!("VSTATE.{verb}"), self.word(KEYS), self.operands(verb)),
        };
        if self.0.u8(..4) == 0 {
            self.damage(&mut command);
        }
        command
    }

    fn other(&mut self) -> Vec<Vec<u8>> {
        match self.0.u8(..40) {
            0 => words!(
                "CONFIG SET",
                self.pick(&[
                    "vstate.legacy zero",
                    "vstate.legacy digest",
                    "vstate.validate json",
                    "vstate.max-work 60",
                    "vstate.max-work 512mb",
                    "vstate.max-work 512mb",
                    "vstate.validate shape"
                ])
            ),
            1..10 => words!("SET", self.word(KEYS), self.text()),
            _ => {
                let line = self.pick(OTHER_COMMANDS);
                let (name, rest) = line.split_once('?').unwrap_or((line, ""));
                words!(name, self.word(KEYS), rest)
            }
        }
    }
}

/// Sends `count` commands, and counts the replies by their status or error code.
pub fn random_traffic(c: &mut Client, seed: u64, count: usize) -> BTreeMap<String, usize> {
    let mut generator = Generator(Rng::with_seed(seed));
    let mut seen = BTreeMap::new();
    for _ in 0..count / 50 {
        let commands: Vec<_> = (0..50).map(|_| generator.command()).collect();
        // Inside `MULTI` a wait can't block, whatever became of its timeout.
        let is_wait = |command: &Vec<Vec<u8>>| command[0].ends_with(b"WAIT");
        let (waits, others): (Vec<_>, Vec<_>) = commands.into_iter().partition(is_wait);
        let mut replies = c.pipeline(&others);
        // A script's client has no connection, which some of the server's functions assume.
        let in_script = |command: &Vec<Vec<u8>>| {
            words!("EVAL", b"return redis.pcall(unpack(ARGV))", 0, command)
        };
        replies.extend(c.pipeline(
            &waits.iter().chain(others.iter().take(4)).map(in_script).collect::<Vec<_>>(),
        ));
        replies.push(c.multi(&waits));
        for reply in replies {
            let kind = match &reply {
                Reply::Error(text) => text.split(' ').next().unwrap(),
                Reply::Array(items) => match items.first() {
                    Some(Reply::Bulk(status)) if status[0].is_ascii_uppercase() => items[0].text(),
                    _ => continue,
                },
                _ => continue,
            };
            *seen.entry(kind.to_owned()).or_default() += 1;
        }
    }
    assert_eq!(c.stat("vstate", "vstate_internal_errors"), 0);
    assert_eq!(run!(c, "PING"), "+PONG");
    seen
}
