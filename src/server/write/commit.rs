//! Makes the writes of a decision, with the server's own commands. Events, `WATCH`, tracking,
//! eviction data and propagation are then native by construction. The one exception is an entry
//! that is written in place, in `in_place.rs`.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::stats::Stat;
use crate::server::wait;
use crate::server::write::native::Native;
use crate::server::write::route::Route;
use crate::server::write::streams::Trimmer;
use model::decide::decision::{Decision, PlainWrite, Write};
use model::decide::outcome::{Fetched, Outcome, Reported};
use model::decide::receipt::{self, Label};
use model::entry::expiry::Expiry;
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::sessions::Latest;
use model::splice::SpliceArguments;
use model::wait::watchlist::Mark;
use model::work::Work;

/// A write that no longer needs the stored value that it was judged against.
pub enum Staged<'a> {
    Entry(Route<'a>),
    Plain(PlainWrite<'a, OwnedString>),
}

/// Each list has one element per key.
pub struct StagedTxn<'a> {
    writes: Vec<Option<Staged<'a>>>,
    outcomes: Vec<Outcome>,
}

impl Staged<'_> {
    /// Gives the outcome the payload that it fetches, if this is what writes that.
    #[inline]
    fn complete(&self, outcome: &mut Outcome) -> Result<()> {
        if let (Self::Entry(route), Fetched::Written) = (self, &outcome.fetched) {
            outcome.fetched = Fetched::Payload(
                route.payload().ok_or(Error::Internal("a payload to fetch wasn't built"))?,
            );
        }
        Ok(())
    }

    fn native(&self) -> Native {
        match self {
            Self::Entry(_)
            | Self::Plain(
                PlainWrite::Index(..) | PlainWrite::Receipt(..) | PlainWrite::Repeat(..),
            ) => Native::Set,
            Self::Plain(PlainWrite::Delete) => Native::Del,
            Self::Plain(PlainWrite::Renew(Expiry::At(_))) => Native::Pexpireat,
            Self::Plain(PlainWrite::Renew(_)) => Native::Persist,
            Self::Plain(PlainWrite::Count(_)) => Native::Hincrby,
            Self::Plain(PlainWrite::Records(_)) => Native::Xadd,
        }
    }
}

impl Ctx {
    /// For one key, which holds `stored`. The write `is_first` if nothing runs before it. Any other
    /// follows events, whose callbacks in other modules may change the key.
    #[inline]
    pub fn stage_one<'a>(
        &self,
        write: Write<'a, OwnedString>,
        outcome: &Outcome,
        stored: KeyValue<'_>,
        is_first: bool,
    ) -> Result<Staged<'a>> {
        let needs_whole = !is_first || matches!(outcome.fetched, Fetched::Written);
        Ok(match write {
            Write::Entry(write) => {
                Staged::Entry(self.route(&write, stored.text()?, needs_whole)?)
            }
            Write::Plain(write) => Staged::Plain(write),
        })
    }

    /// For a transaction, with what each of its keys holds.
    pub fn stage<'a, 's>(
        &self,
        decisions: Vec<Decision<'a, OwnedString>>,
        stored: impl Iterator<Item = KeyValue<'s>>,
    ) -> Result<StagedTxn<'a>> {
        let has_records = |decision: &Decision<'_, _>| {
            matches!(decision.write, Some(Write::Plain(PlainWrite::Records(_))))
        };
        let mut is_first = !decisions.iter().any(has_records);
        let (mut writes, mut outcomes) =
            (Vec::with_capacity(decisions.len()), Vec::with_capacity(decisions.len()));
        for (Decision { outcome, write }, stored) in decisions.into_iter().zip(stored) {
            let stage =
                |write| self.stage_one(write, &outcome, stored, std::mem::take(&mut is_first));
            writes.push(write.map(stage).transpose()?);
            outcomes.push(outcome);
        }
        Ok(StagedTxn { writes, outcomes })
    }

    /// Makes all of the writes or none, and frees each one's value as soon as it is made. The keys differ.
    pub fn commit(
        &mut self,
        keys: &[ServerString],
        txn: StagedTxn<'_>,
        work: &Work,
    ) -> Result<Vec<Outcome>> {
        let StagedTxn { mut writes, mut outcomes } = txn;
        self.rule_out_failures(keys, &writes, work)?;
        let (mut made, mut trimming) = (0, Trimmer::default());
        // Records go first: the first may still fail, and a receipt holds their ids.
        for (index, ((key, write), outcome)) in
            keys.iter().zip(&mut writes).zip(&mut outcomes).enumerate()
        {
            if let Some(Staged::Plain(PlainWrite::Records(records))) =
                write.take_if(|write| matches!(write, Staged::Plain(PlainWrite::Records(_))))
            {
                let Some(id) = self.add_records(key, records, None, &mut made, &mut trimming)
                else {
                    return Err(self.failure(key, Native::Xadd, made).in_step(index));
                };
                outcome.reported = Reported::Record(id);
            }
        }
        for (index, (key, write)) in keys.iter().zip(writes).enumerate() {
            if let Some((write, outcome)) = write.zip(outcomes.get_mut(index)) {
                write.complete(outcome)?;
                self.write(key, write, &outcomes, made)?;
                made += 1;
            }
        }
        Ok(outcomes)
    }

    /// The same for a command on one key, whose one write can't be half made.
    #[inline]
    pub fn commit_one(
        &mut self,
        key: &ServerString,
        write: Staged<'_>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        write.native().require()?;
        write.complete(outcome)?;
        self.write(key, write, &[], 0)
    }

    /// After the commit of a numbered call, with its `error` if it has failed. The caller will be told
    /// that the call didn't apply, so its number is spent, and no late copy can.
    pub fn end_call(
        &mut self,
        session: &ServerString,
        call: Latest,
        error: Option<&Error>,
    ) -> Result<()> {
        match error.map(Error::cause) {
            None => {}
            Some(Error::StreamExhausted | Error::TooMuchWork(_)) => {
                let spent =
                    PlainWrite::Receipt(Label::Spent(call.number), 0, Expiry::At(call.until_ms));
                self.write(session, Staged::Plain(spent), &[], 0)?;
            }
            // The same call is to be sent again, or would meet the same fault.
            Some(_) => return Ok(()),
        }
        self.note_call(session, call);
        Ok(())
    }

    /// The command `VSTATE.SPLICE`. It fails unless the key holds the entry that the splice is for.
    pub fn commit_splice(
        &mut self,
        key: &ServerString,
        arguments: SpliceArguments<'_>,
    ) -> Result<()> {
        let SpliceArguments { splice, expiry } = arguments;
        Native::Set.require()?;
        let (reading, open) = self.open(key, Purpose::Write);
        let stored = splice.check_match(open.stored())?;
        let route = reading.route_splice(splice, stored, expiry)?;
        drop(open);
        self.write(key, Staged::Entry(route), &[], 0)
    }

    /// The same for a splice from the primary or the AOF.
    ///
    /// A writable replica takes a deadline that any client but its primary has set for its own, and
    /// expires that key by its own clock, even if the primary has renewed it meanwhile. The `SET` that
    /// vstate calls has such a client, so there the deadline is set apart, through the primary's.
    pub fn replay_splice(
        &mut self,
        key: &ServerString,
        arguments: SpliceArguments<'_>,
    ) -> Result<()> {
        match arguments.expiry {
            Expiry::At(deadline) if self.is_writable_replica() && compat::can_set_deadlines() => {
                self.commit_splice(key, SpliceArguments { expiry: Expiry::Keep, ..arguments })?;
                self.set_deadline_in_place(key, deadline)
            }
            _ => self.commit_splice(key, arguments),
        }
    }

    /// Checks all that could make the server reject a write after an earlier one has been made.
    fn rule_out_failures(
        &mut self,
        keys: &[ServerString],
        writes: &[Option<Staged<'_>>],
        work: &Work,
    ) -> Result<()> {
        let writes = (keys.iter().zip(writes).enumerate())
            .filter_map(|(index, (key, write))| Some((index, key, write.as_ref()?)));
        writes.clone().try_for_each(|(_, _, write)| write.native().require())?;
        if compat::in_cluster() && writes.clone().nth(1).is_some() {
            // Where the slot is moving, existing keys can be written and missing ones can't.
            let missing = writes.clone().find(|(_, key, _)| self.is_missing(key));
            if missing.is_some_and(|(_, key, _)| self.is_elsewhere(key)) {
                return Err(Error::SlotMoving);
            }
        }
        let (mut records_so_far, mut copied) = (0, 0);
        for (index, key, write) in writes {
            if let Staged::Plain(PlainWrite::Records(records)) = write {
                if records.max_bytes.is_some() {
                    [Native::Xtrim, Native::Memory, Native::Xinfo]
                        .into_iter()
                        .try_for_each(Native::require)?;
                }
                records_so_far += records.each.len();
                if records.stream_exists && records_so_far > 1 {
                    // What the last stream's answer took is known only now.
                    let asked = work.build(copied);
                    let asked = asked.and_then(|()| self.require_ids(key, records.each.len()));
                    copied = asked.map_err(|error| error.in_step(index))?;
                }
            }
        }
        Ok(())
    }

    /// Makes one write after `made` others. A receipt holds the `outcomes`.
    #[inline]
    fn write(
        &mut self,
        key: &ServerString,
        write: Staged<'_>,
        outcomes: &[Outcome],
        made: usize,
    ) -> Result<()> {
        let native = write.native();
        let accepted = match write {
            Staged::Entry(route) => self.write_entry(key, route)?,
            Staged::Plain(write) => self.write_plain(key, write, native, outcomes)?,
        };
        if accepted { Ok(()) } else { Err(self.failure(key, native, made)) }
    }

    fn write_plain(
        &mut self,
        key: &ServerString,
        write: PlainWrite<'_, OwnedString>,
        native: Native,
        outcomes: &[Outcome],
    ) -> Result<bool> {
        Ok(match write {
            PlainWrite::Index(value, expiry) => self.set_pieces(key, [value, b""], expiry),
            PlainWrite::Receipt(label, steps, expiry) => self.set_pieces(
                key,
                [&receipt::encode(label, outcomes.iter().take(steps)), b""],
                expiry,
            ),
            PlainWrite::Repeat(receipt, expiry) => {
                self.propagate_set(key, receipt.as_ref(), expiry).map(|()| true)?
            }
            PlainWrite::Delete => {
                let made = self.native(native, key, &[]);
                Stat::Writes.add(made.into());
                made
            }
            PlainWrite::Renew(expiry) => {
                let deadline =
                    if let Expiry::At(ms) = expiry { Some(OwnedString::number(ms)) } else { None };
                // Waiters must learn the new deadline, and on some servers vstate can't listen
                // to the event that would tell them (`compat::misplaces_client_on_events`).
                wait::mark_key(self, key, Mark::Deadline);
                self.native(native, key, deadline.as_slice())
            }
            PlainWrite::Count(field) => {
                self.native(native, key, &[field, b"1"].map(OwnedString::new))
            }
            PlainWrite::Records(_) => return Err(Error::Internal("records were left for later")),
        })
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
