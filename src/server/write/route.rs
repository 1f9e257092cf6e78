//! Chooses how an entry is written, while its stored string is still borrowed.
//!
//! Under `vstate.write native` that is always the server's `SET`. Under `in-place` two choices are made
//! apart. Replicas and the AOF get a splice or the whole string, whichever is shorter. And the stored
//! string changes where it lies, if that is cheaper and fits its allocation, or else `SET` replaces it.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::join::SMALL;
use crate::server::ffi::string::OwnedString;
use crate::server::settings::writes_in_place;
use model::buffer::{Buffer, Pieces};
use model::decide::decision::EntryWrite;
use model::decide::outcome::PayloadCopy;
use model::entry::expiry::Expiry;
use model::entry::frame::{Entry, Frame};
use model::error::Result;
use model::splice::{Splice, room};
use std::iter::once;

pub struct Route<'a> {
    pub(super) content: Content<'a>,
    /// The length of the stored string, if that is to change where it lies.
    pub(super) in_place: Option<usize>,
    pub(super) expiry: Expiry,
    /// It replaces a legacy entry.
    pub(super) adopts: bool,
}

/// What replicas and the AOF get.
pub(super) enum Content<'a> {
    Whole(Whole<'a>),
    /// With the whole string if the reply fetches it, or if another module may change the key before
    /// the write, which the splice then no longer fits.
    Splice(Splice<'a>, Option<Whole<'a>>),
}

/// A new stored string.
pub(super) enum Whole<'a> {
    /// The frame, and the rest as it was sent. They are joined only when they are written.
    Sent(Frame, &'a [u8]),
    Joined(OwnedString),
}

impl<'a> Whole<'a> {
    #[inline]
    fn of(write: &EntryWrite<'a>, stored: Option<Entry<'_>>) -> Result<Self> {
        let frame = write.frame();
        Ok(match write.payload.sent_body() {
            Some(body) => Self::Sent(frame, body),
            None => Self::Joined(OwnedString::joined(
                once(frame.bytes()).chain(write.payload.body(stored)?),
            )),
        })
    }

    #[inline]
    pub(super) fn pieces(&self) -> [&[u8]; 2] {
        match self {
            Self::Sent(frame, body) => [frame.bytes(), body],
            Self::Joined(string) => [string.as_ref(), b""],
        }
    }
}

impl Route<'_> {
    /// A copy of the payload that it writes. The route must have been made with `needs_whole`.
    pub(super) fn payload(&self) -> Option<PayloadCopy> {
        let entry = match &self.content {
            Content::Whole(whole) | Content::Splice(_, Some(whole)) => match whole {
                Whole::Sent(_, body) => {
                    return Some(PayloadCopy::paid_for([b"{", *body].into_iter()));
                }
                Whole::Joined(string) => Entry::parse(string.as_ref()),
            },
            Content::Splice(_, None) => return None,
        };
        Some(PayloadCopy::paid_for(entry.payload_parts().into_iter()))
    }
}

impl Content<'_> {
    #[inline]
    pub(super) fn new_len(&self) -> usize {
        match self {
            Self::Whole(whole) => whole.pieces().into_iter().size(),
            Self::Splice(splice, _) => splice.rewrite.new_len(),
        }
    }

    /// The stored length, if a change where the string lies is the better way.
    #[inline]
    fn fits(&self, old_len: usize) -> Option<usize> {
        let new_len = self.new_len();
        // The server's own `SET` shares a large value with what it propagates. We would copy it.
        let is_cheaper = matches!(self, Self::Splice(..)) || new_len <= SMALL;
        (is_cheaper && room::is_shared_by(old_len, new_len) && compat::is_known_for_in_place())
            .then_some(old_len)
    }
}

impl Ctx {
    /// `stored` is the string that the write was judged against. With `needs_whole` the result is
    /// built even if a splice will do.
    #[inline]
    pub(super) fn route<'a>(
        &self,
        write: &EntryWrite<'a>,
        stored: Option<&[u8]>,
        needs_whole: bool,
    ) -> Result<Route<'a>> {
        let (entry, expiry) = (stored.map(Entry::parse), write.expiry);
        let whole = || Whole::of(write, entry);
        let (content, in_place) = match stored.zip(entry) {
            Some((stored, framed @ Entry::Framed(..))) if self.may_bypass_set(expiry) => {
                let content = match Splice::between(framed, write.version, &write.payload) {
                    Some(splice) => Content::Splice(splice, needs_whole.then(whole).transpose()?),
                    None => Content::Whole(whole()?),
                };
                let in_place = content.fits(stored.len());
                (content, in_place)
            }
            _ => (Content::Whole(whole()?), None),
        };
        Ok(Route { content, in_place, expiry, adopts: matches!(entry, Some(Entry::Legacy(_))) })
    }

    /// For the command `VSTATE.SPLICE`, whose splice matches `stored`.
    pub(super) fn route_splice<'a>(
        &self,
        splice: Splice<'a>,
        stored: &[u8],
        expiry: Expiry,
    ) -> Result<Route<'a>> {
        let bypasses = self.may_bypass_set(expiry);
        let content = match bypasses && splice.is_shorter_than_set() {
            true => Content::Splice(splice, None),
            false => {
                Content::Whole(Whole::Joined(OwnedString::joined(splice.rewrite.pieces(stored)?)))
            }
        };
        let in_place = content.fits(stored.len()).filter(|_| bypasses);
        Ok(Route { content, in_place, expiry, adopts: false })
    }

    /// What a deadline in the past does to a key differs between servers, and with their role.
    #[inline]
    fn may_bypass_set(&self, expiry: Expiry) -> bool {
        writes_in_place() && !expiry.is_past(self.now_ms())
    }
}
