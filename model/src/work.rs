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

pub enum Cost {
    Build(usize),
}

impl Default for Work {
    fn default() -> Self {
        Self::within(&Settings::DEFAULT)
    }
}

/// The stored bytes that one command may still go through.
pub struct Work {
    left: Cell<usize>,
    pub settings: Settings,
}

impl Work {
    pub fn within(settings: &Settings) -> Self {
        Self { left: settings.max_work.into(), settings: *settings }
    }

    pub fn charge(&self, Cost::Build(bytes): Cost) -> Result<()> {
        self.spend(bytes)
    }

    /// Fails, without a charge, unless this many bytes can still be scanned.
    pub fn require(&self, bytes: usize) -> Result<()> {
        if bytes <= self.left.get() { Ok(()) } else { Err(self.exceeded()) }
    }

    pub fn exceeded(&self) -> Error {
        Error::TooMuchWork(self.settings.max_work)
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
        self.settings.max_work - self.left.get()
    }
}
