//! The string that changes in place: how much memory it takes, and who else may hold it.

use super::{assert_same, changes_in_place, launch, native_sets, padded, splices};
use testkit::{eventually, frame, must, run, words};

#[test]
fn an_entry_stays_within_its_bound_of_memory_however_it_grows_and_shrinks() {
    let server = launch("").start();
    let (mut c, mut random) = (server.client(), fastrand::Rng::with_seed(4));
    // The entry's fixed bytes, the most that its changing member has, and how often that changes.
    for (fixed, most, edits) in [
        (0, 300, 1000),
        (900, 3000, 1000),
        (20_000, 30_000, 10_000),
        (900_000, 300_000, 150),
        (2_500_000, 900_000, 100),
    ] {
        must!(c, "VSTATE.SET k", padded("1", fixed));
        let mut len = 0;
        for edit in 0..edits {
            // It drifts up and then down again, twice.
            let step = random.usize(..=(8 * most / edits).max(8));
            len = if edit * 4 / edits % 2 == 0 { len + step } else { len.saturating_sub(step) };
            must!(c, "VSTATE.EDIT k ANY PUT /a", format!("\"{}\"", "x".repeat(len % (most + 1))));
            if edit % (edits / 200).max(1) == 0 {
                let usage = run!(c, "MEMORY USAGE k").int();
                must!(c, "SET p", run!(c, "GET k"));
                let plain = run!(c, "MEMORY USAGE p").int();
                assert!(usage <= plain * 13 / 10 + 64, "{usage} for {plain}, {fixed} + {len}");
            }
        }
    }
    assert_eq!(native_sets(&mut c) < 2500, changes_in_place(&mut c));
}

#[test]
fn a_value_is_never_changed_under_its_other_holders() {
    let primary = launch("slowlog-log-slower-than 0").start();
    let replica = primary.replica(launch(""));
    let mut c = primary.client();
    // A version of today's length, so that no write changes the length, which would unshare too.
    let version = testkit::tsid(testkit::now_ms() - 1000, 0);
    let edit = words!("VSTATE.EDIT k ANY INCR /z 1");
    for len in [60, 50_000] {
        let stored = frame(version, &padded("1", len));
        // The queued `SET` shares its argument with the key, and with what will be propagated.
        c.must_multi(&[
            words!("SET k", stored),
            edit.clone(),
            words!("COPY k copy REPLACE"),
            edit.clone(),
        ]);
        assert_eq!(run!(c, "VSTATE.GET copy PICK /z")[1], "[2]");
        assert_same(&[&primary, &replica]);

        must!(c, "SLOWLOG RESET");
        c.must_pipeline(&[words!("SET k", stored), edit.clone()]);
        let log = run!(c, "SLOWLOG GET -1");
        let set = log.items().iter().rfind(|entry| entry[3][0] == "SET").unwrap();
        assert_eq!(set[3][2].bytes()[..100], stored[..100]);
    }
    assert!(splices(&mut c) >= 3);
}

#[test]
fn a_large_reply_that_is_still_being_sent_keeps_its_bytes() {
    for config in ["", "io-threads 3"] {
        let server = launch(config).start();
        let (mut c, mut reader) = (server.client(), server.client());
        // Where a server has these, it sends a reply from the stored value itself, off its main thread.
        for setting in ["io-threads-always-active yes", "min-io-threads-avoid-copy-reply 0"] {
            _ = run!(c, "CONFIG SET", setting);
        }
        must!(c, "VSTATE.SET k", format!(r#"{{"pad":"{}","z":1}}"#, "x".repeat(16 << 20)));
        let before = run!(c, "GET k");
        reader.send(&words!("GET k"));
        eventually("the reply is under way", || {
            c.info("commandstats", "cmdstat_get").is_some_and(|stats| stats.starts_with("calls=2,"))
        });
        must!(c, "VSTATE.EDIT k ANY INCR /z 1");
        assert!(reader.receive() == before);
        let sets = if changes_in_place(&mut c) { 1 } else { 2 };
        assert_eq!((splices(&mut c), native_sets(&mut c)), (1, sets));
    }
}
