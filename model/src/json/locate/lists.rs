//! Runs through one object or array, checking its punctuation, up to the next member or element
//! that is looked for.

use super::blocks::{Block, Blocks, lowest, through};
use super::query::{NodeId, Query, may_hold};
use crate::json::text::decode_string;
use fearless_simd::Simd;

/// Where a run has ended.
pub struct Stop<T> {
    pub at: usize,
    /// `None` at the closing bracket.
    pub found: Option<T>,
    /// How many more `[` than `]` the run has passed, the closing bracket included.
    pub square_excess: isize,
}

/// Runs from `from`, which is inside a list, to its closing bracket, and checks nothing.
#[inline(always)]
pub fn run_out<S: Simd>(simd: S, text: &[u8], from: usize) -> Option<Stop<()>> {
    let mut blocks = Blocks::from(simd, text, from)?;
    let (mut depth, mut square_excess) = (1, 0);
    loop {
        let block = blocks.next()?;
        let closer = block.closer_of(&mut depth, !0);
        square_excess += block.square_excess(through(closer));
        if closer != 0 {
            return Some(Stop { at: block.offset_of(closer), found: None, square_excess });
        }
    }
}

/// Runs from `from`, where a member or an element must come next. `None` if the list is malformed.
#[inline(always)]
pub fn run<S: Simd, L: List>(
    simd: S,
    text: &[u8],
    from: usize,
    mut list: L,
) -> Option<Stop<L::Found>> {
    let mut blocks = Blocks::from(simd, text, from)?;
    let (mut depth, mut square_excess, mut in_atom) = (0, 0, 0);
    loop {
        let block = blocks.next()?;
        let (nested, end) = split_levels(&block, &mut depth);
        if nested != !0 {
            let tokens = Tokens::of(&block, nested, end, &mut in_atom);
            if let Some((bit, found)) = list.take(&block, &tokens)? {
                square_excess += block.square_excess(bit - 1);
                return Some(Stop { at: block.offset_of(bit), found: Some(found), square_excess });
            }
        }
        square_excess += block.square_excess(through(end));
        if end != 0 {
            return Some(Stop { at: block.offset_of(end), found: None, square_excess });
        }
    }
}

/// The bytes of nested lists after their opening brackets, and the list's own closing bracket.
#[inline(always)]
fn split_levels<S: Simd>(block: &Block<S>, depth: &mut usize) -> (u64, u64) {
    let (mut nested, mut rest) = (0, !0);
    loop {
        if *depth > 0 {
            let passed = through(block.closer_of(depth, rest));
            nested |= rest & passed;
            rest &= !passed;
        }
        let bracket = lowest((block.openers | block.closers) & rest);
        if bracket & block.openers == 0 {
            return (nested, bracket);
        }
        *depth = 1;
        rest &= !through(bracket);
    }
}

/// The first bytes of a list's own tokens in one block.
pub struct Tokens {
    all: u64,
    strings: u64,
    /// Strings, lists, and atoms: runs of other bytes, such as numbers.
    values: u64,
    commas: u64,
    colons: u64,
    end: u64,
}

impl Tokens {
    #[inline(always)]
    fn of<S: Simd>(block: &Block<S>, nested: u64, end: u64, in_atom: &mut u64) -> Self {
        let own = !nested & through(end);
        let bare = own & !block.in_string & !block.quotes;
        let (commas, colons) = (block.mask_of(b',') & bare, block.mask_of(b':') & bare);
        let (strings, lists) = (block.quotes & block.in_string & own, block.openers & own);
        let atoms = bare & !(commas | colons | lists | end | block.spaces());
        let values = strings | lists | atoms & !(atoms << 1 | *in_atom);
        *in_atom = atoms >> 63;
        Self { all: values | commas | colons | end, strings, values, commas, colons, end }
    }
}

/// Finds what comes next after each of some bits, across blocks.
#[derive(Default)]
struct Follower {
    /// 1 if the last block had a bit that nothing followed yet.
    pending: u64,
}

impl Follower {
    /// For each of `bits`, the next of `stops`: a carry runs through all that lies between.
    #[inline(always)]
    fn next(&mut self, bits: u64, stops: u64) -> u64 {
        let (sum, overflow) = (bits << 1 | self.pending).overflowing_add(!stops);
        self.pending = u64::from(overflow) | bits >> 63;
        sum & stops
    }
}

/// The grammar of one kind of list, and what is looked for in it.
pub trait List {
    type Found;

    /// Takes the next block. Gives the bit to stop at, if any, or `None` for a fault.
    fn take<S: Simd>(
        &mut self,
        block: &Block<S>,
        tokens: &Tokens,
    ) -> Option<Option<(u64, Self::Found)>>;
}

/// Stops at the first byte of an element.
pub struct Elements {
    to_skip: usize,
    after_comma: Follower,
    after_value: Follower,
}

impl Elements {
    pub fn skipping(to_skip: usize) -> Self {
        Self { to_skip, after_comma: Follower { pending: 1 }, after_value: Follower::default() }
    }
}

impl List for Elements {
    type Found = ();

    #[inline(always)]
    fn take<S: Simd>(&mut self, _: &Block<S>, tokens: &Tokens) -> Option<Option<(u64, ())>> {
        let mut values = self.after_comma.next(tokens.commas, tokens.all);
        let ends = self.after_value.next(values, tokens.all);
        if values & !tokens.values | ends & !(tokens.commas | tokens.end) != 0 {
            return None;
        }
        if let Some(left) = self.to_skip.checked_sub(values.count_ones() as usize) {
            self.to_skip = left;
            return Some(None);
        }
        (0..self.to_skip).for_each(|_| values ^= lowest(values));
        Some(Some((lowest(values), ())))
    }
}

/// Stops at the closing quote of a name that the query has below `parent`.
pub struct Members<'a> {
    text: &'a [u8],
    query: &'a Query,
    filter: &'a [u64],
    parent: NodeId,
    after_comma: Follower,
    after_name: Follower,
    after_colon: Follower,
    after_value: Follower,
    name_end: Follower,
    /// Where the last name of the blocks before began.
    earlier_start: usize,
    /// Whether a name that is still open may have an escape.
    escapes: bool,
}

/// A member that is looked for.
pub struct Member {
    pub node: NodeId,
    /// Its opening quote.
    pub start: usize,
}

impl<'a> Members<'a> {
    pub fn of(text: &'a [u8], query: &'a Query, parent: NodeId) -> Self {
        Self {
            text,
            query,
            filter: query.names.words(),
            parent,
            after_comma: Follower { pending: 1 },
            after_name: Follower::default(),
            after_colon: Follower::default(),
            after_value: Follower::default(),
            name_end: Follower::default(),
            earlier_start: 0,
            escapes: false,
        }
    }

    /// Whether the name between these quotes needs a closer look.
    #[inline(always)]
    fn may_match(&self, start: usize, end: usize, escapes: bool) -> bool {
        let last = self.text.get(..end).and_then(<[u8]>::last_chunk);
        last.is_none_or(|last| may_hold(self.filter, *last, end - start))
            || escapes && self.text.get(start..end).is_none_or(|name| name.contains(&b'\\'))
    }
}

impl List for Members<'_> {
    type Found = Member;

    #[inline(always)]
    fn take<S: Simd>(
        &mut self,
        block: &Block<S>,
        tokens: &Tokens,
    ) -> Option<Option<(u64, Member)>> {
        let names = self.after_comma.next(tokens.commas, tokens.all);
        let colons = self.after_name.next(names, tokens.all);
        let values = self.after_colon.next(colons, tokens.all);
        let ends = self.after_value.next(values, tokens.all);
        let misplaced = names & !tokens.strings
            | colons & !tokens.colons
            | values & !tokens.values
            | ends & !(tokens.commas | tokens.end);
        if misplaced != 0 {
            return None;
        }
        let escapes = self.escapes | block.has_backslash;
        let last_of = |starts: u64| match starts.checked_ilog2() {
            Some(bit) => block.offset + bit as usize,
            None => self.earlier_start,
        };
        let mut quotes = self.name_end.next(names, block.quotes);
        while quotes != 0 {
            let (start, end) = (last_of(names & through(quotes)), block.offset_of(quotes));
            if self.may_match(start, end, escapes)
                && let Some(node) = child(self.query, self.parent, self.text.get(start..=end)?)?
            {
                return Some(Some((lowest(quotes), Member { node, start })));
            }
            quotes &= quotes - 1;
        }
        self.earlier_start = last_of(names);
        self.escapes = escapes & (self.name_end.pending != 0);
        Some(None)
    }
}

/// The node for a name that is given with its quotes, if any. `None` for a bad escape.
#[cold]
#[inline(never)]
fn child(query: &Query, parent: NodeId, quoted: &[u8]) -> Option<Option<NodeId>> {
    Some(query.child(parent, &decode_string(quoted)?))
}
