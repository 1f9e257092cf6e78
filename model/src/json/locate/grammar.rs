//! The punctuation of a list, checked for a whole block at once.

use super::blocks::{Block, lowest};
use fearless_simd::Simd;

/// The first bytes of a list's own tokens in one block.
pub struct Starts {
    /// Names too.
    pub values: u64,
    /// The values that are no strings.
    pub unquoted: u64,
    pub commas: u64,
    pub colons: u64,
    pub end: u64,
}

/// Follows some bits to the next of others, across blocks.
pub struct Follower {
    /// 1 if the last block had a bit that nothing followed yet.
    pub pending: u64,
}

/// A run begins just after an opening bracket or a comma.
impl Default for Follower {
    fn default() -> Self {
        Self { pending: 1 }
    }
}

impl Follower {
    /// The next of `stops` after each of `bits`, and the bytes that lie between. An addition finds
    /// them all, since its carry runs through a gap.
    #[inline(always)]
    pub fn follow(&mut self, bits: u64, stops: u64) -> (u64, u64) {
        let (sum, overflow) = (bits << 1 | self.pending).overflowing_add(!stops);
        self.pending = u64::from(overflow) | bits >> 63;
        (sum & stops, !sum & !stops)
    }
}

/// What objects and arrays have in common: values and marks take turns.
#[derive(Default)]
pub struct Grammar {
    after_mark: Follower,
    /// 1 if the last block ended in an atom: a run of other bytes, such as a number.
    in_atom: u64,
}

impl Grammar {
    /// `lists` are the brackets that open nested lists. `None` for a fault.
    #[inline(always)]
    pub fn check<S: Simd>(
        &mut self,
        block: &Block<S>,
        own: u64,
        lists: u64,
        end: u64,
    ) -> Option<Starts> {
        let bare = own & !(block.in_string | block.quotes);
        let (commas, colons) = (block.mask_of(b',') & bare, block.mask_of(b':') & bare);
        let marks = commas | colons;
        let atoms = bare & !(marks | lists | end | block.spaces(bare));
        let unquoted = lists | atoms & !(atoms << 1 | self.in_atom);
        self.in_atom = atoms >> 63;
        let values = unquoted | block.quotes & block.in_string & own;
        let (after_marks, _) = self.after_mark.follow(marks, values | marks | end);
        (after_marks == values).then_some(Starts { values, unquoted, commas, colons, end })
    }
}

/// The rest of the grammar for one kind of list, and what is looked for in it.
pub trait List {
    type Found;

    fn take<S: Simd>(&mut self, block: &Block<S>, tokens: &Starts) -> Next<Self::Found>;
}

/// What a run does after a block.
pub enum Next<T> {
    Continue,
    /// This bit of the block is what is looked for.
    StopAt(u64, T),
    Malformed,
}

/// Stops at the first byte of an element, after skipping this many. It counts down as it goes.
pub struct Elements(pub usize);

impl List for Elements {
    type Found = ();

    #[inline(always)]
    fn take<S: Simd>(&mut self, _: &Block<S>, tokens: &Starts) -> Next<()> {
        if tokens.colons != 0 {
            return Next::Malformed;
        }
        if let Some(left) = self.0.checked_sub(tokens.values.count_ones() as usize) {
            self.0 = left;
            return Next::Continue;
        }
        let rest = (0..self.0).fold(tokens.values, |values, _| values ^ lowest(values));
        Next::StopAt(lowest(rest), ())
    }
}
