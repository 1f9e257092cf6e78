//! Applies all the filters that a query has for one list, in one go through it.
//!
//! This only saves time, so it may stop anywhere for any filter: when that has enough items, at a fault,
//! or for lack of room or work. A path that needs more goes on alone from there, and so meets its own faults.

use super::lookup::Lookup;
use super::query::{Node, Query, SharedFilter};
use super::scanner::Progress;
use super::sifter::{Sifted, Sifter};
use super::value::Record;
use crate::work::{Work, price};

/// The records of all filters together take about as much memory as the text, at most.
const BYTES_PER_RECORD: usize = 2 * size_of::<Record>();
const LEAST_ROOM: usize = 4096;
/// The work that many waiters' filters may take on one list: this much, and a few times the text.
const WORK_FOR_MANY: usize = 8 << 20;

/// The items that pass one filter.
#[derive(Clone, Default)]
pub struct Passing {
    pub records: Vec<Record>,
    /// Where the first item comes that hasn't been looked at, if there is one.
    pub rest: Option<usize>,
}

/// For the list of this `node`, with this `opener`, whose first item comes next from `at`. It gives what passes each
/// filter, and a place before an item up to which the list's punctuation has been checked.
#[inline(never)]
pub fn sift(
    query: &Query,
    node: &Node,
    opener: u8,
    at: usize,
    lookup: Lookup<'_, '_>,
) -> (Vec<Passing>, usize) {
    let Lookup { level, text, work } = lookup;
    let sift = |work: &Work| apply_all(&node.filters, opener, at, &Lookup { level, text, work });
    match query.is_for_many {
        true => work.for_others(WORK_FOR_MANY + 8 * text.len(), sift),
        false => work.speculate(sift),
    }
}

fn apply_all(
    filters: &[SharedFilter],
    opener: u8,
    mut at: usize,
    lookup: &Lookup<'_, '_>,
) -> (Vec<Passing>, usize) {
    let mut sifter = Sifter::new(filters.iter().map(|shared| &*shared.filter));
    let (mut passing, mut scanner) = (vec![Passing::default(); filters.len()], lookup.scanner());
    let (mut open, mut held, first) = (filters.len(), 0, at);
    let is_done = loop {
        let (item, end) = match sifter.next(opener, &mut at, &mut scanner, lookup) {
            Ok(Sifted::Passing(item, end)) => (item, end),
            Ok(Sifted::End(_)) => break true,
            Err(_) => break false,
        };
        let passed = std::mem::take(&mut sifter.passed);
        held += passed.len();
        let (Some(record), Some(progress), true, Some(())) = (
            Record::new(item.start, item.at),
            scanner.after(end),
            held <= LEAST_ROOM + (end - first) / BYTES_PER_RECORD,
            lookup.work.afford(price::RECORD * passed.len()),
        ) else {
            break false;
        };
        let next = if let Progress::Before(next) = progress { Some(next) } else { None };
        for number in passed {
            let Some((own, shared)) = passing.get_mut(number).zip(filters.get(number)) else {
                continue;
            };
            own.records.push(record);
            if own.records.len() == shared.wanted {
                sifter.close(number);
                (own.rest, open) = (next, open - 1);
            }
        }
        let Some(next) = next else { break true };
        at = next;
        if open == 0 {
            break true;
        }
    };
    if !is_done {
        passing.iter_mut().for_each(|own| _ = own.rest.get_or_insert(at));
    }
    (passing, at)
}
