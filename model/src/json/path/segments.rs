//! Parses the segments of a path: names, indexes, `*` and slices.

use super::cursor::Cursor;
use super::{Name, Selector};
use crate::error::{Error, Result, Subject};
use crate::settings::MAX_DEPTH;

pub(super) fn is_filter(selector: &Selector) -> bool {
    matches!(selector, Selector::Filter(_))
}

impl Cursor<'_> {
    pub fn whole_path(mut self) -> Result<Vec<Selector>> {
        let is_from_record = self.accept(b"@");
        if !is_from_record && self.accept(b"$") && self.rest.is_empty() {
            return Err(
                self.unsupported("$ alone: name a member, or use GET for the whole payload")
            );
        }
        let selectors = self.segments()?;
        if !self.rest.is_empty() {
            return Err(self.expected("a dot, a [ or the end of the path"));
        }
        let is_single =
            |selector: &Selector| matches!(selector, Selector::Name(_) | Selector::Index(_));
        if is_from_record && !selectors.iter().all(is_single) {
            return Err(Error::Syntax("only names and indexes after the @ of a record"));
        }
        Ok(selectors)
    }

    /// As many as come next. Whitespace after the last is left.
    pub fn segments(&mut self) -> Result<Vec<Selector>> {
        let mut selectors = Vec::new();
        loop {
            let before = self.rest;
            self.skip_spaces();
            let start = self.rest;
            let selector = if self.rest.starts_with(b"..") {
                return Err(self.unsupported("the descendant segment .."));
            } else if self.accept(b".") {
                self.after_dot()?
            } else if self.accept(b"[") {
                self.in_brackets()?
            } else {
                self.rest = before;
                return Ok(selectors);
            };
            if self.filters > 0 && matches!(selector, Selector::All | Selector::Slice(..)) {
                self.rest = start;
                return Err(self.unsupported("a * or a slice inside a filter: only names and indexes, and one filter, may follow @"));
            }
            if self.filters > 0 && is_filter(&selector) && selectors.iter().any(is_filter) {
                self.rest = start;
                return Err(self.unsupported("two filters in one test"));
            }
            if selectors.len() == MAX_DEPTH {
                return Err(Error::TooDeep(Subject::Path));
            }
            selectors.push(selector);
        }
    }

    fn after_dot(&mut self) -> Result<Selector> {
        if self.accept(b"*") {
            return Ok(Selector::All);
        }
        match self.word() {
            [] => Err(self
                .expected("a name or * after the dot, or else a name in brackets, as in ['a-b']")),
            name => Ok(Selector::Name(Name::new(name))),
        }
    }

    fn in_brackets(&mut self) -> Result<Selector> {
        self.skip_spaces();
        let selector = if let Some(name) = self.string()? {
            Selector::Name(Name::new(&name))
        } else if self.accept(b"*") {
            Selector::All
        } else if self.filters == 2 && self.rest.starts_with(b"?") {
            return Err(self.unsupported("a filter inside a filter that is inside another"));
        } else if self.accept(b"?") {
            Selector::Filter(self.filter()?.into())
        } else {
            self.index_or_slice()?
        };
        self.skip_spaces();
        if self.rest.starts_with(b",") {
            return Err(self.unsupported("several selectors in one bracket"));
        }
        if self.accept(b"]") { Ok(selector) } else { Err(self.expected("the closing ]")) }
    }

    fn index_or_slice(&mut self) -> Result<Selector> {
        let start = self.integer()?;
        if !self.colon() {
            let expected = || self.expected("a name in quotes, an index, a slice, * or a filter");
            return start.map(Selector::Index).ok_or_else(expected);
        }
        let end = self.integer()?;
        if self.colon() {
            let before = self.rest;
            if self.integer()?.is_some_and(|step| step != 1) {
                self.rest = before;
                return Err(self.unsupported("a slice with a step other than 1"));
            }
        }
        Ok(Selector::Slice(start, end))
    }

    fn colon(&mut self) -> bool {
        self.skip_spaces();
        let found = self.accept(b":");
        self.skip_spaces();
        found
    }
}
