//! The moves through a document from which every search is made, each of which charges for itself.
//! A move gives `None` if the text ends too soon, or if the work has run out.

use super::grammar::List;
use super::lists::{self, Stop};
use super::members::{MemberFinder, Wanted};
use crate::json::escapes;
use crate::json::text::{is_space, next_token, string_end_counting};
use crate::work::{Work, price};
use fearless_simd::{Level, dispatch};

pub struct Scanner<'a> {
    level: Level,
    pub text: &'a [u8],
    work: &'a Work,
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
    pub fn new(level: Level, text: &'a [u8], work: &'a Work) -> Self {
        Self { level, text, work, square_excess: 0 }
    }

    /// The first byte from `at` on that isn't whitespace, and its offset.
    #[inline]
    fn token(&self, at: usize) -> Option<(usize, u8)> {
        let found = next_token(self.text, at);
        let passed = found.map_or(self.text.len().saturating_sub(at), |(offset, _)| offset - at);
        self.work.afford(price::MOVE + passed).and(found)
    }

    /// Whether it has passed as many `[` as `]`.
    #[inline]
    pub fn is_balanced(&self) -> bool {
        self.square_excess == 0
    }

    /// Whether the root value, which ends at `end`, is balanced and is all that the text has.
    pub fn is_done(&self, end: usize) -> bool {
        self.is_balanced() && self.token(end).is_none() && !self.work.is_exhausted()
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
        Some(match self.token(at)? {
            (closer, mark @ (b'}' | b']')) => self.closed(closer, mark),
            _ => Progress::Before(at),
        })
    }

    /// Steps over the comma or the bracket that follows a value which ends at `end`.
    #[inline]
    pub fn after(&mut self, end: usize) -> Option<Progress> {
        Some(match self.token(end)? {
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
        let (value, first) = self.token(at)?;
        (!matches!(first, b',' | b':' | b'}' | b']')).then_some(value)
    }

    /// The same for the member whose name ends at this `quote`. Also `None` without a colon.
    #[inline]
    pub fn value_of_member(&self, quote: usize) -> Option<usize> {
        let (colon, b':') = self.token(quote + 1)? else { return None };
        self.value_from(colon + 1)
    }

    /// Steps over the value at `at` without checking it, and gives its end.
    #[inline]
    pub fn skip(&mut self, at: usize) -> Option<usize> {
        match *self.text.get(at)? {
            b'"' => self.string_end(at + 1),
            opener @ (b'{' | b'[') => {
                self.square_excess += isize::from(opener == b'[');
                Some(self.run_out(at + 1)? + 1)
            }
            _ => {
                let len = self.text.get(at..)?.iter().take_while(|byte| !ends_atom(byte)).count();
                self.work.afford(price::MOVE + len)?;
                Some(at + len).filter(|&end| end < self.text.len())
            }
        }
    }

    /// The end of the string that `at` is in.
    #[inline]
    fn string_end(&self, at: usize) -> Option<usize> {
        let mut escapes = 0;
        let end = string_end_counting(self.text, at, &mut escapes);
        let passed = end.unwrap_or(self.text.len()).saturating_sub(at);
        self.work.afford(price::MOVE + passed + price::ESCAPE * escapes).and(end)
    }

    /// Where the value of the member that begins at `start` does. Also `None` if its name is invalid.
    #[inline]
    pub fn past_name(&self, start: usize) -> Option<usize> {
        self.text.get(start).filter(|&&first| first == b'"')?;
        let quote = self.string_end(start + 1)? - 1;
        escapes::last_bytes(self.text.get(start + 1..quote)?)?;
        self.value_of_member(quote)
    }

    /// [`Self::run`] through an object, which stops where `wanted` does.
    #[inline]
    pub fn run_to_member<W: Wanted>(
        &mut self,
        at: usize,
        wanted: W,
    ) -> Option<(Stop<W::Found>, W)> {
        let (stop, finder) = self.run(at, MemberFinder::new(self.text, wanted, self.work))?;
        Some((stop, finder.wanted))
    }

    /// Runs from `at`, where a member or an element must come next, to where `list` stops or to the
    /// closing bracket. Also `None` if the list is malformed.
    #[inline]
    pub fn run<L: List>(&mut self, at: usize, mut list: L) -> Option<(Stop<L::Found>, L)> {
        let (text, work) = (self.text, self.work);
        let (stop, list) = dispatch!(self.level, simd => lists::run(simd, text, at, &mut list, work).map(|stop| (stop, list)))?;
        self.square_excess += stop.square_excess;
        Some((stop, list))
    }

    /// The bracket that closes the list which `at` is in.
    pub fn run_out(&mut self, at: usize) -> Option<usize> {
        let (text, work) = (self.text, self.work);
        let stop = dispatch!(self.level, simd => lists::run_out(simd, text, at, work))?;
        self.square_excess += stop.square_excess;
        Some(stop.at)
    }
}

fn ends_atom(byte: &u8) -> bool {
    is_space(byte) || matches!(byte, b',' | b':' | b'"' | b'{' | b'}' | b'[' | b']')
}
