//! The values of the configs.

use model::settings::Settings;
use model::work::Work;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

pub(super) static MAX_PAYLOAD: AtomicI64 = AtomicI64::new(0);
pub(super) static MAX_WORK: AtomicI64 = AtomicI64::new(0);
pub(super) static MAX_WAIT_MEMORY: AtomicI64 = AtomicI64::new(0);
pub(super) static VALIDATE_JSON: AtomicBool = AtomicBool::new(false);
pub(super) static DIGEST_LEGACY: AtomicBool = AtomicBool::new(false);
pub(super) static WRITE_IN_PLACE: AtomicBool = AtomicBool::new(false);

pub fn settings() -> Settings {
    let size = |config: &AtomicI64| usize::try_from(config.load(Relaxed)).unwrap_or(usize::MAX);
    Settings {
        max_payload: size(&MAX_PAYLOAD),
        max_work: size(&MAX_WORK),
        max_wait_memory: size(&MAX_WAIT_MEMORY),
        validate_json: VALIDATE_JSON.load(Relaxed),
        zero_matches_legacy: !DIGEST_LEGACY.load(Relaxed),
    }
}

/// `vstate.write in-place`. It is no part of [`Settings`], since only a commit may depend on it.
pub(super) fn writes_in_place() -> bool {
    WRITE_IN_PLACE.load(Relaxed)
}

/// All that one command may do.
#[inline]
pub fn work() -> Work {
    Work::within(&settings())
}
