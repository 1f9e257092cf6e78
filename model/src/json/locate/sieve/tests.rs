//! The sieve against the filter that it stands in for, on each instruction set.

use crate::json::locate::filter;
use crate::json::locate::gates::Gates;
use crate::json::locate::lookup::{Item, Lookup};
use crate::json::locate::scanner::{Progress, Scanner};
use crate::json::locate::tests::levels;
use crate::json::now::Now;
use crate::json::path::{Filter, Path, Selector};
use crate::settings::Settings;
use crate::work::Work;
use fastrand::Rng;

fn with_filter<R>(text: &str, test: impl FnOnce(&Filter) -> R) -> R {
    let path = Path::parse(format!("$[?{text}]").as_bytes(), Now(None)).unwrap();
    let [Selector::Filter(filter)] = path.selection.as_ref().unwrap().parts().0 else { panic!() };
    test(filter)
}

/// How many elements the sieve passes. The filter must fail each of them, and find no fault.
#[track_caller]
fn passed(filter: &str, text: &[u8]) -> usize {
    let context = format!("{filter} in {}", text.escape_ascii());
    let counts = levels().into_iter().map(|level| {
        let work = Work::within(&Settings::DEFAULT);
        let (lookup, mut scanner) =
            (Lookup { level, text, work: &work }, Scanner::new(level, text, &work));
        with_filter(filter, |filter| {
            let gates = Gates::of([(0, filter)].into_iter(), &work).ok().unwrap();
            let stop = super::pass(&gates, lookup, 1);
            let (mut from, mut count) = (1, 0);
            while from != stop && scanner.value_from(from) != Some(stop) {
                let at = scanner.value_from(from).expect(&context);
                let Ok((false, end)) = filter::apply(filter, Item { start: at, at }, &lookup)
                else {
                    panic!("it passed {at}: {context}")
                };
                let Some(Progress::Before(next)) = scanner.after(end) else { panic!("{context}") };
                (from, count) = (next, count + 1);
            }
            count
        })
    });
    counts.min().unwrap()
}

fn array(records: impl Iterator<Item = String>, gap: &str) -> Vec<u8> {
    format!("[{}]", records.collect::<Vec<_>>().join(gap)).into_bytes()
}

#[test]
fn it_goes_straight_to_the_record_that_passes() {
    let layouts = [
        r#"{"id":N,"name":"nN"}"#,
        r#"{"in":{"id":70,"l":[{"id":70}]},"s":"}{\"id\":70","name":"nN","id":N.0}"#,
        "{\r\n  \"name\" : \"\\u006eN\" ,\r\n  \"\\u0069d\" : N\r\n}",
    ];
    for (layout, gap) in layouts.iter().flat_map(|layout| [(layout, ","), (layout, " ,\n")]) {
        let text = array((0..100).map(|id| layout.replace('N', &id.to_string())), gap);
        for filter in [
            "@.id==70",
            "@.id>=70&&@.other",
            "69.5<@.id",
            "@.name=='n70'",
            "!(@.id<70)",
            "@.id==99||@.id==80||@.id==7e1||@.name=='x'",
        ] {
            assert_eq!(passed(filter, &text), 70, "{filter} in {layout}");
        }
    }
}

#[test]
fn under_unequal_it_stops_just_before_a_record_that_lacks_the_member() {
    for (odd, before) in [r#"{"a":1}"#, r#"{"s":2}"#, r#"{"in":{"s":1}}"#]
        .iter()
        .flat_map(|odd| (0..70).map(move |n| (odd, n)))
    {
        let text = |index| if index == before { odd } else { r#"{"a":0,"s":1}"# }.to_owned();
        let count = passed("@.s!=1", &array((0..90).map(text), ","));
        assert!((before.max(1) - 1..=before).contains(&count), "{odd} at {before}: {count}");
    }
}

#[test]
fn it_stops_at_whatever_the_filter_would_pass_or_refuse() {
    let records = [
        r#"{"id":7}"#,
        r#"{"id":7e0}"#,
        r#"{"id":1,"id":2}"#,
        r#"{"id":01}"#,
        r#"{"id":1x}"#,
        r#"{"id":1e999999}"#,
        r#"{"id":[1,,]}"#,
        r#"{"id":1,}"#,
        r#"{"id":1]"#,
        r#"["id":1]"#,
        r#"{"id":1,"l":[}}"#,
        r#"{"id":1}{"a":1}"#,
        r#"{"id":}{1}"#,
        r#"{"a":1},,{"a":1}"#,
        r#"{"a":1},"b":2,{"a":1}"#,
        r#"{"\x":1}"#,
        r#"{"a":1}],[{"a":1}"#,
    ];
    for (record, before) in records.iter().flat_map(|record| (0..70).map(move |n| (record, n))) {
        let text = |index| if index == before { record } else { r#"{"id":10}"# }.to_owned();
        assert!(passed("@.id==7", &array((0..90).map(text), ",")) <= before + 1, "{record}");
    }
}

fn record(random: &mut Rng) -> String {
    let values = ["1", "7", "-7", "0.5", "null", r#""a""#, r#""é\"""#, r#"[{"id":7}]"#, "{}"];
    let mut names = ["id", "grid", "", "a long name, which ends in id"];
    random.shuffle(&mut names);
    let members: Vec<_> = (names.iter().take(random.usize(1..5)))
        .map(|name| {
            let value = if random.u8(..4) == 0 { random.choice(values).unwrap() } else { "12" };
            format!(r#""{name}":{}{value}"#, " ".repeat(random.usize(..2)))
        })
        .collect();
    format!("{{{}}}", members.join(","))
}

#[test]
fn it_passes_nothing_more_in_damaged_text() {
    let filters = [
        "@.id==7",
        "@.id<1",
        "@.id>='a'",
        "@['']==null",
        "@.id==0.5",
        "@.id!=12",
        "@.id!=12||@.grid!=12||@['']==7",
        "!@.id",
        "@.id==1||@.id==2||@.id==7||@.id=='a'",
    ];
    let total: usize = (0..3000)
        .map(|seed| {
            let mut random = Rng::with_seed(seed);
            let mut text = array((0..12).map(|_| record(&mut random)), ",");
            for _ in 0..random.usize(..3) {
                let (at, byte) =
                    (random.usize(1..text.len()), *random.choice(b"{}[],:\"\\ 1\xff").unwrap());
                match random.u8(..3) {
                    0 => text[at] = byte,
                    1 => text.insert(at, byte),
                    _ => _ = text.remove(at),
                }
            }
            passed(random.choice(filters).unwrap(), &text)
        })
        .sum();
    assert!(total > 5000, "only {total} records were passed");
}
