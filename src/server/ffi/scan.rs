//! Lists a database's keys, a few at a time.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::ServerString;
use libc::c_void;
use redis_module::raw;

pub struct Cursor(*mut raw::RedisModuleScanCursor);

// SAFETY: it is a block of memory that nothing else refers to.
unsafe impl Send for Cursor {}

type Visitor<'v> = &'v mut dyn FnMut(&[u8]);

impl Cursor {
    pub fn new() -> Self {
        // SAFETY: it takes no arguments.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }

    /// Shows the names of the next few keys of the selected database, if any. False at the end.
    pub fn step(&mut self, ctx: &Ctx, mut visit: Visitor<'_>) -> bool {
        // SAFETY: the context and the cursor are live, and the callback gets the visitor that it expects.
        unsafe {
            api!(RedisModule_Scan)(ctx.raw(), self.0, Some(on_key), (&raw mut visit).cast()) != 0
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: the cursor is ours.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}

unsafe extern "C" fn on_key(
    _: *mut raw::RedisModuleCtx,
    name: *mut raw::RedisModuleString,
    _: *mut raw::RedisModuleKey,
    visit: *mut c_void,
) {
    // SAFETY: the name lives through the callback, and the data is the visitor of the running step.
    guard(|| unsafe { (*visit.cast::<Visitor<'_>>())(ServerString::borrow(name).as_ref()) });
}
