//! `PICK`: where the picked values stand, before any of them is copied.

use crate::decide::outcome::Picks;
use crate::entry::frame::Entry;
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Search};
use crate::json::pointer::Pointer;
use crate::settings::MAX_PICKED_EXCESS;
use std::borrow::Cow;

/// One per pointer: the value's text, if there is such a member.
#[derive(Debug)]
pub struct Picked<'d>(pub Vec<Option<Cow<'d, [u8]>>>);

impl<'d> Picked<'d> {
    /// From a pass that has looked for these pointers.
    pub fn from(pointers: &[Pointer], search: &Search<'d>) -> Result<Self> {
        let text = |pointer| Ok(search.value(pointer)?.map(|value| value.text.into()));
        Self(pointers.iter().map(text).collect::<Result<_>>()?).within(search.document())
    }

    /// Fails if the values are too large for the `document` that they are from.
    pub fn within(self, document: Document<'_>) -> Result<Self> {
        let fits = self.size() <= document.size() + MAX_PICKED_EXCESS;
        fits.then_some(self).ok_or(Error::PickedTooMuch)
    }

    /// In a pass of its own.
    pub fn find(pointers: &[Pointer], entry: Entry<'d>, subject: Subject) -> Result<Self> {
        Self::from(pointers, &Search::new(Query::new(pointers, []), entry.document(), subject))
    }

    pub fn size(&self) -> usize {
        self.0.iter().flatten().map(|text| text.len()).sum()
    }

    pub fn copy(self) -> Picks {
        self.0.into_iter().map(|text| text.map(Cow::into_owned)).collect()
    }
}
