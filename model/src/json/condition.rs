//! `IF`: a test of what a pointer or a path finds.

use crate::error::Result;
use crate::json::locate::Search;
use crate::json::number::Decimal;
use crate::json::path::{Path, Source};
use crate::json::scalar::{Orders, Scalar};
use crate::work::{Work, price};

/// Holds if some match passes the test, or if it is negated, if none does.
#[derive(Debug)]
pub struct Condition {
    pub source: Source,
    pub test: Test,
    /// By `NOT`, `NE` or `ABSENT`. Two of those cancel out.
    pub negated: bool,
}

#[derive(Debug)]
pub enum Test {
    Present,
    /// Passes a value that has the operand's type, if they stand in one of these orders.
    Compare(Orders, Scalar<'static>),
    OneOf(Vec<Scalar<'static>>),
}

/// A condition ends at its first match that passes, which is likely to be among so many.
const LIKELY_ENOUGH: usize = 16;

impl Condition {
    /// Its path, and how many items of the path's first list to find for it. One that needs more goes on
    /// alone, which is no loss unless it is `one_of_many`.
    pub fn needs(&self, one_of_many: bool) -> (&Path, usize) {
        let path = &self.source.path;
        let most = match self.test {
            _ if self.source.counts => usize::MAX,
            Test::Present if path.ends_at_leading_filter() => 1,
            _ if one_of_many => LIKELY_ENOUGH,
            _ => 1,
        };
        (path, path.items_needed().min(most))
    }

    /// Whether all hold. Each is judged, so that their order decides nothing.
    pub fn all_hold(conditions: &[Self], search: &Search<'_>, work: &Work) -> Result<bool> {
        conditions.iter().try_fold(true, |all, condition| {
            let passes = condition
                .some_match_passes(search, work)
                .map_err(|error| error.in_clause(condition.source.clause));
            Ok((passes? != condition.negated) && all)
        })
    }

    fn some_match_passes(&self, search: &Search<'_>, work: &Work) -> Result<bool> {
        let mut matches = search.follow(&self.source.path, true, work);
        if self.source.counts {
            let count = Decimal::Small(matches.count_matches()? as i64);
            return self.test.passes(&Scalar::Number(Some(count)), work);
        }
        while let Some(value) = matches.next_match()? {
            if matches!(self.test, Test::Present)
                || search
                    .scalar(&value)?
                    .map_or(Ok(false), |scalar| self.test.passes(&scalar, work))?
            {
                return matches.finish().map(|()| true);
            }
        }
        Ok(false)
    }
}

impl Test {
    /// The bytes of memory that its operands take.
    pub fn footprint(&self) -> usize {
        match self {
            Self::Present => 0,
            Self::Compare(_, operand) => operand.footprint(),
            Self::OneOf(operands) => operands.iter().map(Scalar::footprint).sum(),
        }
    }

    fn passes(&self, value: &Scalar<'_>, work: &Work) -> Result<bool> {
        let is = |orders: Orders, operand| {
            work.spend(price::TEST)?;
            Ok(orders.accept(value.compare(operand)?))
        };
        match self {
            Self::Present => Ok(true),
            Self::Compare(orders, operand) => is(*orders, operand),
            Self::OneOf(operands) => {
                operands.iter().try_fold(false, |any, one| Ok(any || is(Orders::EQUAL, one)?))
            }
        }
    }
}
