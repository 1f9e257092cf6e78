//! Parses `WAIT` and `MWAIT`.

use crate::entry::expiry::Expiry;
use crate::entry::witness::Witness;
use crate::error::{Error, Result};
use crate::integer;
use crate::request::parser::Parser;
use crate::request::step::{Operation, Step};
use crate::settings::MAX_WAIT_PRODUCT;

/// A `CHECK` of each key, of which all must say `OK` for the wait to go on.
#[derive(Debug)]
pub struct Wait {
    /// The options. Its own witness goes unused.
    pub check: Step<'static>,
    /// One per key.
    pub witnesses: Vec<Witness>,
    /// When it times out, in Unix milliseconds.
    pub deadline_ms: Option<i64>,
    /// The bytes of memory that the options take. The cost of judging a key is in proportion to that.
    pub footprint: usize,
    /// `MWAIT`, whose replies and errors say which key they are about.
    pub names_keys: bool,
}

impl Wait {
    pub fn error_on(&self, index: usize, error: Error) -> Error {
        if self.names_keys { error.on_key(index) } else { error }
    }
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// `WAIT`, after the key.
    pub fn wait(self) -> Result<Wait> {
        self.wait_on(1, false)
    }

    /// `MWAIT`, and its keys.
    pub fn mwait(mut self) -> Result<(&'a [A], Wait)> {
        let keys = self.keys()?;
        Ok((keys, self.wait_on(keys.len(), true)?))
    }

    fn wait_on(mut self, keys: usize, names_keys: bool) -> Result<Wait> {
        let check = Step::new(Witness::Any, Operation::Check, Expiry::Keep);
        let mut wait =
            Wait { check, witnesses: Vec::new(), deadline_ms: None, footprint: 0, names_keys };
        for index in 0..keys {
            let witness = self.operand("one witness per key").and_then(Witness::parse);
            wait.witnesses.push(witness.map_err(|error| wait.error_on(index, error))?);
        }
        let timeout_ms = integer::parse(self.operand("a timeout")?).filter(|&ms| ms >= 0);
        let deadline_ms =
            timeout_ms.and_then(|ms| ms.checked_add(self.now_ms)).ok_or(Error::Timeout)?;
        wait.deadline_ms = (timeout_ms != Some(0)).then_some(deadline_ms);
        self.allows_now = false;
        while self.condition_or_fetch(&mut wait.check)? {}
        self.end("the options IF, GET or PICK")?;
        wait.footprint = self.footprint;
        if keys * wait.check.paths().count() > MAX_WAIT_PRODUCT {
            return Err(Error::WaitTooWide);
        }
        match wait.witnesses.iter().position(|&witness| witness == Witness::Any) {
            Some(index) if wait.check.conditions.is_empty() => {
                Err(wait.error_on(index, Error::WaitOnAny))
            }
            _ => Ok(wait),
        }
    }
}
