//! Issues versions. `TsidFactory` won't do: it takes no floor, and panics on a clock before 2020.

use crate::entry::version::Version;
use tsid::TSID;

/// A stored version further ahead of the clock than this is foreign.
const HORIZON_MS: i64 = 24 * 60 * 60 * 1000;

/// A jump that leaves the stamps less far ahead than this is ordinary skew between clocks.
const NOTABLE_LEAD_MS: i64 = 1000;
/// How long after a reported jump another is reported only if it doubles the lead.
const QUIET_MS: i64 = 60_000;

pub struct Stamper {
    last: i64,
    random: fastrand::Rng,
    layout: Layout,
    /// The last notable jump: when it was, and how far ahead of the clock it led.
    jump: (i64, i64),
    jump_is_new: bool,
}

/// How far a stamp is ahead of the clock, or 0.
pub fn lead_ms(stamp: Version, now_ms: i64) -> i64 {
    let layout = Layout::of_tsid();
    (layout.tick_of(stamp.0) + layout.epoch_ms).saturating_sub(now_ms).max(0)
}

/// What a TSID is, as the crate defines it. A tick is a millisecond since its epoch.
#[derive(Clone, Copy)]
struct Layout {
    epoch_ms: i64,
    low_bits: u32,
}

impl Layout {
    fn of_tsid() -> Self {
        Self {
            epoch_ms: TSID::from(0).timestamp().timestamp_millis(),
            low_bits: TSID::from(u64::MAX).random_part().count_ones(),
        }
    }

    fn tick_of(self, version: i64) -> i64 {
        version >> self.low_bits
    }

    /// Late in 2089. Stopping a day short of the sign bit leaves room to count under any clock.
    fn last_tick(self) -> i64 {
        self.tick_of(i64::MAX) - HORIZON_MS
    }
}

impl Stamper {
    /// Every stamp will be above `floor`.
    pub fn new(seed: u64, floor: Version) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let mut stamper =
            Self { last: 0, random, layout: Layout::of_tsid(), jump: (0, 0), jump_is_new: false };
        // A clock before 2020 only ever counts up from here, so it too needs random bits.
        stamper.last = stamper.fresh(0).max(floor.0);
        stamper
    }

    pub fn last(&self) -> Version {
        Version(self.last)
    }

    /// The version for a write at `now_ms` over a frame that holds `replaced`.
    pub fn stamp(&mut self, now_ms: i64, replaced: Option<Version>) -> Version {
        let layout = self.layout;
        let clock = now_ms.saturating_sub(layout.epoch_ms);
        let tick = clock.min(layout.last_tick());
        let mut next = if tick > layout.tick_of(self.last) {
            self.fresh(tick)
        } else {
            self.last.saturating_add(1)
        };
        if let Some(Version(stored)) = replaced.filter(|stored| stored.0 >= next) {
            let stored_tick = layout.tick_of(stored);
            if stored_tick <= clock.saturating_add(HORIZON_MS).min(layout.last_tick()) {
                // Not +1: a write that a failover lost may have been given exactly that.
                next = self.fresh(stored_tick + 1);
                self.note_jump(now_ms, lead_ms(Version(next), now_ms));
            } else if stored == next {
                next = next.saturating_add(1);
            }
        }
        self.last = next;
        Version(next)
    }

    /// The lead in milliseconds, once, after a stored version has pulled the stamps well ahead.
    pub fn take_jump(&mut self) -> Option<i64> {
        std::mem::take(&mut self.jump_is_new).then_some(self.jump.1)
    }

    /// A client with a fast clock makes a jump with each write, which mustn't flood the log.
    fn note_jump(&mut self, now_ms: i64, lead_ms: i64) {
        let (then_ms, lead_then_ms) = self.jump;
        let is_news = now_ms.abs_diff(then_ms) >= QUIET_MS as u64 || lead_ms / 2 >= lead_then_ms;
        if lead_ms >= NOTABLE_LEAD_MS && is_news {
            (self.jump, self.jump_is_new) = ((now_ms, lead_ms), true);
        }
    }

    fn fresh(&mut self, tick: i64) -> i64 {
        tick << self.layout.low_bits | TSID::from(self.random.u64(..)).random_part().cast_signed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::time::{SystemTime, UNIX_EPOCH};

    /// 2020-01-01 UTC, which stored versions rest on whatever the crate does later.
    const EPOCH_MS: i64 = 1_577_836_800_000;
    const NOW: i64 = 1_798_000_000_000;

    fn stamper(seed: u64) -> Stamper {
        Stamper::new(seed, Version::ZERO)
    }

    fn at(ms: i64) -> Version {
        Version((ms - EPOCH_MS) << 22 | 77)
    }

    fn ms(version: Version) -> i64 {
        (version.0 >> 22) + EPOCH_MS
    }

    #[test]
    fn a_stamp_sorts_between_the_tsids_made_around_it() {
        let tick = || tsid::create_tsid().number() >> 22;
        let before = tick();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let stamp = stamper(1).stamp(now.as_millis() as i64, None);
        assert!((before..=tick()).contains(&(stamp.0 as u64 >> 22)));
    }

    #[test]
    fn it_jumps_once_past_a_version_from_a_faster_clock_then_counts() {
        let mut stamper = stamper(1);
        let jumped = stamper.stamp(NOW, Some(at(NOW + 5_000)));
        assert_eq!(ms(jumped), NOW + 5_001);
        assert_eq!(stamper.stamp(NOW + 1, Some(jumped)).0, jumped.0 + 1);
        assert_eq!(stamper.stamp(NOW + 2, None).0, jumped.0 + 2);
        assert_eq!(ms(stamper.stamp(NOW + 6_000, Some(jumped))), NOW + 6_000);
    }

    #[test]
    fn a_jump_is_reported_once_unless_it_is_small_or_like_a_recent_one() {
        let mut stamper = stamper(1);
        let mut jump = |after, lead| {
            stamper.stamp(NOW + after, Some(at(NOW + after + lead - 1)));
            assert_eq!(lead_ms(stamper.last(), NOW + after), lead);
            let reported = stamper.take_jump();
            assert_eq!(stamper.take_jump(), None);
            reported
        };
        assert_eq!(jump(0, 999), None);
        assert_eq!(jump(10, 5_000), Some(5_000));
        assert_eq!(jump(20, 9_999), None);
        assert_eq!(jump(30, 10_000), Some(10_000));
        assert_eq!(jump(30 + QUIET_MS, 1_000), Some(1_000));
        assert_eq!(lead_ms(stamper.last(), NOW + 2 * QUIET_MS), 0);
    }

    #[test]
    fn two_processes_jump_to_different_versions() {
        let jump = |seed| stamper(seed).stamp(NOW, Some(at(NOW + 5_000)));
        assert_ne!(jump(1), jump(2));
    }

    #[test]
    fn foreign_begins_after_24_hours() {
        let edge = NOW + HORIZON_MS;
        assert_eq!(ms(stamper(1).stamp(NOW, Some(at(edge)))), edge + 1);
        assert_eq!(ms(stamper(1).stamp(NOW, Some(at(edge + 1)))), NOW);
        assert_eq!(ms(stamper(1).stamp(NOW, Some(Version(i64::MAX)))), NOW);
    }

    #[test]
    fn a_foreign_version_is_never_stamped_over_itself() {
        let mut stamper = stamper(1);
        let stored = Version(stamper.stamp(NOW + 2 * HORIZON_MS, None).0 + 1);
        assert_ne!(stamper.stamp(NOW, Some(stored)), stored);
    }

    fn clocks() -> impl Strategy<Value = i64> {
        prop_oneof![
            8 => NOW - 3..NOW + 3,
            3 => NOW - HORIZON_MS / 2..NOW + HORIZON_MS / 2,
            3 => -1_000..EPOCH_MS,
            1 => any::<i64>(),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn stamps_rise_whatever_the_clock_does(
            seed: u64,
            writes in prop::collection::vec((clocks(), prop::option::of(0..=i64::MAX)), 1..60),
        ) {
            let mut stamper = stamper(seed);
            let mut last = Version::ZERO;
            for (now, stored) in writes {
                let next = stamper.stamp(now, stored.map(Version));
                prop_assert!(next > last);
                last = next;
            }
        }

        #[test]
        fn a_stamp_passes_the_version_it_replaces(
            seed: u64,
            writes in prop::collection::vec((-3..3i64, -9..HORIZON_MS - 3, 0..1i64 << 22), 1..60),
        ) {
            let mut stamper = stamper(seed);
            for (drift, ahead, low) in writes {
                let stored = Version((NOW + ahead - EPOCH_MS) << 22 | low);
                prop_assert!(stamper.stamp(NOW + drift, Some(stored)) > stored);
            }
        }

        #[test]
        fn a_stalled_clock_is_not_outrun(seed: u64) {
            let mut stamper = stamper(seed);
            let last = (0..1_000).fold(None, |last, _| Some(stamper.stamp(NOW, last)));
            prop_assert!(ms(last.unwrap()) <= NOW + 1);
        }
    }
}
