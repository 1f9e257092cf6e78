//! The server's strings.

use crate::server::ffi::context::Lock;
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

    /// Another reference to the same string. The count isn't atomic, so this needs the server's lock.
    #[inline]
    pub(in crate::server) fn share(&self, _lock: &Lock) -> Self {
        // SAFETY: the string is live and on the heap, and the reference that is added is adopted.
        unsafe {
            api!(RedisModule_RetainString)(null_mut(), self.raw());
            Self::adopt(self.raw())
        }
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
