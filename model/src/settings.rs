//! The configurable settings and the fixed limits.

pub const MAX_TXN_KEYS: usize = 1024;
pub const MAX_POINTERS: usize = 64;
pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub max_payload: usize,
    /// `vstate.validate json`
    pub validate_json: bool,
    /// `vstate.legacy digest`
    pub digest_legacy: bool,
}

impl Settings {
    pub const DEFAULT: Self =
        Self { max_payload: 64 << 20, validate_json: false, digest_legacy: false };
}
