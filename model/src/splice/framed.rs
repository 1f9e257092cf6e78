//! A new entry in the two parts that are compared with the stored one.

use crate::buffer::Buffer;
use crate::entry::frame::Entry;
use crate::entry::payload::Framed;
use smallvec::SmallVec;

impl<B: Buffer> Framed<'_, B> {
    /// Lends the stored string as its frame and the rest, without joining them.
    pub fn with_frame_and_body<R>(&self, consume: impl FnOnce([&[u8]; 2]) -> R) -> R {
        match self {
            Self::Sent(version, payload) => payload.framed(*version, |[start @ .., body]| {
                let mut frame = SmallVec::<[u8; 32]>::new();
                start.iter().for_each(|piece| frame.extend_from_slice(piece));
                consume([&frame, body])
            }),
            Self::Built(stored) => {
                let ([_, body], stored) =
                    (Entry::parse(stored.as_ref()).payload_parts(), stored.as_ref());
                consume([stored.split_at(stored.len() - body.len()).0, body])
            }
        }
    }
}
