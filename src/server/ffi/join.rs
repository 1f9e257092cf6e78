//! Joins the pieces of a value with one copy: into a string of the server's, or on the stack.

use crate::server::ffi::string::OwnedString;
use model::buffer::{Buffer, Pieces, SKEW};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

/// Copies up to this size are never of the slow kind that [`SKEW`] describes.
const SHORT_COPY: usize = 2048;
/// Nor are copies from this size on, which outgrow the L2 cache and are quicker in one go.
const LONG_COPY: usize = 2 << 20;

impl Buffer for OwnedString {
    fn joined<'p>(pieces: impl Pieces<'p>) -> Self {
        let len = pieces.size();
        if let Some(only) =
            pieces.clone().next().filter(|first| first.len() == len && len <= SHORT_COPY)
        {
            return Self::new(only);
        }
        // SAFETY: given no bytes, the server makes a string of `len` zeros with no spare room, or
        // stops for lack of memory. Nothing else refers to it yet.
        let (string, mut rest) = unsafe {
            let string = Self::adopt(api!(RedisModule_CreateString)(null_mut(), null(), len));
            let start = api!(RedisModule_StringPtrLen)(string.raw(), null_mut());
            (string, std::slice::from_raw_parts_mut(start.cast::<u8>().cast_mut(), len))
        };
        for piece in pieces {
            for chunk in
                piece.chunks(if piece.len() < LONG_COPY { SHORT_COPY } else { piece.len() })
            {
                let place;
                (place, rest) = rest.split_at_mut(chunk.len());
                place.copy_from_slice(chunk);
            }
        }
        string
    }
}

/// The most that [`joined`] puts on the stack.
pub const SMALL: usize = 8192;

/// Lends the two pieces joined, which takes one copy, and for small values no allocation.
#[inline]
pub fn joined<R>([first, second]: [&[u8]; 2], consume: impl FnOnce(&[u8]) -> R) -> R {
    let mut buffer = [const { MaybeUninit::uninit() }; SMALL];
    let Some(filled) = buffer.get_mut(..first.len() + second.len()) else {
        return consume([&[0; SKEW], first, second].concat().split_at(SKEW).1);
    };
    let (start, end) = filled.split_at_mut(first.len());
    start.write_copy_of_slice(first);
    end.write_copy_of_slice(second);
    // SAFETY: both parts of it have just been written.
    consume(unsafe { filled.assume_init_ref() })
}
