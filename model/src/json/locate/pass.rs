//! The pass over a document. It recurses only as deep as a pointer is long.

use super::grammar::{Elements, List};
use super::lists::{self, Stop};
use super::members::Members;
use super::query::{NodeId, Query, ROOT};
use crate::json::document::Document;
use crate::json::text::{fault, is_space, next_token, string_end};
use fearless_simd::{Level, dispatch};
use std::ops::Range;

/// What the pass has learnt of one node of the query.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    /// Empty if the value is missing.
    pub value: Range<usize>,
    /// Where its name begins, or for an element the value.
    pub start: usize,
    /// Where its name occurs again.
    pub repeated_at: Option<usize>,
    /// It is an object or an array whose own punctuation is wrong.
    pub malformed: bool,
}

/// One sighting per node. Each function of the pass gives `None` if the text doesn't balance.
pub fn sightings(level: Level, query: &Query, document: Document<'_>) -> Vec<Sighting> {
    let sightings = vec![Sighting::default(); query.nodes.len()];
    let mut pass = Pass { level, text: document.body, query, sightings, square_excess: 0 };
    let end = match document.opener() {
        Some(opener) => pass.list(ROOT, opener, 0),
        None => fault(document.body).is_none().then_some(document.body.len()),
    };
    let end = end.filter(|&end| pass.square_excess == 0 && next_token(pass.text, end).is_none());
    if let Some(root) = pass.sightings.get_mut(ROOT) {
        root.value = 0..end.unwrap_or(0);
        root.malformed |= end.is_none();
    }
    pass.sightings
}

struct Pass<'a> {
    level: Level,
    text: &'a [u8],
    query: &'a Query,
    sightings: Vec<Sighting>,
    /// Depth is counted over both kinds of bracket, so this tells a `[` that a `}` closes.
    square_excess: isize,
}

/// How far a list has been read.
enum Progress {
    /// A member or an element comes next.
    Before(usize),
    /// This is the closing bracket.
    Closed(usize),
    /// A fault lies somewhere after this.
    Malformed(usize),
}

impl Pass<'_> {
    /// Steps over the value at `at`, and gives its end.
    fn value(&mut self, node: Option<NodeId>, at: usize) -> Option<usize> {
        match *self.text.get(at)? {
            b'"' => string_end(self.text, at + 1),
            opener @ (b'{' | b'[') => match node.filter(|&node| self.is_entered(node)) {
                Some(node) => self.list(node, opener, at + 1),
                None => {
                    self.square_excess += isize::from(opener == b'[');
                    Some(self.run_out(at + 1)? + 1)
                }
            },
            _ => Some(at + self.text.get(at..)?.iter().position(ends_atom)?),
        }
    }

    fn is_entered(&self, node: NodeId) -> bool {
        self.query.nodes.get(node).is_some_and(|node| node.entered)
    }

    /// Reads the list that goes on at `at`, after its `opener`, and gives its end.
    fn list(&mut self, node: NodeId, opener: u8, at: usize) -> Option<usize> {
        self.square_excess += isize::from(opener == b'[');
        let mut progress = match next_token(self.text, at)? {
            (closer, b'}' | b']') => self.closed(closer),
            _ => Progress::Before(at),
        };
        let mut elements = self.query.nodes.get(node)?.elements.iter();
        let mut next_index = 0;
        let (closer, sound) = loop {
            progress = match progress {
                Progress::Before(at) if opener == b'{' => self.next_member(node, at)?,
                Progress::Before(at) => self.next_element(elements.next(), &mut next_index, at)?,
                // In ASCII each closing bracket stands two after its opening one.
                Progress::Closed(at) => break (at, self.text.get(at) == Some(&(opener + 2))),
                Progress::Malformed(after) => break (self.run_out(after)?, false),
            };
        };
        self.sightings.get_mut(node)?.malformed = !sound;
        Some(closer + 1)
    }

    fn next_member(&mut self, parent: NodeId, at: usize) -> Option<Progress> {
        let (quote, member) = match self.run(at, Members::of(self.text, self.query, parent)?) {
            None => return Some(Progress::Malformed(at)),
            Some(Stop { at, found: None, .. }) => return Some(Progress::Closed(at)),
            Some(Stop { at, found: Some(member), .. }) => (at, member),
        };
        let (colon, mark) = next_token(self.text, quote + 1)?;
        match next_token(self.text, colon + 1) {
            Some((value, first)) if mark == b':' && !b",:}]".contains(&first) => {
                self.sight(member.node, member.start, value)
            }
            _ => Some(Progress::Malformed(colon)),
        }
    }

    fn next_element(
        &mut self,
        wanted: Option<&(usize, NodeId)>,
        next_index: &mut usize,
        at: usize,
    ) -> Option<Progress> {
        let to_skip = wanted.map_or(usize::MAX, |(index, _)| index - *next_index);
        match self.run(at, Elements(to_skip)) {
            None => Some(Progress::Malformed(at)),
            Some(Stop { at, found: None, .. }) => Some(Progress::Closed(at)),
            Some(Stop { at, found: Some(()), .. }) => {
                let &(index, node) = wanted?;
                *next_index = index + 1;
                self.sight(node, at, at)
            }
        }
    }

    /// Notes the value at `at`, and steps over it and what follows it.
    fn sight(&mut self, node: NodeId, start: usize, at: usize) -> Option<Progress> {
        let first = self.sightings.get(node)?.value.is_empty();
        let end = self.value(first.then_some(node), at)?;
        let sighting = self.sightings.get_mut(node)?;
        if first {
            (sighting.start, sighting.value) = (start, at..end);
        } else {
            sighting.repeated_at.get_or_insert(start);
        }
        Some(match next_token(self.text, end)? {
            (comma, b',') => Progress::Before(comma + 1),
            (closer, b'}' | b']') => self.closed(closer),
            _ => Progress::Malformed(end),
        })
    }

    fn closed(&mut self, closer: usize) -> Progress {
        self.square_excess -= isize::from(self.text.get(closer) == Some(&b']'));
        Progress::Closed(closer)
    }

    fn run<L: List>(&mut self, at: usize, list: L) -> Option<Stop<L::Found>> {
        let text = self.text;
        let stop = dispatch!(self.level, simd => lists::run(simd, text, at, list))?;
        self.square_excess += stop.square_excess;
        Some(stop)
    }

    /// The bracket that closes the list which `at` is in.
    fn run_out(&mut self, at: usize) -> Option<usize> {
        let text = self.text;
        let stop = dispatch!(self.level, simd => lists::run_out(simd, text, at))?;
        self.square_excess += stop.square_excess;
        Some(stop.at)
    }
}

fn ends_atom(byte: &u8) -> bool {
    is_space(byte) || matches!(byte, b',' | b':' | b'"' | b'{' | b'}' | b'[' | b']')
}
