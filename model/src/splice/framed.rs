//! What a whole new payload changes in the stored entry.

use crate::buffer::Buffer;
use crate::entry::frame::Entry;
use crate::entry::payload::Framed;
use crate::splice::{Splice, compare};

/// A shorter payload isn't compared. Its splice would spare replicas a few dozen bytes, and cost the
/// server a quarter more CPU than `SET` does.
const SHORTEST_COMPARED: usize = 256;

impl<'a, B: Buffer> Framed<'a, B> {
    /// The changes that lead from `stored` to this entry, if they are shorter to send than it is.
    pub fn changes_from(&self, stored: Entry<'_>) -> Option<Splice<'a>> {
        match self {
            Self::Sent(version, sent) => {
                compare_whole(stored, Entry::Framed(*version, sent.body()))
            }
            Self::Built(_) => compare_whole(stored, self.entry()).map(Splice::into_owned),
        }
    }
}

fn compare_whole<'n>(stored: Entry<'_>, new: Entry<'n>) -> Option<Splice<'n>> {
    let (Entry::Framed(_, old_body), Entry::Framed(version, body)) = (stored, new) else {
        return None;
    };
    if new.payload_len() < SHORTEST_COMPARED {
        return None;
    }
    compare(stored, version, [(0..old_body.len(), body)]).filter(Splice::is_shorter_than_set)
}
