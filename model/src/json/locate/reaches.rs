//! What a pointer or a path finds, one selected value at a time.

use super::lookup::{Halt, Lookup};
use super::search::Search;
use super::value::{Reach, Value};
use super::walk::Walk;
use crate::error::{Error, Result, Subject};
use crate::json::path::Path;
use crate::work::Work;

/// For each value that a path selects, how far its names lead. A pointer has exactly one.
pub struct Reaches<'s, 'a> {
    search: &'s Search<'a>,
    work: &'s Work,
    way: Way<'s, 'a>,
}

enum Way<'s, 'a> {
    /// The answer is in the pass that all pointers share. `None` once it has been given.
    Pass(Option<(&'s Path, bool)>),
    /// That pass has applied the path's filter, or will when it is first asked.
    Shared(&'s Path, bool),
    Walk(Box<Walk<'s, 'a>>),
}

impl<'a> Search<'a> {
    /// With `whole`, all of a value that is found is checked. A path without a selection must be in
    /// the query. One with a selection makes a pass of its own, unless the query has its filter.
    pub fn follow<'s>(&'s self, path: &'s Path, whole: bool, work: &'s Work) -> Reaches<'s, 'a> {
        let way = match &path.selection {
            None => Way::Pass(Some((path, whole))),
            Some(_) if self.shares(path) => Way::Shared(path, whole),
            Some(selection) => {
                Way::Walk(Box::new(Walk::new(selection, whole, self.document(), self.lookup(work))))
            }
        };
        Reaches { search: self, work, way }
    }

    fn lookup<'w>(&self, work: &'w Work) -> Lookup<'w, 'a> {
        Lookup { level: self.level, text: self.document().body, work }
    }

    fn error(&self, halt: Halt, work: &Work) -> Error {
        match halt {
            Halt::Invalid => self.invalid(work),
            Halt::Repeated(at) => self.repeated(at, work),
            Halt::TooMuchWork => work.exceeded(),
            Halt::TooManyDigits => Error::TooManyDigits(Subject::StoredNumber),
        }
    }
}

impl<'a> Reaches<'_, 'a> {
    /// The next value that the whole path finds.
    pub fn next_match(&mut self) -> Result<Option<Value<'a>>> {
        self.find_map(|reach| reach.map(Reach::found).transpose()).transpose()
    }

    pub fn count_matches(mut self) -> Result<usize> {
        self.try_fold(0, |count, reach| Ok(count + usize::from(reach?.found().is_some())))
    }

    /// Takes no more matches, but still checks the lists that the last one is in, to their ends.
    pub fn finish(mut self) -> Result<()> {
        if let Way::Walk(walk) = &mut self.way {
            walk.stopped = true;
        }
        self.try_for_each(|reach| reach.map(drop))
    }
}

impl<'a> Iterator for Reaches<'_, 'a> {
    type Item = Result<Reach<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.way {
            Way::Pass(path) => path.take().map(|(path, whole)| {
                self.search.reach(&path.names, path.is_pointer, whole, self.work)
            }),
            &mut Way::Shared(path, whole) => {
                self.way = Way::Pass(None);
                let (opener, passing) = match self.search.passing(path, self.work) {
                    Ok(passing) => passing?,
                    Err(error) => return Some(Err(error)),
                };
                let (list, lookup) =
                    ((opener, &passing.records[..], passing.rest), self.search.lookup(self.work));
                self.way =
                    Way::Walk(Walk::over(path.selection.as_ref()?, list, whole, lookup).into());
                self.next()
            }
            Way::Walk(walk) => {
                Some(walk.next().transpose()?.map_err(|halt| self.search.error(halt, self.work)))
            }
        }
    }
}
