//! Registers the configs, whose values are in `settings.rs`.

use crate::server::ffi::OK;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::guard;
use crate::server::module::feeds_config;
use crate::server::settings::{
    DIGEST_LEGACY, MAX_PAYLOAD, MAX_WAIT_MEMORY, MAX_WORK, VALIDATE_JSON, WRITE_IN_PLACE,
};
use crate::server::wait;
use libc::{c_char, c_int, c_longlong, c_void};
use model::settings::Settings;
use redis_module::raw;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

/// Has the server set each config to its given or default value.
pub fn register(ctx: &Ctx) -> bool {
    let defaults = Settings::DEFAULT;
    size(ctx, c"max-payload", defaults.max_payload, &MAX_PAYLOAD)
        && size(ctx, c"max-work", defaults.max_work, &MAX_WORK)
        && size(ctx, c"max-wait-memory", defaults.max_wait_memory, &MAX_WAIT_MEMORY)
        && choice(ctx, c"validate", [c"shape", c"json"], defaults.validate_json, &VALIDATE_JSON)
        && choice(ctx, c"legacy", [c"zero", c"digest"], !defaults.zero_matches_legacy, &DIGEST_LEGACY)
        && choice(ctx, c"write", [c"native", c"in-place"], false, &WRITE_IN_PLACE)
        && feeds_config::register(ctx)
        // SAFETY: the context is live.
        && unsafe { api!(RedisModule_LoadConfigs)(ctx.raw()) } == OK
}

fn size(ctx: &Ctx, name: &CStr, default: usize, value: &'static AtomicI64) -> bool {
    // SAFETY: the context is live, the server copies the name, and the data is the static that the
    // callbacks expect.
    let status = unsafe {
        api!(RedisModule_RegisterNumericConfig)(
            ctx.raw(),
            name.as_ptr(),
            default as c_longlong,
            raw::REDISMODULE_CONFIG_MEMORY,
            1,
            c_longlong::MAX,
            Some(get_size),
            Some(set_size),
            Some(applied),
            std::ptr::from_ref(value).cast_mut().cast(),
        )
    };
    status == OK
}

/// A config with two values, of which `flag` tells whether it has the second.
fn choice(
    ctx: &Ctx,
    name: &CStr,
    values: [&CStr; 2],
    default: bool,
    flag: &'static AtomicBool,
) -> bool {
    let mut names = values.map(CStr::as_ptr);
    // SAFETY: the context is live, the server copies the name and both arrays of two, and the data
    // is the static flag that the callbacks expect.
    let status = unsafe {
        api!(RedisModule_RegisterEnumConfig)(
            ctx.raw(),
            name.as_ptr(),
            default.into(),
            raw::REDISMODULE_CONFIG_DEFAULT,
            names.as_mut_ptr(),
            [0, 1].as_ptr(),
            2,
            Some(get_choice),
            Some(set_choice),
            Some(applied),
            std::ptr::from_ref(flag).cast_mut().cast(),
        )
    };
    status == OK
}

unsafe extern "C" fn get_size(_: *const c_char, value: *mut c_void) -> c_longlong {
    // SAFETY: the data is the static that `size` registered.
    unsafe { &*value.cast::<AtomicI64>() }.load(Relaxed)
}

unsafe extern "C" fn set_size(
    _: *const c_char,
    size: c_longlong,
    value: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the data is the static that `size` registered.
    unsafe { &*value.cast::<AtomicI64>() }.store(size, Relaxed);
    OK
}

unsafe extern "C" fn get_choice(_: *const c_char, flag: *mut c_void) -> c_int {
    // SAFETY: the data is the static that `choice` registered.
    unsafe { &*flag.cast::<AtomicBool>() }.load(Relaxed).into()
}

unsafe extern "C" fn set_choice(
    _: *const c_char,
    value: c_int,
    flag: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the data is the static that `choice` registered.
    unsafe { &*flag.cast::<AtomicBool>() }.store(value != 0, Relaxed);
    OK
}

/// A config can end a wait: `vstate.legacy` decides whether the witness 0 holds, for one.
unsafe extern "C" fn applied(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the server passes this callback's context, which has no client.
    let lock = unsafe { Lock::new(ctx) };
    guard(|| wait::mark_all(&lock));
    OK
}
