//! A command filter that lives for one of vstate's own calls, since a filter taxes every command
//! on the server. It changes no argument's text, so other modules' filters see the real command.

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::{OwnedString, ServerString};
use redis_module::raw;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

/// The reference that is to be handed over, or null.
static VALUE: AtomicPtr<raw::RedisModuleString> = AtomicPtr::new(null_mut());
static REROUTE: AtomicBool = AtomicBool::new(false);

impl Ctx {
    /// Runs `call`, in which Valkey works out each command's cluster route anew.
    pub(in crate::server) fn rerouting<R>(&mut self, call: impl FnOnce(&mut Self) -> R) -> R {
        let _filter = CommandFilter::register(self, None, true);
        call(self)
    }

    /// Calls `name key value options...`, and tells whether it succeeded.
    ///
    /// A server that stores keys inside their values copies a value that anyone else refers to. A
    /// plain call leaves vstate with a reference, so the filter gives that up on the way in.
    pub(in crate::server) fn call_handing_over(
        &mut self,
        name: &CStr,
        mode: Mode,
        key: &ServerString,
        value: OwnedString,
        options: &[OwnedString],
        reroute: bool,
    ) -> bool {
        // SAFETY: the filter's reference keeps the string alive until the call has taken its own,
        // and nothing here uses it after that.
        let borrowed = unsafe { ServerString::borrow(value.raw()) };
        let _filter = CommandFilter::register(self, Some(value), reroute);
        let args = [key, &borrowed].into_iter().chain(options.iter().map(|option| &**option));
        self.call(name, mode, args).succeeded()
    }
}

struct CommandFilter {
    ctx: *mut raw::RedisModuleCtx,
    handle: *mut raw::RedisModuleCommandFilter,
    /// What the statics held for an outer call: a callback may itself write through vstate.
    outer: (*mut raw::RedisModuleString, bool),
}

impl CommandFilter {
    fn register(ctx: &Ctx, value: Option<OwnedString>, reroute: bool) -> Self {
        let value = value.map_or(null_mut(), OwnedString::into_raw);
        let outer = (VALUE.swap(value, Relaxed), REROUTE.swap(reroute, Relaxed));
        // SAFETY: the context is live.
        let handle = unsafe { api!(RedisModule_RegisterCommandFilter)(ctx.raw(), Some(filter), 0) };
        Self { ctx: ctx.raw(), handle, outer }
    }
}

impl Drop for CommandFilter {
    fn drop(&mut self) {
        let unused = VALUE.swap(self.outer.0, Relaxed);
        REROUTE.store(self.outer.1, Relaxed);
        // SAFETY: the context outlives the call, the server is done with the filter, and a value
        // that the filter didn't hand over is still ours.
        unsafe {
            api!(RedisModule_UnregisterCommandFilter)(self.ctx, self.handle);
            if !unused.is_null() {
                drop(OwnedString::adopt(unused));
            }
        }
    }
}

/// It also sees the calls that other modules make meanwhile, so it knows the value by its address.
unsafe extern "C" fn filter(command: *mut raw::RedisModuleCommandFilterCtx) {
    // SAFETY: the server passes a live command, which has a name, and checks positions. Replacing
    // an argument drops the command's reference to it, and takes over the one that is given.
    guard(|| unsafe {
        let (get, replace) =
            (api!(RedisModule_CommandFilterArgGet), api!(RedisModule_CommandFilterArgReplace));
        let value = VALUE.load(Relaxed);
        if !value.is_null() && std::ptr::eq(get(command, 2), value) {
            replace(command, 2, VALUE.swap(null_mut(), Relaxed));
        }
        if REROUTE.load(Relaxed) {
            // Valkey takes a name at another address for another command.
            let name = OwnedString::new(ServerString::borrow(get(command, 0)).as_ref());
            replace(command, 0, name.into_raw());
        }
    });
}
