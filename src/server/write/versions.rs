//! The process's one source of versions.

use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::guard::warn;
use model::decide::build::Env;
use model::entry::stamper::{self, Stamper};
use model::entry::version::Version;
use model::error::{Error, Result};
use model::work::Work;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

static STAMPER: Global<Stamper> = Global::new();

/// A copy of the last stamp for `INFO`, which a crash report may ask for from any thread.
static LAST: AtomicI64 = AtomicI64::new(0);

/// Carries the last stamp from `MODULE UNLOAD` to the next load. The environment is the one
/// place that outlives the library, and that neither the dataset nor a config file includes.
const HANDOVER: &str = "VSTATE_LAST_STAMP";

pub fn start(ctx: &Ctx) {
    let floor = std::env::var(HANDOVER).ok().and_then(|last| last.parse().ok());
    let stamper = Stamper::new(ctx.seed(), Version(floor.unwrap_or(0)));
    LAST.store(stamper.last().0, Relaxed);
    STAMPER.replace(ctx, Some(stamper));
}

/// How far the last stamp is ahead of the clock, or 0.
pub fn stamp_lead_ms() -> u64 {
    // SAFETY: it takes no arguments.
    let now_ms = unsafe { api!(RedisModule_Milliseconds)() };
    stamper::lead_ms(Version(LAST.load(Relaxed)), now_ms).unsigned_abs()
}

#[cold]
fn warn_of_jump(lead_ms: i64) {
    warn(&format!(
        "a stored version has pulled this server's versions {lead_ms} ms ahead of its clock. \
         Check the clocks of this server, of former primaries and of clients that stamp versions"
    ));
}

/// # Safety
/// No other thread may use the environment meanwhile.
pub unsafe fn stop(ctx: &Ctx) {
    if let Some(stamper) = STAMPER.replace(ctx, None) {
        // SAFETY: the caller vouches for the other threads.
        unsafe { std::env::set_var(HANDOVER, stamper.last().0.to_string()) };
    }
}

impl Ctx {
    /// Lends the model what it needs to decide a write.
    pub fn decide<R>(
        &self,
        now_ms: i64,
        work: &Work,
        decide: impl FnOnce(&mut Env<'_>) -> Result<R>,
    ) -> Result<R> {
        let decided = STAMPER.with(self, |stamper| {
            let decided = decide(&mut Env { work, now_ms, stamper });
            LAST.store(stamper.last().0, Relaxed);
            stamper.take_jump().into_iter().for_each(warn_of_jump);
            decided
        });
        let Some(decided) = decided else {
            return Err(Error::Internal("a write came before the load"));
        };
        decided
    }
}
