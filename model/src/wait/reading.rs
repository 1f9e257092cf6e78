//! One reading of a key, which all its waiters share.

use crate::decide::case::Case;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::{Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Search};
use crate::request::step::Step;
use crate::work::Work;
use std::cell::OnceCell;
use std::sync::Arc;

pub struct Reading<'t> {
    stored: KeyValue<'t>,
    search: Option<Search<'t>>,
    /// A legacy entry's digest takes a pass of its own.
    version: OnceCell<Version>,
}

impl<'t> Reading<'t> {
    /// `query` has the pointers of every wait that will be judged. It is `None` if none of them has
    /// a condition or a pick.
    pub fn new(stored: KeyValue<'t>, query: Option<Arc<Query>>) -> Self {
        let entry = stored.entry().ok().flatten();
        let document = entry.map_or(Document::EMPTY, |entry| entry.document());
        let search = query.map(|query| Search::new(query, document, Subject::Stored));
        Self { stored, search, version: OnceCell::new() }
    }

    /// Fails if the key has another type.
    pub fn case(
        &'t self,
        check: &'t Step<'static>,
        witness: Witness,
        work: &Work,
    ) -> Result<Case<'t, 't>> {
        let entry = self.stored.entry()?;
        let version = entry.map(|entry| self.version(entry, work)).transpose()?;
        Ok(Case::sharing(check, witness, entry, version, self.search.as_ref(), &work.settings))
    }

    /// Whether a wait that has this witness and no conditions surely goes on.
    pub fn satisfies(&self, witness: Witness, work: &Work) -> bool {
        self.stored.entry().is_ok_and(|entry| {
            let version = entry.map(|entry| self.version(entry, work)).transpose();
            version
                .is_ok_and(|version| witness.status(version, entry, &work.settings) == Status::Ok)
        })
    }

    fn version(&self, entry: Entry<'t>, work: &Work) -> Result<Version> {
        if self.version.get().is_none() {
            entry.afford_version(work)?;
        }
        Ok(*self.version.get_or_init(|| entry.version()))
    }
}
