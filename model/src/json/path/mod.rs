//! What conditions, picks and edits address: a JSONPath (RFC 9535), or a pointer as its simplest kind.
//!
//! The parser is vstate's own, since rsonpath-syntax rounds a literal above 2^53, and takes as long
//! as a whole small write.

mod cursor;
mod filter;
mod footprint;
mod segments;
#[cfg(test)]
mod tests;

use crate::error::{Error, Result, Subject};
use crate::json::now::Now;
use crate::json::pointer::Pointer;
use crate::json::scalar::{Orders, Scalar};
use crate::settings::MAX_OPERAND;
use cursor::Cursor;
use smallvec::SmallVec;
use std::sync::Arc;

/// A selection of values, and names to look up in each.
#[derive(Debug)]
pub struct Path {
    /// `None` selects the payload itself, as a pointer and a path of names alone do.
    pub selection: Option<Box<Selection>>,
    pub names: Pointer,
    /// In a pointer, a name that is a number also finds an element.
    pub is_pointer: bool,
}

#[derive(Debug)]
pub struct Selection {
    /// The selection, and then the names after it.
    selectors: Vec<Selector>,
    /// How many of those make the selection.
    len: usize,
    /// The names with which it begins.
    pub leading: Pointer,
    /// It begins with `@`, and so at each record that `FOR` has chosen. It has only names and indexes.
    pub is_from_record: bool,
    /// `FIRST`
    pub first: bool,
}

#[derive(Debug, PartialEq)]
pub enum Selector {
    Name(Name),
    /// A negative one counts from the end.
    Index(i64),
    /// `*`
    All,
    Slice(Option<i64>, Option<i64>),
    Filter(Arc<Filter>),
}

#[derive(Debug, PartialEq)]
pub struct Name {
    pub bytes: SmallVec<[u8; 16]>,
    /// The last eight bytes of the opening quote and the name, and a mask of those that it has.
    ending: (u64, u64),
}

#[derive(Debug)]
pub struct Filter {
    /// The names and indexes after each `@`. Tests that spell a value alike share it.
    pub values: Vec<Vec<Selector>>,
    pub expression: Expression,
    /// Its text, by which the clauses and waiters that have the same filter are found.
    pub spelling: Box<[u8]>,
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.spelling == other.spelling
    }
}

/// A number in here is a place among the filter's values.
#[derive(Debug)]
pub enum Expression {
    Or(Vec<Expression>),
    And(Vec<Expression>),
    Not(Box<Expression>),
    Exists(usize),
    /// Holds if the value has the literal's type, and they stand in one of these orders.
    Compare(usize, Orders, Scalar<'static>),
    /// Holds if the value has a member or an element that passes the filter, and that has these names
    /// and indexes in it.
    Contains(usize, Arc<Filter>, Vec<Selector>),
}

/// What a condition tests or a pick gives.
#[derive(Debug)]
pub struct Source {
    pub path: Path,
    /// `COUNT`: the number of matches stands in for them.
    pub counts: bool,
    /// Its number among the clauses of its step.
    pub clause: usize,
}

impl Path {
    /// A path if the text begins with `$` or `@`, and otherwise a pointer.
    pub fn parse(text: &[u8], now: Now) -> Result<Self> {
        if !Self::is_path(text) {
            return Pointer::parse(text).map(Self::from);
        }
        if text.len() > MAX_OPERAND {
            return Err(Error::TooLong(Subject::Path));
        }
        let selectors = Cursor::new(text, now)?.whole_path()?;
        let last = selectors.iter().rposition(|selector| selector.name().is_none());
        let len = last.map_or(0, |last| last + 1);
        let names = Pointer::of(selectors.iter().skip(len).filter_map(Selector::name));
        let is_from_record = text.starts_with(b"@");
        let selection = (last.is_some() || is_from_record).then(|| {
            let leading = Pointer::of(selectors.iter().map_while(Selector::name));
            Box::new(Selection { selectors, len, leading, is_from_record, first: false })
        });
        Ok(Self { selection, names, is_pointer: false })
    }

    pub fn is_path(text: &[u8]) -> bool {
        matches!(text, [b'$' | b'@', ..])
    }

    pub fn is_from_record(&self) -> bool {
        self.selection.as_ref().is_some_and(|own| own.is_from_record)
    }

    /// The names with which it begins.
    pub fn leading(&self) -> &Pointer {
        self.selection.as_ref().map_or(&self.names, |own| &own.leading)
    }

    /// Whether it is names and then one filter.
    pub fn ends_at_leading_filter(&self) -> bool {
        let parts = self.selection.as_ref().map(|own| own.after_leading());
        matches!(parts, Some(([Selector::Filter(_)], [])))
    }

    /// What the pass for pointers has to find, if the path needs no walk of its own.
    pub fn as_pointer(&self) -> Option<&Pointer> {
        self.selection.is_none().then_some(&self.names)
    }

    /// The names that lead to its first selector, if that is a filter, and the filter. Such a path can
    /// share its walk of that list.
    pub fn leading_filter(&self) -> Option<(&Pointer, &Arc<Filter>)> {
        let selection = self.selection.as_ref()?;
        match selection.after_leading().0 {
            [Selector::Filter(filter), ..] => Some((&selection.leading, filter)),
            _ => None,
        }
    }

    /// How many items of its first list a search of it is likely to need.
    pub fn items_needed(&self) -> usize {
        match &self.selection {
            Some(own) if own.first && own.after_leading().0.len() == 1 => 1,
            _ => usize::MAX,
        }
    }

    /// Itself with that number, as a query takes it.
    pub fn needs(&self) -> (&Self, usize) {
        (self, self.items_needed())
    }

    pub fn first_name(&self) -> Option<&[u8]> {
        match &self.selection {
            Some(selection) if selection.is_from_record => None,
            Some(selection) => selection.selectors.first()?.name(),
            None => self.names.tokens().next(),
        }
    }
}

impl From<Pointer> for Path {
    fn from(names: Pointer) -> Self {
        Self { selection: None, names, is_pointer: true }
    }
}

impl Selection {
    pub fn all(&self) -> &[Selector] {
        &self.selectors
    }

    /// The selectors, and the names after them.
    pub fn parts(&self) -> (&[Selector], &[Selector]) {
        self.selectors.split_at(self.len.min(self.selectors.len()))
    }

    /// The same, without the names that it begins with.
    pub fn after_leading(&self) -> (&[Selector], &[Selector]) {
        let (selectors, names) = self.parts();
        let leading = selectors.iter().map_while(Selector::name).count();
        (selectors.split_at(leading).1, names)
    }
}

impl Selector {
    pub fn name(&self) -> Option<&[u8]> {
        if let Self::Name(name) = self { Some(&name.bytes) } else { None }
    }
}

impl Name {
    fn new(bytes: &[u8]) -> Self {
        let ending = bytes.iter().fold((u64::from(b'"'), 0xFF), |(last, mask), &byte| {
            (last << 8 | u64::from(byte), mask << 8 | 0xFF)
        });
        Self { bytes: SmallVec::from_slice(bytes), ending }
    }

    /// The byte before its closing quote.
    #[inline]
    pub fn last_byte(&self) -> u8 {
        self.bytes.last().copied().unwrap_or(b'"')
    }

    /// Names are short, so a loop is quicker than the call that `==` makes.
    #[inline]
    pub fn is(&self, name: &[u8]) -> bool {
        self.bytes.len() == name.len() && self.bytes.iter().zip(name).all(|(a, b)| a == b)
    }

    /// Whether it may be the name that has these eight bytes before its closing quote.
    #[inline]
    pub fn may_end_in(&self, last: [u8; 8]) -> bool {
        let (own, mask) = self.ending;
        u64::from_be_bytes(last) & mask == own
    }
}
