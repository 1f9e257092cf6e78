//! Finds what differs between a stored entry and the one that replaces it.
//!
//! It takes off what the two have in common at each end. In what is left it looks for a run of
//! bytes that both have, and then treats what lies before and after that run in the same way.
//! The search has a budget: where that runs out, a range is replaced whole, which is never wrong.

use crate::entry::frame::{Entry, FRAME_START};
use crate::entry::version::Version;
use crate::rewrite::Rewrite;
use crate::splice::Splice;
use crate::splice::common::{common_prefix, common_suffix, without_last};
use crate::splice::runs::{self, Places};
use std::ops::Range;

/// A range shorter than this isn't worth splitting, as each change has its own overhead.
const SHORTEST_SEARCH: usize = 96;
/// The budget counts bytes scanned. It starts at the length of the new text plus this, and each
/// byte that is found unchanged adds four. One range may use half of what is left.
const BASE_BUDGET: usize = 1536;
/// Added once, when [`RELATED_RUN`] bytes turn out to be unchanged. Texts that are related are worth a
/// longer search than their length would pay for, and others should fail early.
const RELATED_BUDGET: usize = 24 << 10;
const RELATED_RUN: usize = 64;
/// How often a small change is tried first. Among records that are much alike, that try takes a
/// removed record for a small change in each of those after it, so it mustn't go on for long.
const QUICK_TRIES: usize = 16;

/// The changes to a stored entry that give it `new_version`, and put each text in place of its range
/// of the payload's body. The ranges must rise. Each is compared with its text, since a large value
/// is often put over one that is nearly the same.
///
/// `None` unless the entry is framed and has members. The result must have members too, so that
/// the comma in the frame stays.
pub fn compare<'n>(
    stored: Entry<'_>,
    new_version: Version,
    ranges: impl IntoIterator<Item = (Range<usize>, &'n [u8])>,
) -> Option<Splice<'n>> {
    let Entry::Framed(version, body) = stored else { return None };
    if body.starts_with(b"}") {
        return None;
    }
    let [mut old_digits, mut new_digits] = [itoa::Buffer::new(); 2];
    let old_digits = old_digits.format(version.0).as_bytes();
    let new_digits = new_digits.format(new_version.0).as_bytes();
    let digits_end = FRAME_START.len() + old_digits.len();
    let frame_len = digits_end + ",".len();

    let mut rewrite = Rewrite::new(frame_len + body.len());
    let same = common_prefix(old_digits, new_digits);
    rewrite.replace(FRAME_START.len() + same..digits_end, new_digits.get(same..)?.to_vec()).ok()?;
    Some(Splice { old_version: version, rewrite: differences(rewrite, frame_len, body, ranges)? })
}

/// Adds to `rewrite` what differs between each text and its range of `body`, which lies at `offset`.
pub(super) fn differences<'n>(
    rewrite: Rewrite<'n>,
    offset: usize,
    body: &[u8],
    ranges: impl IntoIterator<Item = (Range<usize>, &'n [u8])>,
) -> Option<Rewrite<'n>> {
    let mut comparison =
        Comparison { rewrite, budget: BASE_BUDGET, unchanged: 0, quick_tries: QUICK_TRIES };
    for (range, text) in ranges {
        comparison.budget += text.len();
        comparison.add_differences(offset + range.start, body.get(range)?, text);
    }
    Some(comparison.rewrite)
}

struct Comparison<'n> {
    rewrite: Rewrite<'n>,
    budget: usize,
    unchanged: usize,
    quick_tries: usize,
}

impl<'n> Comparison<'n> {
    /// `old` is at `offset` in the stored string. But for the quick tries, a search splits the new
    /// text well away from its ends, so the depth of the recursion is logarithmic.
    fn add_differences(&mut self, offset: usize, old: &[u8], new: &'n [u8]) {
        let prefix = common_prefix(old, new);
        let (old, new) = (old.split_at(prefix).1, new.split_at(prefix).1);
        let suffix = common_suffix(old, new);
        let (old, new) = (without_last(old, suffix), without_last(new, suffix));
        let offset = offset + prefix;
        self.credit(prefix + suffix);

        if let Some((in_old, in_new)) = self.find_common_run(old, new) {
            let (old, new) = (old.split_at(in_old), new.split_at(in_new));
            self.add_differences(offset, old.0, new.0);
            self.add_differences(offset + in_old, old.1, new.1);
        } else if !(old.is_empty() && new.is_empty()) {
            let added = self.rewrite.replace(offset..offset + old.len(), new);
            debug_assert!(added.is_ok(), "the ranges are visited in order");
        }
    }

    fn credit(&mut self, unchanged: usize) {
        let were_related = self.unchanged >= RELATED_RUN;
        self.unchanged += unchanged;
        self.budget += 4 * unchanged;
        if !were_related && self.unchanged >= RELATED_RUN {
            self.budget += RELATED_BUDGET;
        }
    }

    fn find_common_run(&mut self, old: &[u8], new: &[u8]) -> Option<Places> {
        if old.len().min(new.len()) < SHORTEST_SEARCH {
            return None;
        }
        if let Some(left) = self.quick_tries.checked_sub(1) {
            self.quick_tries = left;
            if let Some(found) = runs::after_small_change(old, new) {
                return Some(found);
            }
        }
        let mut half = self.budget / 2;
        self.budget -= half;
        let found = runs::anywhere(old, new, &mut half);
        self.budget += half;
        found
    }
}
