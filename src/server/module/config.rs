//! `vstate.max-payload`, `vstate.validate` and `vstate.legacy`.

use crate::server::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::wait::blocking;
use libc::{c_char, c_int, c_longlong, c_void};
use model::settings::Settings;
use redis_module::raw;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

static MAX_PAYLOAD: AtomicI64 = AtomicI64::new(0);
static VALIDATE_JSON: AtomicBool = AtomicBool::new(false);
static DIGEST_LEGACY: AtomicBool = AtomicBool::new(false);

impl Ctx {
    pub fn settings(&self) -> Settings {
        Settings {
            max_payload: usize::try_from(MAX_PAYLOAD.load(Relaxed)).unwrap_or(usize::MAX),
            validate_json: VALIDATE_JSON.load(Relaxed),
            digest_legacy: DIGEST_LEGACY.load(Relaxed),
        }
    }
}

/// Registers the configs, and has the server set each to its given or default value.
pub(in crate::server) fn register(ctx: &Ctx) -> bool {
    let defaults = Settings::DEFAULT;
    // SAFETY: the context is the load's, the name is static, and the callbacks ignore their data.
    let numeric = unsafe {
        api!(RedisModule_RegisterNumericConfig)(
            ctx.raw(),
            c"max-payload".as_ptr(),
            defaults.max_payload as c_longlong,
            raw::REDISMODULE_CONFIG_MEMORY,
            1,
            c_longlong::MAX,
            Some(get_max_payload),
            Some(set_max_payload),
            None,
            null_mut(),
        )
    };
    numeric == OK
        && choice(ctx, c"validate", [c"shape", c"json"], defaults.validate_json, &VALIDATE_JSON)
        && choice(ctx, c"legacy", [c"zero", c"digest"], defaults.digest_legacy, &DIGEST_LEGACY)
        // SAFETY: the context is the load's.
        && unsafe { api!(RedisModule_LoadConfigs)(ctx.raw()) } == OK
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
    // SAFETY: the context is the load's, the server copies the name and both arrays of two, and the
    // data is the static flag that the callbacks expect.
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
            None,
            std::ptr::from_ref(flag).cast_mut().cast(),
        )
    };
    status == OK
}

extern "C" fn get_max_payload(_: *const c_char, _: *mut c_void) -> c_longlong {
    MAX_PAYLOAD.load(Relaxed)
}

extern "C" fn set_max_payload(
    _: *const c_char,
    value: c_longlong,
    _: *mut c_void,
    _: *mut *mut raw::RedisModuleString,
) -> c_int {
    MAX_PAYLOAD.store(value, Relaxed);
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
    // `vstate.legacy` decides whether the witness 0 holds.
    guard(blocking::mark_all);
    OK
}
