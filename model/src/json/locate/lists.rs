//! Runs through one object or array, checking its punctuation, up to the next member or element
//! that is looked for.

use super::blocks::{Block, Blocks, Brackets, lowest, through};
use super::grammar::{Grammar, List, Next};
use crate::work::Work;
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
pub fn run_out<S: Simd>(simd: S, text: &[u8], from: usize, work: &Work) -> Option<Stop<()>> {
    let mut blocks = Blocks::from(simd, text, from, work)?;
    let (mut depth, mut square_excess) = (1, 0);
    loop {
        let block = skip_inside(&mut blocks, &mut depth, &mut square_excess)?;
        let brackets = block.brackets();
        blocks.detours += brackets.count();
        let closer = brackets.closer_of(&mut depth, !0);
        square_excess += brackets.square_excess(through(closer));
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
    list: &mut L,
    work: &Work,
) -> Option<Stop<L::Found>> {
    let mut blocks = Blocks::from(simd, text, from, work)?;
    let (mut depth, mut square_excess, mut grammar) = (0, 0, Grammar::default());
    loop {
        let block = match depth {
            0 => blocks.next()?,
            _ => skip_inside(&mut blocks, &mut depth, &mut square_excess)?,
        };
        // Each arm gets its own copy of the checks, and this one, for flat lists, has far less to do.
        if depth == 0 && !block.may_have_brackets() {
            let tokens = grammar.check(&block, !0, 0, 0)?;
            match list.take(&block, &tokens) {
                Next::Continue => continue,
                Next::StopAt(bit, found) => {
                    return Some(Stop {
                        at: block.offset_of(bit),
                        found: Some(found),
                        square_excess,
                    });
                }
                Next::Malformed => return None,
            }
        }
        let brackets = block.brackets();
        blocks.detours += brackets.count();
        let (own, end) = own_part(&brackets, &mut depth);
        if own != 0 {
            let tokens = grammar.check(&block, own, brackets.openers & own, end)?;
            match list.take(&block, &tokens) {
                Next::Continue => {}
                Next::StopAt(bit, found) => {
                    square_excess += brackets.square_excess(bit - 1);
                    return Some(Stop {
                        at: block.offset_of(bit),
                        found: Some(found),
                        square_excess,
                    });
                }
                Next::Malformed => return None,
            }
        }
        square_excess += brackets.square_excess(through(end));
        if end != 0 {
            return Some(Stop { at: block.offset_of(end), found: None, square_excess });
        }
    }
}

/// The next block that may close the last of `depth` open brackets. Most of a large document's time
/// goes into this loop.
#[inline(always)]
fn skip_inside<S: Simd>(
    blocks: &mut Blocks<'_, S>,
    depth: &mut usize,
    square_excess: &mut isize,
) -> Option<Block<S>> {
    loop {
        let block = blocks.next()?;
        let brackets = block.brackets();
        if !brackets.stays_inside(depth) {
            return Some(block);
        }
        *square_excess += brackets.square_excess(!0);
    }
}

/// The bytes that are the list's own, and its closing bracket if that is among them. Of a nested
/// list it owns the opening bracket.
#[inline(always)]
fn own_part(brackets: &Brackets, depth: &mut usize) -> (u64, u64) {
    let (mut own, mut rest) = (0, !0);
    loop {
        if *depth > 0 {
            rest &= !through(brackets.closer_of(depth, rest));
            if rest == 0 {
                return (own, 0);
            }
        }
        let bracket = lowest((brackets.openers | brackets.closers) & rest);
        own |= rest & through(bracket);
        if bracket & brackets.openers == 0 {
            return (own, bracket);
        }
        *depth = 1;
        rest &= !through(bracket);
    }
}
