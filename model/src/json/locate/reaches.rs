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
    Walk(Box<Walk<'s, 'a>>),
}

impl<'a> Search<'a> {
    /// With `whole`, all of a value that is found is checked. A path without a selection must be in
    /// the query. One with a selection makes a pass of its own.
    pub fn follow<'s>(&'s self, path: &'s Path, whole: bool, work: &'s Work) -> Reaches<'s, 'a> {
        let way = match &path.selection {
            None => Way::Pass(Some((path, whole))),
            Some(selection) => {
                let lookup = Lookup { level: self.level, text: self.document().body, work };
                Way::Walk(Box::new(Walk::new(selection, whole, self.document(), lookup)))
            }
        };
        Reaches { search: self, work, way }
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
            Way::Walk(walk) => Some(walk.next().transpose()?.map_err(|halt| match halt {
                Halt::Invalid => self.search.invalid(self.work),
                Halt::Repeated(at) => self.search.repeated(at, self.work),
                Halt::TooMuchWork => self.work.exceeded(),
                Halt::TooManyDigits => Error::TooManyDigits(Subject::StoredNumber),
            })),
        }
    }
}
