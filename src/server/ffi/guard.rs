//! Keeps a panic from unwinding into the server, which would abort it, and reports every bug.

use crate::server::stats::Stat;
use model::error::{Error, Result};
use redis_module::raw;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Turns a panic into an error. The panic's own text goes to standard error.
pub fn catch<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => result,
        Err(_) => Err(Error::Internal("caught a panic")),
    }
}

/// Runs the body of a callback that has no one to tell of a panic.
pub fn guard<R>(body: impl FnOnce() -> R) -> Option<R> {
    catch(|| Ok(body())).inspect_err(report_if_bug).ok()
}

/// Every error passes through here, before it is sent or dropped.
pub fn report_if_bug(error: &Error) {
    if let Some(what) = error.bug() {
        Stat::InternalErrors.add(1);
        warn(&format!("internal error: {what}"));
    }
}

#[cold]
pub fn warn(message: &str) {
    let len = libc::c_int::try_from(message.len()).unwrap_or(libc::c_int::MAX);
    // SAFETY: `Log` accepts a null context, and the format reads `len` bytes at most.
    unsafe {
        if let Some(log) = raw::RedisModule_Log {
            let (level, format) = (c"warning".as_ptr(), c"vstate: %.*s".as_ptr());
            log(std::ptr::null_mut(), level, format, len, message.as_ptr());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_and_an_internal_error_are_counted_and_no_other_error_is() {
        assert_eq!(guard(|| 7), Some(7));
        report_if_bug(&Error::WrongType);
        assert_eq!(Stat::InternalErrors.get(), 0);
        assert_eq!(guard(|| -> u8 { panic!("on purpose") }), None);
        report_if_bug(&Error::Internal("on purpose").in_step(3));
        assert_eq!(Stat::InternalErrors.get(), 2);
    }
}
