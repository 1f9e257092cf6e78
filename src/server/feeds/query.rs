//! What `VSTATE.FEED` tells.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::peek::Peeked;
use crate::server::ffi::string::OwnedString;
use crate::server::journal;
use model::error::{Error, Result};

impl Ctx {
    /// The name of the stream that records a key. It fails while that can't tell a follower what it misses.
    pub fn feed_of(&mut self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        if !self.is_recording() {
            return Err(Error::FeedOnReplica);
        }
        let found = journal::with(self, |journal| {
            let (id, _) = journal.locate(self.db(), key)?;
            Some((
                journal.stream(id)?.clone(),
                journal.feed(id).is_some_and(|feed| feed.has_warned),
            ))
        });
        let Some((stream, is_failing)) = found.flatten() else { return Ok(None) };
        if !self.has_whole_slot(&stream) {
            return Err(Error::FeedMoving);
        }
        let name = OwnedString::new(&stream.name);
        if is_failing
            && self.peek(&name, usize::MAX).1 == Peeked::Stream
            && self.require_ids(&name, 1) == Err(Error::StreamExhausted)
        {
            return Err(Error::FeedExhausted);
        }
        Ok(Some(stream.name))
    }
}
