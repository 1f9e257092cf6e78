//! Changes to an object's text, kept as a list until the result is copied, once.

use crate::error::Result;
use crate::json::text::slice;
use std::borrow::Cow;
use std::ops::Range;

/// What stands in place of each range of a document's body. The ranges don't overlap.
#[derive(Debug, Default)]
pub struct Rewrite<'a>(Vec<(Range<usize>, Cow<'a, [u8]>)>);

impl<'a> Rewrite<'a> {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'a, [u8]>>) {
        self.0.push((range, text.into()));
    }

    /// Several at one place keep their order.
    pub fn insert(&mut self, at: usize, text: impl Into<Cow<'a, [u8]>>) {
        self.replace(at..at, text);
    }

    pub fn cut(&mut self, range: Range<usize>) {
        self.replace(range, b"");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The changed `body`, as pieces to be joined.
    pub fn pieces<'p>(&'p mut self, body: &'p [u8]) -> Result<Vec<&'p [u8]>> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let mut pieces = Vec::with_capacity(2 * self.0.len() + 2);
        let mut kept_from = 0;
        for (range, text) in &self.0 {
            pieces.extend([slice(body, kept_from..range.start)?, text]);
            kept_from = range.end;
        }
        pieces.push(slice(body, kept_from..)?);
        Ok(pieces)
    }
}
