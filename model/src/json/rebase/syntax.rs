//! Checks JSON text, 64 bytes at a time. Depth costs no stack here.

use super::extents::OpenLists;
use crate::json::escapes::{code_point, short_escape};
use crate::json::locate::blocks::{Block, Blocks, Brackets, lowest};
use crate::json::locate::grammar::Follower;
use crate::json::text::is_space;
use crate::work::Work;
use crate::work::rebase_price as price;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

pub enum Setback {
    Invalid,
    TooMuchWork,
}

/// Checks the text from `from` on, until it ends or the root closes. That place follows a closing
/// bracket, or else the brace that opens the root.
pub fn check<'l>(
    text: &[u8],
    from: usize,
    open: OpenLists<'l>,
    work: &Work,
) -> Result<OpenLists<'l>, Setback> {
    dispatch!(Level::new(), simd => check_blocks(simd, text, from, open, work))
}

#[inline(always)]
fn check_blocks<'l, S: Simd>(
    simd: S,
    text: &[u8],
    from: usize,
    mut open: OpenLists<'l>,
    work: &Work,
) -> Result<OpenLists<'l>, Setback> {
    let stretch = text.get(from..).ok_or(Setback::Invalid)?;
    let afford = |units| work.afford(units).ok_or(Setback::TooMuchWork);
    afford(stretch.len())?;
    let mut blocks = Blocks::from(simd, text, from, work).ok_or(Setback::Invalid)?;
    let mut all_bytes = u8x64::splat(simd, 0);
    let mut syntax = Syntax::new(open.last_end.is_none());
    let mut checked = from;
    while !open.is_done()
        && let Some(block) = blocks.next()
    {
        let brackets = block.brackets();
        let count = (brackets.openers | brackets.closers).count_ones() as usize;
        let in_object = open.follow(&block, &brackets).ok_or(Setback::Invalid)?;
        let odd = syntax.check(&block, &brackets, in_object).ok_or(Setback::Invalid)?;
        afford(count * price::BRACKET + odd.count_ones() as usize * price::ODD_BYTE)?;
        all_bytes |= block.bytes;
        if odd != 0 {
            check_odd_bytes(text, &block, odd, &mut checked).ok_or(Setback::Invalid)?;
        }
    }
    if all_bytes.simd_ge(0x80).any_true() {
        afford(stretch.len() * price::SLOW_BYTE)?;
        str::from_utf8(stretch).map_err(|_| Setback::Invalid)?;
    }
    Ok(open)
}

/// Which token may follow which.
struct Syntax {
    after_opener: Follower,
    after_comma: Follower,
    after_colon: Follower,
    after_name: Follower,
    /// 1 if the last block ended in a number or a word.
    in_atom: u64,
    /// 1 if it ended on a 0 that begins a number.
    after_zero: u64,
}

impl Syntax {
    fn new(after_opener: bool) -> Self {
        let [after_opener, after_comma, after_colon, after_name] =
            [after_opener.into(), 0, 0, 0].map(|pending| Follower { pending });
        Self { after_opener, after_comma, after_colon, after_name, in_atom: 0, after_zero: 0 }
    }

    /// Gives the bytes that need a closer look: all but plain strings and plain whole numbers.
    #[inline(always)]
    fn check<S: Simd>(
        &mut self,
        block: &Block<S>,
        brackets: &Brackets,
        in_object: u64,
    ) -> Option<u64> {
        let Brackets { openers, closers, .. } = *brackets;
        let bare = !(block.in_string | block.quotes);
        let (commas, colons) = (block.mask_of(b',') & bare, block.mask_of(b':') & bare);
        let atoms = bare & !(openers | closers | commas | colons | block.spaces(bare));
        let atom_starts = atoms & !(atoms << 1 | self.in_atom);
        let strings = block.quotes & block.in_string;
        let values = strings | atom_starts | openers;
        let tokens = values | closers | commas | colons;

        let first = self.after_opener.follow(openers, tokens).0 & !closers;
        let items = first | self.after_comma.follow(commas, tokens).0;
        let names = items & in_object;
        let faults = (items | self.after_colon.follow(colons, tokens).0) ^ values
            | names & !strings
            | self.after_name.follow(names, tokens).0 ^ colons
            | block.bytes.simd_lt(b' ').to_bitmask() & block.in_string;

        let digits = (block.bytes - b'0').simd_le(9).to_bitmask();
        let zeros = block.mask_of(b'0') & atom_starts;
        let odd = atoms & (!digits | zeros << 1 | self.after_zero) | block.backslashes;
        (self.in_atom, self.after_zero) = (atoms >> 63, zeros >> 63);
        (faults == 0).then_some(odd)
    }
}

/// Checks the escape, number or word that each `odd` byte is in. All before `checked` is done.
#[inline(always)]
fn check_odd_bytes<S: Simd>(
    text: &[u8],
    block: &Block<S>,
    mut odd: u64,
    checked: &mut usize,
) -> Option<()> {
    loop {
        let done = checked.saturating_sub(block.offset).min(64) as u32;
        odd &= u64::MAX.unbounded_shl(done);
        if odd == 0 {
            return Some(());
        }
        let (before, rest) = text.split_at_checked(block.offset_of(odd))?;
        let after = if block.in_string & lowest(odd) != 0 {
            after_escape(rest)?
        } else {
            after_atom(before.last().is_some_and(u8::is_ascii_digit), rest)?
        };
        *checked = text.len() - after.len();
    }
}

#[inline(always)]
fn after_escape(text: &[u8]) -> Option<&[u8]> {
    match text {
        [_, b'u', ..] => code_point(text).map(|(_, rest)| rest),
        [_, letter, rest @ ..] => short_escape(*letter).map(|_| rest),
        _ => None,
    }
}

/// `text` begins at the atom's first odd byte, which `has_digits` before it or else is its first.
#[inline(always)]
fn after_atom(has_digits: bool, text: &[u8]) -> Option<&[u8]> {
    let rest = match text {
        _ if has_digits => after_decimals(text)?,
        [b't', b'r', b'u', b'e', rest @ ..]
        | [b'f', b'a', b'l', b's', b'e', rest @ ..]
        | [b'n', b'u', b'l', b'l', rest @ ..] => rest,
        [b'-', b'0', rest @ ..] => after_decimals(rest)?,
        [b'-', rest @ ..] => after_decimals(after_digits(rest)?)?,
        _ => return None,
    };
    rest.first().is_some_and(ends_value).then_some(rest)
}

/// Steps over a fraction and an exponent, if they are there.
#[inline(always)]
fn after_decimals(mut text: &[u8]) -> Option<&[u8]> {
    if let [b'.', rest @ ..] = text {
        text = after_digits(rest)?;
    }
    match text {
        [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => after_digits(rest),
        _ => Some(text),
    }
}

/// There must be at least one.
#[inline(always)]
fn after_digits(text: &[u8]) -> Option<&[u8]> {
    text.get(text.iter().position(|byte| !byte.is_ascii_digit()).filter(|&count| count > 0)?..)
}

#[inline(always)]
pub fn ends_value(byte: &u8) -> bool {
    matches!(byte, b',' | b'}' | b']') || is_space(byte)
}
