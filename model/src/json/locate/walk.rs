//! Walks a document for one path that has a selection.
//!
//! It gives one selected value at a time and remembers only the lists that it is in, so its memory
//! doesn't grow with the number of matches.

use super::grammar::Elements;
use super::lists::Stop;
use super::lookup::{Halt, Item, Lookup, OneName, from_start};
use super::scanner::{Progress, Scanner};
use super::sifter::{Sifted, Sifter};
use super::value::{Reach, Record};
use crate::json::document::Document;
use crate::json::path::{Filter, Name, Selection, Selector};
use crate::json::text;
use crate::work::price;
use smallvec::SmallVec;

pub struct Walk<'w, 'a> {
    /// The selectors that it has to follow, and the names after them.
    parts: (&'w [Selector], &'w [Selector]),
    only_first: bool,
    /// It began inside a list, whose punctuation and all around it have been checked.
    is_inner: bool,
    /// Whether all of a value that is found is checked, or of an array only the punctuation.
    whole: bool,
    lookup: Lookup<'w, 'a>,
    scanner: Scanner<'w>,
    /// The lists that it is in, one for each selector so far.
    lists: SmallVec<[OpenList<'w>; 4]>,
    place: Place<'a>,
    /// No more values are wanted, and what is left is only checked.
    pub stopped: bool,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Start(Document<'a>),
    /// At an item that the innermost list's selector has taken.
    At(Item),
    /// In the innermost list.
    In(Progress),
    End,
}

struct OpenList<'w> {
    opener: u8,
    takes: Takes<'w>,
}

/// Which of the items to come a selector takes.
enum Takes<'w> {
    Nothing,
    /// After it has been found, the rest of the object is searched for a second one.
    Name {
        name: &'w Name,
        found: bool,
    },
    Range {
        skip: usize,
        len: usize,
    },
    Passing(Box<Sifter<'w>>),
    /// These are known to pass the filter. The items from the offset on are yet to be looked at.
    Known(&'w [Record], Option<(usize, &'w Filter)>),
}

impl<'w, 'a: 'w> Walk<'w, 'a> {
    pub fn new(
        selection: &'w Selection,
        whole: bool,
        document: Document<'a>,
        lookup: Lookup<'w, 'a>,
    ) -> Self {
        let (scanner, place) = (lookup.scanner(), Place::Start(document));
        let (parts, only_first, lists) = (selection.parts(), selection.first, SmallVec::new());
        Self {
            parts,
            only_first,
            is_inner: false,
            whole,
            lookup,
            scanner,
            lists,
            place,
            stopped: false,
        }
    }

    /// For a selection whose leading filter has been applied to a list with this `opener`, up to `rest`.
    pub fn over(
        selection: &'w Selection,
        (opener, records, rest): (u8, &'w [Record], Option<usize>),
        whole: bool,
        lookup: Lookup<'w, 'a>,
    ) -> Self {
        let parts = selection.after_leading();
        let filter =
            if let [Selector::Filter(filter), ..] = parts.0 { Some(&**filter) } else { None };
        let mut walk = Self::new(selection, whole, Document::EMPTY, lookup);
        walk.lists.push(OpenList { opener, takes: Takes::Known(records, rest.zip(filter)) });
        Self { parts, is_inner: true, place: Place::In(Progress::Before(0)), ..walk }
    }

    /// How far the path's names lead from the next selected value. Nothing follows an error.
    pub fn next(&mut self) -> Result<Option<Reach<'a>>, Halt> {
        loop {
            self.place = match std::mem::replace(&mut self.place, Place::End) {
                Place::Start(document) => self.start(document)?,
                Place::At(item) => match self.parts.0.get(self.lists.len()) {
                    Some(selector) => self.descend(selector, item.at)?,
                    None => return self.select(item).map(Some),
                },
                Place::In(Progress::Before(at)) => self.take_next(at)?,
                Place::In(Progress::Closed(at)) => self.close(at)?,
                Place::In(Progress::Malformed(_)) => return Err(Halt::Invalid),
                Place::End => return Ok(None),
            };
        }
    }

    fn start(&mut self, document: Document<'a>) -> Result<Place<'a>, Halt> {
        // Its runs are charged only when they end.
        if self.lookup.work.require(document.size()).is_err() {
            return Err(Halt::TooMuchWork);
        }
        match document.opener().zip(self.parts.0.first()) {
            Some((opener, selector)) => self.enter(selector, opener, 0),
            None if text::fault(document.body, self.lookup.work) == Ok(None) => Ok(Place::End),
            None => Err(Halt::Invalid),
        }
    }

    fn descend(&mut self, selector: &'w Selector, at: usize) -> Result<Place<'a>, Halt> {
        match self.lookup.text.get(at) {
            Some(&opener @ (b'{' | b'[')) => self.enter(selector, opener, at + 1),
            _ => self.scanner.skip(at).map_or(Err(Halt::Invalid), |end| self.after(end)),
        }
    }

    /// Begins the list that goes on at `inner`, after its `opener`.
    fn enter(
        &mut self,
        selector: &'w Selector,
        opener: u8,
        inner: usize,
    ) -> Result<Place<'a>, Halt> {
        // Only what counts from the end needs the length.
        let len = |counts_back: bool| match counts_back {
            true => self.lookup.count(inner).map(|(len, _)| len),
            false => Ok(usize::MAX),
        };
        let takes = match (selector, opener) {
            (Selector::Filter(filter), _) => self.passing(filter)?,
            (Selector::All, _) => Takes::Range { skip: 0, len: usize::MAX },
            (Selector::Name(name), b'{') => Takes::Name { name, found: false },
            (&Selector::Index(index), b'[') => from_start(index, len(index < 0)?)
                .map_or(Takes::Nothing, |skip| Takes::Range { skip, len: 1 }),
            (&Selector::Slice(start, end), b'[') => {
                let len = len(start.into_iter().chain(end).any(|bound| bound < 0))?;
                let bound = |bound| from_start(bound, len).unwrap_or(0);
                let skip = start.map_or(0, bound);
                Takes::Range { skip, len: end.map_or(len, bound).saturating_sub(skip) }
            }
            _ => Takes::Nothing,
        };
        self.lists.push(OpenList { opener, takes });
        self.scanner.enter(opener, inner).map(Place::In).ok_or(Halt::Invalid)
    }

    fn passing(&self, filter: &'w Filter) -> Result<Takes<'w>, Halt> {
        self.lookup.work.afford(price::SIFTER).ok_or(Halt::TooMuchWork)?;
        Ok(Takes::Passing(Sifter::new([filter]).into()))
    }

    /// Goes on from `at`, where an item begins, to the next one that the innermost list takes.
    fn take_next(&mut self, mut at: usize) -> Result<Place<'a>, Halt> {
        if self.stopped && self.is_inner && self.lists.len() == 1 {
            return Ok(Place::End);
        }
        let OpenList { opener, takes } = self.lists.last_mut().ok_or(Halt::Invalid)?;
        let opener = *opener;
        match takes {
            Takes::Name { name, found } => {
                let (name, found_before) = (*name, std::mem::replace(found, true));
                self.find_member(Some(name), found_before, at)
            }
            Takes::Passing(sifter) if !self.stopped => {
                Ok(match sifter.next(opener, &mut at, &mut self.scanner, &self.lookup)? {
                    Sifted::Passing(item, _) => Place::At(item),
                    Sifted::End(progress) => Place::In(progress),
                })
            }
            Takes::Known(records, rest) => Ok(match (records.split_off_first(), *rest) {
                (Some(&record), _) => Place::At(record.into()),
                (None, Some((rest, filter))) => {
                    *takes = Takes::Passing(Sifter::new([filter]).into());
                    Place::In(Progress::Before(rest))
                }
                (None, None) => Place::End,
            }),
            Takes::Range { skip, len: len @ 1.. } if !self.stopped => {
                *len -= 1;
                match std::mem::take(skip) {
                    0 => self.lookup.item(opener, at).map(Place::At),
                    skip => self.find_element(skip, at),
                }
            }
            _ if opener == b'{' => self.find_member(None, false, at),
            _ => self.find_element(usize::MAX, at),
        }
    }

    fn find_member(
        &mut self,
        name: Option<&Name>,
        found_before: bool,
        at: usize,
    ) -> Result<Place<'a>, Halt> {
        match self.scanner.run_to_member(at, OneName::next(name)).ok_or(Halt::Invalid)?.0 {
            Stop { at, found: None, .. } => Ok(Place::In(Progress::Closed(at))),
            Stop { found: Some(start), .. } if found_before => Err(Halt::Repeated(start)),
            Stop { at: quote, found: Some(start), .. } => Ok(Place::At(Item {
                start,
                at: self.scanner.value_of_member(quote).ok_or(Halt::Invalid)?,
            })),
        }
    }

    fn find_element(&mut self, skip: usize, at: usize) -> Result<Place<'a>, Halt> {
        Ok(match self.scanner.run(at, Elements(skip)).ok_or(Halt::Invalid)?.0 {
            Stop { at, found: None, .. } => Place::In(Progress::Closed(at)),
            Stop { at, found: Some(()), .. } => Place::At(Item { start: at, at }),
        })
    }

    fn select(&mut self, item: Item) -> Result<Reach<'a>, Halt> {
        let (reach, end) = self.lookup.follow(self.parts.1, item)?;
        self.lookup.check_found(&reach, self.whole)?;
        self.stopped |= self.only_first;
        self.place = self.after(end)?;
        Ok(reach)
    }

    fn close(&mut self, closer: usize) -> Result<Place<'a>, Halt> {
        match self.lists.pop() {
            _ if self.is_inner && self.lists.is_empty() => Ok(Place::End),
            Some(list) if !self.scanner.closes(list.opener, closer) => Err(Halt::Invalid),
            _ if !self.lists.is_empty() => self.after(closer + 1),
            _ => self.scanner.is_done(closer + 1).then_some(Place::End).ok_or(Halt::Invalid),
        }
    }

    fn after(&mut self, end: usize) -> Result<Place<'a>, Halt> {
        self.scanner.after(end).map(Place::In).ok_or(Halt::Invalid)
    }
}
