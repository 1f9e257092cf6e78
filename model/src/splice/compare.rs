//! Finds what differs between a stored entry and the one that replaces it.
//!
//! It takes off what the two have in common at each end. In what is left it looks for a run of
//! bytes that both have, and then treats what lies before and after that run in the same way.
//! The search has a budget: where that runs out, a range is replaced whole, which is never wrong.

use crate::entry::frame::{Entry, FRAME_START};
use crate::entry::version::Version;
use crate::splice::changes::Splice;
use memchr::memmem::Finder;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

/// The bytes of the new text that are searched for in the old. `memmem` is quickest up to here.
const NEEDLE: usize = 32;
/// A range shorter than this isn't worth splitting, as each change has its own overhead.
const SHORTEST_SEARCH: usize = 96;
/// A common run must be this long, or an eighth of its range, to be more than a coincidence.
const LONG_RUN: usize = 256;
/// How far ahead a needle must not occur again in its own text.
const LOOKAHEAD: usize = 2048;
/// How often a needle that does is moved on.
const MOVES: usize = 3;
/// Most changes shift what follows them by less than this.
const FIRST_RADIUS: usize = 128;

/// The budget counts bytes scanned. It starts at the length of the new text plus this, and each
/// byte that is found unchanged adds four. One range may use half of what is left.
const BASE_BUDGET: usize = 8192;
/// What it costs to start a scan or to test a place, beyond the bytes.
const STEP_COST: usize = 256;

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

    let mut splice = Splice::new(version, frame_len + body.len());
    let same = common_prefix(old_digits, new_digits);
    splice.replace(FRAME_START.len() + same..digits_end, new_digits.get(same..)?.to_vec()).ok()?;
    let mut comparison = Comparison { splice, budget: BASE_BUDGET };
    for (range, text) in ranges {
        comparison.budget += text.len();
        comparison.add_differences(frame_len + range.start, body.get(range)?, text);
    }
    Some(comparison.splice)
}

struct Comparison<'n> {
    splice: Splice<'n>,
    budget: usize,
}

impl<'n> Comparison<'n> {
    /// `old` is at `offset` in the stored string. A search splits the new text well away from its
    /// ends, so the depth of the recursion is logarithmic.
    fn add_differences(&mut self, offset: usize, old: &[u8], new: &'n [u8]) {
        let prefix = common_prefix(old, new);
        let (old, new) = (old.split_at(prefix).1, new.split_at(prefix).1);
        let suffix = common_suffix(old, new);
        let (old, new) = (old.split_at(old.len() - suffix).0, new.split_at(new.len() - suffix).0);
        let offset = offset + prefix;
        self.budget += 4 * (prefix + suffix);

        if let Some((in_old, in_new)) = self.find_common_run(old, new) {
            let (old, new) = (old.split_at(in_old), new.split_at(in_new));
            self.add_differences(offset, old.0, new.0);
            self.add_differences(offset + in_old, old.1, new.1);
        } else if !(old.is_empty() && new.is_empty()) {
            let added = self.splice.replace(offset..offset + old.len(), new);
            debug_assert!(added.is_ok(), "the ranges are visited in order");
        }
    }

    /// A place in each text around which they are the same.
    fn find_common_run(&mut self, old: &[u8], new: &[u8]) -> Option<(usize, usize)> {
        let shorter = old.len().min(new.len());
        if shorter < SHORTEST_SEARCH {
            return None;
        }
        let (long_run, budget) = ((shorter / 8).clamp(NEEDLE, LONG_RUN), self.budget / 2);
        let mut search = Search { old, new, long_run, budget };
        let found = search.run().break_value().flatten();
        self.budget -= budget - search.budget;
        found
    }
}

struct Search<'t> {
    old: &'t [u8],
    new: &'t [u8],
    long_run: usize,
    budget: usize,
}

/// A search breaks off with a place in the old and in the new text, or for lack of budget.
type Progress<T = ()> = ControlFlow<Option<(usize, usize)>, T>;

impl<'t> Search<'t> {
    /// Looks for three needles of the new text, in ever wider windows of the old.
    fn run(&mut self) -> Progress {
        // Uneven shares, or changes at even distances could lie on all three.
        let mut places = [467, 293, 709]
            .map(|permille| ((self.new.len() - NEEDLE) as u64 * permille / 1000) as usize);
        for place in &mut places {
            *place = self.distinctive_place(*place)?;
            self.scan_around(*place, 0)?;
            self.scan_around(*place, FIRST_RADIUS)?;
        }
        let mut radius = FIRST_RADIUS;
        while radius < self.old.len() {
            radius *= 4;
            places.iter().try_for_each(|&place| self.scan_around(place, radius))?;
        }
        Continue(())
    }

    /// Records in JSON resemble each other, and a needle that all of them have would match the
    /// wrong one. So if the needle comes again soon, it moves to where the two records differ.
    fn distinctive_place(&mut self, mut place: usize) -> Progress<usize> {
        let limit = place + NEEDLE + LOOKAHEAD.min(self.new.len() / 8);
        for _ in 0..MOVES {
            let later = window(self.new, place + 1, limit + NEEDLE);
            let again = Finder::new(self.needle(place)).find(later);
            self.spend(STEP_COST + again.unwrap_or(later.len()))?;
            let Some(again) = again else { break };
            let twin = window(self.new, place + 1 + again, usize::MAX);
            let same = common_prefix(window(self.new, place, limit), twin);
            self.spend(same)?;
            place = (place + same).saturating_sub(NEEDLE / 2).max(place);
        }
        Continue(place.min(self.new.len() - NEEDLE))
    }

    /// Scans near where the needle would be if nothing before it had changed its length, and near
    /// where it would be if nothing after it had.
    fn scan_around(&mut self, place: usize, radius: usize) -> Progress {
        let from_end = (place + self.old.len()).saturating_sub(self.new.len());
        let (first, second) = (place.min(from_end), place.max(from_end));
        if second - first <= 2 * radius {
            return self.scan(place, first.saturating_sub(radius), second + radius);
        }
        self.scan(place, first.saturating_sub(radius), first + radius)?;
        self.scan(place, second - radius, second + radius)
    }

    /// Tests each place of the old text, from `first` to `last`, that has the needle.
    fn scan(&mut self, in_new: usize, first: usize, last: usize) -> Progress {
        let (haystack, needle) = (window(self.old, first, last + NEEDLE), self.needle(in_new));
        self.spend(STEP_COST + haystack.len())?;
        if first == last {
            return if haystack == needle { self.test(first, in_new) } else { Continue(()) };
        }
        Finder::new(needle).find_iter(haystack).try_for_each(|at| self.test(first + at, in_new))
    }

    fn test(&mut self, in_old: usize, in_new: usize) -> Progress {
        let (old_before, old_after) = self.old.split_at(in_old);
        let new_before = window(self.new, in_new.saturating_sub(self.long_run), in_new);
        let new_after = window(self.new, in_new, in_new + self.long_run);
        let run = common_suffix(old_before, new_before) + common_prefix(old_after, new_after);
        if run >= self.long_run {
            return Break(Some((in_old, in_new)));
        }
        self.spend(2 * STEP_COST + run)
    }

    fn needle(&self, place: usize) -> &'t [u8] {
        window(self.new, place, place + NEEDLE)
    }

    fn spend(&mut self, cost: usize) -> Progress {
        let Some(left) = self.budget.checked_sub(cost) else { return Break(None) };
        self.budget = left;
        Continue(())
    }
}

/// As much of the range as the text has.
fn window(text: &[u8], start: usize, end: usize) -> &[u8] {
    text.get(start..end.min(text.len())).unwrap_or_default()
}

/// Whole blocks of this size are compared by `memcmp`, and the rest a word at a time.
const BLOCK: usize = 512;

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0);
    let mut same = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    let words = |text| <[u8]>::split_at(text, same).1.as_chunks::<8>().0;
    same += 8 * words(a).iter().zip(words(b)).take_while(|(a, b)| a == b).count();
    same + a.iter().zip(b).skip(same).take_while(|(a, b)| a == b).count()
}

fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_rchunks::<BLOCK>().1.iter().rev().zip(b.as_rchunks::<BLOCK>().1.iter().rev());
    let mut same = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    let words = |text| without_last(text, same).as_rchunks::<8>().1.iter().rev();
    same += 8 * words(a).zip(words(b)).take_while(|(a, b)| a == b).count();
    let bytes = |text| without_last(text, same).iter().rev();
    same + bytes(a).zip(bytes(b)).take_while(|(a, b)| a == b).count()
}

fn without_last(text: &[u8], count: usize) -> &[u8] {
    text.split_at(text.len() - count).0
}
