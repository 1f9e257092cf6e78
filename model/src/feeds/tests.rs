use super::arrivals::Arrivals;
use super::feed::{Feed, Held, Recorded};
use super::journal::{Journal, Step, Traits};
use super::rules::{BadRule, Flaw, Rules};
use crate::decide::records::{self, Cause};
use proptest::prelude::*;

fn rules(text: &str) -> Rules {
    Rules::parse(text.as_bytes(), false, None).unwrap()
}

#[test]
fn a_bad_rule_is_named_by_its_number() {
    let many: String = (0..257).map(|n| format!("{n}: feed 1mb new ")).collect();
    for (text, number, flaw) in [
        ("a: feed 1mb", 1, Flaw::Incomplete),
        ("a: feed 1mb new b:", 2, Flaw::Incomplete),
        ("a:* feed 1mb new", 1, Flaw::Pattern),
        (r#""a b" feed 1mb new"#, 1, Flaw::Quoted),
        (r"a: fe\x20ed 1mb new", 1, Flaw::Quoted),
        ("a: feed 0 new", 1, Flaw::Size),
        ("a: feed -1 new", 1, Flaw::Size),
        ("a: feed 1tb new", 1, Flaw::Size),
        ("a: feed 99999999999gb new", 1, Flaw::Size),
        ("a: feed 1mb old", 1, Flaw::Mode),
        ("a: f 1mb new b: g 1mb new a:b h 1mb new", 3, Flaw::Overlap(1)),
        ("b: g 1mb new a:b f 1mb new a h 1mb new", 3, Flaw::Overlap(2)),
        ("a: feed 1mb new b: feed 1m new", 2, Flaw::OtherSize(1)),
        (&many, 257, Flaw::TooMany),
    ] {
        assert_eq!(Rules::parse(text.as_bytes(), false, None).err(), Some(BadRule(number, flaw)));
    }
}

#[test]
fn in_a_cluster_every_key_of_a_prefix_must_have_the_slot_of_its_stream() {
    for (words, is_kept) in [
        ("{a}: {a}feed", true),
        ("x{a} feed{a}", true),
        ("{a}: a", true),
        ("{a}{b} {a}{c}", true),
        ("a: a:feed", false),
        ("{a {a}feed", false),
        ("{a}: {b}feed", false),
        ("{}{a} {a}feed", false),
        ("{a}: {}{a}", false),
    ] {
        let parsed = Rules::parse(format!("{words} 1mb new").as_bytes(), true, None);
        assert_eq!(parsed.err(), (!is_kept).then_some(BadRule(1, Flaw::HashTag)), "{words}");
    }
}

#[test]
fn an_obstacle_refuses_any_rule_but_not_the_lack_of_one() {
    let parse = |text: &[u8]| Rules::parse(text, false, Some("too old")).err();
    assert_eq!(parse(b"a: feed 1mb new").unwrap().to_string(), "rule 1: too old");
    assert_eq!(parse(b" \r\n"), None);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_key_has_the_rule_whose_prefix_it_begins_with(
        prefixes in proptest::collection::vec("[abc]{1,3}", 1..5),
        key in "[abc]{0,4}",
    ) {
        let text: String = prefixes.iter().map(|prefix| format!("{prefix}\t{prefix}! 1K NEW\r\n")).collect();
        let pairs = || prefixes.iter().enumerate().flat_map(|(at, a)| prefixes[..at].iter().map(move |b| (a, b)));
        let parsed = Rules::parse(text.as_bytes(), false, None);
        prop_assert_eq!(parsed.is_err(), pairs().any(|(a, b)| a.starts_with(b) || b.starts_with(a)));
        if let Ok(rules) = parsed {
            let found = rules.rule_for(key.as_bytes()).map(|rule| rules.streams()[rule.stream].name.clone());
            let prefix = prefixes.iter().find(|prefix| key.starts_with(*prefix));
            prop_assert_eq!(found, prefix.map(|prefix| format!("{prefix}!").into_bytes()));
        }
    }
}

/// Plays the server's part, for the one rule `k feed`.
struct Events(Journal<Vec<u8>>);

impl Events {
    fn new(is_surveyed: bool) -> Self {
        let mut journal = Journal::new(Traits { seed: 1, longest_unreadable: 8 });
        journal.set_rules(rules("k feed 1mb new"));
        journal.is_surveyed = is_surveyed;
        let mut events = Self(journal);
        events.on("k", |feed, _| feed.is_in_step = true);
        events
    }

    fn on(&mut self, key: &str, event: impl FnOnce(&mut Feed<Vec<u8>>, Recorded<'_>)) {
        let (id, entry) = self.0.locate(0, key.as_bytes()).unwrap();
        self.0.visit(id, |feed| event(feed, entry));
    }

    fn write(&mut self, key: &str, stored: &str, was_set: bool) {
        self.on(key, |feed, entry| feed.written(entry, Some(stored.as_bytes()), was_set));
    }

    /// Ends the command, and shows its records. A key that is read holds `stored`.
    fn end(&mut self, stored: Option<&str>) -> Vec<String> {
        let mut shown = Vec::new();
        while let Some(step) = self.0.next_step() {
            match step {
                Step::Read(id, key) => self.0.settle(id, &key, Some(stored.map(Vec::from))),
                Step::Publish(batch) => {
                    shown
                        .extend((!batch.is_in_step).then(|| format!("reset, {} lost", batch.lost)));
                    for record in records::of_changes(batch.changes).unwrap() {
                        let words =
                            record.iter().map(|word| str::from_utf8(word.as_ref()).unwrap());
                        shown.push(words.collect::<Vec<_>>().join(" "));
                    }
                }
            }
        }
        shown
    }

    fn is_in_step(&self) -> bool {
        self.0.ids().iter().all(|&id| self.0.feed(id).unwrap().is_in_step)
            && !self.0.ids().is_empty()
    }
}

#[test]
fn a_change_that_is_told_only_afterwards_has_the_version_before() {
    let mut events = Events::new(true);
    events.write("k", r#"{"@v":5,"a":1}"#, true);
    events.write("k", r#"{"@v":6,"a":1}"#, false);
    let expected = [
        r#"key k op create version 5 more 1 new {"a":1}"#,
        r#"key k op update version 6 previous 5 more 0 new {"a":1}"#,
    ];
    assert_eq!(events.end(None), expected);
}

#[test]
fn a_replacement_that_no_event_completes_is_settled_by_reading_the_key() {
    for (now, record) in [
        (None, "key k op delete previous 5 more 0 old {} cause removed"),
        (Some(r#"{"@v":6}"#), "key k op update version 6 previous 5 more 0 new {}"),
    ] {
        let mut events = Events::new(true);
        events.write("k", r#"{"@v":5}"#, true);
        events.end(None);
        events.on("k", |feed, entry| feed.unlinking(entry, Held::UnreadableText, None));
        assert_eq!(events.end(now), [record]);
    }
}

#[test]
fn a_key_that_comes_and_goes_within_a_command_has_both_records() {
    let mut events = Events::new(true);
    events.on("k", |feed, entry| feed.arriving(entry));
    events.on("k", |feed, entry| {
        feed.unlinking(entry, Held::Text(&br#"{"@v":5}"#[..]), Some(Cause::Removed));
    });
    let expected = [
        "key k op create version 5 more 1 new {}",
        "key k op delete previous 5 more 0 old {} cause removed",
    ];
    assert_eq!(events.end(None), expected);
}

#[test]
fn until_the_keys_have_been_listed_an_update_may_lack_its_previous() {
    let mut events = Events::new(false);
    events.on("k1", |feed, entry| feed.learn(entry.key, Some(br#"{"@v":5}"#)));
    events.write("k1", r#"{"@v":6}"#, false);
    events.write("k2", r#"{"@v":7}"#, false);
    let expected = [
        "key k1 op update version 6 previous 5 more 1 new {}",
        "key k2 op update version 7 more 0 new {}",
    ];
    assert_eq!(events.end(None), expected);
}

#[test]
fn a_command_whose_changes_outgrow_the_allowance_leaves_a_reset_in_their_place() {
    let mut events = Events::new(true);
    events.on("k", |feed, _| feed.allowance = 2000);
    (0..10).for_each(|_| events.write("k", r#"{"@v":5}"#, true));
    assert_eq!(events.end(None), ["reset, 10 lost"]);
}

#[test]
fn only_a_stream_whose_prefixes_change_needs_a_reset() {
    for (next, is_in_step, retired) in [
        ("k feed 2mb changes", true, 0),
        ("a another 1mb new k feed 1mb new", true, 0),
        ("k feed 1mb new l feed 1mb new", false, 0),
        ("k other 1mb new", false, 1),
        ("", false, 1),
    ] {
        let mut events = Events::new(true);
        events.0.set_rules(rules(next));
        assert_eq!((events.is_in_step(), events.0.retired.len()), (is_in_step, retired), "{next}");
    }
}

#[test]
fn an_expected_key_is_looked_for_until_its_command_must_have_run() {
    let mut arrivals = Arrivals::default();
    let mut due_after = |step: &dyn Fn(&mut Arrivals)| {
        step(&mut arrivals);
        std::mem::take(&mut arrivals.due).len()
    };
    assert_eq!(due_after(&|arrivals| arrivals.expect(7, b"k")), 1);
    assert_eq!([(); 5].map(|()| due_after(&|arrivals| arrivals.tick(|_| true))), [0; 5]);
    assert_eq!(due_after(&|arrivals| arrivals.end_multi(8)), 0);
    assert_eq!(due_after(&|arrivals| arrivals.end_multi(7)), 1);
    assert_eq!(due_after(&|arrivals| arrivals.tick(|_| true)), 1);
    assert_eq!(due_after(&Arrivals::hold), 0);
    assert_eq!([(); 3].map(|()| due_after(&|arrivals| arrivals.tick(|_| false))), [1, 1, 0]);
}
