//! Joins the pieces of a value with one copy: into a string of the server's, or on the stack.

use crate::server::ffi::string::OwnedString;
use model::buffer::{Buffer, SKEW};
use std::ptr::{null, null_mut};

/// Copies up to this size are never of the slow kind that [`SKEW`] describes.
const SHORT_COPY: usize = 2048;
/// Nor are copies from this size on, which outgrow the L2 cache and are quicker in one go.
const LONG_COPY: usize = 2 << 20;

impl Buffer for OwnedString {
    fn joined(pieces: &[&[u8]]) -> Self {
        let len = pieces.iter().map(|piece| piece.len()).sum();
        if let Some(only) = pieces.last().filter(|last| last.len() == len && len <= SHORT_COPY) {
            return Self::new(only);
        }
        // SAFETY: given no bytes, the server makes a string of `len` zeros with no spare room.
        // Nothing else refers to it yet, and the chunks fill it exactly.
        unsafe {
            let string = Self::adopt(api!(RedisModule_CreateString)(null_mut(), null(), len));
            let mut end =
                api!(RedisModule_StringPtrLen)(string.raw(), null_mut()).cast::<u8>().cast_mut();
            let chunk_len =
                |piece: &[u8]| if piece.len() < LONG_COPY { SHORT_COPY } else { piece.len() };
            for chunk in pieces.iter().flat_map(|piece| piece.chunks(chunk_len(piece))) {
                end.copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
                end = end.add(chunk.len());
            }
            string
        }
    }
}

/// The most that [`joined`] puts on the stack.
pub const SMALL: usize = 8192;

/// Lends the pieces joined, which takes one copy, and for small values no allocation.
#[inline]
pub fn joined<R>(pieces: &[&[u8]], consume: impl FnOnce(&[u8]) -> R) -> R {
    let len = pieces.iter().map(|piece| piece.len()).sum();
    if len > SMALL {
        let mut buffer = Vec::with_capacity(SKEW + len);
        buffer.resize(SKEW, 0);
        pieces.iter().for_each(|piece| buffer.extend_from_slice(piece));
        return consume(buffer.split_at(SKEW).1);
    }
    let mut buffer = std::mem::MaybeUninit::<[u8; SMALL]>::uninit();
    let start: *mut u8 = buffer.as_mut_ptr().cast();
    let mut end = start;
    // SAFETY: the pieces fit, and only the bytes that they filled are read.
    consume(unsafe {
        for piece in pieces {
            end.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
            end = end.add(piece.len());
        }
        std::slice::from_raw_parts(start, len)
    })
}
