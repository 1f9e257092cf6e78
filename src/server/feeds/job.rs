//! The job that follows a change.

use crate::server::feeds::state::STATE;
use crate::server::ffi::OK;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::guard;
use crate::server::journal;
use crate::server::write::streams::Trimmer;
use libc::c_void;
use model::feeds::journal::Step;
use std::ptr::null_mut;

/// Has the server run the job, if the journal has work for it.
#[inline]
pub fn follow_up(ctx: &Ctx) {
    if journal::with(ctx, |journal| journal.is_busy()) == Some(true) {
        schedule(ctx, false);
    }
}

/// With `may_tend`, the job also does all that no event asks for.
pub fn schedule(ctx: &Ctx, may_tend: bool) {
    STATE.with(ctx, |state| {
        // SAFETY: the context is live and has a client, and the job takes no data. The module doesn't
        // unload while it has a job.
        state.has_job = state.has_job
            || unsafe {
                api!(RedisModule_AddPostNotificationJob)(ctx.raw(), Some(run), null_mut(), None)
            } == OK;
        state.may_tend |= may_tend && state.has_job;
    });
}

pub fn is_scheduled(lock: &Lock) -> bool {
    STATE.with(lock, |state| state.has_job) == Some(true)
}

unsafe extern "C" fn run(ctx: *mut redis_module::raw::RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the server passes the job's context, which has a client.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let done = guard(|| {
        let may_tend = STATE.with(&ctx, |state| {
            state.has_job = false;
            std::mem::take(&mut state.may_tend)
        });
        if ctx.is_recording() {
            ctx.finish_recording(may_tend == Some(true));
        }
    });
    doubt_after(&ctx, done);
}

/// Takes what [`guard`] gave. After a panic, any change may have been missed.
#[inline]
pub fn doubt_after(lock: &Lock, done: Option<()>) {
    if done.is_none() {
        guard(|| journal::with(lock, |journal| journal.replaced(None)));
    }
}

impl Ctx {
    fn finish_recording(&mut self, may_tend: bool) {
        if may_tend {
            self.tend_feeds();
        }
        self.look_for_arrivals();
        let mut trimmer = Trimmer::default();
        // Other modules' callbacks may add steps meanwhile.
        while let Some(step) = journal::with(self, |journal| journal.next_step()).flatten() {
            match step {
                Step::Read(id, key) => {
                    self.select(id.db);
                    let stored = self.read_string(&key).ok();
                    journal::with(self, |journal| journal.settle(id, &key, stored));
                }
                Step::Publish(batch) => self.publish(batch, may_tend, &mut trimmer),
            }
        }
    }
}
