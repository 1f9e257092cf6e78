//! Random paths on random documents, against another implementation of JSONPath.

use super::generate::{Document, Path};
use super::tree::{self, Target, TreeEdit, normalized};
use fastrand::Rng;
use serde_json::{Value, json};
use std::cmp::Ordering;
use std::collections::BTreeMap;
use testkit::{Client, Reply, Server, must, scale, words};

/// As an entry, or as a legacy value that an editor saved with a byte-order mark.
fn store(c: &mut Client, random: &mut Rng, document: &Document) {
    if random.bool() {
        must!(c, "VSTATE.SET k", document.text.as_bytes());
    } else {
        must!(c, "SET k", format!("\u{feff}{}\r\n", document.text).into_bytes());
    }
}

/// The words of a random source, what `PICK` gives for it, and the values that `IF` tests.
fn source(random: &mut Rng, document: &Document) -> (Vec<Vec<u8>>, String, Vec<Value>) {
    let path =
        if random.u8(..3) == 0 { Path::to_records } else { Path::random }(random, &document.tree);
    let keyword = ["", "", "FIRST", "COUNT"][random.usize(..4)];
    let pointers = if keyword == "FIRST" {
        let first = Target::all(document, &path, true).into_iter();
        first.filter(|target| target.find(&document.tree).is_some()).map(|t| t.pointer()).collect()
    } else {
        tree::matches(document, &path.text)
    };
    let words = words!(keyword, path.text.as_bytes());
    if keyword == "COUNT" {
        return (words, pointers.len().to_string(), vec![json!(pointers.len())]);
    }
    let texts: Vec<_> = pointers.iter().map(|pointer| document.text_at(pointer)).collect();
    let values = pointers.iter().map(|pointer| document.tree.pointer(pointer).unwrap().clone());
    (words, format!("[{}]", texts.join(",")), values.collect())
}

/// A random test, and whether `values` pass it.
fn test(random: &mut Rng, values: &[Value]) -> (String, bool) {
    let operand =
        [json!(1), json!(0.5), json!(2), json!("a"), json!("é")][random.usize(..5)].clone();
    let some = |passes: fn(Ordering) -> bool| {
        values.iter().any(|value| tree::order(value, &operand).is_some_and(passes))
    };
    match random.u8(..9) {
        0 => ("PRESENT".into(), !values.is_empty()),
        1 => ("ABSENT".into(), values.is_empty()),
        2 => {
            (format!("IN [null,{operand}]"), values.contains(&Value::Null) || some(Ordering::is_eq))
        }
        3 => (format!("EQ {operand}"), some(Ordering::is_eq)),
        4 => (format!("NE {operand}"), !some(Ordering::is_eq)),
        5 => (format!("LT {operand}"), some(Ordering::is_lt)),
        6 => (format!("LE {operand}"), some(Ordering::is_le)),
        7 => (format!("GT {operand}"), some(Ordering::is_gt)),
        _ => (format!("GE {operand}"), some(Ordering::is_ge)),
    }
}

fn shown(seed: usize, document: &Document, command: &[Vec<u8>]) -> String {
    format!("seed {seed}: {} on {}", String::from_utf8_lossy(&command.join(&b' ')), document.text)
}

#[test]
fn picks_and_conditions_agree_with_another_implementation() {
    let server = Server::start();
    let (mut c, seeds) = (server.client(), scale(1500, 200_000));
    let (mut picked, mut found) = (0, 0);
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed as u64);
        let document = Document::random(&mut random);
        let (condition, _, values) = source(&mut random, &document);
        let ((test, passes), not) = (test(&mut random, &values), random.bool());
        let mut command =
            words!("VSTATE.CHECK k ANY IF", if not { "NOT" } else { "" }, condition, test);
        let mut expected = Vec::new();
        for _ in 0..random.usize(1..if seed % 8 == 0 { 63 } else { 5 }) {
            let (pick, text, _) = source(&mut random, &document);
            command.extend(words!("PICK", pick));
            (picked, found) = (picked + 1, found + usize::from(text != "[]" && text != "0"));
            expected.push(Reply::Bulk(text.into()));
        }
        store(&mut c, &mut random, &document);
        let reply = c.call(&command);
        let status = if passes != not { "OK" } else { "UNMET" };
        assert!(
            !reply.is_error("") && reply[0] == status && reply[2].items() == expected,
            "{}\nexpected {status} {expected:?}, got {reply}",
            shown(seed, &document, &command)
        );
    }
    assert!(found * 3 > picked, "only {found} of {picked} paths matched anything");
}

/// A random `FOR`.
struct Choice {
    words: Vec<Vec<u8>>,
    path: Path,
    /// Their pointers.
    records: Vec<String>,
    is_met: bool,
}

impl Choice {
    fn random(random: &mut Rng, document: &Document) -> Self {
        let path =
            if random.bool() { Path::to_records } else { Path::random }(random, &document.tree);
        let (keyword, most) =
            [("", usize::MAX), ("OPTIONAL", usize::MAX), ("FIRST", 1), ("FIRST 2", 2)]
                [random.usize(..4)];
        let records: Vec<_> = tree::matches(document, &path.text).into_iter().take(most).collect();
        let is_met = !records.is_empty() || keyword == "OPTIONAL";
        Self { words: words!("FOR", keyword, path.text.as_bytes()), path, records, is_met }
    }

    /// Up to two names after `start`, mostly those that the first record has.
    fn extend(&self, random: &mut Rng, document: &Document, start: Path) -> Path {
        let sample = self
            .records
            .first()
            .and_then(|record| document.tree.pointer(record))
            .unwrap_or(&Value::Null);
        (0..[0, 1, 1, 1, 1, 1, 2][random.usize(..7)])
            .fold(start, |path, _| path.deeper(random, sample))
    }

    /// A path from `@`, and its target in each record.
    fn path_from_record(
        &self,
        random: &mut Rng,
        document: &Document,
    ) -> (Vec<Vec<u8>>, Vec<Target>) {
        let path = self.extend(
            random,
            document,
            Path { text: "@".into(), selection: "@".into(), names: Vec::new() },
        );
        let target =
            |record: &String| Target { selected: record.clone(), names: path.names.clone() };
        (words!(path.text.as_bytes()), self.records.iter().map(target).collect())
    }
}

/// A random edit's words and its changes, which are `None` if it needs a selection and has none.
fn edit(
    random: &mut Rng,
    document: &Document,
    choice: Option<&Choice>,
) -> (Vec<Vec<u8>>, Option<Vec<TreeEdit>>) {
    let verb =
        ["PUT", "PUT", "REMOVE", "REMOVE", "REMOVE", "INCR", "APPEND", "DEFAULT", "MIN", "MAX"]
            [random.usize(..10)];
    let operand = match random.u8(..4) {
        0 if verb != "INCR" => json!("aa"),
        1 if ["PUT", "APPEND", "DEFAULT"].contains(&verb) => json!({"a": [7]}),
        _ => json!(1.5),
    };
    let keyword = ["", "FIRST", "OPTIONAL", "OPTIONAL"][random.usize(..4)];
    let from_record = choice.filter(|_| random.u8(..4) > 0);
    let (by_path, path) =
        (random.u8(..6) > 0 || from_record.is_some(), Path::random(random, &document.tree));
    let (place, targets) = if let Some(choice) = from_record {
        choice.path_from_record(random, document)
    } else if by_path {
        (words!(keyword, path.text.as_bytes()), Target::all(document, &path, keyword == "FIRST"))
    } else {
        let pointer = random.choice(document.spans.keys().skip(1)).unwrap();
        (words!(pointer.as_bytes()), vec![Target { selected: pointer.clone(), names: Vec::new() }])
    };
    let met =
        !targets.is_empty() || keyword == "OPTIONAL" || verb == "REMOVE" || from_record.is_some();
    if let Some(choice) = choice.filter(|_| verb == "APPEND" && random.bool()) {
        let record = |pointer: &String| document.tree.pointer(pointer).unwrap().clone();
        let changes = targets.iter().flat_map(|target| {
            let own = choice
                .records
                .iter()
                .filter(move |&pointer| from_record.is_none() || *pointer == target.selected);
            own.map(move |pointer| TreeEdit {
                verb,
                target: target.clone(),
                operand: record(pointer),
                by_path,
            })
        });
        // Without a record it adds nothing, but still has its targets, which the tree has no word for.
        if !choice.records.is_empty() {
            return (words!(verb, place, "@"), met.then(|| changes.collect()));
        }
    }
    let text = if verb == "REMOVE" { String::new() } else { operand.to_string() };
    let change = |target| TreeEdit { verb, target, operand: operand.clone(), by_path };
    (words!(verb, place, text), met.then(|| targets.into_iter().map(change).collect()))
}

/// The stretches of the text that the changes must leave as they are.
fn untouched<'d>(document: &'d Document, changes: &[TreeEdit]) -> Vec<&'d str> {
    let text = &document.text;
    let is_gap = |c: char| c == ',' || c.is_ascii_whitespace();
    let mut cuts = Vec::new();
    for TreeEdit { verb, target, .. } in changes {
        let pointer = target.pointer();
        if target.find(&document.tree).is_some() && *verb != "APPEND" {
            let span = &document.spans[&pointer];
            cuts.push(match *verb {
                "DEFAULT" => continue,
                "REMOVE" => {
                    let after = text[span.value.end..].trim_start_matches(is_gap);
                    text[..span.member_start].trim_end_matches(is_gap).len()
                        ..text.len() - after.len()
                }
                _ => span.value.clone(),
            });
        } else if *verb != "REMOVE" {
            // What is new goes into the innermost container that exists, before or after its last gap.
            let mut container = pointer.as_str();
            while !document.spans.contains_key(container) {
                container = container.rsplit_once('/').unwrap().0;
            }
            let bracket = document.spans[container].value.end - 1;
            cuts.push(text[..bracket].trim_end().len()..bracket);
        }
    }
    cuts.sort_by_key(|cut| cut.start);
    let (mut pieces, mut from) = (Vec::new(), 0);
    for cut in cuts {
        pieces.push(&text[from..cut.start.max(from)]);
        from = from.max(cut.end);
    }
    pieces.push(&text[from..]);
    pieces
}

fn has_in_order(text: &str, pieces: &[&str]) -> bool {
    let rest = pieces.iter().try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some() && text.starts_with(pieces[0]) && text.ends_with(pieces[pieces.len() - 1])
}

#[test]
fn edits_agree_with_the_same_edits_on_a_tree_and_leave_all_other_bytes() {
    let server = Server::start();
    let (mut c, seeds) = (server.client(), scale(4000, 200_000));
    let mut seen = BTreeMap::<_, usize>::new();
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed as u64);
        let document = Document::random(&mut random);
        let choices = (0..3 * (seed % 2)).map(|_| Choice::random(&mut random, &document));
        let choice = choices.max_by_key(|choice| !choice.records.is_empty());
        let (edits, changes): (Vec<_>, Vec<_>) =
            (0..random.usize(1..4)).map(|_| edit(&mut random, &document, choice.as_ref())).unzip();
        let (was, was_text, _) = source(&mut random, &document);
        let pick = match &choice {
            Some(choice) => choice.extend(&mut random, &document, choice.path.clone()),
            None => Path::random(&mut random, &document.tree),
        };
        let pick = words!("PICK", pick.text.as_bytes());
        let mut command = words!("VSTATE.EDIT k ANY", edits.concat(), "WAS", was, pick);
        // With a condition by pointer, the filters are applied apart from the pass.
        command.extend(words!(if seed % 3 == 0 { "IF /none ABSENT" } else { "" }));
        let in_records = choice.as_ref().map(|choice| {
            let (path, targets) = choice.path_from_record(&mut random, &document);
            command.extend(words!(choice.words, "WAS", path, "PICK", path));
            targets
        });
        store(&mut c, &mut random, &document);
        let replies = c.pipeline(&[
            words!("VSTATE.GET k"),
            command.clone(),
            words!("VSTATE.GET k"),
            words!("VSTATE.GET k", pick),
        ]);
        let [before, reply, after, picked] = &replies[..] else { unreachable!() };
        let context = || format!("{}\ngave {reply}\nand {after}", shown(seed, &document, &command));

        let met = changes.iter().all(Option::is_some)
            && choice.as_ref().is_none_or(|choice| choice.is_met);
        let mut changes: Vec<_> = changes.into_iter().flatten().flatten().collect();
        tree::give_way(&document.tree, &mut changes);
        let overlap = tree::overlap(&document.tree, &changes);
        let expected = tree::edited(&document.tree, &changes).filter(|_| met && !overlap);
        if let (Some(targets), Reply::Array(outcome)) = (&in_records, reply) {
            let made = if outcome[0] == "OK" { &changes[..] } else { &[] };
            for (picked, changes) in [(&outcome[2][2], &[][..]), (&outcome[2][3], made)] {
                let value = |target: &Target| {
                    let record = tree::record_after(&document.tree, changes, &target.selected)?;
                    target
                        .names
                        .iter()
                        .try_fold(&record, |value, name| value.get(name))
                        .map(normalized)
                };
                let picked = normalized(&serde_json::from_slice(picked.bytes()).unwrap());
                assert_eq!(
                    picked,
                    targets.iter().filter_map(value).collect::<Value>(),
                    "{}",
                    context()
                );
            }
        }
        let kind = if let Some(expected) = expected {
            assert!(!reply.is_failure(), "{}", context());
            let result: Value = serde_json::from_slice(after[1].bytes()).unwrap();
            assert_eq!(normalized(&result), normalized(&expected), "{}", context());
            let kept = untouched(&document, &changes);
            // An object that has become empty is stored as `{}`, without a final newline.
            let ends_line = before[1].text().ends_with('\n') && result != json!({});
            let ending = if ends_line { "\r\n" } else { "" };
            let text = after[1].text().strip_suffix(ending).expect("the final newline stays");
            assert!(has_in_order(text, &kept), "{}\nlost some of {kept:?}", context());
            assert!(reply[2][0] == was_text && reply[2][1] == picked[1][0], "{}", context());
            if result == document.tree { "unchanged" } else { "changed" }
        } else {
            assert_eq!(after, before, "{}", context());
            let alone = |change| tree::edited(&document.tree, std::slice::from_ref(change));
            // If several things are wrong, either error may come. Two pointers overlap as syntax.
            match reply {
                Reply::Array(outcome) if outcome[0] == "UNMET" && !met => "UNMET",
                _ if reply.is_error("ERR an edit's target is another") && overlap => "overlap",
                _ if reply.is_error("BADJSON an edit")
                    && met
                    && (!overlap || changes.iter().any(|change| alone(change).is_none())) =>
                {
                    "BADJSON"
                }
                _ => panic!("{}\nmet: {met}, overlap: {overlap}", context()),
            }
        };
        *seen.entry(kind).or_default() += 1;
    }
    let common = seen.values().filter(|count| **count > seeds / 25).count();
    assert!(common == 5 && seen["changed"] > seeds / 5, "{seen:?}");
}

#[test]
fn waiters_that_share_a_walk_wake_as_each_would_alone() {
    let server = Server::start();
    let (mut c, mut waiters) = (server.client(), [(); 40].map(|()| server.client()));
    for seed in 0..scale(60, 6000) {
        let mut random = Rng::with_seed(seed as u64);
        let document = Document::random(&mut random);
        must!(c, "VSTATE.SET k {}");
        let expected = waiters.each_mut().map(|waiter| {
            let path = Path::to_records(&mut random, &document.tree).text;
            waiter.send(&words!(
                "VSTATE.WAIT k PRESENT 0 IF",
                path.as_bytes(),
                "ABSENT PICK COUNT",
                path.as_bytes()
            ));
            tree::matches(&document, &path).len()
        });
        c.await_waiters(waiters.len());
        must!(c, "VSTATE.SET k", document.text.as_bytes());
        for (waiter, count) in waiters.iter_mut().zip(expected).filter(|(_, count)| *count > 0) {
            assert_eq!(waiter.receive()[2][0].number(), count as i64, "seed {seed}");
        }
        must!(c, "DEL k");
        for (waiter, _) in waiters.iter_mut().zip(expected).filter(|(_, count)| *count == 0) {
            assert_eq!(waiter.receive()[0], "MISSING", "seed {seed}");
        }
    }
}
