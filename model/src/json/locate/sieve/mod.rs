//! Passes over the records of an array that no gate admits, in one run for all of them.
//!
//! It only saves time. It stops at whatever may pass or is unusual, and leaves that to
//! [`filter`](super::filter), so it passes no record in which that would find a fault.

use super::blocks::{Block, Blocks, Brackets, lowest, through};
use super::filter::Looked;
use super::gates::{Gate, Gates, Plain};
use super::grammar::{Follower, Grammar, List, Next};
use super::lookup::{Item, Lookup};
use super::members::{MemberFinder, Wanted};
use super::value::is_plain;
use crate::integer;
use crate::json::path::{Name, Selector};
use fearless_simd::{Simd, dispatch};

/// From `at`, where an element must come next, to the first one that needs a closer look. It gets
/// nowhere unless every filter has its gates, and those are about three members at most.
pub fn pass(gates: &Gates<'_>, lookup: Lookup<'_, '_>, at: usize) -> usize {
    match &gates.each[..] {
        _ if !gates.ungated.is_empty() => None,
        [a] => pass_by([a], lookup, at),
        [a, b] => pass_by([a, b], lookup, at),
        [a, b, c] => pass_by([a, b, c], lookup, at),
        _ => None,
    }
    .unwrap_or(at)
}

fn pass_by<const N: usize>(
    gates: [&Gate<'_>; N],
    lookup: Lookup<'_, '_>,
    at: usize,
) -> Option<usize> {
    let mut members = [Member::of(gates.first()?)?; N];
    for (member, gate) in members.iter_mut().zip(gates).skip(1) {
        *member = Member::of(gate)?;
    }
    let records = Sifting { members, lookup, last: at, opened: (0, 0), count: 0, complete: at };
    Some(dispatch!(lookup.level, simd => run(simd, records)))
}

/// A gate on one member of the records.
#[derive(Clone, Copy)]
struct Member<'f> {
    name: &'f Name,
    gate: &'f Gate<'f>,
    /// A record that lacks it may pass.
    is_needed: bool,
    /// The last record that had it, counted from 1.
    seen_in: usize,
}

impl<'f> Member<'f> {
    fn of(gate: &'f Gate<'f>) -> Option<Self> {
        let [Selector::Name(name)] = gate.value else { return None };
        Some(Self { name, gate, is_needed: gate.admits_missing(), seen_in: 0 })
    }

    /// Whether the gate admits the value after the name that ends at this `quote`. So it does if that is invalid.
    #[inline(always)]
    fn admits(&self, lookup: &Lookup<'_, '_>, quote: usize) -> bool {
        if let Some([b':', b' ', value @ ..] | [b':', value @ ..]) = lookup.text.get(quote + 1..)
            && let Some(plain) = plain(value)
            && let Some(admits) = self.gate.admits_plain(plain)
        {
            return admits;
        }
        admits_any(self.gate, lookup, quote)
    }
}

/// The whole number or the string of plain ASCII with which this text begins.
#[inline(always)]
fn plain(text: &[u8]) -> Option<Plain<'_>> {
    if let [b'"', rest @ ..] = text {
        let (string, end) = rest.split_at(rest.iter().position(|byte| !is_plain(byte))?);
        return end.starts_with(b"\"").then_some(Plain::Text(string));
    }
    let (number, [b',' | b'}' | b'\n' | b'\r', ..]) = integer::leading(text)? else { return None };
    number.try_into().ok().map(Plain::Whole)
}

#[inline(never)]
fn admits_any(gate: &Gate<'_>, lookup: &Lookup<'_, '_>, quote: usize) -> bool {
    let Some(at) = lookup.scanner().value_of_member(quote) else { return true };
    let mut admits = false;
    let looked = Looked::up(&[], Item { start: at, at }, lookup);
    looked.and_then(|(looked, _)| gate.admit(&looked, lookup.work, |_| admits = true)).is_err()
        || admits
}

/// Without the records' own brackets, the array reads as the members of one long object.
#[inline(always)]
fn run<S: Simd, const N: usize>(simd: S, records: Sifting<'_, N>) -> usize {
    let Lookup { text, work, .. } = records.lookup;
    let Some(mut blocks) = Blocks::from(simd, text, records.last, work) else {
        return records.last;
    };
    let (mut nesting, mut grammar) = (Nesting::default(), Grammar::default());
    let mut members = MemberFinder::new(text, records, work);
    while let Some(block) = blocks.next()
        && let Some(BlockLayout { opened, own, lists }) =
            nesting.layout(&block, &mut blocks.detours)
        && let Some(tokens) = grammar.check(&block, own, lists, 0)
    {
        members.wanted.opened = (block.offset, opened);
        match members.take(&block, &tokens) {
            Next::Continue => {}
            Next::StopAt(_, record) => return record,
            Next::Malformed => break,
        }
        let records = &mut members.wanted;
        let (last, count) = records.record_before(!0);
        if records.lacks_member_before(count) {
            return records.complete;
        }
        (records.last, records.count, records.complete) = (last, count, last);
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

/// Tests the members in each record, and stops with the start of a record.
struct Sifting<'a, const N: usize> {
    members: [Member<'a>; N],
    lookup: Lookup<'a, 'a>,
    /// The last record that began before this block, and how many did.
    last: usize,
    count: usize,
    /// The offset of this block, and where records begin in it.
    opened: (usize, u64),
    /// A record before which none lacks a member that is needed.
    complete: usize,
}

impl<const N: usize> Sifting<'_, N> {
    /// The last record that begins in this `part` of the block or before it, and its number.
    #[inline(always)]
    fn record_before(&self, part: u64) -> (usize, usize) {
        let (offset, opened) = (self.opened.0, self.opened.1 & part);
        let start = opened.checked_ilog2().map_or(self.last, |bit| offset + bit as usize);
        (start, self.count + opened.count_ones() as usize)
    }

    /// Whether the record before the one with this number lacks a member that is needed.
    #[inline(always)]
    fn lacks_member_before(&self, number: usize) -> bool {
        self.members.iter().any(|member| member.is_needed && member.seen_in + 1 < number)
    }
}

impl<const N: usize> Wanted for Sifting<'_, N> {
    type Found = usize;

    fn last_bytes(&self) -> Option<[u8; 3]> {
        let last = |index: usize| Some(self.members.get(index % N)?.name.last_byte());
        Some([last(0)?, last(1)?, last(2)?])
    }

    #[inline(always)]
    fn may_be(&self, last: [u8; 8]) -> bool {
        self.members.iter().any(|member| member.name.may_end_in(last))
    }

    #[inline(always)]
    fn take(&mut self, name: &[u8], _: usize, end: usize) -> Option<usize> {
        let index = self.members.iter().position(|member| member.name.is(name))?;
        let (record, number) = self.record_before(through(1 << (end - self.opened.0)));
        if self.lacks_member_before(number) {
            return Some(self.complete);
        }
        self.complete = record;
        let member = self.members.get_mut(index)?;
        let is_repeated = std::mem::replace(&mut member.seen_in, number) == number;
        (is_repeated || member.admits(&self.lookup, end)).then_some(record)
    }
}

#[cfg(test)]
mod tests;
