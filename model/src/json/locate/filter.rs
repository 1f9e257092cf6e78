//! Applies a filter to one member or element.

use super::lookup::{Halt, Item, Lookup};
use super::value::Value;
use crate::json::path::{Expression, Filter};
use crate::json::scalar::Scalar;
use crate::work::price;

/// Whether the filter holds for the item, and the end of the item.
#[inline]
pub fn apply(filter: &Filter, item: Item, lookup: &Lookup<'_, '_>) -> Result<(bool, usize), Halt> {
    let mut candidate = Candidate { filter, item, lookup, end: None, last: None };
    let holds = candidate.passes(&filter.expression)?;
    Ok((holds, candidate.end.ok_or(Halt::Invalid)?))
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

enum Looked<'a> {
    Missing,
    List,
    Scalar(Scalar<'a>),
}

impl<'a> Candidate<'_, 'a> {
    /// It stops as soon as the answer is known, and so checks no value that it doesn't need.
    fn passes(&mut self, expression: &Expression) -> Result<bool, Halt> {
        match expression {
            Expression::Or(parts) => self.any_is(true, parts),
            Expression::And(parts) => Ok(!self.any_is(false, parts)?),
            Expression::Not(inner) => Ok(!self.passes(inner)?),
            Expression::Exists(value) => Ok(!matches!(self.look_up(*value)?, Looked::Missing)),
            Expression::Compare(value, accepted, literal) => match self.look_up(*value)? {
                Looked::Scalar(scalar) => {
                    Ok(accepted.accept(scalar.compare(literal).map_err(|_| Halt::TooManyDigits)?))
                }
                Looked::Missing | Looked::List => Ok(false),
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
            let (reach, end) = self.lookup.follow(children, self.item)?;
            self.end = Some(end);
            self.last = Some((index, self.read(reach.found())?));
        }
        self.last.as_ref().map(|(_, looked)| looked).ok_or(Halt::Invalid)
    }

    #[inline]
    fn read(&self, value: Option<Value<'a>>) -> Result<Looked<'a>, Halt> {
        let Some(value) = value else { return Ok(Looked::Missing) };
        self.lookup.check(&value)?;
        Ok(Scalar::of(value.text).map_or(Looked::List, Looked::Scalar))
    }
}
