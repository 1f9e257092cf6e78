//! The field `changes` of a feed's record: what turns one payload into the next.
//!
//! Each function gives `None` where the whole payload is shorter, or can't be told so.

use crate::entry::frame::{Entry, FRAME_START};
use crate::entry::payload::{Origin, Payload};
use crate::entry::version::Version;
use crate::error::Result;
use crate::rewrite::{Replacement, Rewrite};
use crate::splice::compare::differences;
use crate::work::Work;
use std::borrow::Cow;

/// How many bytes of a UTF-8 character can follow its first.
const LONGEST_TAIL: usize = 3;

/// Whether a follower can tell from the versions alone that it holds the base of the changes, even if its
/// snapshot is later than the record. A digest names one payload. A stamp does only while stamps rise,
/// since `SET` can bring one back with another payload.
pub fn is_unambiguous(previous: Version, version: Version) -> bool {
    previous < Version::ZERO || Version::ZERO < previous && previous < version
}

/// Between two stored entries.
pub fn between(old: Entry<'_>, new: Entry<'_>) -> Option<Vec<u8>> {
    match (after_brace(old), after_brace(new), old.payload_parts(), new.payload_parts()) {
        (Some(old), Some(new), ..) => compared(1, old, new),
        (.., [b"", old], [b"", new]) => compared(0, old, new),
        _ => None,
    }
}

/// For a write that is yet to be made.
pub fn of_write(old: Entry<'_>, payload: &Payload<'_>, work: &Work) -> Result<Option<Vec<u8>>> {
    let Some(body) = after_brace(old) else { return Ok(None) };
    if let (Entry::Framed(..), Origin::Stored) = (old, payload.origin()) {
        let ranges = payload.rewrite().replacements().iter();
        let ranges = ranges.map(|one| (one.range.clone(), &*one.text));
        let found = differences(Rewrite::new(body.len()), 0, body, ranges);
        return Ok(found.and_then(|found| encode(1, body, 0, found.replacements())));
    }
    work.spend(payload.size())?;
    Ok(match payload.sent_body() {
        Some(new) => compared(1, body, new),
        None => between(old, Entry::Legacy(&payload.joined(Some(old), work)?)),
    })
}

/// For a rewrite of the whole `stored` string. They hold only if the result is framed too.
pub fn of_splice(stored: &[u8], rewrite: &Rewrite<'_>) -> Option<Vec<u8>> {
    let Entry::Framed(_, body) = Entry::parse(stored) else { return None };
    let frame = stored.split_at(stored.len() - body.len()).0;
    let all = rewrite.replacements();
    let (in_frame, in_body) =
        all.split_at(all.partition_point(|one| one.range.start < frame.len()));
    let changes_digits = |Replacement { range, text }: &Replacement<'_>| {
        range.start >= FRAME_START.len()
            && range.end < frame.len()
            && text.iter().all(u8::is_ascii_digit)
    };
    (frame.ends_with(b",") && in_frame.iter().all(changes_digits)).then_some(())?;
    encode(1, body, frame.len(), in_body)
}

fn after_brace(entry: Entry<'_>) -> Option<&[u8]> {
    match entry.payload_parts() {
        [b"", whole] => whole.strip_prefix(b"{"),
        [_, body] => Some(body),
    }
}

fn compared(skipped: usize, old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let found = differences(Rewrite::new(old.len()), 0, old, [(0..old.len(), new)])?;
    encode(skipped, old, 0, found.replacements())
}

/// `base` is the old payload but for the bytes that are `skipped` at its start. It lies at `offset` in
/// the text that the replacements are for.
///
/// Each is widened to whole characters, so that the changes between two texts are text.
fn encode(
    skipped: usize,
    base: &[u8],
    offset: usize,
    replacements: &[Replacement<'_>],
) -> Option<Vec<u8>> {
    let is_inside_character = |at: &usize| base.get(*at).is_some_and(|byte| byte & 0xC0 == 0x80);
    let (mut widened, mut done) = (Rewrite::new(skipped + base.len()), 0);
    for (index, Replacement { range, text }) in replacements.iter().enumerate() {
        let (from, to) = (range.start - offset, range.end - offset);
        let next = replacements.get(index + 1).map_or(base.len(), |next| next.range.start - offset);
        let start = from
            - (done + 1..from + 1).rev().take(LONGEST_TAIL).take_while(is_inside_character).count();
        let end = to + (to..next).take(LONGEST_TAIL).take_while(is_inside_character).count();
        let text: Cow<'_, [u8]> = match (base.get(start..from)?, base.get(to..end)?) {
            ([], []) => Cow::Borrowed(text),
            (before, after) => [before, text, after].concat().into(),
        };
        match index > 0 && start == done {
            true => widened.extend_last(skipped + end, [&text, b""]),
            false => widened.replace(skipped + start..skipped + end, text),
        }
        .ok()?;
        done = end;
    }
    (widened.encoded_len() < widened.new_len()).then(|| widened.encode())
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::buffer::Buffer;
    use crate::splice::Splice;
    use proptest::prelude::*;

    pub fn applied(payload: &[u8], changes: &[u8]) -> Vec<u8> {
        let splice = Splice::decode(Version::ZERO, payload.len(), changes).unwrap();
        Vec::joined(splice.rewrite.pieces(payload).unwrap())
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_changes_between_two_texts_are_short_text_that_gives_the_second(
            starts in prop::array::uniform2(prop::sample::select(vec![r#"{"@v":5,"#, "{", " {"])),
            parts in prop::collection::vec(
                ("[aéè€₭😀😁]{0,70}", "[aéè€₭😀😁]{0,2}", "[aéè€₭😀😁]{0,2}"),
                0..6,
            ),
        ) {
            let [mut old, mut new] = starts.map(String::from);
            for (same, was, is) in &parts {
                old.extend([same.as_str(), was]);
                new.extend([same.as_str(), is]);
            }
            let [old, new] = [&old, &new].map(|text| Entry::parse(text.as_bytes()));
            match between(old, new) {
                Some(changes) => {
                    prop_assert_eq!(applied(&old.payload(), &changes), new.payload());
                    prop_assert!(changes.len() < new.payload_len());
                    prop_assert!(str::from_utf8(&changes).is_ok());
                }
                None => prop_assert!(
                    starts.contains(&" {") || parts.len() > 1 || new.payload_len() < 40,
    "no changes were found"
                ),
            }
        }

        #[test]
        fn whatever_a_splice_does_to_the_frame_its_changes_give_the_payload(
            empty in any::<bool>(),
            edits in prop::collection::vec((0..9usize, 0..3usize, "[7,}é]{0,2}"), 0..4),
        ) {
            let rest = if empty { "}" } else { "," };
            let stored = format!(r#"{{"@v":12{rest}{}"#, "é".repeat(40)).into_bytes();
            let mut rewrite = Rewrite::new(stored.len());
            for (gap, count, text) in &edits {
                let start = rewrite.end() + gap;
                rewrite.replace(start..start + count, text.as_bytes()).unwrap();
            }
            let result = Vec::joined(rewrite.pieces(&stored).unwrap());
            if let (Some(changes), new @ Entry::Framed(..)) =
                (of_splice(&stored, &rewrite), Entry::parse(&result))
            {
                prop_assert_eq!(applied(&Entry::parse(&stored).payload(), &changes), new.payload());
            }
        }
    }
}
