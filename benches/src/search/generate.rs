//! Requests and entries that are made to be costly, from a few numbers.

use fastrand::Rng;

/// Each number seeds one part of a trial, so that changing it leaves the other parts as they are.
#[derive(Clone, Copy)]
pub struct Genes(pub [u64; 8]);

pub struct Trial {
    pub stored: String,
    /// One step of a transaction, on a key that holds `stored`.
    pub step: Vec<String>,
    /// A last step on a key of its own, or nothing.
    pub last_step: Vec<String>,
}

fn pick<'t>(random: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[random.usize(..choices.len())]
}

fn some_count(random: &mut Rng, most: usize) -> usize {
    [1, 1, 2, 8, most][random.usize(..5)].min(most)
}

fn scalar(random: &mut Rng) -> String {
    let count = some_count(random, 399);
    match random.u8(..12) {
        0 => "9".repeat(count),
        1 => format!("{0}.{0}", "9".repeat(count)),
        2 | 3 => format!(
            "\"{}\"",
            pick(random, &["x", r"\\", r"\n", r"\u00e9", r#"\""#, "é", "["]).repeat(count)
        ),
        _ => pick(
            random,
            &["0", "0", "1", "-1", "0.5", "1e9", "1e399", "1e-400", r#""""#, "true", "null"],
        )
        .into(),
    }
}

fn name(random: &mut Rng) -> String {
    let letter = pick(random, &["b", "b", "", "c", r"\u0062", r"\n", r"\\", "é"]);
    letter.repeat(if random.u8(..4) == 0 { some_count(random, 64) } else { 1 })
}

fn value(random: &mut Rng, depth: usize) -> String {
    let count = some_count(random, 60);
    match random.u8(..if depth == 0 { 4 } else { 11 }) {
        0..3 => scalar(random),
        3 => pick(random, &["[]", "{}"]).into(),
        4 => format!("{}{}{}", "[".repeat(count), scalar(random), "]".repeat(count)),
        5 => format!("{}{}{}", r#"{"b":"#.repeat(count), scalar(random), "}".repeat(count)),
        6 => format!("[{}]", vec![value(random, depth - 1); count].join(",")),
        7 => format!("{}{}", " ".repeat(count), value(random, depth - 1)),
        8 => format!(r#"{{"b":{}}}"#, value(random, depth - 1)),
        _ => {
            let others = format!(r#""{}x":{},"#, name(random), scalar(random)).repeat(count - 1);
            format!(r#"{{{others}"{}":{}}}"#, name(random), value(random, depth - 1))
        }
    }
}

/// An object of about `size` bytes whose member `a` has many like items. `order` varies the same items.
fn document(Genes([shape, item, ..]): Genes, size: usize, order: u8) -> String {
    let (mut random, item) = (Rng::with_seed(shape), value(&mut Rng::with_seed(item), 2));
    let (kind, name) = (random.u8(..6), name(&mut random));
    let one = |index: usize| match kind {
        0..3 => item.clone(),
        3 => format!(r#"{{"id":{index},"b":{item}}}"#),
        4 => format!(r#""{name}":{item}"#),
        _ => format!(r#""{index:x}{name}":{item}"#),
    };
    let mut items: Vec<_> = (0..=size / (one(size / 16).len() + 1)).map(one).collect();
    match order {
        1 => items.reverse(),
        2 => items.iter_mut().for_each(|item| *item = item.replacen(['0', '9', 'x'], "2", 1)),
        3 => _ = items.remove(0),
        _ => {}
    }
    let (open, close) = if kind < 4 { ('[', ']') } else { ('{', '}') };
    let damage = pick(&mut random, &["", "", "", "", "", "", "", ",x", r#","a":0"#]);
    format!(r#"{{"a":{open}{}{close}{damage}}}"#, items.join(","))
}

/// Some differ with the number of their `clause`, and so aren't applied once for all.
fn filter(random: &mut Rng, count: usize, clause: usize) -> String {
    let (nots, joint) = (some_count(random, 62) - 1, pick(random, &["||", "&&"]));
    let (operator, literal) = (pick(random, &["==", "!=", "<", ">=", ""]), scalar(random));
    let part = pick(random, &["", "", ".b", ".b", "[0]", "[-1]", ".id", ".x"])
        .repeat(some_count(random, 60));
    let (varies, kind) = (random.u8(..3), random.u8(..6));
    let test = |index: usize| {
        // Tests that spell their value alike share one lookup.
        let own = [String::new(), format!(".b{index}"), [".b", "['b']"][index % 2].into()];
        let literal = if operator.is_empty() { "" } else { &literal };
        let value = format!("@{part}{}", own[usize::from(varies)]);
        let test = match kind {
            0 => format!("{value}=={}", 64 * clause + index),
            1 => format!("{value}[?@{operator}{literal}]"),
            _ => format!("{value}{operator}{literal}"),
        };
        format!("{}{test}{}", "!(".repeat(nots), ")".repeat(nots))
    };
    let spaces = " ".repeat(if random.bool() { clause } else { 0 });
    format!("[?{spaces}{}]", (0..count).map(test).collect::<Vec<_>>().join(joint))
}

/// A pointer or a path. `index` makes it differ from those of the step's other clauses.
fn path(seed: u64, index: usize) -> String {
    let mut random = Rng::with_seed(seed);
    let tests = some_count(&mut random, 64);
    let selection = match random.u8(..9) {
        0 => return format!("/a/{index}{}", pick(&mut random, &["", "b", "/b"])),
        1 => return pick(&mut random, &["/a", "/z", "/a/b/b"]).into(),
        2..6 => filter(&mut random, tests, index),
        6 => format!("[-{}]", index + 1),
        _ => pick(&mut random, &["[*]", "[*]", "[:-1]"]).into(),
    };
    let deeper = pick(&mut random, &["", "", "", ".b", "[*]", "[-1]", "[?@]"])
        .repeat(some_count(&mut random, 59));
    format!(
        "$.a{selection}{deeper}{}",
        if random.bool() { format!(".n{index}") } else { String::new() }
    )
}

fn clause(kind: u64, path: String, operand: u64) -> Vec<String> {
    let (mut kind, mut random) = (Rng::with_seed(kind), Rng::with_seed(operand));
    let long = format!("\"{}\"", "x".repeat(some_count(&mut random, 480)));
    let (scalar, value) =
        (scalar(&mut random), if random.bool() { long } else { value(&mut random, 1) });
    let list = format!("[{}]", vec![scalar.clone(); some_count(&mut random, 64)].join(","));
    let words: &[&str] = match kind.u8(..12) {
        0 => &["IF", "NOT", &path, "IN", &list],
        1 => &["IF", "NOT", &path, "LT", "-0.5"],
        2 => &["PICK", &path],
        3 => &["WAS", &path],
        4 if path.starts_with('$') => &["WAS", "COUNT", &path],
        5 => &["REMOVE", &path],
        6 | 7 => &["INCR", &path, pick(&mut random, &["1", "0.5", "1e399", "1e-400"])],
        8 => &["MAX", &path, &scalar],
        9 if path.starts_with('@') => &["APPEND", pick(&mut random, &[&path, "/z"]), "@"],
        9 => &["APPEND", &path, &value],
        _ => &["PUT", &path, &value],
    };
    words.iter().map(|word| word.to_string()).collect()
}

impl Genes {
    pub fn trial(self, size: usize) -> Trial {
        let [_, _, verb, kind, path_seed, operand, count, last] = self.0;
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let sent = || document(self, size, operand as u8 % 4);
        let step = match Rng::with_seed(verb).u8(..10) {
            0 => vec!["PATCH".into(), "5".into(), sent()],
            1 => words(r#"PATCH 5 {"a":{"z":1,"y":1,"x":1,"w":1,"v":1}}"#),
            2 => vec![
                "CAS".into(),
                "5".into(),
                sent(),
                "BASE".into(),
                document(self, size, kind as u8 % 4),
            ],
            3..6 => {
                let mut random = Rng::with_seed(count);
                let (count, inner) =
                    (some_count(&mut random, 62), pick(&mut random, &["", "", ".b", "[-1]", ".n"]));
                let from_record = |index| {
                    format!("@{inner}{}", if inner == ".n" { index } else { String::new() })
                };
                let clauses = (0..count)
                    .flat_map(|index| clause(kind, from_record(index.to_string()), operand));
                words("EDIT 5 PUT /n 1 FOR")
                    .into_iter()
                    .chain([path(path_seed, 0)])
                    .chain(clauses)
                    .collect()
            }
            _ => {
                let count = some_count(&mut Rng::with_seed(count), 63);
                let clauses =
                    (0..count).flat_map(|index| clause(kind, path(path_seed, index), operand));
                words("EDIT 5 PUT /n 1").into_iter().chain(clauses).collect()
            }
        };
        let last_step = words(pick(
            &mut Rng::with_seed(last),
            &["", "", "", "ONCE 9000", "LOG NEW OLD", "LOG PICK /a"],
        ));
        Trial { stored: format!(r#"{{"@v":5,{}"#, &document(self, size, 0)[1..]), step, last_step }
    }
}
