//! The entries, and the version and length that each had when it was last recorded.
//!
//! `APPEND`, `SETRANGE`, `INCR` and their like tell of a change only once the old string is gone. So its
//! version has to be remembered, for the record's `previous`.

use crate::entry::version::Version;
use std::collections::btree_map::{BTreeMap, IntoIter};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Whether a key that a ledger lacks is known to hold no entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The slot isn't all on this node, so a scan would be wasted.
    Elsewhere,
    NeedsScan,
    Scanning,
    Complete,
}

/// What a ledger needs to know of its server.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Random, so that nobody can make up two keys with one hash.
    pub seed: u64,
    /// A string of up to this length can't be read while it is being replaced, so it is kept whole.
    pub longest_unreadable: usize,
}

pub struct Known {
    pub version: Version,
    /// Of the stored string. A `BITFIELD` that overflows lengthens it, keeps its frame, and raises no event.
    pub len: usize,
    /// The key, and then the stored string if that is short.
    bytes: Box<[u8]>,
}

pub struct Ledger {
    /// By the hash of the key. Unlike a hash table, a tree never stalls the server to grow.
    entries: BTreeMap<u64, Known>,
    /// Forgotten, but not freed yet: that would stall a `SWAPDB` or a `FLUSHALL ASYNC` of many keys.
    discarded: IntoIter<u64, Known>,
    traits: Traits,
    pub coverage: Coverage,
}

impl Ledger {
    pub fn new(traits: Traits, coverage: Coverage) -> Self {
        Self { entries: BTreeMap::new(), discarded: IntoIter::default(), traits, coverage }
    }

    pub fn forget(&mut self, coverage: Coverage) {
        self.coverage = coverage;
        let entries = std::mem::take(&mut self.entries);
        if entries.len() > self.discarded.len() {
            self.discarded = entries.into_iter();
        }
    }

    /// Frees up to so many of the entries that it has forgotten, and tells how many.
    pub fn free(&mut self, most: usize) -> usize {
        self.discarded.by_ref().take(most).count()
    }

    pub fn is_complete(&self) -> bool {
        self.coverage == Coverage::Complete
    }

    pub fn get(&self, key: &[u8]) -> Option<&Known> {
        self.entries.get(&self.hash(key))
    }

    /// The key, and the stored string if that is short.
    pub fn parts<'k>(&self, known: &'k Known) -> (&'k [u8], Option<&'k [u8]>) {
        let is_short = known.len <= self.traits.longest_unreadable;
        let stored_at = known.bytes.len().checked_sub(known.len).filter(|_| is_short);
        match stored_at.and_then(|at| known.bytes.split_at_checked(at)) {
            Some((key, stored)) => (key, Some(stored)),
            None => (&known.bytes, None),
        }
    }

    pub fn set(&mut self, key: &[u8], version: Version, stored: &[u8]) {
        let (hash, len, longest) = (self.hash(key), stored.len(), self.traits.longest_unreadable);
        match self.entries.get_mut(&hash) {
            Some(known) if known.len.min(len) > longest => {
                (known.version, known.len) = (version, len)
            }
            _ => {
                let bytes = [key, if len > longest { b"" } else { stored }].concat().into();
                self.entries.insert(hash, Known { version, len, bytes });
            }
        }
    }

    /// The first key from this place in the ledger's own order, with its place.
    pub fn key_from(&self, place: u64) -> Option<(u64, &[u8])> {
        self.entries.range(place..).next().map(|(place, known)| (*place, self.parts(known).0))
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.entries.remove(&self.hash(key));
    }

    fn hash(&self, key: &[u8]) -> u64 {
        xxh3_64_with_seed(key, self.traits.seed)
    }
}
