//! A version: a stamped TSID, the negative digest of a legacy entry, or 0 for a malformed one.

use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i64);

impl Version {
    pub const ZERO: Self = Self(0);

    pub fn digest(stored: &[u8]) -> Self {
        Self(xxh3_64(stored).cast_signed() | i64::MIN)
    }
}
