//! The pass that finds all the pointers of a query, and applies its filters. It recurses only as deep as a pointer is long.

use super::grammar::Elements;
use super::lists::Stop;
use super::lookup::Lookup;
use super::query::{Children, NodeId, Query, ROOT};
use super::scanner::{Progress, Scanner};
use super::shared::{self, Passing};
use crate::json::document::Document;
use crate::json::text::fault;
use crate::work::Work;
use fearless_simd::Level;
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

/// One sighting per node, and what passed the filters of each node that has some. Each function of the pass gives `None` if the text doesn't balance.
pub fn sightings(
    level: Level,
    query: &Query,
    document: Document<'_>,
    work: &Work,
) -> (Vec<Sighting>, Vec<(NodeId, Vec<Passing>)>) {
    let sightings = vec![Sighting::default(); query.nodes.len()];
    let lookup = Lookup { level, text: document.body, work };
    let mut pass = Pass { scanner: lookup.scanner(), lookup, query, sightings, sifted: Vec::new() };
    let end = match document.opener() {
        Some(opener) => pass.list(ROOT, opener, 0),
        None => (fault(document.body, work) == Ok(None)).then_some(document.body.len()),
    };
    let end = end.filter(|&end| pass.scanner.is_done(end));
    if let Some(root) = pass.sightings.get_mut(ROOT) {
        root.value = 0..end.unwrap_or(0);
        root.malformed |= end.is_none();
    }
    (pass.sightings, pass.sifted)
}

struct Pass<'a> {
    scanner: Scanner<'a>,
    query: &'a Query,
    sightings: Vec<Sighting>,
    lookup: Lookup<'a, 'a>,
    sifted: Vec<(NodeId, Vec<Passing>)>,
}

impl Pass<'_> {
    /// Steps over the value at `at`, and gives its end.
    fn value(&mut self, node: Option<NodeId>, at: usize) -> Option<usize> {
        let entered = |&node: &NodeId| self.query.nodes.get(node).is_some_and(|node| node.entered);
        match (node.filter(entered), *self.scanner.text.get(at)?) {
            (Some(node), opener @ (b'{' | b'[')) => self.list(node, opener, at + 1),
            _ => self.scanner.skip(at),
        }
    }

    /// Reads the list that goes on at `at`, after its `opener`, and gives its end.
    fn list(&mut self, node: NodeId, opener: u8, at: usize) -> Option<usize> {
        let mut progress = self.scanner.enter(opener, at)?;
        let own = self.query.nodes.get(node)?;
        if let (Progress::Before(first), false) =
            (progress, own.filters.is_empty() || self.query.sifts_late)
        {
            let (passing, checked_to) = shared::sift(self.query, own, opener, first, self.lookup);
            self.sifted.push((node, passing));
            if own.children.is_empty() {
                progress = Progress::Before(checked_to);
            }
        }
        let mut elements = own.elements.iter();
        let mut next_index = 0;
        let (closer, sound) = loop {
            progress = match progress {
                Progress::Before(at) if opener == b'{' => self.next_member(node, at)?,
                Progress::Before(at) => self.next_element(elements.next(), &mut next_index, at)?,
                Progress::Closed(at) => break (at, self.scanner.closes(opener, at)),
                Progress::Malformed(after) => break (self.scanner.run_out(after)?, false),
            };
        };
        self.sightings.get_mut(node)?.malformed = !sound;
        Some(closer + 1)
    }

    fn next_member(&mut self, parent: NodeId, at: usize) -> Option<Progress> {
        let wanted = Children::of(self.query, parent);
        let (quote, (node, start)) = match self.scanner.run_to_member(at, wanted) {
            None => return Some(Progress::Malformed(at)),
            Some((Stop { at, found: None, .. }, _)) => return Some(Progress::Closed(at)),
            Some((Stop { at, found: Some(member), .. }, _)) => (at, member),
        };
        match self.scanner.value_of_member(quote) {
            Some(value) => self.sight(node, start, value),
            None => Some(Progress::Malformed(quote + 1)),
        }
    }

    fn next_element(
        &mut self,
        wanted: Option<&(usize, NodeId)>,
        next_index: &mut usize,
        at: usize,
    ) -> Option<Progress> {
        let to_skip = wanted.map_or(usize::MAX, |(index, _)| index - *next_index);
        match self.scanner.run(at, Elements(to_skip)) {
            None => Some(Progress::Malformed(at)),
            Some((Stop { at, found: None, .. }, _)) => Some(Progress::Closed(at)),
            Some((Stop { at, found: Some(()), .. }, _)) => {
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
        self.scanner.after(end)
    }
}
