//! Decides a transaction. Everything that can fail is settled here, before the first write.

mod call;
mod judging;
mod once;
mod streams;

use crate::buffer::Buffer;
use crate::decide::build::{Env, build};
use crate::decide::case::Case;
use crate::decide::decision::{Decision, PlainWrite, Write};
use crate::decide::operation::CheckedOperation;
use crate::decide::outcome::{Outcome, Reported};
use crate::decide::receipt::{Label, starts_like_receipt};
use crate::entry::expiry::Expiry;
use crate::entry::frame::{KeyValue, starts_like_frame};
use crate::entry::witness::Status;
use crate::error::{Error, Result};
use crate::json::template::Template;
use crate::request::step::{Operation, Step};
use crate::request::txn::TxnStep;
use crate::sessions::Latest;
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
pub struct TxnDecision<'a, B> {
    pub conclusion: Conclusion,
    /// One per step. Unless the transaction is applied, only a receipt may have a write.
    pub decisions: Vec<Decision<'a, B>>,
}

#[derive(Debug)]
pub enum Conclusion {
    Applied,
    /// It was applied earlier, and the outcomes are those of then.
    Replayed,
    Refused,
    /// The error is the reply, once the receipt has been written.
    Failed(Error),
}

impl<B> TxnDecision<'_, B> {
    /// The numbered call that it leaves in its session, if it leaves a new one.
    pub fn call(&self) -> Option<Latest> {
        match self.decisions.last()?.write {
            Some(Write::Plain(PlainWrite::Receipt(
                Label::Call(number, _) | Label::Spent(number),
                _,
                Expiry::At(until_ms),
            ))) => Some(Latest { number, until_ms }),
            _ => None,
        }
    }

    fn without_writes(conclusion: Conclusion, outcomes: Vec<Outcome>) -> Self {
        Self { conclusion, decisions: outcomes.into_iter().map(Decision::from).collect() }
    }
}

/// `keys` has one element per step.
pub fn decide<'a, B: Buffer>(
    steps: &'a [TxnStep<'a>],
    keys: &[KeyState<'_>],
    env: &mut Env<'_>,
) -> Result<TxnDecision<'a, B>> {
    match (steps.split_last(), keys.split_last()) {
        (Some((TxnStep::Call(call), steps)), Some((key, keys))) => {
            Txn::new(steps, keys, env.work, env.now_ms).decide_as_call(call, key, env)
        }
        _ => Txn::new(steps, keys, env.work, env.now_ms).decide(env),
    }
}

/// The steps of a transaction, but for a `ONCE` with `CALL`, which wraps all the others.
struct Txn<'s, 'a> {
    parts: Vec<Part<'s, 'a>>,
    work: &'s Work,
    now_ms: i64,
    /// The first step whose legacy entry there was no work left to digest.
    undigested: Option<usize>,
}

/// A step with its key.
struct Part<'s, 'a> {
    step: &'a TxnStep<'a>,
    key: &'s KeyState<'s>,
    /// For a step on an entry.
    case: Option<Case<'s, 'a>>,
}

impl<'s, 'a> Txn<'s, 'a> {
    fn new(
        steps: &'a [TxnStep<'a>],
        keys: &'s [KeyState<'s>],
        work: &'s Work,
        now_ms: i64,
    ) -> Self {
        let mut undigested = None;
        let part = |(index, (step, key)): (usize, (&'a TxnStep<'a>, &'s KeyState<'s>))| {
            let case = match (step, key.stored.entry()) {
                (TxnStep::Entry(step), Ok(Some(entry))) if entry.afford_version(work).is_err() => {
                    undigested.get_or_insert(index);
                    Some(Case::of_other_type(step, &work.settings))
                }
                (TxnStep::Entry(step), Ok(entry)) => Some(Case::new(step, entry, &work.settings)),
                // A taken receipt is answered before the types are checked.
                (TxnStep::Entry(step), Err(_)) => Some(Case::of_other_type(step, &work.settings)),
                _ => None,
            };
            Part { step, key, case }
        };
        Self {
            parts: steps.iter().zip(keys).enumerate().map(part).collect(),
            work,
            now_ms,
            undigested,
        }
    }

    fn decide<B: Buffer>(&self, env: &mut Env<'_>) -> Result<TxnDecision<'a, B>> {
        if let Some(decision) = self.by_receipt()? {
            return Ok(decision);
        }
        let mut operations = self.each(|part| self.check_operand(part.step))?;
        if let (Some(filled), Some(first)) = (self.fill_in_counts()?, operations.first_mut()) {
            *first = Some(filled);
        }
        self.each(check_type)?;
        let Some(plans) = self.judge_all(operations)? else { return self.refuse() };
        let mut plans = plans.into_iter();
        let mut decisions = self.each(|part| match plans.next().flatten() {
            Some(plan) => Ok(build(plan, env)),
            None => self.decide_other(part),
        })?;
        self.add_records(&mut decisions)?;
        if let Some(index) = decisions.iter().position(|decision| {
            matches!(decision.write, Some(Write::Plain(PlainWrite::Receipt(..))))
        }) {
            self.check_receipt(&decisions, index)?;
        }
        Ok(TxnDecision { conclusion: Conclusion::Applied, decisions })
    }

    /// Runs one function over all steps, and names the step that fails it.
    fn each<T>(&self, mut visit: impl FnMut(&Part<'s, 'a>) -> Result<T>) -> Result<Vec<T>> {
        // With room for a call.
        let mut results = Vec::with_capacity(self.parts.len() + 1);
        for (index, part) in self.parts.iter().enumerate() {
            results.push(visit(part).map_err(|error| error.in_step(index))?);
        }
        Ok(results)
    }

    fn check_operand(&self, step: &TxnStep<'a>) -> Result<Option<CheckedOperation<'a>>> {
        match step {
            TxnStep::Entry(step) => CheckedOperation::of(step, self.work).map(Some),
            TxnStep::Index(value) if is_reserved(value) => Err(Error::IndexValue),
            _ => Ok(None),
        }
    }

    /// The first step's operation, if any `INTO` changes its payload.
    fn fill_in_counts(&self) -> Result<Option<CheckedOperation<'a>>> {
        let mut pointers = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            if let TxnStep::Count(_, into) = part.step {
                pointers.extend(into.iter().map(|pointer| (pointer, index)));
            }
        }
        let first = self.parts.first().filter(|_| !pointers.is_empty()).map(|part| part.step);
        let Some(TxnStep::Entry(Step { operation: Operation::Cas(sent), .. })) = first else {
            return Ok(None);
        };
        let template = Template::new(sent, &pointers, self.work)?;
        // A counter that has no next count fails its own step, unless the transaction is refused.
        let count = |index| {
            self.parts
                .get(index)
                .map_or(0, |part: &Part<'_, '_>| part.key.counter.next().unwrap_or(0))
        };
        let counts = template.fill(count, self.work).map_err(|error| error.in_step(0))?;
        Ok(Some(CheckedOperation::Fill(template.body, counts)))
    }

    /// A step that isn't on an entry. Those on streams get their records later.
    fn decide_other<B>(&self, Part { step, key, .. }: &Part<'_, 'a>) -> Result<Decision<'a, B>> {
        let (reported, write) = match **step {
            TxnStep::Index(_) if key.stored.text()?.is_some_and(is_reserved) => {
                return Err(Error::IndexKey);
            }
            TxnStep::Index(value) => {
                (Reported::Nil, Some(PlainWrite::Index(value, self.first_expiry())))
            }
            TxnStep::Count(field, _) => {
                (Reported::Number(key.counter.next()?), Some(PlainWrite::Count(field)))
            }
            TxnStep::Once(ref once) => {
                let receipt =
                    |expiry| PlainWrite::Receipt(once::label(once), self.parts.len(), expiry);
                (Reported::Nil, once.expiry.map(receipt))
            }
            TxnStep::Entry(_) | TxnStep::Log(_) | TxnStep::Emit(_) | TxnStep::Call(_) => {
                (Reported::Nil, None)
            }
        };
        Ok(Decision {
            outcome: Outcome::bare(Status::Ok, reported),
            write: write.map(Write::Plain),
        })
    }

    /// The deadline that the first step's entry ends up with.
    fn first_expiry(&self) -> Expiry {
        let Some(Part { key, case: Some(case), .. }) = self.parts.first() else {
            return Expiry::Clear;
        };
        match case.expiry() {
            Expiry::Keep => Expiry::of(key.deadline),
            expiry => expiry,
        }
    }
}

fn check_type(part: &Part<'_, '_>) -> Result<()> {
    let fits = match (part.step, part.key.stored) {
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
