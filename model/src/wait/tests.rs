//! Marks, turns and batches, without a server.

use super::turn::Allowance;
use super::waiters::{DbKey, Seen, Waiter, WaiterId, Waiters};
use crate::entry::frame::KeyValue;
use crate::request::parser::Parser;
use crate::settings::Settings;

fn key(name: &str) -> DbKey {
    DbKey { db: 0, key: name.as_bytes().into() }
}

/// `line` is the arguments of an `MWAIT`. Each key expires at 100.
fn add(waiters: &mut Waiters<()>, line: &str) -> WaiterId {
    let words: Vec<_> = line.split(' ').collect();
    let (names, wait) = Parser::new(&words, 0, 0).mwait().unwrap();
    let (id, keys) = (waiters.next_id(), names.iter().map(|name| key(name)).collect());
    let seen = vec![Seen { missing: false, until: Some(100) }; names.len()];
    waiters.add(id, Waiter { client: (), wait, keys }, &seen);
    id
}

/// Who wakes when these keys hold these strings, each with its statuses by key or its error.
fn turn(waiters: &mut Waiters<()>, stored: &[(&str, &str)]) -> Vec<(WaiterId, String)> {
    let keys: Vec<_> = stored.iter().map(|(name, _)| key(name)).collect();
    let due: Vec<_> = keys
        .iter()
        .zip(stored)
        .map(|(key, (_, text))| (key, KeyValue::Text(text.as_bytes())))
        .collect();
    let endings = waiters.settle(&due, &mut Allowance::default(), &Settings::DEFAULT);
    let woken = endings.into_iter().map(|(id, ending)| {
        waiters.remove(id);
        let shown = ending.map(|ending| {
            ending
                .iter()
                .map(|(index, outcome)| format!("{index}:{} ", outcome.status.name()))
                .collect()
        });
        (id, shown.unwrap_or_else(|error| error.to_string()))
    });
    woken.collect()
}

#[test]
fn a_key_is_due_once_however_often_it_changed() {
    let mut waiters = Waiters::default();
    add(&mut waiters, "1 k PRESENT 0");
    assert_eq!(waiters.next_due(), Some(101));
    assert!(waiters.mark(0, b"k"));
    assert!(!waiters.mark(0, b"k") && !waiters.mark(1, b"k") && !waiters.mark(0, b"other"));
    assert_eq!(waiters.take_due(100), [key("k")]);
    assert_eq!(waiters.take_due(100), []);
    assert_eq!(waiters.take_due(101), [key("k")]);
    assert_eq!((waiters.take_due(102), waiters.next_due()), (vec![], None));
}

#[test]
fn waiters_leave_nothing_behind_while_others_stay() {
    let mut waiters = Waiters::default();
    add(&mut waiters, "1 stays PRESENT 0");
    let ids =
        ["2 a stays 5 5 0", "2 a b ANY ANY 0 IF /x ABSENT"].map(|line| add(&mut waiters, line));
    assert_eq!(waiters.table_sizes(), [3, 3, 3]);
    assert!(ids.iter().all(|&id| waiters.remove(id).is_some() && waiters.remove(id).is_none()));
    assert_eq!(waiters.table_sizes(), [1, 1, 1]);
}

#[test]
fn one_reply_has_every_key_that_changed_in_the_turn() {
    let mut waiters = Waiters::default();
    let id = add(&mut waiters, "3 c b a 5 5 5 0 IF /x ABSENT GET");
    assert_eq!(turn(&mut waiters, &[("b", r#"{"@v":5,"y":1}"#)]), []);
    let changed = [("a", r#"{"@v":6}"#), ("b", r#"{"@v":5}"#), ("c", r#"{"@v":5,"x":1}"#)];
    assert_eq!(turn(&mut waiters, &changed), [(id, "0:UNMET 2:STALE ".into())]);
}

#[test]
fn one_waiters_error_ends_no_other_wait() {
    let mut waiters = Waiters::default();
    add(&mut waiters, "1 k ANY 0 IF /good EQ 1 PICK /bad");
    assert_eq!(turn(&mut waiters, &[("k", r#"{"good":1}"#)]), []);
    // A later waiter's pointers join the pass.
    let failing = add(&mut waiters, "2 other k ANY ANY 0 IF /bad/x ABSENT");
    let woken = turn(&mut waiters, &[("k", r#"{"good":1,"bad":{"x":1,"x":2}}"#)]);
    assert!(
        matches!(&woken[..], [(id, error)] if *id == failing && error.ends_with("unique (key 2)")),
        "{woken:?}"
    );
}

#[test]
fn a_turn_wakes_a_bounded_batch_and_leaves_the_rest_due() {
    let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(4 << 20));
    for (fetch, count, batches) in
        [("", 2100, [1024, 1024, 52]), (" GET", 9, [4, 4, 1]), (" PICK /a", 9, [4, 4, 1])]
    {
        let mut waiters = Waiters::default();
        let mut ids = (0..count)
            .map(|_| add(&mut waiters, &format!("1 k 5 0{fetch}")))
            .collect::<Vec<_>>()
            .into_iter();
        waiters.mark(0, b"k");
        for batch in batches {
            assert_eq!(waiters.take_due(0), [key("k")]);
            assert!(
                turn(&mut waiters, &[("k", &large)])
                    .iter()
                    .map(|(id, _)| *id)
                    .eq(ids.by_ref().take(batch))
            );
        }
        assert_eq!((waiters.count(), waiters.next_due()), (0, None));
    }
}
