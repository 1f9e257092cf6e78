//! Walks a document for one path that has a selection.
//!
//! It gives one selected value at a time and remembers only the lists that it is in, so its memory
//! doesn't grow with the number of matches.

use super::filter;
use super::grammar::Elements;
use super::lists::Stop;
use super::lookup::{Halt, Item, Lookup, OneName, from_start};
use super::scanner::{Progress, Scanner};
use super::sieve::Sieve;
use super::value::Reach;
use crate::json::document::Document;
use crate::json::path::{Filter, Name, Selection, Selector};
use crate::json::text;
use smallvec::SmallVec;

pub struct Walk<'w, 'a> {
    selection: &'w Selection,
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
#[derive(Clone, Copy)]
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
    Passing(&'w Filter),
}

impl<'w, 'a: 'w> Walk<'w, 'a> {
    pub fn new(
        selection: &'w Selection,
        whole: bool,
        document: Document<'a>,
        lookup: Lookup<'w, 'a>,
    ) -> Self {
        let (scanner, place) = (lookup.scanner(), Place::Start(document));
        Self { selection, whole, lookup, scanner, lists: SmallVec::new(), place, stopped: false }
    }

    /// How far the path's names lead from the next selected value. Nothing follows an error.
    pub fn next(&mut self) -> Result<Option<Reach<'a>>, Halt> {
        loop {
            self.place = match std::mem::replace(&mut self.place, Place::End) {
                Place::Start(document) => self.start(document)?,
                Place::At(item) => match self.selection.parts().0.get(self.lists.len()) {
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
        match document.opener().zip(self.selection.parts().0.first()) {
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
            (Selector::Filter(filter), _) => Takes::Passing(filter),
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

    /// Goes on from `at`, where an item begins, to the next one that the innermost list takes.
    fn take_next(&mut self, at: usize) -> Result<Place<'a>, Halt> {
        let OpenList { opener, takes } = self.lists.last_mut().ok_or(Halt::Invalid)?;
        let opener = *opener;
        match takes {
            Takes::Name { name, found } => {
                let (name, found_before) = (*name, std::mem::replace(found, true));
                self.find_member(Some(name), found_before, at)
            }
            Takes::Passing(filter) if !self.stopped => {
                let filter = *filter;
                self.find_passing(filter, opener, at)
            }
            Takes::Range { skip, len: len @ 1.. } if !self.stopped => {
                *len -= 1;
                match std::mem::take(skip) {
                    0 => self.item(opener, at).map(Place::At),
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

    fn find_passing(
        &mut self,
        filter: &Filter,
        opener: u8,
        mut at: usize,
    ) -> Result<Place<'a>, Halt> {
        let (sieve, mut failed) = (Sieve::of(filter).filter(|_| opener == b'['), 0_usize);
        loop {
            let item = self.item(opener, at)?;
            let (holds, end) = filter::apply(filter, item, &self.lookup)?;
            if holds {
                return Ok(Place::At(item));
            }
            match self.scanner.after(end).ok_or(Halt::Invalid)? {
                Progress::Before(next) => at = next,
                progress => return Ok(Place::In(progress)),
            }
            failed += 1;
            // A sieve that gets nowhere is tried ever more rarely.
            if let Some(sieve) = sieve.filter(|_| failed.is_power_of_two()) {
                let next = sieve.pass(self.lookup, at);
                if next > self.scanner.value_from(at).unwrap_or(at) {
                    (at, failed) = (next, 0);
                }
            }
        }
    }

    /// The member or element that comes next from `at`.
    #[inline]
    fn item(&self, opener: u8, at: usize) -> Result<Item, Halt> {
        let start = self.scanner.value_from(at).ok_or(Halt::Invalid)?;
        let at = if opener == b'[' { Some(start) } else { self.scanner.past_name(start) };
        Ok(Item { start, at: at.ok_or(Halt::Invalid)? })
    }

    fn select(&mut self, item: Item) -> Result<Reach<'a>, Halt> {
        let (reach, end) = self.lookup.follow(self.selection.parts().1, item)?;
        match &reach {
            Reach::Found(value) if self.whole => self.lookup.check(value)?,
            Reach::Found(value) if value.kind == b'[' => {
                _ = self.lookup.count(value.span.start + 1)?
            }
            Reach::Found(_) | Reach::Short(..) => {}
        }
        self.stopped |= self.selection.first;
        self.place = self.after(end)?;
        Ok(reach)
    }

    fn close(&mut self, closer: usize) -> Result<Place<'a>, Halt> {
        match self.lists.pop() {
            Some(list) if !self.scanner.closes(list.opener, closer) => Err(Halt::Invalid),
            _ if !self.lists.is_empty() => self.after(closer + 1),
            _ => self.scanner.is_done(closer + 1).then_some(Place::End).ok_or(Halt::Invalid),
        }
    }

    fn after(&mut self, end: usize) -> Result<Place<'a>, Halt> {
        self.scanner.after(end).map(Place::In).ok_or(Halt::Invalid)
    }
}
