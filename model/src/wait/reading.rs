//! One reading of a key, which all its waiters share.

use crate::decide::case::Case;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::{Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Search};
use crate::request::step::Step;
use crate::settings::Settings;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

pub struct Reading<'t> {
    stored: KeyValue<'t>,
    search: Option<Search<'t>>,
    /// A legacy entry's digest takes a pass of its own.
    digest: OnceCell<Version>,
    digested_bytes: Cell<usize>,
}

impl<'t> Reading<'t> {
    /// `query` has the pointers of every wait that will be judged. It is `None` if none of them has
    /// a condition or a pick.
    pub fn new(stored: KeyValue<'t>, query: Option<Rc<Query>>) -> Self {
        let entry = stored.entry().ok().flatten();
        let document = entry.map_or(Document::EMPTY, |entry| entry.document());
        let search = query.map(|query| Search::new(query, document, Subject::Stored));
        Self { stored, search, digest: OnceCell::new(), digested_bytes: Cell::new(0) }
    }

    /// Fails if the key has another type.
    pub fn case(
        &'t self,
        check: &'t Step<'static>,
        witness: Witness,
        settings: &Settings,
    ) -> Result<Case<'t, 't>> {
        let entry = self.stored.entry()?;
        let version = entry.map(|entry| self.version(entry));
        Ok(Case::sharing(check, witness, entry, version, self.search.as_ref(), settings))
    }

    /// Whether a wait that has this witness and no conditions goes on.
    pub fn satisfies(&self, witness: Witness, settings: &Settings) -> bool {
        self.stored.entry().is_ok_and(|entry| {
            let version = entry.map(|entry| self.version(entry));
            witness.status(version, entry, settings) == Status::Ok
        })
    }

    /// The bytes that were gone through since the last call.
    pub fn take_bytes_read(&self) -> usize {
        self.digested_bytes.take() + self.search.as_ref().map_or(0, Search::take_bytes_read)
    }

    fn version(&self, entry: Entry<'t>) -> Version {
        if !matches!(entry, Entry::Legacy(_)) {
            return entry.version();
        }
        *self.digest.get_or_init(|| {
            self.digested_bytes.set(entry.payload_len());
            entry.version()
        })
    }
}
