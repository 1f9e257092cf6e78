//! Keeps a stream at about a number of bytes. The server can only trim by count, and tells a stream's
//! size only by going through it.

use crate::decide::outcome::StreamId;
use xxhash_rust::xxh3::xxh3_64;

/// On average, a stream is measured each time that this share of its limit has been added to it, or
/// [`LONGEST_STRETCH`] bytes if that is less.
const SHARE: usize = 64;
const LONGEST_STRETCH: usize = 4 << 20;
/// What the server takes for a record besides its names and values, roughly.
const RECORD_OVERHEAD: usize = 16;
/// These bound the stall of one command's trimming. A stream that is far past its limit shrinks over several.
const MOST_RECORDS: usize = 1 << 18;
const MOST_BYTES: usize = 8 * LONGEST_STRETCH;
/// To measure a stream, the server goes through this many of its nodes, and takes the rest to be alike.
pub const MEASURED_NODES: usize = 1 << 16;
/// The most that any server counts for a consumer, or for a record that one hasn't acknowledged.
const BYTES_PER_CLAIM: usize = 1536;
/// How many records at each end are read to estimate a stream's size.
pub const SAMPLES: usize = 9;

#[derive(Clone, Copy, Debug)]
pub struct StreamSize {
    pub bytes: usize,
    pub records: usize,
}

/// Whether to measure the stream after these records were `added`, the last with this `id`. The id
/// serves as the dice, so nothing has to be remembered about any stream.
pub fn is_due(id: StreamId, added: StreamSize, max_bytes: usize) -> bool {
    let dice = xxh3_64([id.ms, id.sequence].map(u64::to_le_bytes).as_flattened());
    (dice % stretch(max_bytes) as u64) < (added.bytes + RECORD_OVERHEAD * added.records) as u64
}

/// The bytes that a stream's records take. The server's measurement, `whole`, includes what consumer groups
/// keep of their `claims`, which no trimming frees. Within what those may take, this goes by the sizes of a
/// few of the `oldest` and the `newest` records.
pub fn without_groups(
    whole: StreamSize,
    claims: usize,
    max_bytes: usize,
    [mut oldest, mut newest]: [Vec<usize>; 2],
) -> StreamSize {
    let [by_oldest, by_newest] = [&mut oldest, &mut newest].map(|sizes| {
        sizes.sort_unstable();
        (sizes.get(sizes.len() / 2).unwrap_or(&0) + RECORD_OVERHEAD).saturating_mul(whole.records)
    });
    // If the newest are larger, some trimming shows how many of the oldest are not.
    let likely = by_oldest.max(by_newest.min(max_bytes.saturating_add(2 * stretch(max_bytes))));
    let least = whole.bytes.saturating_sub(claims.saturating_mul(BYTES_PER_CLAIM));
    StreamSize { bytes: likely.clamp(least, whole.bytes), ..whole }
}

fn stretch(max_bytes: usize) -> usize {
    (max_bytes / SHARE).clamp(1, LONGEST_STRETCH)
}

/// How much trimming one command may still do, over all its streams.
pub struct TrimBudget(StreamSize);

impl Default for TrimBudget {
    fn default() -> Self {
        Self(StreamSize { bytes: MOST_BYTES, records: MOST_RECORDS })
    }
}

impl TrimBudget {
    /// Whether it covers measuring a stream of so many records, to which these were `added`. It always
    /// covers removing as much again.
    pub fn begin(&mut self, records: usize, added: StreamSize) -> bool {
        let covers = self.0.records > 0;
        self.0.records = self.0.records.saturating_sub(records.min(MEASURED_NODES) / 8);
        self.0.bytes += added.bytes;
        covers
    }

    /// How many of its oldest records a stream of this `size` must lose, which is never any of the newest
    /// `keep`. `oldest` gives the bytes of each record in turn, since they may be far from the average.
    pub fn excess_records(
        &mut self,
        size: StreamSize,
        max_bytes: usize,
        keep: usize,
        oldest: impl Iterator<Item = usize>,
    ) -> usize {
        let excess = size.bytes.saturating_sub(max_bytes).min(self.0.bytes);
        let mut oldest = oldest.take(size.records.saturating_sub(keep).min(self.0.records));
        let (mut count, mut freed) = (0, 0);
        while freed < excess
            && let Some(bytes) = oldest.next()
        {
            (count, freed) = (count + 1, freed + bytes + RECORD_OVERHEAD);
        }
        self.0 = StreamSize {
            bytes: self.0.bytes.saturating_sub(freed),
            records: self.0.records - count,
        };
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::VecDeque;

    const LIMIT: usize = 16 << 20;

    #[test]
    fn one_command_trims_only_so_much_but_keeps_up_with_what_it_adds() {
        let removed = |budget: &mut TrimBudget, len: usize, added: usize| {
            let size = StreamSize { bytes: len * 300_000, records: 300_000 };
            let begun = budget.begin(size.records, StreamSize { bytes: added, records: 1 });
            if begun { budget.excess_records(size, 1, 1, std::iter::repeat(len)) } else { 0 }
        };
        let mut budget = TrimBudget::default();
        assert!((1..=MOST_RECORDS).contains(&(0..1024).map(|_| removed(&mut budget, 2, 2)).sum()));
        assert!(removed(&mut TrimBudget::default(), 1 << 20, 50 << 20) > 50);
    }

    #[test]
    fn a_stream_stays_near_its_limit_however_the_size_of_its_records_changes() {
        let (mut stream, mut bytes, mut sequence, mut measurements) = (VecDeque::new(), 0, 0, 0);
        for len in [100, 270_000, 100, 4096, 1 << 20, 40] {
            let (mut least, mut most) = (usize::MAX, 0);
            for _ in 0..2 * LIMIT / len {
                stream.push_back(len);
                (bytes, sequence) = (bytes + len, sequence + 1);
                if is_due(
                    StreamId { ms: 1, sequence },
                    StreamSize { bytes: len, records: 1 },
                    LIMIT,
                ) {
                    let size = StreamSize { bytes, records: stream.len() };
                    let count = TrimBudget::default().excess_records(
                        size,
                        LIMIT,
                        1,
                        stream.iter().copied(),
                    );
                    bytes -= stream.drain(..count).sum::<usize>();
                    measurements += 1;
                    if count > 0 {
                        least = least.min(bytes);
                    }
                }
                most = most.max(bytes);
            }
            assert!(least > LIMIT * 7 / 8 && most < LIMIT * 5 / 4, "{len}: from {least} to {most}");
        }
        assert!(measurements < 1000, "{measurements}");
    }
}
