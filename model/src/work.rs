//! `vstate.max-work`.

use crate::error::{Error, Result};
use crate::settings::Settings;
use std::cell::Cell;

/// The stored bytes that one command may still go through.
pub struct Work {
    left: Cell<usize>,
    limit: usize,
}

impl Work {
    pub fn within(settings: &Settings) -> Self {
        Self { left: settings.max_work.into(), limit: settings.max_work }
    }

    /// Nothing is left, so whatever costs work fails.
    pub fn used_up(settings: &Settings) -> Self {
        Self { left: 0.into(), ..Self::within(settings) }
    }

    /// Spends nothing if it fails.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        let Some(left) = self.left.get().checked_sub(bytes) else {
            return Err(Error::TooMuchWork(self.limit));
        };
        self.left.set(left);
        Ok(())
    }

    pub fn spent(&self) -> usize {
        self.limit - self.left.get()
    }
}
