//! Writes an entry by the route that was chosen for it.

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::stats::Stat;
use crate::server::write::route::{Content, Route, Whole};
use model::buffer::Buffer;
use model::entry::expiry::Expiry;
use model::error::{Error, Result};
use model::splice::Splice;

const CHANGED: Error = Error::Internal("a key changed while it was being spliced");

impl Ctx {
    /// False if the server rejected the write.
    #[inline]
    pub(super) fn write_entry(&mut self, key: &ServerString, route: Route<'_>) -> Result<bool> {
        let Route { content, in_place, expiry, adopts } = route;
        if self.record(key.as_ref(), |feed, entry| feed.needs(entry.key)) == Some(true) {
            self.tell_feed_of(key);
        }
        let made = match (in_place, content) {
            (Some(old_len), content) if self.change_in_place(key, old_len, &content, expiry)? => {
                true
            }
            (_, Content::Whole(whole)) => self.set_whole(key, whole, expiry),
            (_, Content::Splice(splice, spare)) => {
                self.set_and_send(key, &splice, spare, expiry)?
            }
        };
        Stat::Writes.add(made.into());
        Stat::Adoptions.add((made && adopts).into());
        Ok(made)
    }

    /// The event of a `SET` can't show a short string as it was, so its feed must know it beforehand.
    /// Gives the bytes that were read.
    #[cold]
    pub(in crate::server) fn tell_feed_of(&mut self, key: &ServerString) -> usize {
        let (ctx, open) = self.open(key, Purpose::Watch);
        let stored = open.stored().text().ok().flatten();
        ctx.record(key.as_ref(), |feed, entry| feed.learn(entry.key, stored));
        stored.map_or(0, <[u8]>::len)
    }

    #[inline]
    fn set_whole(&mut self, key: &ServerString, whole: Whole<'_>, expiry: Expiry) -> bool {
        match whole {
            Whole::Sent(..) => self.set_pieces(key, whole.pieces(), expiry),
            Whole::Joined(string) => self.set_string(key, string, expiry),
        }
    }

    /// Stores the result of `splice` with the server's `SET`, and propagates the splice instead of that.
    fn set_and_send(
        &mut self,
        key: &ServerString,
        splice: &Splice<'_>,
        spare: Option<Whole<'_>>,
        expiry: Expiry,
    ) -> Result<bool> {
        let stored = splice.check_match(self.open(key, Purpose::Write).1.stored());
        let value = match (stored, spare) {
            (Ok(_), Some(Whole::Joined(value))) => value,
            (Ok(stored), _) => OwnedString::joined(splice.rewrite.pieces(stored)?),
            (Err(_), spare) => return Ok(self.set_whole(key, spare.ok_or(CHANGED)?, expiry)),
        };
        // Before the `SET`, so that whatever its callbacks write comes after it.
        self.send_splice(key, splice, expiry)?;
        let made = self.set_handing_over(key, value, expiry, Mode::UnsentWrite);
        if !made {
            self.take_back_splice(key)?;
        }
        Ok(made)
    }

    /// Sends the entry as it still is, after a splice that this server hasn't made itself.
    #[cold]
    fn take_back_splice(&mut self, key: &ServerString) -> Result<()> {
        let (ctx, open) = self.open(key, Purpose::Write);
        ctx.propagate_set(key, open.stored().text()?.ok_or(CHANGED)?, Expiry::of(open.deadline()))
    }
}
