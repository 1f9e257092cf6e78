//! Gives a large value to `SET` without a second copy.
//!
//! `Call` copies bytes. It shares a string, but a server that stores keys inside their values
//! copies a shared string too. Only a command filter can hand over the sole reference.

use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::{OwnedString, ServerString};
use redis_module::raw;

/// A direct copy can't avoid the slow shift that `string::SKEW` does. From this size both of its
/// halves outgrow the L2 cache, and glibc then copies in a way that doesn't mind.
pub const WORTHWHILE: usize = 2 << 20;

/// The key of the call that is being made, and its value.
static PENDING: Global<(*mut raw::RedisModuleString, OwnedString)> = Global::new();

/// Runs `call`, which must call `SET key key [options] ?`. The filter puts `value` in place of the
/// second `key`, and drops the `?`. Should it not run, that makes the call a syntax error.
pub fn with_value(
    ctx: &mut Ctx,
    key: &ServerString,
    value: OwnedString,
    call: impl FnOnce(&mut Ctx) -> bool,
) -> bool {
    PENDING.replace(Some((key.raw(), value)));
    // Only for this call, since a filter taxes every command on the server.
    // SAFETY: the context is live.
    let filter =
        unsafe { api!(RedisModule_RegisterCommandFilter)(ctx.raw(), Some(insert_value), 0) };
    let done = call(ctx);
    // SAFETY: the filter is the one just registered, and the server is done with it.
    unsafe { api!(RedisModule_UnregisterCommandFilter)(ctx.raw(), filter) };
    PENDING.replace(None).is_none() && done
}

unsafe extern "C" fn insert_value(command: *mut raw::RedisModuleCommandFilterCtx) {
    // SAFETY: the server passes a live command and checks positions. It takes over the reference
    // that `into_raw` gives up.
    guard(|| unsafe {
        // Other modules may make calls of their own meanwhile.
        let placeholder = api!(RedisModule_CommandFilterArgGet)(command, 2);
        if PENDING.with(|(key, _)| std::ptr::eq(*key, placeholder)) == Some(true)
            && let Some((_, value)) = PENDING.replace(None)
        {
            api!(RedisModule_CommandFilterArgReplace)(command, 2, value.into_raw());
            let last = api!(RedisModule_CommandFilterArgsCount)(command) - 1;
            api!(RedisModule_CommandFilterArgDelete)(command, last);
        }
    });
}
