//! The locator against its plain twin and against serde_json, on each instruction set that this
//! processor has.

use super::twin::{self, Unsearchable};
use super::{Query, Search};
use crate::error::Subject;
use crate::json::document::Document;
use crate::json::pointer::Pointer;
use fearless_simd::Level;
use proptest::prelude::*;
use serde_json::{Value, json};

pub fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lesser = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let lesser = [None];
    lesser.into_iter().flatten().chain([best]).collect()
}

/// What each path finds when all are looked for together, which must be what the twin finds.
#[track_caller]
fn find<'t>(text: &'t [u8], paths: &[&str]) -> Vec<Result<Option<&'t [u8]>, Unsearchable>> {
    let pointers: Vec<_> =
        paths.iter().map(|path| Pointer::parse(path.as_bytes()).unwrap()).collect();
    let plainly = |pointer: &Pointer| twin::find(text, &pointer.tokens().collect::<Vec<_>>());
    let expected: Vec<_> = pointers.iter().map(plainly).collect();
    for level in levels() {
        let mut search =
            Search::new(Query::new(&pointers, []), Document::of(text), Subject::Stored);
        search.level = level;
        for ((pointer, expected), path) in pointers.iter().zip(&expected).zip(paths) {
            let found = search
                .value(pointer, &crate::work::Work::default())
                .map(|value| value.map(|value| value.text));
            let found = found.map_err(|error| {
                assert!(
                    error.to_string().starts_with("BADJSON"),
                    "{error:?} in {}",
                    text.escape_ascii()
                );
                Unsearchable
            });
            assert_eq!(&found, expected, "{path} with {level:?} in {}", text.escape_ascii());
        }
    }
    expected
}

#[track_caller]
fn assert_finds(text: &str, path: &str, expected: Option<&str>) {
    assert_eq!(find(text.as_bytes(), &[path]), [Ok(expected.map(str::as_bytes))], "{text}");
}

#[test]
fn every_token_works_at_every_place_around_a_block() {
    let members = r#""o":{"s":"}\"]","l":[1,[2,{}],"x",{"k":null}]},"\u006e\\" : -1.5e3 ,"":[]"#;
    for shift in 0..=130 {
        let space = " ".repeat(shift);
        let fillers = [
            space.clone(),
            format!(r#""pad":"{space}","#),
            format!(r#""{space}pad":1,"#),
            format!(r#""pad":1{},"#, "0".repeat(shift)),
            format!(r#""pad":[{}],"#, vec!["{}"; shift / 3].join(",") + &space[..shift % 3]),
        ];
        for filler in fillers {
            let text = format!("{{{filler}{members}{space}}}{space}");
            let found =
                find(text.as_bytes(), &["/o/l/3/k", "/o/s", "/n\\", "/", "/o/l/4", "/none"]);
            let texts = [Some("null"), Some(r#""}\"]""#), Some("-1.5e3"), Some("[]"), None, None];
            assert_eq!(found, texts.map(|text| Ok(text.map(str::as_bytes))));
        }
    }
}

#[test]
fn runs_of_backslashes_cross_blocks() {
    for start in 50..70 {
        for run in (0..8).chain(60..70).chain(126..132) {
            // After an odd run the quote is part of the string, and a second one ends it.
            let string = format!("\"{}{}\"", "\\".repeat(run), "\"".repeat(run % 2));
            let space = " ".repeat(start);
            for skipped in
                [format!(r#""v":{string}"#), format!(r#""v":[{string}]"#), format!("{string}:0")]
            {
                assert_finds(&format!(r#"{{{space}{skipped},"a":7}}"#), "/a", Some("7"));
            }
            assert_finds(&format!(r#"{{{space}"a":{string}}}"#), "/a", Some(&string));
            let name = format!("/{}{}", "\\".repeat(run / 2), "\"".repeat(run % 2));
            assert_finds(&format!("{{{space}{string}:7}}"), &name, Some("7"));
        }
    }
}

#[test]
fn escapes_in_names_are_resolved_or_refused_at_every_place_around_a_block() {
    let spellings = [
        (r"\u00e9n", "/én"),
        (r"n\u00E9", "/né"),
        (r"\u006E", "/n"),
        (r"\u0438\u043c\u044f", "/имя"),
        (r"\ud83d\ude00", "/😀"),
        (r"a\n", "/a\n"),
        (r"\\u0041", r"/\u0041"),
    ];
    let faults = [r"\x", r"\u", r"\u00e", r"\u00eg", r"\u:0e9", r"\u00`9 and more", r"\U00e9"];
    for shift in 40..=130 {
        for before in [" ".repeat(shift) + "\"", format!("\"{}", "a".repeat(shift))] {
            for (name, path) in spellings {
                let path =
                    path.replace('/', &format!("/{}", before.trim_start_matches([' ', '"'])));
                assert_finds(&format!(r#"{{{before}{name}":7,"\u00e8":8}}"#), &path, Some("7"));
            }
            for name in faults {
                let text = format!(r#"{{{before}{name}":7,"z":8}}"#);
                assert_eq!(find(text.as_bytes(), &["/z"]), [Err(Unsearchable)], "{text}");
            }
        }
    }
}

#[test]
fn a_document_that_is_cut_short_at_any_length_is_unsearchable() {
    let text = format!(r#"{{"a":1,"b":[{}"\\"]}}"#, r#"{"c":"}]\""},"#.repeat(12));
    for len in 1..text.len() {
        assert_eq!(find(&text.as_bytes()[..len], &["/a"]), [Err(Unsearchable)]);
    }
    assert_finds(&text, "/a", Some("1"));
}

#[test]
fn only_what_is_found_or_on_the_way_is_checked() {
    for junk in ["tru", r"\", "{1 2,,}", "[:]", r#""\x""#, "\"\n\""] {
        let text = format!(r#"{{"junk":{junk},"a":1}}"#);
        assert_eq!(
            find(text.as_bytes(), &["/a", "/junk"]),
            [Ok(Some(&b"1"[..])), Err(Unsearchable)]
        );
    }
    let faults = [r#""b":1,"#, r#""b" 1"#, r#""b":"#, "b:1", r#""b":1 2"#, r#""b":[}"#, r#""a":1"#];
    for fault in faults {
        let text = format!(r#"{{"a":1,{fault}}}"#);
        assert_eq!(find(text.as_bytes(), &["/a"]), [Err(Unsearchable)], "{text}");
    }
    assert_eq!(find(br#"{"a":1}x"#, &["/a"]), [Err(Unsearchable)]);
}

#[test]
fn a_fault_fails_only_the_pointers_that_lead_through_it() {
    let text = br#"{"bad":{"a":1,,},"twice":{"a":1,"a":2,"b":3},"good":[4]}"#;
    let found = find(text, &["/bad/a", "/twice/a", "/twice/b", "/good/0"]);
    assert_eq!(found, [Err(Unsearchable), Err(Unsearchable), Ok(Some(&b"3"[..])), Ok(Some(b"4"))]);
}

#[test]
fn only_a_canonical_index_in_range_finds_an_element() {
    let list: Vec<_> = (0..300).map(|index| index.to_string()).collect();
    let text = format!("[{}]", list.join(","));
    for index in ["0", "63", "299"] {
        assert_finds(&text, &format!("/{index}"), Some(index));
    }
    for index in ["300", "-", "01", "-1", "+1", "1.0", "", "9223372036854775807"] {
        assert_finds(&text, &format!("/{index}"), None);
    }
}

#[test]
fn depth_costs_no_stack() {
    let deep = format!("{}{}", r#"[{"a":"#.repeat(20_000) + "0", "}]".repeat(20_000));
    assert_finds(&format!(r#"{{"deep":{deep},"a":1}}"#), "/a", Some("1"));
    assert_finds(&format!(r#"{{"deep":{deep}}}"#), "/deep", Some(&deep));
}

const NAMES: [&str; 8] = ["a", "b", "0", "", "a/b", "é\"", "a long name, and it ends in a", "\\"];

fn documents() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        r#"[a{}\[\],:"\\ é\n]{0,70}"#.prop_map(Value::from),
    ];
    let members = |inner| prop::collection::vec((prop::sample::select(&NAMES[..]), inner), 0..6);
    let value = leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            members(inner).prop_map(Value::from_iter),
        ]
    });
    members(value.boxed()).prop_map(Value::from_iter)
}

/// The path to every value, and beside each a path to none.
fn paths(value: &Value, prefix: &str, all: &mut Vec<String>) {
    let children: Vec<_> = match value {
        Value::Object(members) => {
            members.iter().map(|(name, v)| (name.replace('/', "~1"), v)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
        _ => Vec::new(),
    };
    all.push(format!("{prefix}/{}", children.len()));
    for (token, child) in children {
        all.push(format!("{prefix}/{token}"));
        paths(child, &format!("{prefix}/{token}"), all);
    }
}

fn some_paths(document: &Value, seed: u64) -> Vec<String> {
    let (mut all, mut random) = (Vec::new(), fastrand::Rng::with_seed(seed));
    paths(document, "", &mut all);
    random.shuffle(&mut all);
    all.truncate(random.usize(1..9));
    all
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn it_finds_what_serde_json_finds(document in documents(), pretty: bool, seed: u64) {
        let text = if pretty { format!("{document:#}\n").replace('\n', "\r\n") } else { document.to_string() };
        let paths = some_paths(&document, seed);
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        for (found, path) in find(text.as_bytes(), &paths).into_iter().zip(paths) {
            let found = found.unwrap().map(|found| serde_json::from_slice::<Value>(found).unwrap());
            prop_assert_eq!(found.as_ref(), document.pointer(path));
        }
    }

    #[test]
    fn it_agrees_with_its_twin_on_damaged_text(document in documents(), seed: u64) {
        let document = json!({"a": document, "b": [1, "x"]});
        let (paths, mut random) = (some_paths(&document, seed), fastrand::Rng::with_seed(seed));
        for _ in 0..8 {
            let mut text = document.to_string().into_bytes();
            for _ in 0..random.usize(1..3) {
                let (at, byte) = (random.usize(1..text.len()), *random.choice(b"{}[],:\"\\ 1\xff").unwrap());
                match random.u8(..3) {
                    0 => text[at] = byte,
                    1 => text.insert(at, byte),
                    _ => _ = text.remove(at),
                }
            }
            find(&text, &paths.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}
