//! Parses the arguments of `VSTATE.TXN`.

use crate::decide::step::{Operation, Step};
use crate::entry::expiry::Expiry;
use crate::entry::receipt::Fingerprint;
use crate::error::{Error, Result};
use crate::integer;
use crate::json::pointer::Pointer;
use crate::request::command::{Parser, Verb};
use crate::settings::{MAX_POINTERS, MAX_TXN_KEYS};
use std::collections::BTreeSet;

const NEXT_STEP: &str = "one step per key (CHECK, CAS, PATCH, DEL, INDEX, COUNT or ONCE), each with its own options only";

#[derive(Debug)]
pub enum TxnStep<'a> {
    Entry(Step<'a>),
    Index(&'a [u8]),
    Count(&'a [u8], Vec<Pointer>),
    Once(Expiry, Fingerprint),
}

#[derive(Clone, Copy)]
enum Keyword {
    Entry(Verb),
    Index,
    Count,
    Once,
}

const KEYWORDS: &[(&str, Keyword)] = &[
    ("CAS", Keyword::Entry(Verb::Cas)),
    ("CHECK", Keyword::Entry(Verb::Check)),
    ("PATCH", Keyword::Entry(Verb::Patch)),
    ("DEL", Keyword::Entry(Verb::Del)),
    ("INDEX", Keyword::Index),
    ("COUNT", Keyword::Count),
    ("ONCE", Keyword::Once),
];

/// The keys, and the arguments after them. `args` starts at `numkeys`.
pub fn split_keys<A: AsRef<[u8]>>(args: &[A]) -> Result<(&[A], &[A])> {
    let (numkeys, rest) = args.split_first().ok_or(Error::NumKeys)?;
    let numkeys = integer::parse(numkeys.as_ref())
        .and_then(|number| usize::try_from(number).ok())
        .filter(|number| (1..=MAX_TXN_KEYS).contains(number))
        .ok_or(Error::NumKeys)?;
    rest.split_at_checked(numkeys).ok_or(Error::Syntax("as many keys as numkeys says"))
}

/// The keys, and the step for each.
pub fn parse<A: AsRef<[u8]>>(args: &[A], now_ms: i64) -> Result<(&[A], Vec<TxnStep<'_>>)> {
    let (keys, rest) = split_keys(args)?;
    let mut distinct = BTreeSet::new();
    if !keys.iter().all(|key| distinct.insert(key.as_ref())) {
        return Err(Error::RepeatedKey);
    }
    let mut parser = TxnParser {
        all: args,
        args: Parser::new(rest, now_ms),
        steps: Vec::with_capacity(keys.len()),
        pointers: 0,
    };
    for index in 0..keys.len() {
        let step = parser.step().map_err(|error| error.in_step(index))?;
        parser.steps.push(step);
    }
    parser.args.end(NEXT_STEP)?;
    Ok((keys, parser.steps))
}

struct TxnParser<'a, A> {
    all: &'a [A],
    args: Parser<'a, A>,
    steps: Vec<TxnStep<'a>>,
    pointers: usize,
}

impl<'a, A: AsRef<[u8]>> TxnParser<'a, A> {
    fn step(&mut self) -> Result<TxnStep<'a>> {
        match self.args.keyword(KEYWORDS).ok_or(Error::Syntax(NEXT_STEP))? {
            Keyword::Entry(verb) => self.args.step(verb).map(TxnStep::Entry),
            Keyword::Index => match self.first_action() {
                Some(Operation::Cas(_) | Operation::Patch(_)) => {
                    self.args.operand("a value after INDEX").map(TxnStep::Index)
                }
                _ => Err(Error::Syntax("a CAS or PATCH as the first step, for INDEX")),
            },
            Keyword::Count => self.count(),
            Keyword::Once if self.steps.iter().any(|step| matches!(step, TxnStep::Once(..))) => {
                Err(Error::Conflict("ONCE"))
            }
            Keyword::Once => Ok(TxnStep::Once(self.args.lifetime()?, Fingerprint::of(self.all))),
        }
    }

    fn count(&mut self) -> Result<TxnStep<'a>> {
        let field = self.args.operand("a field after COUNT")?;
        let mut into = Vec::new();
        while self.args.keyword(&[("INTO", ())]).is_some() {
            if !matches!(self.first_action(), Some(Operation::Cas(_))) {
                return Err(Error::Syntax("a CAS as the first step, for INTO"));
            }
            if self.pointers == MAX_POINTERS {
                return Err(Error::TooManyPointers);
            }
            self.pointers += 1;
            into.push(Pointer::parse(self.args.operand("a JSON Pointer after INTO")?)?);
        }
        Ok(TxnStep::Count(field, into))
    }

    fn first_action(&self) -> Option<Operation<'a>> {
        match self.steps.first()? {
            TxnStep::Entry(step) => Some(step.action),
            _ => None,
        }
    }
}
