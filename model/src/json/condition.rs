//! `IF`: a test of one member.

use crate::error::Result;
use crate::json::locate::Search;
use crate::json::pointer::Pointer;
use crate::json::scalar::Scalar;
use std::cmp::Ordering;

#[derive(Debug)]
pub struct Condition {
    pub pointer: Pointer,
    pub test: Test,
}

#[derive(Debug)]
pub enum Test {
    Present,
    Absent,
    /// Holds if the member has the operand's type, and the function accepts their order.
    Compare(fn(Ordering) -> bool, Scalar<'static>),
    Differs(Scalar<'static>),
    OneOf(Vec<Scalar<'static>>),
}

impl Condition {
    /// Whether all hold. Each is judged, so that their order decides nothing.
    pub fn all_hold(conditions: &[Self], search: &Search<'_>) -> Result<bool> {
        conditions.iter().try_fold(true, |all, condition| Ok(condition.holds(search)? && all))
    }

    fn holds(&self, search: &Search<'_>) -> Result<bool> {
        let Some(value) = search.value(&self.pointer)? else {
            return Ok(matches!(self.test, Test::Absent | Test::Differs(_)));
        };
        let is = |accepts: fn(Ordering) -> bool, operand| match search.scalar(&value)? {
            Some(member) => Ok(member.compare(operand)?.is_some_and(accepts)),
            None => Ok(false),
        };
        match &self.test {
            Test::Present => Ok(true),
            Test::Absent => Ok(false),
            Test::Compare(accepts, operand) => is(*accepts, operand),
            Test::Differs(operand) => Ok(!is(Ordering::is_eq, operand)?),
            Test::OneOf(operands) => {
                operands.iter().try_fold(false, |any, one| Ok(any || is(Ordering::is_eq, one)?))
            }
        }
    }
}
