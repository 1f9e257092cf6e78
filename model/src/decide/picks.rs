//! `PICK`: where the picked values stand, before any of them is copied.

use crate::decide::outcome::Picks;
use crate::entry::frame::Entry;
use crate::error::{Error, Result, Subject};
use crate::json::locate::{Located, Query};
use crate::json::pointer::Pointer;
use crate::settings::MAX_PICKED_EXCESS;

/// One per pointer: the value's text, if there is such a member.
#[derive(Debug)]
pub struct Picked<'d>(pub Vec<Option<&'d [u8]>>);

impl<'d> Picked<'d> {
    /// From a pass that has looked for these pointers.
    pub fn from(pointers: &[Pointer], located: &Located<'_, 'd>) -> Result<Self> {
        let texts = pointers.iter().map(|pointer| Ok(located.value(pointer)?.map(|v| v.text)));
        let picked = Self(texts.collect::<Result<_>>()?);
        if picked.size() > located.document().size() + MAX_PICKED_EXCESS {
            return Err(Error::PickedTooMuch);
        }
        Ok(picked)
    }

    /// In a pass of its own.
    pub fn find(pointers: &[Pointer], entry: Entry<'d>, subject: Subject) -> Result<Self> {
        Self::from(pointers, &Query::new(pointers, []).locate(entry.document(), subject))
    }

    pub fn size(&self) -> usize {
        self.0.iter().flatten().map(|text| text.len()).sum()
    }

    pub fn copy(&self) -> Picks {
        self.0.iter().map(|text| text.map(<[u8]>::to_vec)).collect()
    }
}
