//! A passing copy that the server doesn't count as its memory.

use std::ptr::NonNull;

pub struct Uncounted {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: it owns its block, which any thread may free.
unsafe impl Send for Uncounted {}

impl Uncounted {
    /// `None` if the system has no memory for it.
    pub fn copy_of(bytes: &[u8]) -> Option<Self> {
        // SAFETY: the block is fresh, and has room for the bytes.
        unsafe {
            let start = NonNull::new(libc::malloc(bytes.len().max(1)).cast::<u8>())?;
            start.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Some(Self { start, len: bytes.len() })
        }
    }
}

impl AsRef<[u8]> for Uncounted {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: so many bytes of the block have been filled.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Uncounted {
    fn drop(&mut self) {
        // SAFETY: the block came from `malloc`, and is ours.
        unsafe { libc::free(self.start.as_ptr().cast()) }
    }
}
