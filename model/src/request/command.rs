//! Parses the arguments of the single-key commands, which are also transaction steps.

use crate::decide::step::{Operation, Step};
use crate::entry::expiry::Expiry;
use crate::entry::witness::Witness;
use crate::error::{Error, Result};
use crate::integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Check,
    Cas,
    Patch,
    Del,
}

/// The arguments that are still to be parsed.
pub struct Parser<'a, A> {
    rest: &'a [A],
    now_ms: i64,
}

#[derive(Default)]
struct Options {
    expiry: Option<Expiry>,
    get: Option<()>,
    condition: Option<Witness>,
}

/// The options that a command takes.
#[derive(Clone, Copy, PartialEq)]
enum Accepts {
    Get,
    ExpiryAndGet,
    ExpiryAndCondition,
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    pub fn new(rest: &'a [A], now_ms: i64) -> Self {
        Self { rest, now_ms }
    }

    /// The next argument, whatever it spells.
    pub fn operand(&mut self, expected: &'static str) -> Result<&'a [u8]> {
        match self.rest.split_off_first() {
            Some(operand) => Ok(operand.as_ref()),
            None => Err(Error::Syntax(expected)),
        }
    }

    /// Takes the next argument if it is one of `keywords`, and gives what that stands for.
    pub fn keyword<T: Copy>(&mut self, keywords: &[(&str, T)]) -> Option<T> {
        let (word, rest) = self.rest.split_first()?;
        let word = word.as_ref();
        let (_, meaning) =
            keywords.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))?;
        self.rest = rest;
        Some(*meaning)
    }

    pub fn end(&self, expected: &'static str) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(Error::Syntax(expected)) }
    }

    /// Milliseconds from now.
    pub fn lifetime(&mut self) -> Result<Expiry> {
        Expiry::parse(self.operand("a number of milliseconds")?, 1, self.now_ms)
    }

    /// The operands and options of `verb`, up to the first argument that isn't one of them.
    pub fn step(&mut self, verb: Verb) -> Result<Step<'a>> {
        let witness = Witness::parse(self.operand("a witness")?)?;
        let (action, accepts, default_expiry) = match verb {
            Verb::Check => (Operation::Check, Accepts::Get, Expiry::Keep),
            Verb::Del => (Operation::Del, Accepts::Get, Expiry::Clear),
            Verb::Cas => {
                (Operation::Cas(self.operand("a payload")?), Accepts::ExpiryAndGet, Expiry::Clear)
            }
            Verb::Patch => {
                (Operation::Patch(self.operand("a patch")?), Accepts::ExpiryAndGet, Expiry::Keep)
            }
        };
        let options = self.options(accepts)?;
        Ok(Step {
            witness,
            action,
            expiry: options.expiry.unwrap_or(default_expiry),
            get: options.get.is_some(),
        })
    }

    /// `CHECK`, `CAS`, `PATCH` or `DEL`, after the key.
    pub fn command(mut self, verb: Verb) -> Result<Step<'a>> {
        let step = self.step(verb)?;
        self.end(match verb {
            Verb::Check | Verb::Del => "no option but GET",
            Verb::Cas | Verb::Patch => "the options EX, PX, EXAT, PXAT, KEEPTTL or GET",
        })?;
        Ok(step)
    }

    /// `SET`, after the key: a `CAS` whose witness comes from `NX` or `XX`.
    pub fn set(mut self) -> Result<Step<'a>> {
        let action = Operation::Cas(self.operand("a payload")?);
        let options = self.options(Accepts::ExpiryAndCondition)?;
        self.end("the options NX, XX, EX, PX, EXAT, PXAT or KEEPTTL")?;
        Ok(Step {
            witness: options.condition.unwrap_or(Witness::Any),
            action,
            expiry: options.expiry.unwrap_or(Expiry::Clear),
            get: false,
        })
    }

    /// `WAIT`, after the key: a `CHECK`, and its timeout in milliseconds.
    pub fn wait(mut self) -> Result<(Step<'static>, i64)> {
        let witness = match Witness::parse(self.operand("a witness")?)? {
            Witness::Any => return Err(Error::WaitOnAny),
            witness => witness,
        };
        let timeout_ms = integer::parse(self.operand("a timeout")?)
            .filter(|&ms| ms >= 0 && ms.checked_add(self.now_ms).is_some())
            .ok_or(Error::Timeout)?;
        let get = self.options(Accepts::Get)?.get.is_some();
        self.end("no option but GET")?;
        Ok((Step::check(witness, get), timeout_ms))
    }

    fn options(&mut self, accepts: Accepts) -> Result<Options> {
        const CONDITIONS: &[(&str, Witness)] = &[("NX", Witness::Absent), ("XX", Witness::Present)];
        let conditional = accepts == Accepts::ExpiryAndCondition;
        let mut options = Options::default();
        while !self.rest.is_empty() {
            if accepts != Accepts::Get
                && let Some(expiry) = self.expiry()?
            {
                once(&mut options.expiry, expiry, "of EX, PX, EXAT, PXAT and KEEPTTL")?;
            } else if conditional && let Some(witness) = self.keyword(CONDITIONS) {
                once(&mut options.condition, witness, "of NX and XX")?;
            } else if !conditional && self.keyword(&[("GET", ())]).is_some() {
                once(&mut options.get, (), "GET")?;
            } else {
                break;
            }
        }
        Ok(options)
    }

    fn expiry(&mut self) -> Result<Option<Expiry>> {
        let scales = [
            ("PX", Some((1, self.now_ms))),
            ("EX", Some((1000, self.now_ms))),
            ("KEEPTTL", None),
            ("PXAT", Some((1, 0))),
            ("EXAT", Some((1000, 0))),
        ];
        match self.keyword(&scales) {
            Some(Some((unit_ms, origin_ms))) => {
                let number = self.operand("a number after EX, PX, EXAT or PXAT")?;
                Expiry::parse(number, unit_ms, origin_ms).map(Some)
            }
            Some(None) => Ok(Some(Expiry::Keep)),
            None => Ok(None),
        }
    }
}

fn once<T>(option: &mut Option<T>, value: T, name: &'static str) -> Result<()> {
    match option.replace(value) {
        Some(_) => Err(Error::Conflict(name)),
        None => Ok(()),
    }
}
