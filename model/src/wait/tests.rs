//! Marks, turns and batches, without a server.

use super::allowance::Allowance;
use super::waiters::{Waiter, Waiters};
use super::watchlist::{DbKey, Existence, Mark, WaiterId};
use crate::entry::frame::KeyValue;
use crate::request::parser::Parser;
use crate::settings::Settings;
use std::collections::HashMap;

/// Database 0, where every key that exists expires at 1,000.
#[derive(Default)]
struct Stage {
    waiters: Waiters<()>,
    stored: HashMap<Vec<u8>, String>,
    now_ms: i64,
    /// The keys that the last turn read to judge waiters.
    judged: Vec<String>,
}

fn read<'s>(stored: &'s HashMap<Vec<u8>, String>, key: &DbKey) -> (KeyValue<'s>, Existence) {
    match stored.get(&*key.key) {
        Some(text) => {
            (KeyValue::Text(text.as_bytes()), Existence { missing: false, until: Some(1000) })
        }
        None => (KeyValue::Missing, Existence { missing: true, until: None }),
    }
}

impl Stage {
    /// `line` is the arguments of an `MWAIT`.
    fn wait(&mut self, line: &str) -> WaiterId {
        let words: Vec<_> = line.split(' ').collect();
        let work = crate::work::Work::default();
        let (names, wait) = Parser::new(&words, self.now_ms, &work).mwait().unwrap();
        let keys: Vec<_> =
            names.iter().map(|name| DbKey { db: 0, key: name.as_bytes().into() }).collect();
        let existences: Vec<_> = keys.iter().map(|key| read(&self.stored, key).1).collect();
        let id = self.waiters.next_id();
        self.waiters.add(id, Waiter { client: (), wait, keys }, &existences);
        id
    }

    fn set(&mut self, name: &str, text: &str) {
        self.stored.insert(name.into(), text.into());
        self.waiters.watchlist.mark(0, name.as_bytes(), Mark::Anything);
    }

    /// Who wakes, each with its statuses by key, or its error. A timeout has neither.
    fn turn(&mut self) -> Vec<(WaiterId, String)> {
        let Self { waiters, stored, .. } = self;
        waiters.begin_turn(self.now_ms);
        let mut allowance = Allowance::default();
        while !allowance.is_spent()
            && let Some(mark) = waiters.watchlist.take_marked()
        {
            waiters.notice(&mark, Some(read(stored, &mark.0)), &mut allowance, &Settings::DEFAULT);
        }
        let batch = waiters.next_batch();
        self.judged = batch.keys.iter().map(|key| key.key.escape_ascii().to_string()).collect();
        let values: Vec<_> = batch.keys.iter().map(|key| Some(read(stored, key).0)).collect();
        let endings = waiters.judge(&batch, &values, &Settings::DEFAULT);
        let woken = endings.into_iter().map(|(id, ending)| {
            waiters.remove(id);
            let shown = ending.map(|ending| {
                let statuses = ending.iter().map(|(index, outcome)| (index, outcome.status.name()));
                statuses.map(|(index, status)| format!("{index}:{status} ")).collect()
            });
            (id, shown.unwrap_or_else(|error| error.to_string()))
        });
        woken.collect()
    }

    /// Takes turns until none is due, and gives the number that woke in each.
    fn turns(&mut self) -> Vec<usize> {
        let mut woken = Vec::new();
        while self.waiters.next_due().is_some_and(|due| due <= self.now_ms) {
            woken.push(self.turn().len());
        }
        woken
    }
}

fn megabytes(count: usize) -> String {
    format!(r#"{{"@v":5,"a":"{}"}}"#, "x".repeat(count << 20))
}

fn names(count: usize) -> String {
    (0..count).map(|key| format!("{key} ")).collect()
}

#[test]
fn a_key_is_read_once_however_often_it_changed_and_again_when_it_expires() {
    let mut stage = Stage::default();
    stage.set("k", "{}");
    stage.wait("1 k PRESENT 0");
    assert_eq!(stage.waiters.next_due(), Some(1001));
    let list = &mut stage.waiters.watchlist;
    assert!(list.mark(0, b"k", Mark::Anything));
    for (db, key) in [(0, "k"), (1, "k"), (0, "other")] {
        assert!(!list.mark(db, key.as_bytes(), Mark::Deadline));
    }
    assert_eq!(list.take_marked().map(|(_, change)| change), Some(Mark::Anything));
    assert_eq!(list.take_marked(), None);
    stage.stored.clear();
    stage.now_ms = 1000;
    assert_eq!(stage.turn(), []);
    stage.now_ms = 1001;
    assert_eq!(stage.turn(), [(1, "0:MISSING ".into())]);
}

#[test]
fn waiters_leave_nothing_behind_while_others_stay() {
    let mut stage = Stage::default();
    ["stays", "a", "b"].into_iter().for_each(|name| stage.set(name, "{}"));
    stage.wait("1 stays PRESENT 0");
    let ids = ["2 a stays 0 0 5", "2 a b ANY ANY 9 IF /x ABSENT"].map(|line| stage.wait(line));
    let waiters = &mut stage.waiters;
    waiters.begin_turn(6);
    assert_eq!(waiters.table_sizes(), [3, 1, 1, 3, 3]);
    assert!(ids.iter().all(|&id| waiters.remove(id).is_some() && waiters.remove(id).is_none()));
    assert_eq!(waiters.table_sizes(), [1, 0, 0, 1, 1]);
}

#[test]
fn one_reply_has_every_key_that_changed_and_no_other_is_read() {
    let mut stage = Stage::default();
    ["a", "b", "c"].into_iter().for_each(|name| stage.set(name, r#"{"@v":5}"#));
    let id = stage.wait("3 c b a 5 5 5 0 IF /x ABSENT GET");
    stage.set("b", r#"{"@v":5,"y":1}"#);
    assert_eq!((stage.turn(), &stage.judged[..]), (vec![], &["b".to_owned()][..]));
    stage.set("a", r#"{"@v":6}"#);
    stage.set("c", r#"{"@v":5,"x":1}"#);
    assert_eq!(stage.turn(), [(id, "0:UNMET 2:STALE ".into())]);
    assert_eq!(stage.judged, ["c", "a"]);
}

#[test]
fn a_reply_is_whole_though_a_turn_reads_only_some_of_the_marked_keys() {
    let mut stage = Stage::default();
    let id = stage.wait("2 first last ABSENT ABSENT 0");
    stage.set("first", "{}");
    for key in (0..5000).map(|key| key.to_string()) {
        stage.wait(&format!("1 {key} ANY 0 IF /x ABSENT"));
        stage.set(&key, "{}");
    }
    stage.set("last", "{}");
    assert_eq!(stage.turn(), [(id, "0:EXISTS 1:EXISTS ".into())]);
    assert!(stage.waiters.watchlist.take_marked().is_some());
}

#[test]
fn one_waiters_error_ends_no_other_wait() {
    let mut stage = Stage::default();
    stage.wait("1 k ANY 0 IF /good EQ 1 PICK /bad");
    let failing = stage.wait("2 other k ANY ANY 0 IF /bad/x ABSENT");
    stage.set("k", r#"{"good":1,"bad":{"x":1,"x":2}}"#);
    let woken = stage.turn();
    assert!(
        matches!(&woken[..], [(id, error)] if *id == failing && error.ends_with("unique (clause 1) (key 2)")),
        "{woken:?}"
    );
}

#[test]
fn a_turn_wakes_a_bounded_batch_of_those_who_have_waited_longest() {
    for (fetch, count, batches) in [
        ("", 2100, &[1024, 1024, 52][..]),
        (" GET", 5, &[2, 2, 1]),
        // Finding and checking the value count too.
        (" PICK /a", 3, &[1, 1, 1]),
    ] {
        let mut stage = Stage::default();
        let ids: Vec<_> = (0..count).map(|_| stage.wait(&format!("1 k ABSENT 0{fetch}"))).collect();
        stage.set("k", &megabytes(3));
        let mut ids = ids.into_iter();
        for &batch in batches {
            assert!(stage.turn().iter().map(|(id, _)| *id).eq(ids.by_ref().take(batch)), "{fetch}");
        }
        assert_eq!((stage.waiters.count(), stage.waiters.next_due()), (0, None));
    }
}

#[test]
fn a_turn_stops_after_so_many_bytes_searched_though_nobody_wakes() {
    // Pointers share a pass, and a path that selects makes its own.
    for (keys, source, turns) in [(8, "/x", 2), (1, "/x", 1), (1, "$.*.x", 2)] {
        let mut stage = Stage::default();
        for index in 0..8 {
            stage.wait(&format!("1 {} ANY 0 IF {source} ABSENT", index % keys));
        }
        (0..keys).for_each(|key| stage.set(&key.to_string(), &megabytes(4)));
        assert_eq!(stage.turns(), vec![0; turns], "{keys} {source}");
    }
}

#[test]
fn a_wide_waiter_is_judged_once_however_many_turns_its_crowd_takes() {
    let mut stage = Stage::default();
    for _ in 0..100 {
        stage.wait(&format!("1000 {}{}0 IF /x ABSENT", names(1000), "ANY ".repeat(1000)));
    }
    (0..1000).for_each(|key| stage.set(&key.to_string(), "{}"));
    assert!((6..=14).contains(&stage.turns().len()));
}

#[test]
fn on_a_busy_key_only_those_whose_waits_may_end_are_queued() {
    let mut stage = Stage::default();
    ["k", "other"].into_iter().for_each(|name| stage.set(name, r#"{"@v":5}"#));
    for (key, index) in (0..40).map(|index| (["k", "other"][index % 2], index)) {
        stage.wait(&format!("1 {key} ANY 0 IF /m{index} ABSENT"));
    }
    let holding = stage.wait("1 k 5 0 IF /held ABSENT");
    for name in ["k", "other", "k"] {
        stage.set(name, r#"{"@v":5,"n":1}"#);
        assert_eq!((stage.turn(), stage.judged.len()), (vec![], 0));
    }
    let late = stage.wait("1 k ANY 0 IF /late ABSENT");
    stage.set("k", r#"{"@v":5,"n":2}"#);
    assert_eq!((stage.turn(), stage.judged.len()), (vec![], 0));
    stage.set("k", r#"{"@v":6,"m0":1,"m1":1,"late":1}"#);
    let woken = [(1, "0:UNMET "), (holding, "0:STALE "), (late, "0:UNMET ")];
    assert_eq!(stage.turn(), woken.map(|(id, ending)| (id, ending.to_owned())));
}

#[test]
fn a_turn_stops_screening_after_so_many_bytes_and_queues_the_rest() {
    let mut stage = Stage::default();
    (0..20).for_each(|_| _ = stage.wait("1 k ANY 0 IF $.*.x ABSENT"));
    stage.set("k", &megabytes(4));
    assert_eq!(stage.turns(), [0; 4]);
}

#[test]
fn a_new_deadline_and_another_database_cause_no_search() {
    let mut stage = Stage::default();
    stage.set("k", "{}");
    let id = stage.wait("1 k PRESENT 0 IF /x ABSENT");
    stage.waiters.watchlist.mark(0, b"k", Mark::Deadline);
    stage.waiters.watchlist.mark_db(Some(1));
    assert_eq!((stage.turn(), stage.judged.len()), (vec![], 0));
    stage.waiters.watchlist.mark_db(Some(0));
    assert_eq!((stage.turn(), stage.judged.len()), (vec![], 1));
    stage.stored.clear();
    stage.waiters.watchlist.mark(0, b"k", Mark::Deadline);
    assert_eq!(stage.turn(), [(id, "0:MISSING ".into())]);
}

#[test]
fn a_timeout_waits_for_its_turn_and_is_nil_only_if_the_check_passes() {
    let mut stage = Stage::default();
    (0..9).for_each(|_| _ = stage.wait("1 k ABSENT 5 GET"));
    let (calm, unnoticed) = (stage.wait("1 calm ABSENT 5"), stage.wait("1 unmarked ABSENT 5"));
    stage.set("k", &megabytes(1));
    stage.stored.insert("unmarked".into(), "{}".into());
    stage.now_ms = 6;
    let woken = [stage.turn(), stage.turn(), stage.turn()].concat();
    assert!(woken[..9].iter().all(|(_, ending)| ending == "0:EXISTS "));
    assert_eq!(woken[9..], [(calm, String::new()), (unnoticed, "0:EXISTS ".into())]);
}

#[test]
fn a_key_that_changes_in_every_turn_starves_no_waiter() {
    let mut stage = Stage::default();
    (0..3000).for_each(|_| _ = stage.wait("1 k ANY 0 IF /n ABSENT"));
    let last = stage.wait("1 k ANY 0 IF /x ABSENT");
    let woken = (0..3).flat_map(|_| {
        stage.set("k", r#"{"x":1}"#);
        stage.turn()
    });
    assert!(woken.map(|(id, _)| id).eq([last]));
}
