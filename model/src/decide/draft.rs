//! The payload that a step is about to write, before it has a version.

use crate::buffer::Buffer;
use crate::entry::frame::Entry;
use crate::entry::payload::{Framed, Members, Payload, check_result};
use crate::entry::version::Version;
use crate::error::{Result, Subject};
use crate::json::rewrite::Rewrite;
use crate::json::text;
use crate::settings::Settings;
use crate::splice::{Splice, compare};

/// Each holds what follows the payload's opening brace.
pub enum Draft<'t, 'a> {
    Sent(Payload<'a>),
    /// Changes to a payload that was sent, by `INTO`.
    Filled(Rewrite<'a>),
    Merged(Vec<u8>),
    /// Changes to the stored payload.
    Edited(Rewrite<'t>),
}

impl<'a> Draft<'_, 'a> {
    /// Whether the entry is framed, and has this very payload.
    pub fn has_bytes_of(&self, entry: Entry<'_>) -> Result<bool> {
        let Entry::Framed(_, stored) = entry else { return Ok(false) };
        let pieces = self.pieces()?;
        if pieces.iter().map(|piece| piece.len()).sum::<usize>() != stored.len() {
            return Ok(false);
        }
        let mut rest = stored;
        Ok(pieces.into_iter().all(|piece| {
            // What an edit keeps in its place needs no comparing.
            rest.split_off(..piece.len())
                .is_some_and(|same| std::ptr::eq(same, piece) || same == piece)
        }))
    }

    /// What edits change in the stored string, if that is to be written in place.
    #[inline]
    pub fn splice(
        &self,
        stored: Option<Entry<'_>>,
        version: Version,
        settings: &Settings,
    ) -> Result<Option<Box<Splice<'static>>>> {
        let (Self::Edited(rewrite), Some(stored), true) = (self, stored, settings.write_in_place)
        else {
            return Ok(None);
        };
        if check_result(&rewrite.pieces()?, settings)? == Members::None {
            return Ok(None);
        }
        let ranges = rewrite.changes().iter().map(|(range, text)| (range.clone(), &**text));
        Ok(compare(stored, version, ranges).map(|changes| changes.into_owned().into()))
    }

    #[inline]
    pub fn frame<B: Buffer>(self, version: Version, settings: &Settings) -> Result<Framed<'a, B>> {
        match self {
            Self::Sent(payload) => Ok(Framed::Sent(version, payload)),
            _ => self.join(version, settings),
        }
    }

    fn join<B: Buffer>(&self, version: Version, settings: &Settings) -> Result<Framed<'a, B>> {
        let value = Framed::<B>::build(version, self.pieces()?, settings)?;
        // Unlike a patch, edits leave most of the stored payload unchecked.
        if let (Self::Edited(_), Framed::Built(stored)) = (self, &value)
            && settings.validate_json
            && text::fault(stored.as_ref()).is_some()
        {
            return Err(value.entry().document().describe_fault(Subject::Result));
        }
        Ok(value)
    }

    fn pieces(&self) -> Result<Vec<&[u8]>> {
        match self {
            Self::Sent(payload) => Ok(vec![payload.body()]),
            Self::Merged(body) => Ok(vec![body]),
            Self::Filled(rewrite) => rewrite.pieces(),
            Self::Edited(rewrite) => rewrite.pieces(),
        }
    }
}
