//! Writes the new members or elements of one list.

use super::fault;
use crate::error::{Error, Fault, Result};
use crate::json::pointer::Tokens;
use crate::json::rewriter::Rewriter;
use smallvec::SmallVec;
use std::borrow::Cow;

/// A value to add, and the names of the members that are created for it. An element has none.
pub struct Addition<'t> {
    pub names: Tokens<'t>,
    pub text: Cow<'t, [u8]>,
    /// The value goes into an array, which is created under the last name.
    pub appends: bool,
}

type Additions<'t> = SmallVec<[Addition<'t>; 1]>;

/// Inserts them at `at`, which is the end of a list. Either all are members or all are elements.
pub fn write<'t>(
    additions: Additions<'t>,
    at: usize,
    is_empty: bool,
    rewriter: &mut Rewriter<'_, 't>,
) -> Result<()> {
    let mut list = Inserter { rewriter, at, is_empty };
    match additions.first() {
        Some(first) if first.names.is_empty() => list.elements(additions),
        _ => list.members(additions),
    }
}

struct Inserter<'r, 'b, 't> {
    rewriter: &'r mut Rewriter<'b, 't>,
    at: usize,
    /// Whether the innermost list has nothing in it yet.
    is_empty: bool,
}

impl<'t> Inserter<'_, '_, 't> {
    fn put(&mut self, text: impl Into<Cow<'t, [u8]>>) -> Result<()> {
        self.rewriter.replace(self.at..self.at, text)
    }

    /// Begins a member or an element with `text`.
    fn item(&mut self, text: impl Into<Cow<'t, [u8]>>) -> Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.put(b",")?;
        }
        self.put(text)
    }

    fn elements(&mut self, additions: Additions<'t>) -> Result<()> {
        additions.into_iter().try_for_each(|addition| self.item(addition.text))
    }

    /// Additions that begin with one name share a member, which stands where the first of them does.
    fn members(&mut self, mut rest: Additions<'t>) -> Result<()> {
        let next_name = |addition: &Addition<'t>| addition.names.clone().next();
        while let Some(name) = rest.first().and_then(next_name) {
            let mut inner: Additions<'t>;
            (inner, rest) =
                rest.into_iter().partition(|addition| next_name(addition) == Some(name));
            inner.iter_mut().for_each(|addition| _ = addition.names.next());
            let quoted = str::from_utf8(name).ok().and_then(|name| serde_json::to_vec(name).ok());
            self.item(quoted.ok_or(Error::Internal("a name isn't UTF-8"))?)?;
            self.put(b":")?;
            self.value(inner)?;
        }
        Ok(())
    }

    /// The value of a new member: that of one edit, an array of all its `APPEND`s, or an object.
    fn value(&mut self, mut additions: Additions<'t>) -> Result<()> {
        let deeper = additions.iter().filter(|addition| !addition.names.is_empty()).count();
        if deeper == additions.len() {
            self.nested(b"{", b"}", |list| list.members(additions))
        } else if deeper > 0 {
            Err(fault(Fault::ArrayAndObject))
        } else if additions.iter().all(|addition| addition.appends) {
            self.nested(b"[", b"]", |list| list.elements(additions))
        } else {
            let only = additions.pop().filter(|_| additions.is_empty());
            self.put(only.ok_or(Error::Internal("two edits create one member"))?.text)
        }
    }

    fn nested(
        &mut self,
        opener: &'static [u8],
        closer: &'static [u8],
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.put(opener)?;
        self.is_empty = true;
        fill(self)?;
        self.put(closer)
    }
}
