//! Parses the arguments of `VSTATE.TXN`.

use crate::error::{Error, Result};
use crate::json::pointer::Pointer;
use crate::request::command::Verb;
use crate::request::fingerprint::Fingerprint;
use crate::request::once::{Call, Once};
use crate::request::parser::Parser;
use crate::request::step::{Operation, Step};
use crate::request::stream::{Emit, Log};
use crate::settings::MAX_POINTERS;

const NEXT_STEP: &str = "one step per key (CHECK, CAS, PATCH, EDIT, RENEW, DEL, INDEX, COUNT, \
    LOG, EMIT or ONCE), each with its own options only";

#[derive(Debug)]
pub enum TxnStep<'a> {
    Entry(Step<'a>),
    Index(&'a [u8]),
    Count(&'a [u8], Vec<Pointer>),
    Log(Log<'a>),
    Emit(Emit<'a>),
    Once(Once),
    /// Only ever the last step.
    Call(Call),
}

#[derive(Clone, Copy)]
enum Keyword {
    Entry(Verb),
    Index,
    Count,
    Log,
    Emit,
    Once,
}

const KEYWORDS: &[(&str, Keyword)] = &[
    ("CAS", Keyword::Entry(Verb::Cas)),
    ("CHECK", Keyword::Entry(Verb::Check)),
    ("PATCH", Keyword::Entry(Verb::Patch)),
    ("EDIT", Keyword::Entry(Verb::Edit)),
    ("RENEW", Keyword::Entry(Verb::Renew)),
    ("DEL", Keyword::Entry(Verb::Del)),
    ("INDEX", Keyword::Index),
    ("COUNT", Keyword::Count),
    ("LOG", Keyword::Log),
    ("EMIT", Keyword::Emit),
    ("ONCE", Keyword::Once),
];

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// The keys, and the step for each.
    pub fn txn(mut self) -> Result<(&'a [A], Vec<TxnStep<'a>>)> {
        let all = self.rest();
        let keys = self.keys()?;
        let steps = Vec::with_capacity(keys.len());
        let step_words = self.rest();
        let (mut parser, mut last_words) = (TxnParser { args: self, steps, pointers: 0 }, 0);
        for index in 0..keys.len() {
            last_words = parser.args.rest().len();
            let step = parser.step().map_err(|error| error.in_step(index))?;
            if matches!(step, TxnStep::Call(_)) && index + 1 < keys.len() {
                return Err(Error::Syntax("ONCE with CALL as the last step").in_step(index));
            }
            parser.steps.push(step);
        }
        parser.args.end(NEXT_STEP)?;
        let has_call = matches!(parser.steps.last(), Some(TxnStep::Call(_)));
        for step in &mut parser.steps {
            match step {
                // A call differs each time that the same operation is repeated.
                TxnStep::Once(once) if has_call => {
                    let keys = keys.split_at(keys.len() - 1).0;
                    let steps = step_words.split_at(step_words.len() - last_words).0;
                    let (count, words) = (keys.len().to_string(), keys.iter().chain(steps));
                    once.fingerprint =
                        Fingerprint::of([count.as_bytes()].into_iter().chain(words.map(A::as_ref)));
                }
                TxnStep::Once(Once { fingerprint, .. })
                | TxnStep::Call(Call { fingerprint, .. }) => {
                    *fingerprint = Fingerprint::of(all);
                }
                _ => {}
            }
        }
        Ok((keys, parser.steps))
    }
}

struct TxnParser<'a, A> {
    args: Parser<'a, A>,
    steps: Vec<TxnStep<'a>>,
    pointers: usize,
}

impl<'a, A: AsRef<[u8]>> TxnParser<'a, A> {
    fn step(&mut self) -> Result<TxnStep<'a>> {
        match self.args.keyword(KEYWORDS).ok_or(Error::Syntax(NEXT_STEP))? {
            Keyword::Entry(verb) => self.args.step(verb).map(TxnStep::Entry),
            Keyword::Index => match self.first_operation() {
                None | Some(Operation::Check | Operation::Del) => {
                    Err(Error::Syntax("a CAS, PATCH, EDIT or RENEW as the first step, for INDEX"))
                }
                Some(_) => self.args.operand("a value after INDEX").map(TxnStep::Index),
            },
            Keyword::Count => self.count(),
            Keyword::Log if self.steps.iter().any(|step| matches!(step, TxnStep::Log(_))) => {
                Err(Error::Conflict("LOG"))
            }
            Keyword::Log => self.args.log().map(TxnStep::Log),
            Keyword::Emit => self.args.emit().map(TxnStep::Emit),
            Keyword::Once => match self.args.once_step()? {
                TxnStep::Once(_)
                    if self.steps.iter().any(|step| matches!(step, TxnStep::Once(_))) =>
                {
                    Err(Error::Conflict("ONCE"))
                }
                step => Ok(step),
            },
        }
    }

    fn count(&mut self) -> Result<TxnStep<'a>> {
        let field = self.args.operand("a field after COUNT")?;
        let mut into = Vec::new();
        while self.args.accept("INTO") {
            if !matches!(self.first_operation(), Some(Operation::Cas(_))) {
                return Err(Error::Syntax("a CAS as the first step, for INTO, and no BASE"));
            }
            if self.pointers == MAX_POINTERS {
                return Err(Error::TooManyPointers);
            }
            self.pointers += 1;
            into.push(Pointer::parse_into(self.args.operand("a JSON Pointer after INTO")?)?);
        }
        Ok(TxnStep::Count(field, into))
    }

    fn first_operation(&self) -> Option<&Operation<'a>> {
        match self.steps.first()? {
            TxnStep::Entry(step) => Some(&step.operation),
            _ => None,
        }
    }
}
