//! Finds the members of an object that are looked for.

use super::blocks::{Block, lowest, through};
use super::escaped::{Ends, EscapedNames};
use super::grammar::{Follower, List, Next, Starts};
use crate::json::escapes;
use crate::work::{Work, price};
use fearless_simd::Simd;

/// The names that are looked for in one object. Two quick tests rule out nearly all others.
pub trait Wanted {
    type Found;

    /// What the names end in, if they have at most three endings. The empty name ends in `"`.
    fn last_bytes(&self) -> Option<[u8; 3]>;

    /// Whether a name may be one of them, given the eight bytes before its closing quote.
    fn may_be(&self, last: [u8; 8]) -> bool;

    /// Takes a name that may be one of them, with its escapes resolved, and where its quotes stand.
    /// The run stops there if this gives something.
    fn take(&mut self, name: &[u8], start: usize, end: usize) -> Option<Self::Found>;
}

/// Stops at the closing quote of a name.
pub struct MemberFinder<'a, W> {
    text: &'a [u8],
    work: &'a Work,
    pub wanted: W,
    last_bytes: Option<[u8; 3]>,
    after_comma: Follower,
    /// The last block before this one in which names began, and where in it.
    earlier_starts: (usize, u64),
    escaped: EscapedNames,
}

impl<'a, W: Wanted> MemberFinder<'a, W> {
    #[inline]
    pub fn new(text: &'a [u8], wanted: W, work: &'a Work) -> Self {
        let (last_bytes, after_comma) = (wanted.last_bytes(), Follower::default());
        Self {
            text,
            work,
            wanted,
            last_bytes,
            after_comma,
            earlier_starts: (0, 0),
            escaped: EscapedNames::default(),
        }
    }

    /// The places in the block where a wanted name could end, unless it ends in an escape.
    #[inline(always)]
    fn likely_ends<S: Simd>(&self, block: &Block<S>) -> u64 {
        match self.last_bytes {
            Some(bytes) => block.mask_of_any(bytes) << 1 | 1,
            None => !0,
        }
    }

    /// Whether the name without escapes that ends at this quote needs a closer look.
    #[inline(always)]
    fn may_match(&self, end: usize) -> bool {
        let last = self.text.get(..end).and_then(<[u8]>::last_chunk);
        last.is_none_or(|last| self.wanted.may_be(*last))
    }

    /// The name that ends at the lowest of `ends`, and the offset of its opening quote.
    #[inline(always)]
    fn name<S: Simd>(&self, block: &Block<S>, starts: u64, ends: u64) -> Option<(&'a [u8], usize)> {
        let (offset, bits) = match starts & through(ends) {
            0 => self.earlier_starts,
            before => (block.offset, before),
        };
        let start = offset + bits.checked_ilog2()? as usize;
        Some((self.text.get(start + 1..block.offset_of(ends))?, start))
    }
}

impl<W: Wanted> List for MemberFinder<'_, W> {
    type Found = W::Found;

    #[inline(always)]
    fn take<S: Simd>(&mut self, block: &Block<S>, tokens: &Starts) -> Next<W::Found> {
        // Commas and colons take turns, and what stands before a colon is a string.
        let marks = tokens.commas | tokens.colons | tokens.end;
        let (after_commas, names) = self.after_comma.follow(tokens.commas, marks);
        if (after_commas ^ tokens.colons) | names & tokens.unquoted != 0 {
            return Next::Malformed;
        }
        let starts = names & tokens.values;
        let Ends { escaped, in_question } =
            self.escaped.ends(block, names & block.in_string, self.last_bytes);
        let mut ends =
            names & block.quotes & !block.in_string & (in_question | self.likely_ends(block));
        while ends != 0 {
            let (end, has_escape) = (block.offset_of(ends), escaped & lowest(ends) != 0);
            if has_escape || self.may_match(end) {
                let Some((name, start)) = self.name(block, starts, ends) else {
                    return Next::Malformed;
                };
                let escapes = if has_escape { price::ESCAPED_NAME_BYTE * name.len() } else { 0 };
                if self.work.afford(price::NAME + escapes).is_none() {
                    return Next::Malformed;
                }
                let found = match has_escape.then(|| escapes::last_bytes(name)) {
                    None => self.wanted.take(name, start, end),
                    Some(None) => return Next::Malformed,
                    Some(Some(last)) if self.wanted.may_be(last) => {
                        resolve(name).and_then(|name| self.wanted.take(&name, start, end))
                    }
                    Some(Some(_)) => None,
                };
                if let Some(found) = found {
                    return Next::StopAt(lowest(ends), found);
                }
            }
            ends &= ends - 1;
        }
        if starts != 0 {
            self.earlier_starts = (block.offset, starts);
        }
        Next::Continue
    }
}

#[cold]
fn resolve(name: &[u8]) -> Option<Vec<u8>> {
    let mut room = Vec::with_capacity(name.len());
    escapes::resolved(name, &mut room)?;
    Some(room)
}
