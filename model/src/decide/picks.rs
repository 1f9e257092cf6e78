//! `PICK` and `WAS`: the text of what they find, within its limit.

use crate::decide::outcome::Picks;
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Reaches, Records, Search};
use crate::json::path::{Path, Source};
use crate::request::step::Pick;
use crate::settings::MAX_PICKED_EXCESS;
use crate::work::Work;

/// The search of the `records` must be one for the pointers among the sources.
pub fn from_records<'s>(
    sources: impl Iterator<Item = &'s Source>,
    records: Records<'_>,
    work: &Work,
) -> Result<Picks> {
    let mut picker = Picker::new(records.search.document().size(), work);
    sources.map(|source| picker.pick(source, records.follow(&source.path, true, work))).collect()
}

/// With a search of its own. Errors call the document by `subject`.
pub fn from_document<'s>(
    sources: impl Iterator<Item = &'s Source> + Clone,
    document: Document<'_>,
    subject: Subject,
    work: &Work,
) -> Result<Picks> {
    let search = Search::new(query(sources.clone()), document, subject);
    from_records(sources, Records { search: &search, each: &[] }, work)
}

pub fn query<'s>(sources: impl Iterator<Item = &'s Source> + Clone) -> Query {
    let paths = sources.map(|source| &source.path);
    Query::with_filters(paths.clone().filter_map(Path::as_pointer), [], paths.map(Path::needs))
}

/// The sources of each `WAS`, or of each `PICK`.
pub fn sources(picks: &[Pick], was: bool) -> impl Iterator<Item = &Source> + Clone {
    picks.iter().filter(move |pick| pick.was == was).map(|pick| &pick.source)
}

/// Puts what each `WAS` and each `PICK` found in the order in which they were given. A side that had
/// no payload to pick from is empty, and gives nil.
pub fn interleave(picks: &[Pick], before: Picks, after: Picks) -> Picks {
    if after.len() == picks.len() {
        return after;
    }
    let (mut before, mut after) = (before.into_iter(), after.into_iter());
    picks.iter().map(|pick| if pick.was { before.next() } else { after.next() }.flatten()).collect()
}

/// Copies values out of one payload.
pub struct Picker<'w> {
    /// How many more bytes may be picked.
    room: usize,
    work: &'w Work,
}

impl<'w> Picker<'w> {
    pub fn new(payload_size: usize, work: &'w Work) -> Self {
        Self { room: payload_size + MAX_PICKED_EXCESS, work }
    }

    pub fn copy(&mut self, text: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        text.map(|text| self.make_room(text.len()).map(|()| text.to_vec())).transpose()
    }

    /// `matches` are those of the source's path.
    pub fn pick(&mut self, source: &Source, matches: Reaches<'_, '_>) -> Result<Option<Vec<u8>>> {
        self.text(source, matches).map_err(|error| error.in_clause(source.clause))
    }

    fn text(&mut self, source: &Source, mut matches: Reaches<'_, '_>) -> Result<Option<Vec<u8>>> {
        if source.path.is_pointer {
            return self.copy(matches.next_match()?.map(|value| value.text));
        }
        if source.counts {
            return self.copy(Some(matches.count_matches()?.to_string().as_bytes()));
        }
        let mut array = vec![b'['];
        while let Some(value) = matches.next_match()? {
            let comma = (array.len() > 1).then_some(b',');
            self.make_room(value.text.len() + usize::from(comma.is_some()))?;
            // The array is copied as it grows.
            self.work.build(value.text.len())?;
            // With room for the bracket, so that one large match is copied once.
            array.reserve(value.text.len() + 2);
            array.extend(comma);
            array.extend_from_slice(value.text);
        }
        array.push(b']');
        self.make_room(b"[]".len()).map(|()| Some(array))
    }

    fn make_room(&mut self, bytes: usize) -> Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or(Error::PickedTooMuch)?;
        self.work.build(bytes)
    }
}
