//! `vstate.max-work`.

use crate::error::{Error, Result};
use crate::settings::Settings;
use std::cell::Cell;

/// What a path's work counts as, in bytes. Each price is set so that no path takes longer per byte
/// than an `EDIT` by pointers can. Besides, every byte counts each time that a path passes it.
pub mod price {
    /// Stepping to a member or an element, looking up a name or an index, or making a test.
    pub const STEP: usize = 16;
    /// Changing a match, and as much again for each member that this creates.
    pub const EDIT: usize = 64;
    /// A sum that doesn't fit 64 bits or has decimals.
    pub const LONG_SUM: usize = 512;
}

/// The stored bytes that one command may still go through.
pub struct Work {
    left: Cell<usize>,
    limit: usize,
    /// `vstate.max-payload`, at which edits by path give up without finishing their result.
    pub max_result: usize,
}

impl Work {
    pub fn within(settings: &Settings) -> Self {
        Self {
            left: settings.max_work.into(),
            limit: settings.max_work,
            max_result: settings.max_payload,
        }
    }

    /// Nothing is left, so whatever costs work fails.
    pub fn used_up(settings: &Settings) -> Self {
        Self { left: 0.into(), ..Self::within(settings) }
    }

    pub fn exceeded(&self) -> Error {
        Error::TooMuchWork(self.limit)
    }

    /// Spends nothing if it fails.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        if self.afford(bytes) { Ok(()) } else { Err(self.exceeded()) }
    }

    /// The same, where an error would be too heavy.
    #[inline]
    pub fn afford(&self, bytes: usize) -> bool {
        self.left.get().checked_sub(bytes).map(|left| self.left.set(left)).is_some()
    }

    pub fn spent(&self) -> usize {
        self.limit - self.left.get()
    }
}
