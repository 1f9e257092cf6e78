//! `NOW`, `NOW+ms` and `NOW-ms`.

use crate::error::{Error, Result};

/// The time that a command reads, in Unix milliseconds. A wait has none.
#[derive(Clone, Copy)]
pub struct Now(pub Option<i64>);

impl Now {
    /// `offset` is what follows the word: nothing, or a sign and digits.
    pub fn plus(self, offset: &[u8]) -> Result<i64> {
        let now_ms = self.0.ok_or(Error::NowInWait)?;
        if offset.is_empty() {
            return Ok(now_ms);
        }
        let offset = str::from_utf8(offset).ok().and_then(|offset| offset.parse().ok());
        offset.and_then(|offset| now_ms.checked_add(offset)).ok_or(Error::NowOffset)
    }
}
