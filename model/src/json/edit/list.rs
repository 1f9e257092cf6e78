//! Removes members and elements from one list and adds others, with the right commas.

use super::{Action, Edit, fault, sum};
use crate::error::{Error, Fault, Result};
use crate::json::locate::Value;
use crate::json::number::Decimal;
use crate::json::rewrite::Rewrite;
use crate::json::text::{next_token, slice, trim_end};
use std::borrow::Cow;
use std::cmp::Reverse;

/// An edit that creates its target, and how many of its tokens are dealt with.
pub type Creation<'e, 'a> = (&'e Edit<'a>, usize);

/// What an object or an array loses and gains. The two are settled together, for their commas.
#[derive(Default)]
pub struct ListChange<'e, 'a, 'd> {
    pub closer: usize,
    pub removed: Vec<Value<'d>>,
    pub new_members: Vec<Creation<'e, 'a>>,
    pub new_elements: Vec<&'a [u8]>,
}

impl<'a> ListChange<'_, 'a, '_> {
    /// Nothing before `floor` is kept.
    pub fn write(mut self, body: &[u8], floor: usize, rewrite: &mut Rewrite<'a>) -> Result<()> {
        // The end of the token before `at`, and its last byte.
        let token_before = |at: usize| {
            let before = trim_end(slice(body, floor..at)?);
            Ok((floor + before.len(), before.last().copied()))
        };
        let (end, last_byte) = token_before(self.closer)?;
        let mut is_empty = matches!(last_byte, None | Some(b'{' | b'['));
        let mut kept_end = end;
        self.removed.sort_by_key(|value| Reverse(value.start));
        for Value { span, start, .. } in self.removed {
            if span.end != kept_end {
                let next = next_token(body, span.end).and_then(|(at, _)| next_token(body, at + 1));
                rewrite.cut(start..next.ok_or(Error::Internal("no member follows a comma"))?.0);
            } else if let (after_comma, Some(b',')) = token_before(start)? {
                kept_end = token_before(after_comma - 1)?.0;
                rewrite.cut(kept_end..span.end);
            } else {
                is_empty = true;
                rewrite.cut(start..span.end);
            }
        }
        let mut additions = Additions { rewrite, at: end, is_empty };
        self.new_elements.into_iter().for_each(|text| additions.item(text));
        additions.members(&self.new_members)
    }
}

/// Writes new members and elements at one place.
struct Additions<'r, 'a> {
    rewrite: &'r mut Rewrite<'a>,
    at: usize,
    /// Whether the innermost list has nothing in it yet.
    is_empty: bool,
}

impl<'a> Additions<'_, 'a> {
    fn put(&mut self, text: impl Into<Cow<'a, [u8]>>) {
        self.rewrite.insert(self.at, text);
    }

    /// Begins a member or an element with `text`.
    fn item(&mut self, text: impl Into<Cow<'a, [u8]>>) {
        if !std::mem::take(&mut self.is_empty) {
            self.put(b",");
        }
        self.put(text);
    }

    fn members(&mut self, creations: &[Creation<'_, 'a>]) -> Result<()> {
        fn name<'e>(&(edit, depth): &Creation<'e, '_>) -> Option<&'e [u8]> {
            edit.pointer.tokens().nth(depth)
        }
        let mut rest = creations.to_vec();
        while let Some(first) = rest.first().and_then(name) {
            let same = rest.extract_if(.., |creation| name(creation) == Some(first));
            let inner: Vec<_> = same.map(|(edit, depth)| (edit, depth + 1)).collect();
            let quoted = str::from_utf8(first).ok().and_then(|name| serde_json::to_vec(name).ok());
            self.item(quoted.ok_or(Error::Internal("a pointer isn't UTF-8"))?);
            self.put(b":");
            match inner.iter().filter(|creation| name(creation).is_some()).count() {
                0 => self.value(&inner)?,
                deeper if deeper == inner.len() => {
                    self.list(b"{", b"}", |to| to.members(&inner))?
                }
                _ => return Err(fault(Fault::ArrayAndObject)),
            }
        }
        Ok(())
    }

    /// The value of a new member: that of one `PUT` or `INCR`, or an array of all its `APPEND`s.
    fn value(&mut self, creations: &[Creation<'_, 'a>]) -> Result<()> {
        let actions = creations.iter().map(|(edit, _)| &edit.action);
        match actions.clone().next() {
            Some(Action::Put(text)) => self.put(*text),
            Some(Action::Incr(addend)) => self.put(sum(&Decimal::Small(0), addend)?),
            _ => self.list(b"[", b"]", |to| {
                for action in actions {
                    let Action::Append(text) = action else {
                        return Err(Error::Internal("two edits create one member"));
                    };
                    to.item(*text);
                }
                Ok(())
            })?,
        }
        Ok(())
    }

    fn list(
        &mut self,
        opener: &'static [u8],
        closer: &'static [u8],
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.put(opener);
        self.is_empty = true;
        fill(self)?;
        self.put(closer);
        Ok(())
    }
}
