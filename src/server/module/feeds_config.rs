//! The config `vstate.feeds`, the only one that is text, and that can be refused for what it says.

use crate::server::feeds;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::guard;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::ffi::{ERR, OK};
use libc::{c_char, c_int, c_void};
use model::feeds::rules::Rules;
use redis_module::raw;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// The value as it was given, or null. Only the main thread uses it.
static TEXT: AtomicPtr<raw::RedisModuleString> = AtomicPtr::new(null_mut());

pub fn register(ctx: &Ctx) -> bool {
    // SAFETY: the context is live, the server copies both texts, and the callbacks take no data.
    let status = unsafe {
        api!(RedisModule_RegisterStringConfig)(
            ctx.raw(),
            c"feeds".as_ptr(),
            c"".as_ptr(),
            raw::REDISMODULE_CONFIG_DEFAULT,
            Some(get),
            Some(set),
            Some(applied),
            null_mut(),
        )
    };
    status == OK
}

/// Puts the value in force.
pub fn apply(lock: &Lock, is_loading: bool) -> bool {
    rules().is_some_and(|rules| feeds::apply(lock, rules, is_loading))
}

fn rules() -> Option<Rules> {
    let text = Some(TEXT.load(Relaxed)).filter(|text| !text.is_null())?;
    // SAFETY: the string is ours, and nothing replaces it meanwhile.
    feeds::parse(unsafe { ServerString::borrow(text) }.as_ref()).ok()
}

pub fn store(text: Option<OwnedString>) {
    let old = TEXT.swap(text.map_or(null_mut(), OwnedString::into_raw), Relaxed);
    if !old.is_null() {
        // SAFETY: the static had a reference of its own.
        drop(unsafe { OwnedString::adopt(old) });
    }
}

unsafe extern "C" fn get(_: *const c_char, _: *mut c_void) -> *mut raw::RedisModuleString {
    TEXT.load(Relaxed)
}

unsafe extern "C" fn set(
    _: *const c_char,
    text: *mut raw::RedisModuleString,
    _: *mut c_void,
    error: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes a live string, and a place for an error, which it frees.
    let status = guard(|| unsafe {
        let text = ServerString::borrow(text);
        if let Err(bad) = feeds::parse(text.as_ref()) {
            *error = OwnedString::new(bad.to_string().as_bytes()).into_raw();
            return ERR;
        }
        store(Some(OwnedString::new(text.as_ref())));
        OK
    });
    status.unwrap_or(ERR)
}

unsafe extern "C" fn applied(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes this callback's context, which has no client.
    let lock = unsafe { Lock::new(ctx) };
    if guard(|| apply(&lock, false)) == Some(true) { OK } else { ERR }
}
