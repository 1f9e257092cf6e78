//! `PICK` and `WAS`: the text of what they find. That of a pointer isn't copied yet.

use crate::decide::outcome::Picks;
use crate::entry::frame::Entry;
use crate::error::{Error, Result, Subject};
use crate::json::locate::{Query, Search};
use crate::json::path::Source;
use crate::request::step::Pick;
use crate::settings::MAX_PICKED_EXCESS;
use crate::work::Work;
use std::borrow::Cow;

/// One text per source, or none for a pointer that finds nothing.
#[derive(Debug, Default)]
pub struct Picked<'d>(pub Vec<Option<Cow<'d, [u8]>>>);

impl<'d> Picked<'d> {
    /// `search` must be one for the pointers among the sources.
    pub fn from<'s>(
        sources: impl Iterator<Item = &'s Source>,
        search: &Search<'d>,
        work: &Work,
    ) -> Result<Self> {
        let mut picked = Self::default();
        for source in sources {
            picked.0.push(text(source, search, work)?);
            if !source.path.is_pointer {
                // Its text is a copy, so the limit can't wait for the last.
                picked = picked.within(search.document().size())?;
            }
        }
        picked.within(search.document().size())
    }

    /// With a search of its own.
    pub fn find<'s>(
        sources: impl Iterator<Item = &'s Source> + Clone,
        entry: Entry<'d>,
        subject: Subject,
        work: &Work,
    ) -> Result<Self> {
        if sources.clone().next().is_none() {
            return Ok(Self::default());
        }
        let query = Query::new(sources.clone().filter_map(|source| source.path.as_pointer()), []);
        Self::from(sources, &Search::new(query, entry.document(), subject), work)
    }

    /// Fails if the values are too large for the payload that they are from.
    pub fn within(self, payload_size: usize) -> Result<Self> {
        let size: usize = self.0.iter().flatten().map(|text| text.len()).sum();
        (size <= payload_size + MAX_PICKED_EXCESS).then_some(self).ok_or(Error::PickedTooMuch)
    }

    pub fn copy(self) -> Picks {
        self.0.into_iter().map(|text| text.map(Cow::into_owned)).collect()
    }
}

/// The sources of each `WAS`, or of each `PICK`.
pub fn sources(picks: &[Pick], was: bool) -> impl Iterator<Item = &Source> + Clone {
    picks.iter().filter(move |pick| pick.was == was).map(|pick| &pick.source)
}

/// Puts what each `WAS` and each `PICK` found in the order in which they were given. A side that had
/// no payload to pick from is empty, and gives nil.
pub fn interleave(picks: &[Pick], before: Picked<'_>, after: Picked<'_>) -> Picks {
    let (mut before, mut after) = (before.0.into_iter(), after.0.into_iter());
    let text = |pick: &Pick| match pick.was {
        true => before.next().flatten().map(Cow::into_owned),
        false => after.next().flatten().map(Cow::into_owned),
    };
    picks.iter().map(text).collect()
}

fn text<'d>(source: &Source, search: &Search<'d>, work: &Work) -> Result<Option<Cow<'d, [u8]>>> {
    let mut matches = search.follow(&source.path, true, work);
    if source.path.is_pointer {
        return Ok(matches.next_match()?.map(|value| value.text.into()));
    }
    if source.counts {
        return Ok(Some(matches.count_matches()?.to_string().into_bytes().into()));
    }
    let mut array = vec![b'['];
    while let Some(value) = matches.next_match()? {
        // With room for the bracket, so that one large match is copied once.
        array.reserve(value.text.len() + 2);
        array.extend((array.len() > 1).then_some(b','));
        array.extend_from_slice(value.text);
    }
    array.push(b']');
    Ok(Some(array.into()))
}
