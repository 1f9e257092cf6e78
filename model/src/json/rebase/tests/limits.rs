//! Depth, work, and the size of the changes.

use super::*;
use crate::error::{Error, Subject};
use crate::settings::MAX_DEPTH;

fn array(elements: impl Iterator<Item = String>) -> String {
    format!(r#"{{"t":[{}]}}"#, elements.collect::<Vec<_>>().join(","))
}

/// Records with these ids, of which the one with the id 7 has this state.
fn records(ids: impl Iterator<Item = usize>, key: &str, state: &str, rest: &str) -> String {
    let state = |id| if id == 7 { state } else { "queued" };
    array(ids.map(|id| format!(r#"{{"{key}":{id},"state":"{}"{rest}}}"#, state(id))))
}

fn spent(stored: &str, base: &str, payload: &str) -> usize {
    let work = Work::within(&Settings::DEFAULT);
    merged_within(stored, base, payload, &work).unwrap();
    work.spent()
}

#[test]
fn depth_is_an_error_only_where_the_merge_must_go_down() {
    let nested = |depth, inner| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    let object = |depth, inner| format!(r#"{{"t":{}}}"#, nested(depth, inner));
    let change_at =
        |depth| merged(&object(depth, "1.0,1"), &object(depth, "1,1"), &object(depth, "1,2"));
    assert_eq!(change_at(MAX_DEPTH - 1), Ok(object(MAX_DEPTH - 1, "1.0,2")));
    assert_eq!(change_at(MAX_DEPTH), Err(Error::TooDeep(Subject::Payload)));
    assert_eq!(change_at(50_000), Err(Error::TooDeep(Subject::Payload)));
    let (seen, changed) = (object(50_000, "1"), object(50_000, "2"));
    assert!(merged(&seen, &seen, &changed) == Ok(changed));

    let (stored, seen) = (nested(50_000, "1.0"), nested(50_000, "1"));
    let of = |elements: [&str; 3]| array(elements.into_iter().map(str::to_owned));
    let result = merged(&of([&stored, "2", "3"]), &of([&seen, "2", "3"]), &of(["3", "2", &seen]));
    assert!(result == Ok(of(["3", "2", &stored])));
}

#[test]
fn only_what_changes_is_replaced() {
    let (stored, base) =
        (records(0..99, "id", "queued", r#","x":1"#), records(0..99, "id", "queued", ""));
    let replaced = |payload: String| {
        let [stored, base, payload] =
            [&stored, &base, &payload].map(|it| Document::of(it.as_bytes()));
        let work = Work::within(&Settings::DEFAULT);
        let rewrite = Rebase::parse(payload, base, &work).unwrap().apply(stored, &work).unwrap();
        rewrite
            .replacements()
            .iter()
            .map(|one| (one.range.len(), one.text.len()))
            .collect::<Vec<_>>()
    };
    assert_eq!(replaced(base.clone()), []);
    assert_eq!(replaced(records(0..99, "id", "done", "")), [(8, 6)]);
    assert_eq!(replaced(records(0..100, "id", "queued", "")), [(0, 27)]);
    assert_eq!(replaced(records(1..99, "id", "queued", "")), [(32, 0)]);
    assert_eq!(
        replaced(records([98].into_iter().chain(0..98), "id", "queued", "")),
        [(0, 33), (33, 0)]
    );
}

#[test]
fn work_grows_as_the_input_does() {
    let reversed = |count| {
        let base = records((0..count).rev(), "k", "queued", "");
        spent(
            &records(0..count, "k", "queued", r#","x":1"#),
            &base,
            &records(1..count, "k", "queued", ""),
        )
    };
    let alike = |count| {
        let of = |count, element: &str| array(std::iter::repeat_n(element.to_owned(), count));
        spent(&of(count, r#"{"x":1}"#), &of(count, "{}"), &of(count / 2, "{}"))
    };
    let wide = |count: usize| {
        let member = |name| format!(r#""{name}":1"#);
        let of = |names: Vec<_>| {
            format!("{{{}}}", names.into_iter().map(member).collect::<Vec<_>>().join(","))
        };
        spent(&of((0..count).collect()), &of((1..count).rev().collect()), &of((2..count).collect()))
    };
    for cost in [reversed, alike, wide] {
        assert!((8 * cost(200)..12 * cost(200)).contains(&cost(2000)));
    }
}

#[test]
fn any_limit_below_the_cost_is_an_error() {
    let (stored, base) =
        (records(0..9, "k", "queued", r#","x":1"#), records((0..9).rev(), "k", "queued", ""));
    let payload = records((0..9).rev(), "k", "done", "");
    for max_work in (0..spent(&stored, &base, &payload)).step_by(97) {
        let work = Work::within(&Settings { max_work, ..Settings::DEFAULT });
        assert_eq!(
            merged_within(&stored, &base, &payload, &work),
            Err(Error::TooMuchWork(max_work))
        );
    }
}
