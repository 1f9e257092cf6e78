//! Decides a transaction. Everything that can fail is settled here, before the first write.

use crate::decide::decision::{Decision, Outcome, Write};
use crate::decide::step::{CheckedOperation, Env, Operation, Step};
use crate::entry::expiry::Expiry;
use crate::entry::frame::{KeyValue, starts_like_frame};
use crate::entry::payload::Payload;
use crate::entry::receipt::{self, starts_like_receipt};
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::json::pointer::Template;
use crate::request::txn::TxnStep;
use crate::settings::Settings;
use std::borrow::Cow;

/// What is known of one step's key.
pub struct KeyState<'s> {
    pub stored: KeyValue<'s>,
    pub deadline: Option<i64>,
    /// For a `COUNT` step.
    pub counter: Counter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Unset,
    At(i64),
    NotInteger,
}

impl Counter {
    fn current(self) -> Option<i64> {
        match self {
            Self::At(count) => Some(count),
            Self::Unset | Self::NotInteger => None,
        }
    }

    fn next(self) -> Result<i64> {
        match self {
            Self::Unset => Ok(1),
            Self::At(count @ 0..) => count.checked_add(1).ok_or(Error::Counter),
            Self::At(_) | Self::NotInteger => Err(Error::Counter),
        }
    }
}

pub enum TxnDecision<'a> {
    Commit(Vec<Decision<'a>>),
    Refuse(Vec<Outcome>),
    /// The original outcomes, and the receipt, which is in the key of this step.
    Replay {
        outcomes: Vec<Outcome>,
        step: usize,
        receipt: Vec<u8>,
        expiry: Expiry,
    },
}

type Judgement = (Status, Option<Version>);

/// `found` has one element per step.
pub fn decide<'a>(
    steps: &[TxnStep<'a>],
    found: &[KeyState<'_>],
    env: &mut Env<'_>,
) -> Result<TxnDecision<'a>> {
    let txn = Txn { steps, found, settings: env.settings };
    if let Some(verdict) = txn.by_receipt() {
        return Ok(verdict);
    }
    let mut changes = txn.each(|step, _| check_operand(step, &txn.settings))?;
    let template = txn.template()?;
    txn.each(check_type)?;
    let judgements = txn.judge();
    if judgements.iter().any(|(status, _)| *status != Status::Ok) {
        return Ok(txn.refuse(judgements));
    }
    if let (Some(template), Some(first)) = (template, changes.first_mut()) {
        let filled = template.fill(|step| txn.next_count(step))?;
        *first = CheckedOperation::Store(
            Payload::computed(filled, &txn.settings).map_err(|error| error.in_step(0))?,
        );
    }
    let mut checked = changes.into_iter().zip(judgements);
    let mut decisions = txn.each(|step, found| {
        let (change, (_, version)) = checked.next().ok_or(Error::Internal)?;
        txn.apply(step, found, change, version, env)
    })?;
    write_receipt(steps, &mut decisions);
    Ok(TxnDecision::Commit(decisions))
}

struct Txn<'t, 'a> {
    steps: &'t [TxnStep<'a>],
    found: &'t [KeyState<'t>],
    settings: Settings,
}

impl<'t, 'a> Txn<'t, 'a> {
    fn pairs(&self) -> impl Iterator<Item = (&'t TxnStep<'a>, &'t KeyState<'t>)> + use<'t, 'a> {
        self.steps.iter().zip(self.found)
    }

    /// Runs one check over all steps, and names the step that fails it.
    fn each<T>(
        &self,
        mut check: impl FnMut(&TxnStep<'a>, &KeyState<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(self.steps.len());
        for (index, (step, found)) in self.pairs().enumerate() {
            results.push(check(step, found).map_err(|error| error.in_step(index))?);
        }
        Ok(results)
    }

    /// The verdict, if the `ONCE` key already holds a string.
    fn by_receipt(&self) -> Option<TxnDecision<'a>> {
        let (step, fingerprint, stored, deadline) =
            self.pairs().enumerate().find_map(|(index, pair)| match pair {
                (
                    TxnStep::Once(_, fingerprint),
                    &KeyState { stored: KeyValue::Text(stored), deadline, .. },
                ) => Some((index, *fingerprint, stored, deadline)),
                _ => None,
            })?;
        let Some(numbers) = receipt::decode(stored, fingerprint, self.steps.len()) else {
            return Some(self.refuse(self.judge()));
        };
        let outcomes = self.pairs().zip(numbers).map(|((step, found), number)| match step {
            TxnStep::Entry(step) => {
                step.replayed(number.map(Version), found.stored.entry().unwrap_or(None))
            }
            _ => Outcome::bare(Status::Ok, number),
        });
        Some(TxnDecision::Replay {
            outcomes: outcomes.collect(),
            step,
            receipt: stored.to_vec(),
            expiry: Expiry::of(deadline),
        })
    }

    fn template(&self) -> Result<Option<Template<'a>>> {
        let mut pointers = (self.steps.iter().enumerate())
            .flat_map(|(index, step)| {
                let into = if let TxnStep::Count(_, into) = step { &into[..] } else { &[] };
                into.iter().map(move |pointer| (pointer, index))
            })
            .peekable();
        match self.steps.first() {
            Some(TxnStep::Entry(Step { action: Operation::Cas(sent), .. }))
                if pointers.peek().is_some() =>
            {
                Template::new(sent, pointers).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn judge(&self) -> Vec<Judgement> {
        let judge =
            |(step, found): (&TxnStep<'_>, &KeyState<'_>)| match (step, found.stored.entry()) {
                (TxnStep::Entry(step), Ok(entry)) => step.judge(entry, &self.settings),
                // Only a taken receipt, which is answered before types are checked, gets here:
                // the key exists, and no version is its own.
                (TxnStep::Entry(step), Err(_)) => {
                    match step.witness.status(Some(Version::ZERO), true) {
                        Status::Malformed => (Status::Stale, None),
                        status => (status, None),
                    }
                }
                (TxnStep::Once(..), Ok(Some(_))) => (Status::Exists, None),
                _ => (Status::Ok, None),
            };
        self.pairs().map(judge).collect()
    }

    fn refuse(&self, judgements: Vec<Judgement>) -> TxnDecision<'a> {
        let outcomes =
            self.pairs().zip(judgements).map(|((step, found), (status, version))| match step {
                TxnStep::Entry(step) => {
                    step.unchanged(status, version, found.stored.entry().unwrap_or(None))
                }
                _ => Outcome::bare(status, found.counter.current()),
            });
        TxnDecision::Refuse(outcomes.collect())
    }

    fn next_count(&self, step: usize) -> Result<i64> {
        let found = self.found.get(step).ok_or(Error::Internal)?;
        found.counter.next().map_err(|error| error.in_step(step))
    }

    fn apply(
        &self,
        step: &TxnStep<'a>,
        found: &KeyState<'_>,
        change: CheckedOperation<'a>,
        version: Option<Version>,
        env: &mut Env<'_>,
    ) -> Result<Decision<'a>> {
        let (count, write) = match step {
            TxnStep::Entry(step) => return step.apply(change, found.stored.entry()?, version, env),
            TxnStep::Index(_) if found.stored.text()?.is_some_and(is_reserved) => {
                return Err(Error::IndexKey);
            }
            TxnStep::Index(value) => {
                (None, Some(Write::Plain(Cow::Borrowed(*value), self.first_expiry())))
            }
            TxnStep::Count(field, _) => (Some(found.counter.next()?), Some(Write::Count(field))),
            TxnStep::Once(..) => (None, None),
        };
        Ok(Decision { outcome: Outcome::bare(Status::Ok, count), write })
    }

    /// The deadline that the first step's entry ends up with.
    fn first_expiry(&self) -> Expiry {
        match self.pairs().next() {
            Some((TxnStep::Entry(Step { expiry: Expiry::Keep, .. }), found)) => {
                Expiry::of(found.deadline)
            }
            Some((TxnStep::Entry(step), _)) => step.expiry,
            _ => Expiry::Clear,
        }
    }
}

fn check_operand<'a>(step: &TxnStep<'a>, settings: &Settings) -> Result<CheckedOperation<'a>> {
    match step {
        TxnStep::Entry(step) => step.change(settings),
        TxnStep::Index(value) if is_reserved(value) => Err(Error::IndexValue),
        _ => Ok(CheckedOperation::None),
    }
}

fn check_type(step: &TxnStep<'_>, found: &KeyState<'_>) -> Result<()> {
    match (step, found.stored) {
        (TxnStep::Count(..), KeyValue::Missing | KeyValue::Hash) => Ok(()),
        (TxnStep::Count(..), _) => Err(Error::WrongType),
        (_, stored) => stored.text().map(drop),
    }
}

/// An index must neither forge nor destroy an entry or a receipt.
fn is_reserved(text: &[u8]) -> bool {
    starts_like_frame(text) || starts_like_receipt(text)
}

fn write_receipt(steps: &[TxnStep<'_>], decisions: &mut [Decision<'_>]) {
    for (index, step) in steps.iter().enumerate() {
        if let TxnStep::Once(expiry, fingerprint) = step {
            let receipt = receipt::encode(
                *fingerprint,
                decisions.iter().map(|decision| decision.outcome.number),
            );
            if let Some(decision) = decisions.get_mut(index) {
                decision.write = Some(Write::Plain(Cow::Owned(receipt), *expiry));
            }
        }
    }
}
