use super::*;
use crate::entry::expiry::Expiry;
use proptest::prelude::*;

const OLD_FRAME: &[u8] = br#"{"@v":924579849320907521,"#;
const NEW_FRAME: &[u8] = br#"{"@v":924579849455451862,"#;

/// Each is the bytes to keep, the bytes to cut after those, and the text to put there.
type Steps = Vec<(usize, usize, Vec<u8>)>;

fn steps(gap: usize, alphabet: std::ops::Range<u8>) -> impl Strategy<Value = Steps> {
    prop::collection::vec((0..gap, 0..12usize, prop::collection::vec(alphabet, 0..12)), 0..8)
}

/// The steps that fit `old`, and the result that `Vec::splice` gives for them.
fn splice_of<'a>(old: &[u8], steps: &'a Steps) -> (Splice<'a>, Vec<u8>) {
    let (mut splice, mut at) =
        (Splice { old_version: Version(12345), rewrite: Rewrite::new(old.len()) }, 0);
    for (keep, cut, text) in steps {
        let range = at + keep..at + keep + cut;
        at = range.end;
        assert_eq!(splice.rewrite.replace(range, text).is_ok(), at <= old.len());
    }
    let mut new = old.to_vec();
    for change in splice.rewrite.replacements().iter().rev() {
        new.splice(change.range.clone(), change.text.iter().copied());
    }
    (splice, new)
}

fn applied(splice: &Splice<'_>, old: &[u8]) -> Vec<u8> {
    let mut buffer = old.to_vec();
    buffer.resize(old.len().max(splice.rewrite.new_len()), 0xff);
    splice.rewrite.apply(&mut buffer).unwrap();
    buffer.truncate(splice.rewrite.new_len());
    buffer
}

fn compared<'n>(stored: &[u8], new: &'n [u8]) -> Splice<'n> {
    let whole = (0..stored.len() - OLD_FRAME.len(), new);
    compare(Entry::parse(stored), Entry::parse(NEW_FRAME).version(), [whole]).unwrap()
}

/// The length of the encoded changes from one body to another, once they are shown to be right.
fn distance(old: &[u8], new: &[u8]) -> usize {
    let stored = [OLD_FRAME, old].concat();
    let splice = compared(&stored, new);
    assert!(applied(&splice, &stored) == [NEW_FRAME, new].concat());
    splice.rewrite.encode().len()
}

fn record(id: usize, status: &str, note_len: usize) -> String {
    let note = "all records have this note. ".chars().cycle().take(note_len).collect::<String>();
    format!(r#"{{"id":{id},"name":"align-{id}","status":"{status}","note":"{note}"}},"#)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn shifting_in_place_gives_what_building_anew_gives(len in 0..120u8, steps in steps(20, 128..255)) {
        let old: Vec<_> = (0..len).collect();
        let (splice, new) = splice_of(&old, &steps);
        prop_assert_eq!(&applied(&splice, &old), &new);
        prop_assert_eq!(Vec::joined(splice.rewrite.pieces(&old).unwrap()), new);
    }

    #[test]
    fn a_command_reads_back_as_it_was_written(len in 0..120u8, steps in steps(20, b'+'..b'<')) {
        let (splice, _) = splice_of(&vec![0; len.into()], &steps);
        let args = [b"12345".to_vec(), len.to_string().into(), splice.rewrite.encode().to_vec()];
        let parsed = SpliceArguments::parse(&args).unwrap();
        prop_assert_eq!(parsed, SpliceArguments { splice, expiry: Expiry::Clear });
    }

    #[test]
    fn shorter_means_fewer_bytes_of_the_protocol(len in 0..200usize, steps in steps(40, 0..9)) {
        let (splice, new) = splice_of(&vec![0; len], &steps);
        let wire = |args: &[&[u8]]| -> usize {
            args.iter().map(|arg| format!("${}\r\n\r\n", arg.len()).len() + arg.len()).sum()
        };
        let as_splice = wire(&[b"VSTATE.SPLICE", b"12345", len.to_string().as_bytes(), &splice.rewrite.encode()]);
        prop_assert_eq!(splice.is_shorter_than_set(), as_splice < wire(&[b"SET", &new]));
    }

    #[test]
    fn a_comparison_is_right_however_repetitive_the_texts(
        motif in prop::collection::vec(b'a'..b'c', 1..70),
        len in 0..6000usize,
        first in steps(900, b'a'..b'd'),
        second in steps(900, b'a'..b'd'),
        moved in 0..6000usize,
    ) {
        let base: Vec<_> = motif.iter().copied().cycle().take(len).collect();
        let (old, mut new) = (splice_of(&base, &first).1, splice_of(&base, &second).1);
        distance(&old, &new);
        let moved = moved.min(new.len());
        new.rotate_left(moved);
        distance(&old, &new);
        distance(&old, &new[..moved]);
        distance(&old[..moved.min(old.len())], &new);
    }

    #[test]
    fn six_changes_among_similar_records_stay_small(
        changes in prop::collection::vec((0..3000usize, 0..3u8), 6),
        note_len in prop_oneof![Just(30usize), Just(200)],
        spread in prop_oneof![Just(3000usize), Just(100)],
    ) {
        let mut records: Vec<_> = (0..3000).map(|id| record(id, "running", note_len)).collect();
        let (old, mut new_bytes) = (records.concat(), 0);
        for (id, kind) in changes {
            let id = id % spread;
            records[id] = match kind {
                0 => record(id, "done", note_len),
                1 => String::new(),
                _ => records[id].clone() + &record(5000 + id, "queued", note_len),
            };
            new_bytes += if kind == 2 { records[id].len() } else { 0 };
        }
        let distance = distance(old.as_bytes(), records.concat().as_bytes());
        prop_assert!(distance <= new_bytes + 1000, "{} bytes for {}", distance, new_bytes);
    }

    #[test]
    fn a_room_is_narrow_and_has_its_own_top(len in prop_oneof![0..5000usize, 0..1usize << 29]) {
        let top = room::top(len);
        prop_assert!(len <= top && top <= len + len / 8 + 34);
        prop_assert_eq!(room::top(top), top);
        prop_assert!(!room::is_shared_by(len, top + 1));
    }
}

#[test]
fn many_changes_and_a_long_shift_are_found_within_the_budget() {
    let document = |ids: std::ops::Range<usize>, every: usize| -> String {
        ids.map(|id| record(id, if id % every == 1 { "done" } else { "running" }, 30)).collect()
    };
    let old = document(0..3000, 1);
    for (new, most) in [
        (document(0..3000, 30), 100 * 30),
        (document(0..3000, 10), 300 * 30),
        (document(50..3050, 1), 50 * 100),
    ] {
        let distance = distance(old.as_bytes(), new.as_bytes());
        assert!(distance < most, "{distance} is not below {most}");
    }
}

#[test]
fn a_few_changes_to_a_few_kilobytes_stay_small() {
    let records: Vec<_> = (0..40).map(|id| record(id, "running", 30)).collect();
    for first in 0..10 {
        let mut new = records.clone();
        new[first] = record(first, "done", 30);
        new[first + 15] = record(900, "queued", 30) + &new[first + 15];
        new[first + 30].clear();
        let distance = distance(records.concat().as_bytes(), new.concat().as_bytes());
        assert!(distance < 400, "{distance} bytes from {first} on");
    }
}

#[test]
fn texts_with_nothing_in_common_go_as_a_set() {
    let mut random = fastrand::Rng::with_seed(1);
    let [old, new] = [(); 2].map(|()| [(); 9000].map(|()| random.alphanumeric() as u8));
    assert!(!compared(&[OLD_FRAME, &old].concat(), &new).is_shorter_than_set());
}

#[test]
fn a_buffer_that_is_too_short_is_left_alone() {
    let mut rewrite = Rewrite::new(3);
    rewrite.replace(0..1, b"xy").unwrap();
    let mut buffer = *b"abc";
    assert_eq!((rewrite.apply(&mut buffer), &buffer), (None, b"abc"));
    assert!(rewrite.pieces(b"abcd").is_err());
}

#[test]
fn there_is_a_limit_to_the_number_of_changes() {
    let changes = |count| ["5".to_owned(), "9".to_owned(), "0,0,0:;".repeat(count)];
    assert!(SpliceArguments::parse(&changes(crate::settings::MAX_CHANGES)).is_ok());
    let too_many = changes(crate::settings::MAX_CHANGES + 1);
    assert_eq!(SpliceArguments::parse(&too_many), Err(Error::TooManyChanges));
}
