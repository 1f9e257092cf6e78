//! Changes one of vstate's own calls on its way into the server, through a command filter.
//!
//! `Call` copies bytes. It shares a string, but a server that stores keys inside their values
//! copies a shared string too. Only a filter can hand over the sole reference.

use crate::server::ffi::call::{CallReply, Mode};
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::{OwnedString, ServerString};
use redis_module::raw;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// The last argument of the call that is being made. Other modules may make calls meanwhile.
static MARK: AtomicPtr<raw::RedisModuleString> = AtomicPtr::new(null_mut());
/// A reference that the call takes over, or null.
static VALUE: AtomicPtr<raw::RedisModuleString> = AtomicPtr::new(null_mut());

impl Ctx {
    /// Makes a call with one argument too many, which the filter drops. It also puts `value` in
    /// place of the second argument. Should it not run, `SET` fails as a syntax error.
    pub(in crate::server) fn call_filtered<'s>(
        &mut self,
        name: &CStr,
        mode: Mode,
        args: impl IntoIterator<Item = &'s ServerString>,
        value: Option<OwnedString>,
    ) -> CallReply {
        let mark = OwnedString::new(b"?");
        let _filter = Filter::register(self, &mark, value);
        self.call(name, mode, args.into_iter().map(|arg| -> &ServerString { arg }).chain([&*mark]))
    }
}

/// Lives for one call only, since a filter taxes every command on the server.
struct Filter(*mut raw::RedisModuleCtx, *mut raw::RedisModuleCommandFilter);

impl Filter {
    fn register(ctx: &Ctx, mark: &ServerString, value: Option<OwnedString>) -> Self {
        MARK.store(mark.raw(), Relaxed);
        VALUE.store(value.map_or(null_mut(), OwnedString::into_raw), Relaxed);
        // SAFETY: the context is live.
        Self(ctx.raw(), unsafe {
            api!(RedisModule_RegisterCommandFilter)(ctx.raw(), Some(rewrite), 0)
        })
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        MARK.store(null_mut(), Relaxed);
        let unused = VALUE.swap(null_mut(), Relaxed);
        // SAFETY: the context outlives the call, the server is done with the filter, and a value
        // that the filter didn't take is still ours.
        unsafe {
            api!(RedisModule_UnregisterCommandFilter)(self.0, self.1);
            if !unused.is_null() {
                drop(OwnedString::adopt(unused));
            }
        }
    }
}

unsafe extern "C" fn rewrite(command: *mut raw::RedisModuleCommandFilterCtx) {
    // SAFETY: the server passes a live command and checks positions. It takes over the value.
    guard(|| unsafe {
        let last = api!(RedisModule_CommandFilterArgsCount)(command) - 1;
        if std::ptr::eq(api!(RedisModule_CommandFilterArgGet)(command, last), MARK.load(Relaxed)) {
            api!(RedisModule_CommandFilterArgDelete)(command, last);
            let value = VALUE.swap(null_mut(), Relaxed);
            if !value.is_null() {
                api!(RedisModule_CommandFilterArgReplace)(command, 2, value);
            }
        }
    });
}
