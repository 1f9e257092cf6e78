//! `INFO vstate`.

use crate::server::ffi::OK;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::guard;
use crate::server::stats::FIELDS;
use crate::server::write::versions::stamp_lead_ms;
use redis_module::raw;

pub fn register(ctx: &Ctx) -> bool {
    FIELDS.iter().for_each(|(stat, _)| stat.set(0));
    // SAFETY: the context is live.
    unsafe { api!(RedisModule_RegisterInfoFunc)(ctx.raw(), Some(report)) == OK }
}

unsafe extern "C" fn report(info: *mut raw::RedisModuleInfoCtx, _for_crash_report: libc::c_int) {
    // SAFETY: the server passes a live info context, and the names are static.
    guard(|| unsafe {
        if api!(RedisModule_InfoAddSection)(info, c"".as_ptr()) == OK {
            let counters = FIELDS.into_iter().map(|(stat, name)| (name, stat.get()));
            for (name, value) in counters.chain([(c"stamp_lead_ms", stamp_lead_ms())]) {
                api!(RedisModule_InfoAddFieldULongLong)(info, name.as_ptr(), value);
            }
        }
    });
}
