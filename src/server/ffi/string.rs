//! The server's strings.

use redis_module::raw;
use std::ptr::null_mut;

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

    /// Joins pieces, of which only the last may be large, with one copy and no spare room.
    pub fn joined(parts: &[&[u8]]) -> Self {
        const MEGABYTE: usize = 1 << 20;
        let [first @ .., last] = parts else {
            return Self::new(b"");
        };
        let len: usize = parts.iter().map(|part| part.len()).sum();
        // A string that has to grow doubles, by a megabyte at most. Holding back that much makes
        // it grow once, to its final size.
        let (early, late) = last.split_at(last.len().saturating_sub((len / 2).min(MEGABYTE)));
        let string = Self::new(&first.concat());
        for piece in [early, late] {
            // SAFETY: nothing else refers to the string, and the server copies the bytes.
            unsafe {
                api!(RedisModule_StringAppendBuffer)(
                    null_mut(),
                    string.raw(),
                    piece.as_ptr().cast(),
                    piece.len(),
                )
            };
        }
        string
    }

    pub fn into_raw(self) -> *mut raw::RedisModuleString {
        std::mem::ManuallyDrop::new(self).raw()
    }

    /// # Safety
    /// `string` must be a live string whose reference the caller gives up.
    pub unsafe fn adopt(string: *mut raw::RedisModuleString) -> Self {
        Self(ServerString(string))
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

/// Joins pieces with one copy, and for small values with no allocation.
#[inline]
pub fn joined<R>(parts: &[&[u8]], consume: impl FnOnce(&[u8]) -> R) -> R {
    let mut buffer = std::mem::MaybeUninit::<[u8; 8192]>::uninit();
    let len = parts.iter().map(|part| part.len()).sum();
    if len > size_of_val(&buffer) {
        return consume(skewed(parts, len).get(SKEW..).unwrap_or_default());
    }
    let start: *mut u8 = buffer.as_mut_ptr().cast();
    let mut end = start;
    // SAFETY: the pieces fit, and only the bytes that they filled are read.
    consume(unsafe {
        for part in parts {
            end.copy_from_nonoverlapping(part.as_ptr(), part.len());
            end = end.add(part.len());
        }
        std::slice::from_raw_parts(start, len)
    })
}

/// Large buffers start at a page boundary, so a frame shifts a copy by a few bytes within its page.
/// On some AMD processors a shift of 1 to 31 bytes makes glibc's `memcpy` twenty times slower.
const SKEW: usize = 256;

/// `SKEW` bytes of padding, then the `len` bytes of `parts`.
fn skewed(parts: &[&[u8]], len: usize) -> Vec<u8> {
    let mut buffer = Vec::with_capacity(SKEW + len);
    buffer.resize(SKEW, 0);
    parts.iter().for_each(|part| buffer.extend_from_slice(part));
    buffer
}
