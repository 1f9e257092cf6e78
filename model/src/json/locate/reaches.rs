//! What a pointer or a path finds, one selected value at a time.

use super::lookup::{Halt, Lookup};
use super::records::InRecords;
use super::search::Search;
use super::value::{Reach, Record, Value};
use super::walk::Walk;
use crate::error::{Error, Fault, Result, Subject};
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
    /// With whether a record that lacks the path's element is an error.
    Records(InRecords<'s>, bool),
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

    /// The items that pass the leading filter of the path, if the pass has found all that the path
    /// needs, and the opening bracket of their list.
    pub fn known_items(&self, path: &Path, work: &Work) -> Option<(u8, &[Record])> {
        let (opener, passing) = self.shares(path).then(|| self.passing(path, work))?.ok()??;
        let is_enough = passing.rest.is_none() || path.items_needed() <= passing.records.len();
        is_enough.then_some((opener, &passing.records))
    }

    /// Like [`Self::follow`], for a path whose leading filter is known to be passed by just these items.
    pub fn follow_known<'s>(
        &'s self,
        path: &'s Path,
        (opener, items): (u8, &'s [Record]),
        work: &'s Work,
    ) -> Reaches<'s, 'a> {
        let walk = |selection| {
            Way::Walk(Walk::over(selection, (opener, items, None), true, self.lookup(work)).into())
        };
        Reaches { search: self, work, way: path.selection.as_deref().map_or(Way::Pass(None), walk) }
    }

    pub(super) fn lookup<'w>(&self, work: &'w Work) -> Lookup<'w, 'a> {
        Lookup { level: self.level, text: self.document().body, work }
    }

    pub(super) fn error(&self, halt: Halt, work: &Work) -> Error {
        match halt {
            Halt::Invalid => self.invalid(work),
            Halt::Repeated(at) => self.repeated(at, work),
            Halt::TooMuchWork => work.exceeded(),
            Halt::TooManyDigits => Error::TooManyDigits(Subject::StoredNumber),
        }
    }
}

impl<'s, 'a> Reaches<'s, 'a> {
    pub(super) fn in_records(
        search: &'s Search<'a>,
        records: InRecords<'s>,
        work: &'s Work,
    ) -> Self {
        Self { search, work, way: Way::Records(records, false) }
    }

    /// Makes it an error if a record lacks the element that a path from `@` names.
    pub fn require_elements(&mut self) {
        if let Way::Records(_, is_required) = &mut self.way {
            *is_required = true;
        }
    }

    /// The next value that the whole path finds.
    pub fn next_match(&mut self) -> Result<Option<Value<'a>>> {
        self.find_map(|reach| reach.map(Reach::found).transpose()).transpose()
    }

    pub fn count_matches(mut self) -> Result<usize> {
        self.try_fold(0, |count, reach| Ok(count + usize::from(reach?.found().is_some())))
    }

    /// Takes no more matches, but still checks the lists that the last one is in, to their ends.
    pub fn finish(mut self) -> Result<()> {
        match &mut self.way {
            Way::Walk(walk) => walk.stopped = true,
            Way::Records(records, _) => records.rest = &[],
            Way::Pass(_) | Way::Shared(..) => {}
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
            Way::Records(records, is_required) => loop {
                break Some(match records.next(&self.search.lookup(self.work))? {
                    Ok(Some(reach)) => Ok(reach),
                    Ok(None) if *is_required => Err(Error::json(Subject::Edit, Fault::NoElement)),
                    Ok(None) => continue,
                    Err(halt) => Err(self.search.error(halt, self.work)),
                });
            },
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
