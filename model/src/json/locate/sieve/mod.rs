//! Passes over the records of an array that surely fail a filter, in one run for all of them.
//!
//! It only saves time. It stops at whatever may pass or is unusual, and leaves that to
//! [`filter`](super::filter), so it passes no record in which that would find a fault.

use super::blocks::{Block, Blocks, Brackets, lowest, through};
use super::grammar::{Follower, Grammar, List, Next};
use super::lookup::{Item, Lookup};
use super::members::{MemberFinder, Wanted};
use super::value::is_plain;
use crate::integer;
use crate::json::number::Decimal;
use crate::json::path::{Expression, Filter, Name, Selector};
use crate::json::scalar::{Orders, Scalar};
use fearless_simd::{Simd, dispatch};
use std::cmp::Ordering;

/// A comparison of one member that every record must pass.
#[derive(Clone, Copy)]
pub struct Sieve<'f> {
    name: &'f Name,
    accepted: Orders,
    literal: &'f Scalar<'static>,
}

impl<'f> Sieve<'f> {
    /// For a filter such as `@.id==17`, alone or before `&&`.
    pub fn of(filter: &'f Filter) -> Option<Self> {
        let mut first = &filter.expression;
        while let Expression::And(parts) = first {
            first = parts.first()?;
        }
        let Expression::Compare(value, accepted, literal) = first else { return None };
        let [Selector::Name(name)] = filter.values.get(*value)?.as_slice() else { return None };
        Some(Self { name, accepted: *accepted, literal })
    }

    /// From `at`, where an element must come next, to the first one that needs a closer look.
    pub fn pass(self, lookup: Lookup<'_, '_>, at: usize) -> usize {
        let records = Sifting { sieve: self, lookup, last: at, opened: (0, 0), tested: usize::MAX };
        dispatch!(lookup.level, simd => run(simd, records))
    }

    /// Whether the value at `at` fails the comparison. `None` if it is a list or is invalid.
    #[inline(always)]
    fn rejects(&self, lookup: &Lookup<'_, '_>, at: usize) -> Option<bool> {
        let order = match self.quick_order(lookup.text.get(at..)?) {
            Some(order) => Some(order),
            None => self.order(lookup, at)?,
        };
        Some(!self.accepted.accept(order))
    }

    /// For what ids and states usually are: whole numbers, and strings of plain ASCII.
    #[inline(always)]
    fn quick_order(&self, value: &[u8]) -> Option<Ordering> {
        match (self.literal, value) {
            (Scalar::Number(Some(Decimal::Small(literal))), _) => {
                let (number, [b',' | b'}', ..]) = integer::leading(value)? else { return None };
                Some(i64::try_from(number).ok()?.cmp(literal))
            }
            (Scalar::String(literal), [b'"', rest @ ..]) => {
                let (string, end) = rest.split_at(rest.iter().position(|byte| !is_plain(byte))?);
                end.starts_with(b"\"").then(|| string.cmp(literal))
            }
            _ => None,
        }
    }

    /// `Some(None)` if the value hasn't the literal's type.
    #[inline(never)]
    fn order(&self, lookup: &Lookup<'_, '_>, at: usize) -> Option<Option<Ordering>> {
        lookup.text.get(at).filter(|first| !matches!(first, b'{' | b'['))?;
        let value = lookup.follow(&[], Item { start: at, at }).ok()?.0.found()?;
        lookup.check(&value).ok()?;
        Scalar::of(value.text)?.compare(self.literal).ok()
    }
}

/// Without the records' own brackets, the array reads as the members of one long object.
#[inline(always)]
fn run<S: Simd>(simd: S, records: Sifting<'_>) -> usize {
    let Some(mut blocks) =
        Blocks::from(simd, records.lookup.text, records.last, records.lookup.work)
    else {
        return records.last;
    };
    let Lookup { text, work, .. } = records.lookup;
    let (mut nesting, mut grammar) = (Nesting::default(), Grammar::default());
    let mut members = MemberFinder::new(text, records, work);
    while let Some(block) = blocks.next()
        && let Some(BlockLayout { opened, own, lists }) =
            nesting.layout(&block, &mut blocks.detours)
        && let Some(tokens) = grammar.check(&block, own, lists, 0)
    {
        members.wanted.opened = (block.offset, opened);
        match members.take(&block, &tokens) {
            Next::Continue => members.wanted.last = members.wanted.record_before(!0),
            Next::StopAt(_, record) => return record,
            Next::Malformed => break,
        }
    }
    members.wanted.last
}

/// Where the last block ended.
#[derive(Default)]
struct Nesting {
    /// 0 between the records, and 1 among a record's members.
    depth: usize,
    /// How many more `[` than `]` there have been.
    square_excess: isize,
    after_comma: Follower,
}

struct BlockLayout {
    /// The brackets that open a record.
    opened: u64,
    /// The members and all that lies between the records, without the lists inside the members.
    own: u64,
    /// The brackets that open those lists.
    lists: u64,
}

impl Nesting {
    /// `None` unless the block has only balanced objects, with one comma between each two.
    #[inline(always)]
    fn layout<S: Simd>(&mut self, block: &Block<S>, detours: &mut usize) -> Option<BlockLayout> {
        let Brackets { openers, closers, square } = block.brackets();
        let all = |is: bool| u64::from(is).wrapping_neg();
        // Each of these runs from an opening bracket to just before the closing one.
        let (mut in_record, mut in_list) = (all(self.depth > 0), all(self.depth > 1));
        let (mut of_records, mut of_lists) = (0, 0);
        let mut brackets = openers | closers;
        *detours += brackets.count_ones() as usize;
        while brackets != 0 {
            let (bracket, from_here) = (lowest(brackets), lowest(brackets).wrapping_neg());
            let (opens, is_square) = (bracket & openers != 0, isize::from(bracket & square != 0));
            // The depth just outside the bracket's list.
            let outside = if opens { self.depth } else { self.depth.checked_sub(1)? };
            self.depth = outside + usize::from(opens);
            self.square_excess += if opens { is_square } else { -is_square };
            match outside {
                0 if self.square_excess != 0 => return None,
                0 => (of_records, in_record) = (of_records | bracket, in_record ^ from_here),
                1 => (of_lists, in_list) = (of_lists | bracket, in_list ^ from_here),
                _ => {}
            }
            brackets ^= bracket;
        }
        let (between, opened) = (!(in_record | of_records), of_records & openers);
        let commas = block.mask_of(b',') & between;
        let (after_commas, _) = self.after_comma.follow(commas, commas | opened);
        let others = between ^ commas ^ block.spaces(between);
        let lists = of_lists & openers;
        let own = !(of_records | in_list | of_lists) | lists;
        (of_records & square | others | (after_commas ^ opened) == 0).then_some(BlockLayout {
            opened,
            own,
            lists,
        })
    }
}

/// Tests the member in each record, and stops with the start of a record.
struct Sifting<'a> {
    sieve: Sieve<'a>,
    lookup: Lookup<'a, 'a>,
    /// The last record that began before this block.
    last: usize,
    /// The offset of this block, and where records begin in it.
    opened: (usize, u64),
    /// The last record whose member was tested, in order to notice a second one.
    tested: usize,
}

impl Sifting<'_> {
    /// The last record that begins in this `part` of the block, or before it.
    #[inline(always)]
    fn record_before(&self, part: u64) -> usize {
        let (offset, opened) = self.opened;
        (opened & part).checked_ilog2().map_or(self.last, |bit| offset + bit as usize)
    }
}

impl Wanted for Sifting<'_> {
    type Found = usize;

    fn last_bytes(&self) -> Option<[u8; 3]> {
        Some([self.sieve.name.last_byte(); 3])
    }

    #[inline(always)]
    fn may_be(&self, last: [u8; 8]) -> bool {
        self.sieve.name.may_end_in(last)
    }

    #[inline(always)]
    fn take(&mut self, name: &[u8], _: usize, end: usize) -> Option<usize> {
        if !self.sieve.name.is(name) {
            return None;
        }
        let record = self.record_before(through(1 << (end - self.opened.0)));
        let is_first = std::mem::replace(&mut self.tested, record) != record;
        let rejected = match self.lookup.scanner().value_of_member(end) {
            Some(at) if is_first => self.sieve.rejects(&self.lookup, at),
            _ => None,
        };
        (rejected != Some(true)).then_some(record)
    }
}

#[cfg(test)]
mod tests;
