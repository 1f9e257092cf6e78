//! Chooses how to make a write under `vstate.write in-place`, or a `VSTATE.SPLICE`.
//!
//! Two choices are made apart. Replicas and the AOF get `VSTATE.SPLICE` or `SET`, whichever is
//! shorter. The stored string changes where it lies, or is replaced by the server's `SET`. Each
//! function gives false if the server rejected the write.

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::settings::settings;
use crate::server::write::in_place::Change;
use crate::server::write::native::Native;
use model::buffer::Buffer;
use model::entry::expiry::Expiry;
use model::entry::payload::Framed;
use model::error::{Error, Result};
use model::splice::Splice;

const CHANGED: Error = Error::Internal("a key changed while it was being spliced");

impl Ctx {
    /// Stores `value`, which has little in common with the entry that it replaces, or is short.
    pub(super) fn overwrite_or_set(
        &mut self,
        key: &ServerString,
        old_len: usize,
        value: Framed<'_, OwnedString>,
        expiry: Expiry,
    ) -> Result<bool> {
        let overwritten = self.may_bypass_set(expiry)
            && value.with_pieces(|pieces| {
                self.change_in_place(key, Change::Overwrite { old_len, pieces }, expiry)
            })?;
        Ok(overwritten || self.set_entry(key, value, expiry)?)
    }

    /// Stores `value`, to which `splice` leads unless another module has written the key since.
    pub(super) fn splice_or_set(
        &mut self,
        key: &ServerString,
        splice: &Splice<'_>,
        value: Framed<'_, OwnedString>,
        expiry: Expiry,
    ) -> Result<bool> {
        match self.change_for(splice, expiry) {
            Some(change) if self.change_in_place(key, change, expiry)? => Ok(true),
            Some(Change::SentSplice(_))
                if splice.check_match(self.open(key, Purpose::Write).1.stored()).is_ok() =>
            {
                self.set_and_send(key, value.join(), splice, expiry)
            }
            _ => self.set_entry(key, value, expiry),
        }
    }

    /// Makes the changes. The key must hold the entry that they are for.
    pub(super) fn splice(
        &mut self,
        key: &ServerString,
        splice: &Splice<'_>,
        expiry: Expiry,
    ) -> Result<bool> {
        let change = self.change_for(splice, expiry);
        if let Some(change) = change
            && self.change_in_place(key, change, expiry)?
        {
            return Ok(true);
        }
        let stored = splice.check_match(self.open(key, Purpose::Write).1.stored())?;
        let value = OwnedString::joined(&splice.pieces(stored).ok_or(CHANGED)?);
        match change {
            Some(Change::SentSplice(_)) => self.set_and_send(key, value, splice, expiry),
            _ => self.set_string(key, value, expiry),
        }
    }

    /// `None` if the write must be a plain `SET`, here and on replicas.
    fn change_for<'c>(&self, splice: &'c Splice<'c>, expiry: Expiry) -> Option<Change<'c>> {
        self.may_bypass_set(expiry).then(|| match splice.is_shorter_than_set() {
            true => Change::SentSplice(splice),
            false => Change::UnsentSplice(splice),
        })
    }

    /// What a deadline in the past does to a key differs between servers, and with their role.
    fn may_bypass_set(&self, expiry: Expiry) -> bool {
        settings().write_in_place && !expiry.is_past(self.now_ms())
    }

    /// Stores `value` with the server's `SET`, and propagates the `splice` that leads to it.
    fn set_and_send(
        &mut self,
        key: &ServerString,
        value: OwnedString,
        splice: &Splice<'_>,
        expiry: Expiry,
    ) -> Result<bool> {
        // Before the `SET`, so that whatever its callbacks write comes after it.
        self.send_splice(key, splice, &self.set_options(expiry)?)?;
        let made = self.set_handing_over(key, value, expiry, Mode::UnsentWrite)?;
        if !made {
            self.take_back_splice(key)?;
        }
        Ok(made)
    }

    /// Sends the entry as it still is, after a splice that this server hasn't made itself.
    #[cold]
    fn take_back_splice(&mut self, key: &ServerString) -> Result<()> {
        let (ctx, open) = self.open(key, Purpose::Write);
        let stored = open.stored().text()?.ok_or(CHANGED)?;
        let options = ctx.set_options(Expiry::of(open.deadline()))?;
        ctx.replicate(Native::Set.name(), key, &[stored], &options)
    }
}
