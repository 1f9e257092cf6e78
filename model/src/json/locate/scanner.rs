//! The moves through a document from which every search is made. Each gives `None` if the text ends
//! too soon.

use super::grammar::List;
use super::lists::{self, Stop};
use crate::json::text::{is_space, next_token, string_end};
use fearless_simd::{Level, dispatch};

pub struct Scanner<'a> {
    level: Level,
    pub text: &'a [u8],
    /// How many more `[` than `]` it has passed. Depth is counted over both kinds of bracket, so
    /// this is what tells a `[` that a `}` closes.
    square_excess: isize,
}

/// How far a list has been read.
#[derive(Clone, Copy)]
pub enum Progress {
    /// A member or an element comes next.
    Before(usize),
    /// This is the closing bracket.
    Closed(usize),
    /// A fault lies somewhere after this.
    Malformed(usize),
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(level: Level, text: &'a [u8]) -> Self {
        Self { level, text, square_excess: 0 }
    }

    /// Whether it has passed as many `[` as `]`.
    #[inline]
    pub fn is_balanced(&self) -> bool {
        self.square_excess == 0
    }

    /// Whether the root value, which ends at `end`, is balanced and is all that the text has.
    pub fn is_done(&self, end: usize) -> bool {
        self.is_balanced() && next_token(self.text, end).is_none()
    }

    /// Whether the bracket at `at` is of the kind that closes `opener`.
    #[inline]
    pub fn closes(&self, opener: u8, at: usize) -> bool {
        // In ASCII each closing bracket stands two after its opening one.
        self.text.get(at) == Some(&(opener + 2))
    }

    /// Begins the list that goes on at `at`, after its `opener`.
    #[inline]
    pub fn enter(&mut self, opener: u8, at: usize) -> Option<Progress> {
        self.square_excess += isize::from(opener == b'[');
        Some(match next_token(self.text, at)? {
            (closer, mark @ (b'}' | b']')) => self.closed(closer, mark),
            _ => Progress::Before(at),
        })
    }

    /// Steps over the comma or the bracket that follows a value which ends at `end`.
    #[inline]
    pub fn after(&mut self, end: usize) -> Option<Progress> {
        Some(match next_token(self.text, end)? {
            (comma, b',') => Progress::Before(comma + 1),
            (closer, mark @ (b'}' | b']')) => self.closed(closer, mark),
            _ => Progress::Malformed(end),
        })
    }

    #[inline]
    fn closed(&mut self, closer: usize, mark: u8) -> Progress {
        self.square_excess -= isize::from(mark == b']');
        Progress::Closed(closer)
    }

    /// Where the value begins that comes next from `at`. Also `None` if a mark comes instead.
    #[inline]
    pub fn value_from(&self, at: usize) -> Option<usize> {
        let (value, first) = next_token(self.text, at)?;
        (!matches!(first, b',' | b':' | b'}' | b']')).then_some(value)
    }

    /// The same for the member whose name ends at this `quote`. Also `None` without a colon.
    #[inline]
    pub fn value_of_member(&self, quote: usize) -> Option<usize> {
        let (colon, b':') = next_token(self.text, quote + 1)? else { return None };
        self.value_from(colon + 1)
    }

    /// Steps over the value at `at` without checking it, and gives its end.
    #[inline]
    pub fn skip(&mut self, at: usize) -> Option<usize> {
        match *self.text.get(at)? {
            b'"' => string_end(self.text, at + 1),
            opener @ (b'{' | b'[') => {
                self.square_excess += isize::from(opener == b'[');
                Some(self.run_out(at + 1)? + 1)
            }
            _ => Some(at + self.text.get(at..)?.iter().position(ends_atom)?),
        }
    }

    /// Runs from `at`, where a member or an element must come next, to where `list` stops or to the
    /// closing bracket. Also `None` if the list is malformed.
    #[inline]
    pub fn run<L: List>(&mut self, at: usize, mut list: L) -> Option<(Stop<L::Found>, L)> {
        let text = self.text;
        let (stop, list) = dispatch!(self.level, simd => lists::run(simd, text, at, &mut list).map(|stop| (stop, list)))?;
        self.square_excess += stop.square_excess;
        Some((stop, list))
    }

    /// The bracket that closes the list which `at` is in.
    pub fn run_out(&mut self, at: usize) -> Option<usize> {
        let text = self.text;
        let stop = dispatch!(self.level, simd => lists::run_out(simd, text, at))?;
        self.square_excess += stop.square_excess;
        Some(stop.at)
    }
}

fn ends_atom(byte: &u8) -> bool {
    is_space(byte) || matches!(byte, b',' | b':' | b'"' | b'{' | b'}' | b'[' | b']')
}
