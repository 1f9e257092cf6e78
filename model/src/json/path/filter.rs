//! Parses a filter, after its `?`.

use super::cursor::Cursor;
use super::segments::is_filter;
use super::{Expression, Filter, Selector};
use crate::error::{Error, Result, Subject};
use crate::json::number::Decimal;
use crate::json::scalar::{Orders, Scalar};
use crate::settings::{MAX_DEPTH, MAX_OPTIONS};

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Each with what it means when the literal stands on the left. The longer tokens come first.
const OPERATORS: [(&[u8], Operator, Operator); 6] = [
    (b"==", Operator::Equal, Operator::Equal),
    (b"!=", Operator::Unequal, Operator::Unequal),
    (b"<=", Operator::AtMost, Operator::AtLeast),
    (b">=", Operator::AtLeast, Operator::AtMost),
    (b"<", Operator::Less, Operator::Greater),
    (b">", Operator::Greater, Operator::Less),
];

/// One side of a comparison.
enum Side {
    /// Its place among the filter's values.
    Value(usize),
    Literal(Scalar<'static>),
    /// It has a filter of its own, and so can't be compared.
    Test(Expression),
}

struct FilterParser<'c, 't> {
    cursor: &'c mut Cursor<'t>,
    values: Vec<Vec<Selector>>,
    /// How each of those was written.
    spellings: smallvec::SmallVec<[&'t [u8]; 4]>,
    /// Of open parentheses, which bounds the recursion.
    depth: usize,
}

impl Cursor<'_> {
    pub fn filter(&mut self) -> Result<Filter> {
        let (start, (values, spellings)) = (self.rest, Default::default());
        self.filters += 1;
        let mut parser = FilterParser { cursor: self, values, spellings, depth: 0 };
        let (expression, values) = (parser.or()?, parser.values);
        self.filters -= 1;
        Ok(Filter { values, expression, spelling: self.since(start).into() })
    }
}

impl FilterParser<'_, '_> {
    fn or(&mut self) -> Result<Expression> {
        self.joined_by(b"||", Expression::Or, |parser| {
            parser.joined_by(b"&&", Expression::And, Self::basic)
        })
    }

    fn joined_by(
        &mut self,
        operator: &[u8],
        join: fn(Vec<Expression>) -> Expression,
        part: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let first = part(self)?;
        if !self.accept(operator) {
            return Ok(first);
        }
        let mut parts = vec![first, part(self)?];
        while self.accept(operator) {
            parts.push(part(self)?);
        }
        Ok(join(parts))
    }

    /// A test or an expression in parentheses, with its `!` if it has one.
    fn basic(&mut self) -> Result<Expression> {
        let negated = self.accept(b"!");
        let expression =
            if self.accept(b"(") { self.in_parentheses()? } else { self.test(negated)? };
        Ok(match expression {
            // So an expression has few more parts than tests, however many ! stand before them.
            Expression::Not(inner) if negated => *inner,
            _ if negated => Expression::Not(Box::new(expression)),
            _ => expression,
        })
    }

    fn in_parentheses(&mut self) -> Result<Expression> {
        if self.depth == MAX_DEPTH {
            return Err(Error::TooDeep(Subject::Path));
        }
        self.depth += 1;
        let inner = self.or()?;
        self.depth -= 1;
        if self.accept(b")") { Ok(inner) } else { Err(self.cursor.expected("the closing )")) }
    }

    fn test(&mut self, negated: bool) -> Result<Expression> {
        if self.cursor.tests == MAX_OPTIONS {
            return Err(Error::TooMany("tests in a path"));
        }
        self.cursor.tests += 1;
        let left = self.side()?;
        self.cursor.skip_spaces();
        let operator = OPERATORS.iter().find(|(token, ..)| self.cursor.rest.starts_with(token));
        let (left, (token, operator, turned)) = match (operator, left) {
            (Some(_), _) if negated => {
                return Err(self.cursor.expected("parentheses around a comparison after !"));
            }
            (Some(operator), left) => (left, *operator),
            (None, _) if self.cursor.rest.starts_with(b"=") => {
                return Err(self.cursor.expected("== to compare"));
            }
            (None, Side::Value(value)) => return Ok(Expression::Exists(value)),
            (None, Side::Test(test)) => return Ok(test),
            (None, Side::Literal(_)) => {
                return Err(self.cursor.expected("==, !=, <, <=, > or >= after a literal"));
            }
        };
        let at_operator = self.cursor.rest;
        self.cursor.accept(token);
        match (left, self.side()?) {
            (Side::Value(value), Side::Literal(literal)) => {
                Ok(comparison(value, operator, literal))
            }
            (Side::Literal(literal), Side::Value(value)) => Ok(comparison(value, turned, literal)),
            (Side::Test(_), _) | (_, Side::Test(_)) => {
                self.cursor.rest = at_operator;
                Err(self.cursor.expected("only names and indexes in a value that is compared"))
            }
            _ => {
                self.cursor.rest = at_operator;
                Err(self.cursor.unsupported("a comparison without exactly one literal"))
            }
        }
    }

    fn side(&mut self) -> Result<Side> {
        self.cursor.skip_spaces();
        let start = self.cursor.rest;
        if !self.cursor.accept(b"@") {
            return self.literal().map(Side::Literal);
        }
        let (mut value, spelling) = (self.cursor.segments()?, self.cursor.since(start));
        let after = value.iter().position(is_filter).map(|filter| value.split_off(filter + 1));
        if let Some(after) = after
            && let Some(Selector::Filter(filter)) = value.pop()
        {
            self.spellings.push(spelling);
            self.values.push(value);
            return Ok(Side::Test(Expression::Contains(self.values.len() - 1, filter, after)));
        }
        let known = self.spellings.iter().position(|known| *known == spelling);
        Ok(Side::Value(known.unwrap_or_else(|| {
            self.spellings.push(spelling);
            self.values.push(value);
            self.values.len() - 1
        })))
    }

    fn literal(&mut self) -> Result<Scalar<'static>> {
        const EXPECTED: &str = "@, a number, a string in quotes, true, false, null or NOW";
        let cursor = &mut *self.cursor;
        let start = cursor.rest;
        if let Some(string) = cursor.string()? {
            // A waiter holds it for long, so it sheds the room that it grew into.
            return Ok(Scalar::String(string.into_boxed_slice().into_vec().into()));
        }
        match start.first() {
            Some(b'-' | b'0'..=b'9') => return Ok(Scalar::Number(Some(cursor.number()?))),
            Some(b'$') => return Err(cursor.unsupported("$ inside a filter")),
            _ => {}
        }
        match (cursor.word(), cursor.rest) {
            ([b'a'..=b'z', ..], [b'(', ..]) => {
                cursor.rest = start;
                Err(cursor.unsupported("a function"))
            }
            (b"true", _) => Ok(Scalar::Bool(true)),
            (b"false", _) => Ok(Scalar::Bool(false)),
            (b"null", _) => Ok(Scalar::Null),
            (b"NOW", after) => {
                if (cursor.accept(b"+") || cursor.accept(b"-"))
                    && (cursor.take_while(u8::is_ascii_digit).is_empty()
                        || cursor.rest.starts_with(b"."))
                {
                    return Err(cursor.expected("whole milliseconds after the sign"));
                }
                Ok(Scalar::Number(Some(Decimal::Small(cursor.now.plus(cursor.since(after))?))))
            }
            _ => {
                cursor.rest = start;
                Err(cursor.expected(EXPECTED))
            }
        }
    }

    /// Takes whitespace, and then `token` if it comes next.
    fn accept(&mut self, token: &[u8]) -> bool {
        self.cursor.skip_spaces();
        self.cursor.accept(token)
    }
}

/// In the RFC, only numbers and strings have an order, and `<=` is `<` or `==`.
fn comparison(value: usize, operator: Operator, literal: Scalar<'static>) -> Expression {
    let has_order = matches!(literal, Scalar::Number(_) | Scalar::String(_));
    let orders = match operator {
        Operator::Less if has_order => Orders::LESS,
        Operator::AtMost if has_order => Orders::AT_MOST,
        Operator::Greater if has_order => Orders::GREATER,
        Operator::AtLeast if has_order => Orders::AT_LEAST,
        Operator::Less | Operator::Greater => Orders::NONE,
        Operator::Equal | Operator::Unequal | Operator::AtMost | Operator::AtLeast => Orders::EQUAL,
    };
    let compare = Expression::Compare(value, orders, literal);
    if let Operator::Unequal = operator { Expression::Not(Box::new(compare)) } else { compare }
}
