//! Applies a filter to one member or element.

use super::lookup::{Halt, Item, Lookup};
use super::scanner::Progress;
use crate::json::path::{Expression, Filter, Selector};
use crate::json::scalar::{Orders, Scalar};
use crate::work::price;

/// Whether the filter holds for the item, and the end of the item.
#[inline]
pub fn apply(filter: &Filter, item: Item, lookup: &Lookup<'_, '_>) -> Result<(bool, usize), Halt> {
    let mut candidate = Candidate { filter, item, lookup, end: None, last: None };
    let holds = candidate.passes(&filter.expression)?;
    Ok((holds, candidate.end.ok_or(Halt::Invalid)?))
}

/// What a test finds in an item.
pub enum Looked<'a> {
    Missing,
    /// Its opening bracket, and where that stands.
    List(u8, usize),
    Scalar(Scalar<'a>),
}

impl<'a> Looked<'a> {
    /// Follows `children` from the item, and checks what they lead to. It also gives the item's end.
    #[inline]
    pub fn up(
        children: &[Selector],
        item: Item,
        lookup: &Lookup<'_, 'a>,
    ) -> Result<(Self, usize), Halt> {
        let (reach, end) = lookup.follow(children, item)?;
        let Some(value) = reach.found() else { return Ok((Self::Missing, end)) };
        lookup.check(&value)?;
        Ok((
            Scalar::of(value.text).map_or(Self::List(value.kind, value.span.start), Self::Scalar),
            end,
        ))
    }

    pub fn exists(&self) -> bool {
        !matches!(self, Self::Missing)
    }

    #[inline]
    pub fn compares(&self, accepted: Orders, literal: &Scalar<'_>) -> Result<bool, Halt> {
        let Self::Scalar(scalar) = self else { return Ok(false) };
        Ok(accepted.accept(scalar.compare(literal).map_err(|_| Halt::TooManyDigits)?))
    }
}

struct Candidate<'c, 'a> {
    filter: &'c Filter,
    item: Item,
    lookup: &'c Lookup<'c, 'a>,
    /// Known once a value has been looked up.
    end: Option<usize>,
    /// The value that was looked up last, and its place among the filter's.
    last: Option<(usize, Looked<'a>)>,
}

impl<'a> Candidate<'_, 'a> {
    /// It stops as soon as the answer is known, and so checks no value that it doesn't need.
    fn passes(&mut self, expression: &Expression) -> Result<bool, Halt> {
        match expression {
            Expression::Or(parts) => self.any_is(true, parts),
            Expression::And(parts) => Ok(!self.any_is(false, parts)?),
            Expression::Not(inner) => Ok(!self.passes(inner)?),
            Expression::Exists(value) => Ok(self.look_up(*value)?.exists()),
            Expression::Compare(value, accepted, literal) => {
                self.look_up(*value)?.compares(*accepted, literal)
            }
            Expression::Contains(value, filter, after) => match *self.look_up(*value)? {
                Looked::List(opener, at) => contains(opener, at, filter, after, self.lookup),
                Looked::Missing | Looked::Scalar(_) => Ok(false),
            },
        }
    }

    fn any_is(&mut self, wanted: bool, parts: &[Expression]) -> Result<bool, Halt> {
        for part in parts {
            if self.passes(part)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn look_up(&mut self, index: usize) -> Result<&Looked<'a>, Halt> {
        self.lookup.work.afford(price::TEST).ok_or(Halt::Invalid)?;
        if self.last.as_ref().is_none_or(|(last, _)| *last != index) {
            let children = self.filter.values.get(index).ok_or(Halt::Invalid)?;
            let (looked, end) = Looked::up(children, self.item, self.lookup)?;
            (self.end, self.last) = (Some(end), Some((index, looked)));
        }
        self.last.as_ref().map(|(_, looked)| looked).ok_or(Halt::Invalid)
    }
}

/// Whether the list at `at` has an item that passes the filter, and has the children `after` it.
#[inline(never)]
fn contains(
    opener: u8,
    at: usize,
    filter: &Filter,
    after: &[Selector],
    lookup: &Lookup<'_, '_>,
) -> Result<bool, Halt> {
    let mut scanner = lookup.scanner();
    let mut progress = scanner.enter(opener, at + 1);
    while let Progress::Before(at) = progress.ok_or(Halt::Invalid)? {
        let item = lookup.item(opener, at)?;
        let (holds, end) = apply(filter, item, lookup)?;
        if holds && (after.is_empty() || lookup.follow(after, item)?.0.found().is_some()) {
            return Ok(true);
        }
        progress = scanner.after(end);
    }
    Ok(false)
}
