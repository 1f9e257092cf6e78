//! Records that have been chosen, and what a path from `@` finds in each.

use super::filter;
use super::lookup::{Halt, Lookup};
use super::reaches::Reaches;
use super::search::Search;
use super::value::{Reach, Record};
use crate::error::Result;
use crate::json::path::{Filter, Path, Selection};
use crate::work::{Work, price};

/// They are in the order of their document, and none lies inside another.
#[derive(Clone, Copy)]
pub struct Records<'s> {
    /// Of that document.
    pub search: &'s Search<'s>,
    pub each: &'s [Record],
}

impl<'s> Records<'s> {
    /// Like [`Search::follow`], which it leaves a path to that doesn't begin with `@`.
    pub fn follow(self, path: &'s Path, whole: bool, work: &'s Work) -> Reaches<'s, 's> {
        match &path.selection {
            Some(selection) if selection.is_from_record => Reaches::in_records(
                self.search,
                InRecords { selection, rest: self.each, whole },
                work,
            ),
            _ => self.search.follow(path, whole, work),
        }
    }

    /// Only the one that this offset lies in.
    pub fn around(self, offset: usize) -> Self {
        let (begun, _) =
            self.each.split_at(self.each.partition_point(|record| record.at() <= offset));
        Self { each: begun.last().map_or(&[], std::slice::from_ref), ..self }
    }

    pub fn all_pass(self, filter: &Filter, work: &Work) -> Result<bool> {
        let lookup = self.search.lookup(work);
        let passes = |all: bool, &record: &Record| {
            Ok(all && filter::apply(filter, record.into(), &lookup)?.0)
        };
        self.each.iter().try_fold(true, passes).map_err(|halt| self.search.error(halt, work))
    }
}

pub(super) struct InRecords<'s> {
    selection: &'s Selection,
    pub rest: &'s [Record],
    whole: bool,
}

impl InRecords<'_> {
    /// How far the path's last names lead in the next record. It is `None` for a record that lacks
    /// the element from which they start.
    pub fn next<'a>(
        &mut self,
        lookup: &Lookup<'_, 'a>,
    ) -> Option<std::result::Result<Option<Reach<'a>>, Halt>> {
        let record = *self.rest.split_off_first()?;
        if lookup.work.afford(price::RECORD).is_none() {
            return Some(Err(Halt::TooMuchWork));
        }
        if self.selection.first {
            self.rest = &[];
        }
        Some(lookup.follow(self.selection.all(), record.into()).and_then(|(reach, _)| {
            lookup.check_found(&reach, self.whole)?;
            Ok(match reach {
                Reach::Short(value, depth) => depth
                    .checked_sub(self.selection.parts().0.len())
                    .map(|names| Reach::Short(value, names)),
                found => Some(found),
            })
        }))
    }
}
