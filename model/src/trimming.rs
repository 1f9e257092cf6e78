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
/// These bound the stall of one trimming. A stream that is far past its limit shrinks over several.
const MOST_RECORDS: usize = 1 << 18;
const MOST_BYTES: usize = 8 * LONGEST_STRETCH;

#[derive(Clone, Copy, Debug)]
pub struct StreamSize {
    pub bytes: usize,
    pub records: usize,
}

/// Whether to measure the stream after these records were `added`, the last with this `id`. The id
/// serves as the dice, so nothing has to be remembered about any stream.
pub fn is_due(id: StreamId, added: StreamSize, max_bytes: usize) -> bool {
    let stretch = (max_bytes / SHARE).clamp(1, LONGEST_STRETCH);
    let dice = xxh3_64([id.ms, id.sequence].map(u64::to_le_bytes).as_flattened());
    (dice % stretch as u64) < (added.bytes + RECORD_OVERHEAD * added.records) as u64
}

/// How many of its oldest records a stream of this `size` must lose, which is never any of the newest
/// `keep`. `oldest` gives the bytes of each record in turn, since they may be far from the average.
pub fn excess_records(
    size: StreamSize,
    max_bytes: usize,
    keep: usize,
    oldest: impl Iterator<Item = usize>,
) -> usize {
    let mut excess = size.bytes.saturating_sub(max_bytes).min(MOST_BYTES);
    let mut oldest = oldest.take(size.records.saturating_sub(keep).min(MOST_RECORDS));
    let mut count = 0;
    while excess > 0
        && let Some(bytes) = oldest.next()
    {
        (excess, count) = (excess.saturating_sub(bytes + RECORD_OVERHEAD), count + 1);
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::VecDeque;

    const LIMIT: usize = 16 << 20;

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
                    let count = excess_records(size, LIMIT, 1, stream.iter().copied());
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
