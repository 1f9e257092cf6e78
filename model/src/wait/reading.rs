//! One reading of a key, which all its waiters share.

use crate::decide::case::Case;
use crate::entry::frame::KeyValue;
use crate::entry::version::Version;
use crate::entry::witness::Witness;
use crate::error::{Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Search};
use crate::request::step::Step;
use crate::settings::Settings;
use std::cell::OnceCell;
use std::rc::Rc;

pub struct Reading<'t> {
    pub stored: KeyValue<'t>,
    search: Option<Search<'t>>,
    /// A legacy entry's digest takes a pass of its own.
    digest: OnceCell<Version>,
}

impl<'t> Reading<'t> {
    /// `query` has the pointers of every wait that will be judged. Without one, each makes its own.
    pub fn new(stored: KeyValue<'t>, query: Option<Rc<Query>>) -> Self {
        let entry = stored.entry().ok().flatten();
        let document = entry.map_or(Document::EMPTY, |entry| entry.document());
        let search = query.map(|query| Search::new(query, document, Subject::Stored));
        Self { stored, search, digest: OnceCell::new() }
    }

    /// Fails if the key has another type.
    pub fn case(
        &'t self,
        check: &'t Step<'static>,
        witness: Witness,
        settings: &Settings,
    ) -> Result<Case<'t, 'static>> {
        let entry = self.stored.entry()?;
        let version = entry.map(|entry| match witness.uses_digest(settings.digest_legacy) {
            true => *self.digest.get_or_init(|| entry.version(true)),
            false => entry.version(false),
        });
        Ok(Case::of_wait(check, witness, entry, version, self.search.as_ref()))
    }
}
