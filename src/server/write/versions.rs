//! The process's one source of versions.

use crate::server::ffi::context::{Ctx, Global};
use crate::server::settings::settings;
use model::decide::apply::Env;
use model::entry::stamper::Stamper;
use model::entry::version::Version;
use model::error::{Error, Result};

static STAMPER: Global<Stamper> = Global::new();

/// Carries the last stamp from `MODULE UNLOAD` to the next load. The environment is the one
/// place that outlives the library, and that neither the dataset nor a config file includes.
const HANDOVER: &str = "VSTATE_LAST_STAMP";

pub fn start(ctx: &Ctx) {
    let mut seed = [0; 8];
    // SAFETY: the server fills exactly the bytes that it is given.
    unsafe { api!(RedisModule_GetRandomBytes)(seed.as_mut_ptr(), seed.len()) };
    let floor = std::env::var(HANDOVER).ok().and_then(|last| last.parse().ok());
    STAMPER.replace(ctx, Some(Stamper::new(u64::from_ne_bytes(seed), Version(floor.unwrap_or(0)))));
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
        decide: impl FnOnce(&mut Env<'_>) -> Result<R>,
    ) -> Result<R> {
        STAMPER
            .with(self, |stamper| decide(&mut Env { settings: settings(), now_ms, stamper }))
            .unwrap_or(Err(Error::Internal("a write came before the load")))
    }
}
