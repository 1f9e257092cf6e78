//! What a search finds.

use super::query::NodeId;
use crate::error::Result;
use crate::json::text;
use crate::work::Work;
use std::ops::Range;

/// A value in the document.
#[derive(Clone, Debug)]
pub struct Value<'a> {
    /// Its node, if the pass for pointers found it.
    pub(super) node: Option<NodeId>,
    /// Its first byte, which tells its type.
    pub kind: u8,
    /// For the root, without its opening bracket.
    pub span: Range<usize>,
    pub text: &'a [u8],
    /// Where its name begins, or for an element the value.
    pub start: usize,
}

/// Where a member or an element is that has been chosen. There may be millions, so it is small.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    start: u32,
    at: u32,
}

impl Record {
    /// The first member of an object, if its name is empty and it has no whitespace.
    pub const NAMELESS: Self = Self { start: 0, at: br#""":"#.len() as u32 };

    /// Its name begins at `start`, and its value at `at`. `None` if that is too far into the text.
    pub fn new(start: usize, at: usize) -> Option<Self> {
        Some(Self { start: start.try_into().ok()?, at: at.try_into().ok()? })
    }

    /// Where its name begins, or for an element the value.
    pub fn start(self) -> usize {
        self.start as usize
    }

    /// Where its value begins.
    pub fn at(self) -> usize {
        self.at as usize
    }
}

/// How far the names of a path lead from one selected value.
pub enum Reach<'a> {
    Found(Value<'a>),
    /// The last value on the way, and how many names lead to it.
    Short(Value<'a>, usize),
}

impl<'a> Reach<'a> {
    pub fn found(self) -> Option<Value<'a>> {
        if let Self::Found(value) = self { Some(value) } else { None }
    }

    /// The last value that was reached.
    pub fn value(&self) -> &Value<'a> {
        let (Self::Found(value) | Self::Short(value, _)) = self;
        value
    }
}

/// Most values that are tested are integers or plain strings, which need no parser.
#[inline]
pub(super) fn is_json(value: &[u8], work: &Work) -> Result<bool> {
    let is_simple = match value {
        [b'1'..=b'9', rest @ ..] if rest.len() < 18 && rest.iter().all(u8::is_ascii_digit) => true,
        [b'"', inner @ .., b'"'] if inner.len() < 64 && inner.iter().all(is_plain) => true,
        b"0" | b"true" | b"false" | b"null" => true,
        _ => false,
    };
    // The parser's price also covers decoding such a value.
    Ok(is_simple || text::fault(value, work)?.is_none())
}

#[inline]
pub(super) fn is_plain(byte: &u8) -> bool {
    matches!(byte, b' '..=0x7F) && !matches!(byte, b'"' | b'\\')
}
