//! Finds the members of an object that a query names.

use super::blocks::{Block, lowest, through};
use super::grammar::{Follower, List, Tokens};
use super::query::{NodeId, Query, may_hold};
use crate::json::text::decode_string;
use fearless_simd::Simd;

/// Stops at the closing quote of a name that the query has below `parent`.
pub struct Members<'a> {
    text: &'a [u8],
    query: &'a Query,
    parent: NodeId,
    filter: &'a [u64],
    /// What the names that are looked for end in, if they have at most three endings.
    last_bytes: Option<[u8; 3]>,
    after_comma: Follower,
    /// The last block before this one in which names began, and where in it.
    earlier_starts: (usize, u64),
    /// Whether that name may have an escape.
    earlier_escapes: bool,
}

/// A member that is looked for.
pub struct Member {
    pub node: NodeId,
    /// Its opening quote.
    pub start: usize,
}

impl<'a> Members<'a> {
    pub fn of(text: &'a [u8], query: &'a Query, parent: NodeId) -> Option<Self> {
        Some(Self {
            text,
            query,
            parent,
            filter: query.names.words(),
            last_bytes: match query.nodes.get(parent)?.last_bytes[..] {
                [a] => Some([a; 3]),
                [a, b] => Some([a, b, b]),
                [a, b, c] => Some([a, b, c]),
                _ => None,
            },
            after_comma: Follower::default(),
            earlier_starts: (0, 0),
            earlier_escapes: false,
        })
    }

    /// The places in the block where a name that is looked for could end.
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
        last.is_none_or(|last| may_hold(self.filter, *last))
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
        // Commas and colons take turns, and what stands before a colon is a string.
        let marks = tokens.commas | tokens.colons | tokens.end;
        let (after_commas, names) = self.after_comma.follow(tokens.commas, marks);
        if (after_commas ^ tokens.colons) | names & tokens.unquoted != 0 {
            return None;
        }
        let starts = names & tokens.values;
        let escapes = self.earlier_escapes | block.has_backslash;
        let mut ends = names & block.quotes & !block.in_string;
        if !escapes {
            ends &= self.likely_ends(block);
        }
        while ends != 0 {
            let end = block.offset_of(ends);
            let may_match = self.may_match(end);
            if may_match || escapes {
                let (offset, bits) = match starts & through(ends) {
                    0 => self.earlier_starts,
                    before => (block.offset, before),
                };
                let start = offset + bits.checked_ilog2()? as usize;
                let name = self.text.get(start..=end)?;
                if (may_match || name.contains(&b'\\'))
                    && let Some(node) = child(self.query, self.parent, name)?
                {
                    return Some(Some((lowest(ends), Member { node, start })));
                }
            }
            ends &= ends - 1;
        }
        if starts != 0 {
            self.earlier_starts = (block.offset, starts);
        }
        self.earlier_escapes = escapes && (names & block.in_string) >> 63 == 1;
        Some(None)
    }
}

/// The node for a name that is given with its quotes, if any. `None` for a bad escape.
#[cold]
#[inline(never)]
fn child(query: &Query, parent: NodeId, quoted: &[u8]) -> Option<Option<NodeId>> {
    Some(query.child(parent, &decode_string(quoted)?))
}
