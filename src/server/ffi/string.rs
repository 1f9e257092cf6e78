//! The server's strings.

use model::buffer::Buffer;
use redis_module::raw;
use std::ffi::c_char;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// A string that the server keeps alive for as long as it is borrowed.
#[repr(transparent)]
pub struct ServerString(*mut raw::RedisModuleString);

impl ServerString {
    /// # Safety
    /// `first` must point to `count` strings, at least one, that stay alive and unchanged for `'a`.
    pub(in crate::server) unsafe fn slice<'a>(
        first: *const *mut raw::RedisModuleString,
        count: usize,
    ) -> &'a [Self] {
        // SAFETY: `ServerString` is a transparent wrapper, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts(first.cast(), count) }
    }

    /// # Safety
    /// `string` must stay alive and unchanged for as long as the result.
    pub(in crate::server) unsafe fn borrow(string: *mut raw::RedisModuleString) -> Self {
        Self(string)
    }

    pub(in crate::server) fn raw(&self) -> *mut raw::RedisModuleString {
        self.0
    }
}

impl AsRef<[u8]> for ServerString {
    fn as_ref(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: the string is alive while `self` is, and its buffer is never null.
        unsafe {
            let start = api!(RedisModule_StringPtrLen)(self.0, &mut len);
            std::slice::from_raw_parts(start.cast(), len)
        }
    }
}

/// A string that the module owns.
#[repr(transparent)]
pub struct OwnedString(ServerString);

impl OwnedString {
    pub fn new(bytes: &[u8]) -> Self {
        // SAFETY: the bytes are copied, and a null context makes a string that no callback owns.
        unsafe {
            Self::adopt(api!(RedisModule_CreateString)(
                null_mut(),
                bytes.as_ptr().cast(),
                bytes.len(),
            ))
        }
    }

    pub fn number(number: i64) -> Self {
        Self::new(itoa::Buffer::new().format(number).as_bytes())
    }

    pub(in crate::server) fn into_raw(self) -> *mut raw::RedisModuleString {
        std::mem::ManuallyDrop::new(self).raw()
    }

    /// # Safety
    /// `string` must be a live string whose reference the caller gives up.
    pub(in crate::server) unsafe fn adopt(string: *mut raw::RedisModuleString) -> Self {
        Self(ServerString(string))
    }
}

/// On some AMD processors, glibc's `memcpy` is twenty times slower when source and target differ
/// by 1 to 31 bytes within a page. A frame shifts a large payload by just that much, as large
/// buffers start at a page boundary. Copies up to this size take another path.
const SHORT_COPY: usize = 2048;
/// So do copies from this size on, which outgrow the L2 cache and are quicker in one go.
const LONG_COPY: usize = 2 << 20;

/// What to give the server in place of bytes, for a string that vstate fills in: null for zeros, or
/// the server's marker for leaving it as it is.
static BLANK: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

/// # Safety
/// The server's `CreateString` must take `marker` to mean that it leaves the string as it is.
pub(in crate::server) unsafe fn use_blank_marker(marker: *mut c_char) {
    BLANK.store(marker, Relaxed);
}

impl Buffer for OwnedString {
    fn joined(pieces: &[&[u8]]) -> Self {
        let len = pieces.iter().map(|piece| piece.len()).sum();
        if let Some(only) = pieces.last().filter(|last| last.len() == len && len <= SHORT_COPY) {
            return Self::new(only);
        }
        // SAFETY: given no bytes, the server makes a string of `len` bytes with no spare room.
        // Nothing else refers to it yet, and the chunks fill it exactly.
        unsafe {
            let string =
                Self::adopt(api!(RedisModule_CreateString)(null_mut(), BLANK.load(Relaxed), len));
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

impl AsRef<[u8]> for OwnedString {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref()
    }
}

impl std::ops::Deref for OwnedString {
    type Target = ServerString;

    fn deref(&self) -> &ServerString {
        &self.0
    }
}

impl Drop for OwnedString {
    fn drop(&mut self) {
        // SAFETY: this is the reference that was adopted, and automatic memory is never turned on.
        unsafe { api!(RedisModule_FreeString)(null_mut(), self.raw()) }
    }
}

/// The most that [`joined`] puts on the stack.
pub const SMALL: usize = 8192;

/// Lends the pieces joined, which takes one copy, and for small values no allocation.
#[inline]
pub fn joined<R>(pieces: &[&[u8]], consume: impl FnOnce(&[u8]) -> R) -> R {
    /// Takes this copy and the server's next one out of the slow shift of [`SHORT_COPY`].
    const SKEW: usize = 256;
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
