//! Makes the writes of a decision, with the server's own commands. Events, `WATCH`, tracking,
//! eviction data and propagation are then native by construction. The one exception is an entry
//! that is written in place, in `in_place.rs`.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::settings::settings;
use crate::server::stats::Stat;
use crate::server::wait;
use crate::server::write::native::Native;
use model::decide::decision::Replaced;
use model::decide::outcome::Reported;
use model::decide::{decision, receipt};
use model::entry::expiry::Expiry;
use model::error::{Error, Result};
use model::wait::watchlist::Change;
use model::work::Work;

type Decision<'a> = decision::Decision<'a, OwnedString>;
type Write<'a> = decision::Write<'a, OwnedString>;

fn native(write: &Write<'_>) -> Native {
    match write {
        Write::Entry { .. } | Write::Splice(..) | Write::Index(..) | Write::Receipt(..) => {
            Native::Set
        }
        Write::Delete => Native::Del,
        Write::Renew(Expiry::At(_)) => Native::Pexpireat,
        Write::Renew(_) => Native::Persist,
        Write::Count(_) => Native::Hincrby,
        Write::Records(_) => Native::Xadd,
    }
}

impl Ctx {
    /// Makes all of the writes or none, and frees each one's value as soon as it is made. There is
    /// a key for each decision, and the keys differ.
    pub fn commit(&mut self, keys: &[ServerString], decisions: &mut [Decision<'_>]) -> Result<()> {
        self.rule_out_failures(keys, decisions)?;
        let mut made = 0;
        // Records go first: the first may still fail, and a receipt holds their ids.
        for (index, (key, decision)) in keys.iter().zip(&mut *decisions).enumerate() {
            if let Some(Write::Records(records)) =
                decision.write.take_if(|write| matches!(write, Write::Records(_)))
            {
                let Some(id) = self.add_records(key, records, &mut made) else {
                    return Err(self.failure(key, Native::Xadd, made).in_step(index));
                };
                decision.outcome.reported = Reported::Record(id);
            }
        }
        for (index, key) in keys.iter().enumerate() {
            if let Some(write) = decisions.get_mut(index).and_then(Decision::take_write) {
                let native = native(&write);
                if !self.write(key, write, decisions)? {
                    return Err(self.failure(key, native, made));
                }
                made += 1;
            }
        }
        Ok(())
    }

    /// The same for a command on one key, whose one write can't be half made.
    #[inline]
    pub fn commit_one(&mut self, key: &ServerString, write: Write<'_>) -> Result<()> {
        let native = native(&write);
        self.require_native(native)?;
        if self.write(key, write, &[])? { Ok(()) } else { Err(self.failure(key, native, 0)) }
    }

    /// Checks all that could make the server reject a write after an earlier one has been made.
    fn rule_out_failures(
        &mut self,
        keys: &[ServerString],
        decisions: &[Decision<'_>],
    ) -> Result<()> {
        let writes = (keys.iter().zip(decisions).enumerate())
            .filter_map(|(index, (key, decision))| Some((index, key, decision.write.as_ref()?)));
        writes.clone().try_for_each(|(_, _, write)| self.require_native(native(write)))?;
        if compat::in_cluster() && writes.clone().nth(1).is_some() {
            // Where the slot is moving, existing keys can be written and missing ones can't.
            let missing = writes.clone().find(|(_, key, _)| self.is_missing(key));
            if missing.is_some_and(|(_, key, _)| self.is_elsewhere(key)) {
                return Err(Error::SlotMoving);
            }
        }
        let (mut records_so_far, mut copied) = (0, 0);
        for (index, key, write) in writes {
            if let Write::Records(records) = write {
                records_so_far += records.each.len();
                if records.stream_exists && records_so_far > 1 {
                    let ask = Work::within(&settings()).spend(copied);
                    let asked = ask.and_then(|()| self.require_ids(key, records.each.len()));
                    copied += asked.map_err(|error| error.in_step(index))?;
                }
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        key: &ServerString,
        write: Write<'_>,
        all: &[Decision<'_>],
    ) -> Result<bool> {
        let changes_entry =
            matches!(write, Write::Entry { .. } | Write::Splice(..) | Write::Delete);
        let adopts = matches!(write, Write::Entry { replaced: Replaced::Legacy, .. });
        let native = native(&write);
        let made = match write {
            Write::Entry { value, changes: Some(changes), expiry, .. } => {
                self.splice_or_set(key, &changes, value, expiry)?
            }
            Write::Entry { value, replaced: Replaced::InPlace { old_len }, expiry, .. } => {
                self.overwrite_or_set(key, old_len, value, expiry)?
            }
            Write::Entry { value, expiry, .. } => self.set_entry(key, value, expiry)?,
            Write::Splice(changes, expiry) => self.splice(key, &changes, expiry)?,
            Write::Index(value, expiry) => self.set_pieces(key, &[value], expiry)?,
            Write::Receipt(fingerprint, expiry) => {
                let receipt = receipt::encode(fingerprint, all.iter().map(|step| &step.outcome));
                self.set_pieces(key, &[&receipt], expiry)?
            }
            Write::Delete => self.native(native, key, []).succeeded(),
            Write::Renew(expiry) => {
                let deadline =
                    if let Expiry::At(ms) = expiry { Some(OwnedString::number(ms)) } else { None };
                // Waiters must learn the new deadline, and on some servers vstate can't listen
                // to the event that would tell them (`compat::misplaces_client_on_events`).
                wait::mark_key(self, key, Change::Deadline);
                self.native(native, key, &deadline).succeeded()
            }
            Write::Count(field) => {
                self.native(native, key, &[field, b"1"].map(OwnedString::new)).succeeded()
            }
            Write::Records(_) => return Err(Error::Internal("records were left for later")),
        };
        Stat::Writes.add((made && changes_entry).into());
        Stat::Adoptions.add((made && adopts).into());
        Ok(made)
    }

    /// Why the server rejected a write, after `made` others.
    #[cold]
    fn failure(&mut self, key: &ServerString, native: Native, made: usize) -> Error {
        if made > 0 {
            Error::Internal("the server rejected a write in the middle of a transaction")
        } else if self.is_elsewhere(key) {
            Error::SlotMoving
        } else if let Native::Xadd = native
            && self.require_ids(key, 1) == Err(Error::StreamExhausted)
        {
            Error::StreamExhausted
        } else {
            Error::Rejected(native.label())
        }
    }
}
