//! Keeps a panic from unwinding into the server, which would abort it.

use crate::server::module::info::Stat;
use redis_module::raw;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a callback's body. `None` if it panicked; the panic's own text goes to standard error.
pub fn guard<R>(body: impl FnOnce() -> R) -> Option<R> {
    let result = catch_unwind(AssertUnwindSafe(body)).ok();
    if result.is_none() {
        report_bug(c"caught a panic");
    }
    result
}

#[cold]
pub fn report_bug(what: &std::ffi::CStr) {
    Stat::InternalErrors.add(1);
    warn(std::ptr::null_mut(), what);
}

pub fn warn(ctx: *mut raw::RedisModuleCtx, message: &std::ffi::CStr) {
    // SAFETY: the context is live or null, which `Log` accepts, and the format takes one string.
    unsafe {
        if let Some(log) = raw::RedisModule_Log {
            log(ctx, c"warning".as_ptr(), c"vstate: %s".as_ptr(), message.as_ptr());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_caught_and_counted() {
        assert_eq!(guard(|| 7), Some(7));
        assert_eq!(guard(|| -> u8 { panic!("on purpose") }), None);
        assert_eq!(Stat::InternalErrors.get(), 1);
    }
}
