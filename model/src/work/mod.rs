//! `vstate.max-work`, which bounds both the time and the memory of one command.
//!
//! A unit of work covers one byte of memory, and about two nanoseconds on the worst input that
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
    /// What it has done for other waiters, on top of its limit.
    for_others: Cell<usize>,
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
        let (is_exhausted, for_others) = Default::default();
        Self { left: settings.max_work.into(), is_exhausted, for_others, settings: *settings }
    }

    /// Runs what may turn out to be needless, with half of what is left at most.
    pub fn speculate<R>(&self, run: impl FnOnce(&Self) -> R) -> R {
        let part = Self::within(&Settings { max_work: self.left.get() / 2, ..self.settings });
        let result = run(&part);
        self.afford(part.spent());
        result
    }

    /// Runs what many waiters share, with at most so many `units`. That doesn't count against the waiter
    /// who happens to come first, but is bounded by an eighth of its limit in all.
    pub fn for_others<R>(&self, units: usize, run: impl FnOnce(&Self) -> R) -> R {
        let max_work = units.min(self.settings.max_work / 8 - self.for_others.get());
        let shared = Self::within(&Settings { max_work, ..self.settings });
        let result = run(&shared);
        self.for_others.set(self.for_others.get() + shared.spent());
        result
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
        self.settings.max_work - self.left.get() + self.for_others.get()
    }
}
