//! Decides a transaction. Everything that can fail is settled here, before the first write.

mod judging;
mod once;
mod streams;

use self::judging::Judged;
use crate::buffer::Buffer;
use crate::decide::build::{CheckedOperation, Env, Timing, build};
use crate::decide::decision::{Decision, Write};
use crate::decide::outcome::{Outcome, Reported};
use crate::decide::receipt::starts_like_receipt;
use crate::entry::expiry::Expiry;
use crate::entry::frame::{KeyValue, starts_like_frame};
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::json::template::Template;
use crate::request::step::{Operation, Step};
use crate::request::txn::TxnStep;
use crate::settings::Settings;
use crate::work::Work;

/// What is known of one step's key.
pub struct KeyState<'s> {
    pub name: &'s [u8],
    pub stored: KeyValue<'s>,
    /// For the first step, and for `ONCE`.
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
    fn current(self) -> Reported {
        match self {
            Self::At(count) => Reported::Number(count),
            Self::Unset | Self::NotInteger => Reported::Nil,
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

#[derive(Debug)]
pub enum TxnDecision<'a, B> {
    Commit(Vec<Decision<'a, B>>),
    Refuse(Vec<Outcome>),
    /// The original outcomes, and the receipt, which is in the key of this step.
    Replay {
        outcomes: Vec<Outcome>,
        step: usize,
        receipt: B,
        expiry: Expiry,
    },
}

/// `keys` has one element per step.
pub fn decide<'a, B: Buffer>(
    steps: &[TxnStep<'a>],
    keys: &[KeyState<'_>],
    env: &mut Env<'_>,
) -> Result<TxnDecision<'a, B>> {
    let txn = Txn { steps, keys, settings: env.settings, now_ms: env.now_ms };
    if let Some(decision) = txn.by_receipt()? {
        return Ok(decision);
    }
    let mut operations = txn.each(|step, _| check_operand(step, &txn.settings))?;
    let template = txn.template()?;
    txn.each(check_type)?;

    let (cases, work) = (txn.cases(false), Work::within(&txn.settings));
    let plans = match txn.judge_all(&cases, &work)? {
        Judged::Passed(plans) => plans,
        Judged::Refused(outcomes) => return Ok(TxnDecision::Refuse(outcomes)),
    };

    if let (Some(template), Some(first)) = (template, operations.first_mut()) {
        *first = CheckedOperation::Fill(template.fill(|step| txn.next_count(step))?);
    }
    let (mut operations, mut plans) = (operations.into_iter(), plans.into_iter());
    let mut decisions = txn.each(|step, key| {
        let operation = operations.next().ok_or(UNEVEN)?;
        match step {
            TxnStep::Entry(_) => {
                build(plans.next().ok_or(UNEVEN)?, operation, Timing::AmongOthers, env, &work)
            }
            _ => txn.apply_other(step, key),
        }
    })?;
    txn.add_records(&cases, &mut decisions, &work)?;
    txn.check_receipt(&decisions)?;
    Ok(TxnDecision::Commit(decisions))
}

const UNEVEN: Error = Error::Internal("a transaction has lost one of its steps");

struct Txn<'t, 'a> {
    steps: &'t [TxnStep<'a>],
    keys: &'t [KeyState<'t>],
    settings: Settings,
    now_ms: i64,
}

impl<'t, 'a> Txn<'t, 'a> {
    fn pairs(&self) -> impl Iterator<Item = (&'t TxnStep<'a>, &'t KeyState<'t>)> + use<'t, 'a> {
        self.steps.iter().zip(self.keys)
    }

    /// Runs one function over all steps, and names the step that fails it.
    fn each<T>(
        &self,
        mut visit: impl FnMut(&'t TxnStep<'a>, &'t KeyState<'t>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(self.steps.len());
        for (index, (step, key)) in self.pairs().enumerate() {
            results.push(visit(step, key).map_err(|error| error.in_step(index))?);
        }
        Ok(results)
    }

    fn template(&self) -> Result<Option<Template<'a>>> {
        let mut pointers = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if let TxnStep::Count(_, into) = step {
                pointers.extend(into.iter().map(|pointer| (pointer, index)));
            }
        }
        match self.steps.first() {
            Some(TxnStep::Entry(Step { operation: Operation::Cas(sent), .. }))
                if !pointers.is_empty() =>
            {
                Template::new(sent, &pointers, self.settings.validate_json).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn next_count(&self, step: usize) -> Result<i64> {
        self.keys.get(step).ok_or(UNEVEN)?.counter.next().map_err(|error| error.in_step(step))
    }

    /// A step that isn't on an entry. Those on streams get their records later.
    fn apply_other<B>(&self, step: &TxnStep<'a>, key: &KeyState<'_>) -> Result<Decision<'a, B>> {
        let (reported, write) = match *step {
            TxnStep::Index(_) if key.stored.text()?.is_some_and(is_reserved) => {
                return Err(Error::IndexKey);
            }
            TxnStep::Index(value) => {
                (Reported::Nil, Some(Write::Index(value, self.first_expiry())))
            }
            TxnStep::Count(field, _) => {
                (Reported::Number(key.counter.next()?), Some(Write::Count(field)))
            }
            TxnStep::Once(expiry, fingerprint) => {
                (Reported::Nil, Some(Write::Receipt(fingerprint, expiry)))
            }
            TxnStep::Entry(_) | TxnStep::Log(_) | TxnStep::Emit(_) => (Reported::Nil, None),
        };
        Ok(Decision { outcome: Outcome::bare(Status::Ok, reported), write })
    }

    /// The deadline that the first step's entry ends up with.
    fn first_expiry(&self) -> Expiry {
        let Some((TxnStep::Entry(step), key)) = self.pairs().next() else { return Expiry::Clear };
        match step.expiry_if(!matches!(key.stored, KeyValue::Missing)) {
            Expiry::Keep => Expiry::of(key.deadline),
            expiry => expiry,
        }
    }
}

fn check_operand<'a>(step: &TxnStep<'a>, settings: &Settings) -> Result<CheckedOperation<'a>> {
    match step {
        TxnStep::Entry(step) => CheckedOperation::of(step, settings),
        TxnStep::Index(value) if is_reserved(value) => Err(Error::IndexValue),
        _ => Ok(CheckedOperation::Check),
    }
}

fn check_type(step: &TxnStep<'_>, key: &KeyState<'_>) -> Result<()> {
    let fits = match (step, key.stored) {
        (_, KeyValue::Missing) => true,
        (TxnStep::Count(..), stored) => matches!(stored, KeyValue::Hash),
        (TxnStep::Log(_) | TxnStep::Emit(_), stored) => matches!(stored, KeyValue::Stream),
        (_, stored) => matches!(stored, KeyValue::Text(_)),
    };
    fits.then_some(()).ok_or(Error::WrongType)
}

/// An index must neither forge nor destroy an entry or a receipt.
fn is_reserved(text: &[u8]) -> bool {
    starts_like_frame(text) || starts_like_receipt(text)
}
