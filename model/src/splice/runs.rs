//! Looks for a run of bytes that two texts share, given that they differ at both ends.

use crate::splice::common::{common_prefix, common_suffix};
use memchr::memmem::Finder;
use std::ops::ControlFlow::{self, Break, Continue};

/// The bytes of the new text that are searched for in the old. `memmem` is quickest up to here.
const NEEDLE: usize = 32;
/// A common run must be this long, or an eighth of its range, to be more than a coincidence.
const LONG_RUN: usize = 256;
/// How far ahead a needle must not occur again in its own text.
const LOOKAHEAD: usize = 2048;
/// How often a needle that does is moved on.
const MOVES: usize = 3;
/// Most changes shift what follows them by less than this.
const FIRST_RADIUS: usize = 128;
/// What it costs to start a scan, beyond its bytes. Testing a place costs twice that.
const STEP_COST: usize = 256;
/// Preparing a needle for `memmem` takes longer than a short scan.
const NEEDLE_COST: usize = 768;
/// The most that a small change puts in, such as a status or a number. It takes out twice that.
const SMALL_CHANGE: usize = 32;

/// A place in the old text and one in the new, around which they are the same.
pub type Places = (usize, usize);

/// Tries only whether the texts go on alike after a small change at their start. That is the usual
/// case, and takes far less time than [`anywhere`].
pub fn after_small_change(old: &[u8], new: &[u8]) -> Option<Places> {
    let run = new.get(SMALL_CHANGE..SMALL_CHANGE + long_run(old, new))?;
    let start = run.first_chunk::<8>()?;
    let mut candidates = window(old, 0, 3 * SMALL_CHANGE + 8).array_windows().enumerate();
    let (in_old, _) = candidates
        .find(|&(at, word)| word == start && window(old, at, usize::MAX).starts_with(run))?;
    Some((in_old, SMALL_CHANGE))
}

/// Takes the bytes that it scans off the `budget`, and gives up when that is spent.
pub fn anywhere(old: &[u8], new: &[u8], budget: &mut usize) -> Option<Places> {
    let long_run = long_run(old, new);
    let last_place = new.len().checked_sub(NEEDLE)?;
    RunFinder { old, new, last_place, long_run, budget }.run().break_value().flatten()
}

fn long_run(old: &[u8], new: &[u8]) -> usize {
    (old.len().min(new.len()) / 8).clamp(NEEDLE, LONG_RUN)
}

struct RunFinder<'t> {
    old: &'t [u8],
    new: &'t [u8],
    /// At which a needle fits in the new text.
    last_place: usize,
    long_run: usize,
    budget: &'t mut usize,
}

/// Bytes of the new text, and where they are in it.
struct Needle<'t> {
    place: usize,
    finder: Finder<'t>,
}

/// A search breaks off with what it has found, or for lack of budget.
type Looking<T = ()> = ControlFlow<Option<Places>, T>;

impl<'t> RunFinder<'t> {
    /// Looks for three needles of the new text, in ever wider windows of the old.
    fn run(&mut self) -> Looking {
        // Uneven shares, or changes at even distances could lie on all three.
        let needles = [self.first_look(467)?, self.first_look(293)?, self.first_look(709)?];
        let mut radius = FIRST_RADIUS;
        while radius < self.old.len() {
            radius *= 4;
            needles.iter().try_for_each(|needle| self.scan_around(needle, radius))?;
        }
        Continue(())
    }

    /// Takes a needle from this far into the new text, and looks for it nearby.
    fn first_look(&mut self, permille: u64) -> Looking<Needle<'t>> {
        let needle =
            self.distinctive_needle((self.last_place as u64 * permille / 1000) as usize)?;
        self.scan_around(&needle, 0)?;
        self.scan_around(&needle, FIRST_RADIUS)?;
        Continue(needle)
    }

    /// Records in JSON resemble each other, and a needle that all of them have would match the
    /// wrong one. So if the needle comes again soon, it moves to where the two records differ.
    fn distinctive_needle(&mut self, start: usize) -> Looking<Needle<'t>> {
        let limit = start + NEEDLE + LOOKAHEAD.min(self.new.len() / 8);
        let mut needle = self.needle(start)?;
        for _ in 0..MOVES {
            let place = needle.place;
            let later = window(self.new, place + 1, limit + NEEDLE);
            let again = needle.finder.find(later);
            self.spend(again.unwrap_or(later.len()))?;
            let Some(again) = again else { break };
            let twin = window(self.new, place + 1 + again, usize::MAX);
            let same = common_prefix(window(self.new, place, limit), twin);
            self.spend(same)?;
            needle = self.needle((place + same).saturating_sub(NEEDLE / 2).max(place))?;
        }
        Continue(needle)
    }

    /// Scans near where the needle would be if nothing before it had changed its length, and near
    /// where it would be if nothing after it had.
    fn scan_around(&mut self, needle: &Needle<'_>, radius: usize) -> Looking {
        let from_end = (needle.place + self.old.len()).saturating_sub(self.new.len());
        let (first, second) = (needle.place.min(from_end), needle.place.max(from_end));
        if second - first <= 2 * radius {
            return self.scan(needle, first.saturating_sub(radius), second + radius);
        }
        self.scan(needle, first.saturating_sub(radius), first + radius)?;
        self.scan(needle, second - radius, second + radius)
    }

    /// Tests each place of the old text, from `first` to `last`, that has the needle.
    fn scan(&mut self, needle: &Needle<'_>, first: usize, last: usize) -> Looking {
        let haystack = window(self.old, first, last + NEEDLE);
        self.spend(STEP_COST + haystack.len())?;
        if first == last {
            let is_there = haystack == needle.finder.needle();
            return if is_there { self.test(first, needle.place) } else { Continue(()) };
        }
        needle.finder.find_iter(haystack).try_for_each(|at| self.test(first + at, needle.place))
    }

    fn test(&mut self, in_old: usize, in_new: usize) -> Looking {
        let (old_before, old_after) = self.old.split_at(in_old);
        let new_before = window(self.new, in_new.saturating_sub(self.long_run), in_new);
        let new_after = window(self.new, in_new, in_new + self.long_run);
        let run = common_suffix(old_before, new_before) + common_prefix(old_after, new_after);
        if run >= self.long_run {
            return Break(Some((in_old, in_new)));
        }
        self.spend(2 * STEP_COST + run)
    }

    fn needle(&mut self, place: usize) -> Looking<Needle<'t>> {
        self.spend(NEEDLE_COST)?;
        let place = place.min(self.last_place);
        Continue(Needle { place, finder: Finder::new(window(self.new, place, place + NEEDLE)) })
    }

    fn spend(&mut self, cost: usize) -> Looking {
        let Some(left) = self.budget.checked_sub(cost) else { return Break(None) };
        *self.budget = left;
        Continue(())
    }
}

/// As much of the range as the text has.
fn window(text: &[u8], start: usize, end: usize) -> &[u8] {
    text.get(start..end.min(text.len())).unwrap_or_default()
}
