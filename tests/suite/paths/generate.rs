//! Seeded random documents, in the spellings that people save, and paths into them.

use fastrand::Rng;
use serde_json::Value;
use std::collections::BTreeMap;
use std::ops::Range;

const NAMES: &[&str] = &["a", "b", "id", "é", "0", "", "x]\"'\\", "😀\n"];
const NUMBERS: &[&str] = &["0", "1", "1.0", "10e-1", "2", "-1", "0.5", "1E2", "100", "-0.0"];
const STRINGS: &[&str] = &["", "a", "b", "ab", "1", "é", "\u{ff5e}", "😀", "\\\"]},[{'"];
const OPERATORS: &[&str] = &["==", "==", "!=", "<", "<=", ">", ">="];

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

/// A string literal. With `escapes`, some or all of its characters are written as `\uXXXX`.
fn quoted(random: &mut Rng, text: &str, quote: char, escapes: bool) -> String {
    let spell = |c: char| match c {
        _ if c < ' ' || escapes && (!c.is_ascii() || random.u8(..3) == 0) => {
            c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect()
        }
        _ if c == quote || c == '\\' => format!("\\{c}"),
        _ => c.to_string(),
    };
    format!("{quote}{}{quote}", text.chars().map(spell).collect::<String>())
}

fn scalar(random: &mut Rng, quote: char, escapes: bool) -> String {
    match random.u8(..8) {
        0..4 => pick(random, NUMBERS).into(),
        4..7 => {
            let text = pick(random, STRINGS);
            quoted(random, text, quote, escapes)
        }
        _ => pick(random, &["true", "false", "null"]).into(),
    }
}

/// Where a value stands in a document's text.
#[derive(Clone)]
pub struct Span {
    /// Where its name starts, or for an element the value itself.
    pub member_start: usize,
    pub value: Range<usize>,
}

pub struct Document {
    pub text: String,
    pub tree: Value,
    /// By JSON Pointer. No name needs a pointer's escapes.
    pub spans: BTreeMap<String, Span>,
    line_end: &'static str,
    escapes: bool,
    /// Its members are long arrays of records.
    has_tables: bool,
}

impl Document {
    pub fn random(random: &mut Rng) -> Self {
        let mut document = Self {
            text: String::new(),
            tree: Value::Null,
            spans: BTreeMap::new(),
            line_end: pick(random, &["", "", "\n", "\r\n", " \t"]),
            escapes: random.u8(..3) == 0,
            has_tables: random.u8(..5) == 0,
        };
        document.write(random, "", 0, 0);
        document.tree = serde_json::from_str(&document.text).unwrap();
        document
    }

    pub fn text_at(&self, pointer: &str) -> &str {
        &self.text[self.spans[pointer].value.clone()]
    }

    fn write(&mut self, random: &mut Rng, pointer: &str, member_start: usize, depth: usize) {
        let start = self.text.len();
        let kind = match (depth, self.has_tables) {
            (0, _) => 0,
            (1, true) => 1,
            (2, true) if random.u8(..30) > 0 => 0,
            _ => random.usize(..2 + depth * depth),
        };
        match kind {
            0 => {
                let mut names: Vec<_> = NAMES.iter().map(|name| name.to_string()).collect();
                // Mostly the first few, so that records have names in common.
                names.truncate(if random.u8(..4) == 0 { NAMES.len() } else { 4 });
                random.shuffle(&mut names);
                names.truncate(random.usize(usize::from(depth == 0)..5));
                self.write_container(random, pointer, depth, ['{', '}'], names);
            }
            1 => {
                let most = if self.has_tables && depth == 1 { 40 } else { 6 };
                let indexes = (0..random.usize(..most)).map(|index| index.to_string()).collect();
                self.write_container(random, pointer, depth, ['[', ']'], indexes);
            }
            // Longer than the blocks in which the payload is scanned.
            _ if random.u8(..20) == 0 => {
                let text = pick(random, STRINGS).repeat(random.usize(..70));
                self.text += &quoted(random, &text, '"', self.escapes);
            }
            _ => self.text += &scalar(random, '"', self.escapes),
        }
        self.spans.insert(pointer.into(), Span { member_start, value: start..self.text.len() });
    }

    fn write_container(
        &mut self,
        random: &mut Rng,
        pointer: &str,
        depth: usize,
        [open, close]: [char; 2],
        tokens: Vec<String>,
    ) {
        let (line_end, space) = (self.line_end, if self.line_end.is_empty() { "" } else { " " });
        let line = |depth: usize| format!("{line_end}{}", space.repeat(2 * depth));
        let odd = if line_end == " \t" { " " } else { "" };
        self.text.push(open);
        for (index, token) in tokens.iter().enumerate() {
            if index > 0 {
                self.text += &format!("{odd},");
            }
            self.text += &line(depth + 1);
            let member_start = self.text.len();
            if open == '{' {
                self.text += &format!("{}{odd}:{space}", quoted(random, token, '"', self.escapes));
            }
            self.write(random, &format!("{pointer}/{token}"), member_start, depth + 1);
        }
        self.text += &line(depth);
        self.text.push(close);
    }
}

#[derive(Clone, Debug)]
pub struct Path {
    pub text: String,
    /// The path up to its last index, `*`, slice or filter, or else `$`.
    pub selection: String,
    /// The names after that.
    pub names: Vec<String>,
}

impl Path {
    /// A filter on one member of `value`, mostly for equality with what one of its items has.
    pub fn to_records(random: &mut Rng, value: &Value) -> Self {
        let (name, list) = value.as_object().unwrap().iter().next().unwrap();
        let item = random_child(random, list).1;
        let filter = match random_child(random, item) {
            (name, Value::Number(number)) if random.u8(..4) > 0 => {
                format!("@{}=={number}", name_segment(random, &name))
            }
            _ => expression(random, item, 1),
        };
        let text = format!("${}[?{filter}]", name_segment(random, name));
        Self { selection: text.clone(), text, names: Vec::new() }
    }

    /// With one more name at its end, mostly one that `sample` has.
    pub fn deeper(mut self, random: &mut Rng, sample: &Value) -> Self {
        let name = random_child(random, sample).0;
        self.text += &name_segment(random, &name);
        self.names.push(name);
        self
    }

    /// Mostly follows the shape of `value`, so that it matches something.
    pub fn random(random: &mut Rng, mut value: &Value) -> Self {
        let mut path = Self { text: "$".into(), selection: "$".into(), names: Vec::new() };
        loop {
            let (name, child) = random_child(random, value);
            if random.u8(..10) < if value.is_array() { 1 } else { 5 } {
                path.text += &name_segment(random, &name);
                path.names.push(name);
            } else {
                path.text += &selector(random, value, child);
                path.selection = path.text.clone();
                path.names.clear();
            }
            value = child;
            if random.u8(..10) < if value.is_array() || value.is_object() { 2 } else { 9 } {
                return path;
            }
        }
    }
}

/// A member's name and value. For an element, or now and then for a member, any name.
fn random_child<'v>(random: &mut Rng, value: &'v Value) -> (String, &'v Value) {
    let any_name = pick(random, NAMES).to_owned();
    let child = match value {
        Value::Object(members) if random.u8(..8) > 0 => {
            random.choice(members).map(|(name, child)| (name.clone(), child))
        }
        Value::Array(items) => random.choice(items).map(|child| (any_name.clone(), child)),
        _ => None,
    };
    child.unwrap_or((any_name, &Value::Null))
}

fn name_segment(random: &mut Rng, name: &str) -> String {
    if name.starts_with(char::is_alphabetic)
        && name.chars().all(char::is_alphabetic)
        && random.bool()
    {
        return format!(".{name}");
    }
    let (quote, escapes) = (if random.bool() { '"' } else { '\'' }, random.u8(..4) == 0);
    format!("[{}]", quoted(random, name, quote, escapes))
}

fn selector(random: &mut Rng, value: &Value, child: &Value) -> String {
    let bound = |random: &mut Rng| {
        if random.u8(..3) == 0 { String::new() } else { random.i32(-5..6).to_string() }
    };
    match random.u8(..if value.is_array() || random.clone().u8(..8) == 0 { 10 } else { 6 }) {
        0..2 => pick(random, &[".*", "[*]", "[ * ]"]).into(),
        2..6 => format!("[?{}]", expression(random, child, 2)),
        6..8 => format!("[{}]", random.i32(-4..4)),
        _ => format!("[{}:{}{}]", bound(random), bound(random), pick(random, &["", "", ":", ":1"])),
    }
}

/// A filter's expression, about values like `sample`.
fn expression(random: &mut Rng, sample: &Value, depth: u32) -> String {
    let space = pick(random, &["", "", " "]);
    let inner = |random: &mut Rng| expression(random, sample, depth - 1);
    match if depth == 0 { 9 } else { random.u8(..10) } {
        0 => format!("{}{space}&&{space}{}", inner(random), inner(random)),
        1..3 => format!("{}{space}||{space}{}", inner(random), inner(random)),
        3 => format!("({space}{}{space})", inner(random)),
        4 => format!("!{space}({})", inner(random)),
        5 if depth == 2 => filter_inside(random, sample),
        _ => test(random, sample, space),
    }
}

/// A test that a filter matches, on `sample` or on one of its members.
fn filter_inside(random: &mut Rng, sample: &Value) -> String {
    let (name, member) = random_child(random, sample);
    let (value, list) = if sample.is_object() && random.bool() {
        (name_segment(random, &name), member)
    } else {
        (String::new(), sample)
    };
    let item = random_child(random, list).1;
    let filter = expression(random, item, 1);
    format!(
        "{}@{value}[?{filter}]{}",
        pick(random, &["", "", "!"]),
        pick(random, &["", "", "", ".a", "[0]"])
    )
}

fn test(random: &mut Rng, mut sample: &Value, space: &str) -> String {
    let (mut value, form) = ("@".to_owned(), random.u8(..8));
    // In a comparison, `serde_json_path` finds nothing at an index from the end.
    let lowest_index = if form < 2 { -2 } else { 0 };
    while (sample.is_array() || sample.is_object()) && random.u8(..8) > 0 {
        let (name, child) = random_child(random, sample);
        value += &match sample {
            Value::Array(_) => format!("[{}]", random.i32(lowest_index..2)),
            _ => name_segment(random, &name),
        };
        sample = child;
    }
    let (quote, escapes) = (if random.bool() { '"' } else { '\'' }, random.bool());
    let literal = match sample {
        Value::Number(_) | Value::Bool(_) | Value::Null if random.bool() => sample.to_string(),
        Value::String(text) if random.bool() => quoted(random, text, quote, escapes),
        _ => scalar(random, quote, escapes),
    };
    let mut operator = pick(random, OPERATORS).to_owned();
    // Booleans have no order, but `serde_json_path` takes each to be greater than the other.
    if ["true", "false"].contains(&literal.as_str()) {
        operator = operator.replace('>', "<");
    }
    match form {
        0 => value,
        1 => format!("!{value}"),
        2 => format!("{literal}{space}{operator}{space}{value}"),
        _ => format!("{value}{space}{operator}{space}{literal}"),
    }
}
