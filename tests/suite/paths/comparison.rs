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
    let path = Path::random(random, &document.tree);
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
        for _ in 0..random.usize(1..5) {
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

/// A random edit's words and its changes, which are `None` if it needs a selection and has none.
fn edit(random: &mut Rng, document: &Document) -> (Vec<Vec<u8>>, Option<Vec<TreeEdit>>) {
    let verb =
        ["PUT", "PUT", "REMOVE", "REMOVE", "REMOVE", "INCR", "APPEND", "DEFAULT", "MIN", "MAX"]
            [random.usize(..10)];
    let operand = match random.u8(..4) {
        0 if verb != "INCR" => json!("aa"),
        1 if ["PUT", "APPEND", "DEFAULT"].contains(&verb) => json!({"a": [7]}),
        _ => json!(1.5),
    };
    let keyword = ["", "FIRST", "OPTIONAL", "OPTIONAL"][random.usize(..4)];
    let (by_path, path) = (random.u8(..6) > 0, Path::random(random, &document.tree));
    let (place, targets) = if by_path {
        (words!(keyword, path.text.as_bytes()), Target::all(document, &path, keyword == "FIRST"))
    } else {
        let pointer = random.choice(document.spans.keys().skip(1)).unwrap();
        (words!(pointer.as_bytes()), vec![Target { selected: pointer.clone(), names: Vec::new() }])
    };
    let met = !targets.is_empty() || keyword == "OPTIONAL" || verb == "REMOVE";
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
    let (mut c, seeds) = (server.client(), scale(2000, 200_000));
    let mut seen = BTreeMap::<_, usize>::new();
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed as u64);
        let document = Document::random(&mut random);
        let (edits, changes): (Vec<_>, Vec<_>) =
            (0..random.usize(1..4)).map(|_| edit(&mut random, &document)).unzip();
        let (was, was_text, _) = source(&mut random, &document);
        let pick = words!("PICK", Path::random(&mut random, &document.tree).text.as_bytes());
        let command = words!("VSTATE.EDIT k ANY", edits.concat(), "WAS", was, pick);
        store(&mut c, &mut random, &document);
        let replies = c.pipeline(&[
            words!("VSTATE.GET k"),
            command.clone(),
            words!("VSTATE.GET k"),
            words!("VSTATE.GET k", pick),
        ]);
        let [before, reply, after, picked] = &replies[..] else { unreachable!() };
        let context = || format!("{}\ngave {reply}\nand {after}", shown(seed, &document, &command));

        let met = changes.iter().all(Option::is_some);
        let mut changes: Vec<_> = changes.into_iter().flatten().flatten().collect();
        tree::give_way(&document.tree, &mut changes);
        let overlap = tree::overlap(&document.tree, &changes);
        let expected = tree::edited(&document.tree, &changes).filter(|_| met && !overlap);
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
