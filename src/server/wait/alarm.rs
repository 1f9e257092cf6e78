//! The one timer, which starts the next turn.

use crate::server::compat;
use crate::server::ffi::context::Lock;
use redis_module::raw;
use std::ptr::null_mut;

/// The server adds its own reading of the clock, in microseconds, which must not overflow.
const LONGEST_MS: i64 = 24 * 60 * 60 * 1000;

pub struct Alarm {
    /// The timer, and when it fires.
    set: Option<(raw::RedisModuleTimerID, i64)>,
    /// The first wait makes the alarm, so this is the thread of the event loop.
    main_thread: usize,
}

/// As a number, since on musl a thread's id is a pointer.
fn this_thread() -> usize {
    // SAFETY: it takes no arguments, and can't fail.
    unsafe { libc::pthread_self() as usize }
}

impl Default for Alarm {
    fn default() -> Self {
        Self { set: None, main_thread: this_thread() }
    }
}

impl Alarm {
    /// Has `callback` run at `at_ms` or before, or with `None`, not at all.
    ///
    /// # Safety
    /// `callback` must be sound to call with a timer's context and null.
    pub unsafe fn set(
        &mut self,
        ctx: &Lock,
        at_ms: Option<i64>,
        callback: unsafe extern "C" fn(*mut raw::RedisModuleCtx, *mut libc::c_void),
    ) {
        let now_ms = ctx.now_ms();
        // A timer goes by the wall clock, so one that was set before that went back is replaced.
        let at_ms = at_ms.map(|at_ms| at_ms.clamp(now_ms, now_ms.saturating_add(LONGEST_MS)));
        if self.set.zip(at_ms).is_some_and(|((_, set_ms), at_ms)| set_ms <= at_ms) {
            return;
        }
        // SAFETY: the context is live. A timer that has fired is forgotten first, and the callback
        // gets no data. `free(NULL)` does nothing, and unlike a function of this library it is
        // still there if the module is unloaded first.
        unsafe {
            if let Some((timer, _)) = self.set.take() {
                api!(RedisModule_StopTimer)(ctx.raw(), timer, null_mut());
            }
            let Some(at_ms) = at_ms else { return };
            let timer = api!(RedisModule_CreateTimer)(
                ctx.raw(),
                at_ms - now_ms,
                Some(callback),
                null_mut(),
            );
            self.set = Some((timer, at_ms));
            // Any callback rouses an event loop that is asleep, or about to be.
            if compat::oversleeps_late_timers() || this_thread() != self.main_thread {
                api!(RedisModule_EventLoopAddOneShot)(Some(libc::free), null_mut());
            }
        }
    }

    pub fn fired(&mut self) {
        self.set = None;
    }
}
