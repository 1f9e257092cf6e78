//! Tells which of many filters an item may pass, without applying them.
//!
//! A filter such as `@.id==17&&@.open` can hold only if its first test does. A gate has those first tests
//! that are about one value. The value is then read once for all of them, and where they ask for
//! equality it is looked up among their literals.

use super::filter::Looked;
use super::lookup::Halt;
use crate::json::number::Decimal;
use crate::json::path::{Expression, Filter, Selector};
use crate::json::scalar::{Orders, Scalar};
use crate::work::{Work, price};
use foldhash::HashMap;
use smallvec::SmallVec;

/// A filter that would need one more gate has none.
const MOST_GATES: usize = 8;
/// So many literals are quicker to compare than to look up.
const FEW_TESTS: usize = 2;

/// Each number stands for a filter.
#[derive(Default)]
pub struct Gates<'f> {
    pub each: SmallVec<[Gate<'f>; 1]>,
    /// The filters that must be applied to every item.
    pub ungated: SmallVec<[usize; 2]>,
}

pub struct Gate<'f> {
    /// The names and indexes that lead from an item to the value.
    pub value: &'f [Selector],
    tests: Vec<FirstTest<'f>>,
    /// The filters that ask for equality with each literal, beyond those in `tests`.
    by_literal: HashMap<Plain<'f>, SmallVec<[usize; 2]>>,
}

#[derive(Clone, Copy)]
struct FirstTest<'f> {
    /// `None` tests that the value exists.
    comparison: Option<(Orders, &'f Scalar<'static>)>,
    negated: bool,
    filter: usize,
}

/// What ids and states usually are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Plain<'a> {
    Whole(i64),
    Text(&'a [u8]),
}

impl<'a> Plain<'a> {
    fn of(scalar: &'a Scalar<'_>) -> Option<Self> {
        match scalar {
            Scalar::Number(number) => number.as_ref()?.whole().map(Self::Whole),
            Scalar::String(text) => Some(Self::Text(text)),
            Scalar::Null | Scalar::Bool(_) => None,
        }
    }
}

type FirstTests<'f> = SmallVec<[(usize, FirstTest<'f>); 2]>;

impl<'f> Gates<'f> {
    pub fn of(
        filters: impl Iterator<Item = (usize, &'f Filter)>,
        work: &Work,
    ) -> Result<Self, Halt> {
        let mut gates = Self::default();
        for (number, filter) in filters {
            let mut tests = FirstTests::new();
            let found = first_tests(&filter.expression, false, number, &mut tests);
            let price = price::GATE * (1 + tests.len()) + filter.spelling.len();
            work.afford(price).ok_or(Halt::TooMuchWork)?;
            let add = |(value, test)| gates.add(filter.values.get::<usize>(value)?, test);
            if found.and_then(|()| tests.into_iter().try_for_each(add)).is_none() {
                gates.ungated.push(number);
            }
        }
        Ok(gates)
    }

    fn add(&mut self, value: &'f [Selector], test: FirstTest<'f>) -> Option<()> {
        if self.each.len() < MOST_GATES && self.each.iter().all(|gate| gate.value != value) {
            self.each.push(Gate { value, tests: Vec::new(), by_literal: HashMap::default() });
        }
        let gate = self.each.iter_mut().find(|gate| gate.value == value)?;
        let literal = match test.comparison {
            Some((Orders::EQUAL, literal)) if !test.negated => Plain::of(literal),
            _ => None,
        };
        match literal.filter(|_| gate.tests.len() >= FEW_TESTS) {
            Some(literal) => gate.by_literal.entry(literal).or_default().push(test.filter),
            None => gate.tests.push(test),
        }
        Some(())
    }
}

/// Collects tests of which one must hold if the expression does, each with its place among the filter's
/// values. If none of them holds, the expression looks at no other value.
fn first_tests<'f>(
    expression: &'f Expression,
    negated: bool,
    filter: usize,
    tests: &mut FirstTests<'f>,
) -> Option<()> {
    let (value, comparison) = match expression {
        Expression::Exists(value) => (value, None),
        Expression::Compare(value, accepted, literal) => (value, Some((*accepted, literal))),
        Expression::Not(inner) => return first_tests(inner, !negated, filter, tests),
        Expression::Contains(..) => return None,
        Expression::And(parts) | Expression::Or(parts) => {
            let needs_all = matches!(expression, Expression::And(_)) != negated;
            let mut parts = parts.iter().take(if needs_all { 1 } else { usize::MAX });
            return parts.try_for_each(|part| first_tests(part, negated, filter, tests));
        }
    };
    tests.push((*value, FirstTest { comparison, negated, filter }));
    Some(())
}

impl Gate<'_> {
    /// Gives `take` each filter that an item with this value may pass.
    pub fn admit(
        &self,
        looked: &Looked<'_>,
        work: &Work,
        mut take: impl FnMut(usize),
    ) -> Result<(), Halt> {
        work.afford(price::TEST * (1 + self.tests.len())).ok_or(Halt::TooMuchWork)?;
        for test in &self.tests {
            let holds = match test.comparison {
                Some((accepted, literal)) => looked.compares(accepted, literal)?,
                None => looked.exists(),
            };
            (holds != test.negated).then(|| take(test.filter));
        }
        let filters = match looked {
            _ if self.by_literal.is_empty() => None,
            Looked::Scalar(Scalar::Number(None)) => return Err(Halt::TooManyDigits),
            Looked::Scalar(scalar) => Plain::of(scalar).and_then(|plain| self.filters_with(plain)),
            Looked::Missing | Looked::List(..) => None,
        };
        let filters = filters.unwrap_or_default();
        work.afford(price::TEST * filters.len()).ok_or(Halt::TooMuchWork)?;
        filters.iter().copied().for_each(take);
        Ok(())
    }

    /// Whether an item that lacks the value may pass a filter.
    pub fn admits_missing(&self) -> bool {
        self.tests.iter().any(|test| test.negated)
    }

    /// Whether an item with this value may pass a filter. `None` if that takes [`Self::admit`] to tell.
    #[inline(always)]
    pub fn admits_plain(&self, plain: Plain<'_>) -> Option<bool> {
        for test in self.tests.get(..FEW_TESTS.min(self.tests.len()))? {
            let (accepted, literal) = test.comparison?;
            let order = match (plain, literal) {
                (Plain::Whole(own), Scalar::Number(Some(Decimal::Small(other)))) => own.cmp(other),
                (Plain::Text(own), Scalar::String(other)) => own.cmp(other),
                _ => return None,
            };
            if accepted.accept(Some(order)) != test.negated {
                return Some(true);
            }
        }
        (self.tests.len() <= FEW_TESTS)
            .then(|| !self.by_literal.is_empty() && self.filters_with(plain).is_some())
    }

    #[inline(never)]
    fn filters_with<'g>(&'g self, plain: Plain<'g>) -> Option<&'g [usize]> {
        self.by_literal.get(&plain).map(|filters| &filters[..])
    }
}
