//! `vstate.max-work`.

use crate::error::{Error, Result};
use crate::settings::Settings;

/// The stored bytes that one command may still go through.
pub struct Work {
    left: usize,
    limit: usize,
}

impl Work {
    pub fn within(settings: &Settings) -> Self {
        Self { left: settings.max_work, limit: settings.max_work }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.left = self.left.checked_sub(bytes).ok_or(Error::TooMuchWork(self.limit))?;
        Ok(())
    }
}
