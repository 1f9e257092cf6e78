//! `vstate.max-work`, which bounds both the time and the memory of one command.
//!
//! A unit of work covers one byte of memory, and little more than a nanosecond on the worst input that
//! the benchmark's search has found. Each routine that takes time or memory in proportion to its input
//! charges for itself, and can't be called without a [`Work`]. So the code that drives them holds no
//! charge, and can't forget one.

pub mod price;
pub mod rebase_price;

use crate::error::{Error, Result};
use crate::settings::Settings;
use std::cell::Cell;

/// What one command may still do.
pub struct Work {
    left: Cell<usize>,
    is_exhausted: Cell<bool>,
    pub settings: Settings,
}

impl Default for Work {
    fn default() -> Self {
        Self::within(&Settings::DEFAULT)
    }
}

impl Work {
    #[inline]
    pub fn within(settings: &Settings) -> Self {
        Self { left: settings.max_work.into(), is_exhausted: false.into(), settings: *settings }
    }

    /// Once a charge has failed, so do all later ones.
    #[inline]
    pub fn afford(&self, units: usize) -> Option<()> {
        let Some(left) = self.left.get().checked_sub(units) else {
            std::hint::cold_path();
            self.left.set(0);
            self.is_exhausted.set(true);
            return None;
        };
        self.left.set(left);
        Some(())
    }

    /// The same, with the error.
    #[inline]
    pub fn spend(&self, units: usize) -> Result<()> {
        self.afford(units).ok_or_else(|| self.exceeded())
    }

    /// For memory that is about to be filled.
    #[inline]
    pub fn build(&self, bytes: usize) -> Result<()> {
        self.spend(bytes)
    }

    /// Fails, without a charge, unless so many units are left. It comes before a pass that is charged
    /// only when it ends.
    #[inline]
    pub fn require(&self, units: usize) -> Result<()> {
        if units <= self.left.get() { Ok(()) } else { Err(self.exceeded()) }
    }

    /// Whether a charge has failed. The scanner then acts as if its text had ended, so whatever takes
    /// that for a fault in the text must ask this first.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.get()
    }

    #[cold]
    pub fn exceeded(&self) -> Error {
        Error::TooMuchWork(self.settings.max_work)
    }

    pub fn spent(&self) -> usize {
        self.settings.max_work - self.left.get()
    }
}
