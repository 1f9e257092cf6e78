//! Parses the single-key commands, which are also transaction steps.

use crate::entry::expiry::Expiry;
use crate::entry::witness::Witness;
use crate::error::{Error, Result};
use crate::request::members::BEFORE_SOURCE;
use crate::request::parser::{Parser, once};
use crate::request::step::{Operation, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Check,
    Cas,
    Patch,
    Edit,
    Renew,
    Del,
}

impl Verb {
    fn options(self) -> &'static str {
        match self {
            Self::Check => "the options IF, GET or PICK",
            Self::Del => "the options IF, GET, PICK or WAS",
            Self::Cas => {
                "the options BASE, EX, PX, EXAT, PXAT, KEEPTTL, IFNEW, IFCHANGED, IF, GET, PICK or WAS"
            }
            Self::Patch => {
                "the options EX, PX, EXAT, PXAT, KEEPTTL, IFNEW, IFCHANGED, IF, GET, PICK or WAS"
            }
            Self::Edit => {
                "PUT, DEFAULT, MIN, MAX, REMOVE, INCR or APPEND, \
                 or the options FOR, EX, PX, EXAT, PXAT, KEEPTTL, IFNEW, IFCHANGED, IF, GET, PICK or WAS"
            }
            Self::Renew => "EX, PX, EXAT, PXAT or PERSIST, or the options IF, GET or PICK",
        }
    }
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// A whole command, after its key.
    #[inline]
    pub fn command(mut self, verb: Verb) -> Result<Step<'a>> {
        let step = self.step(verb)?;
        self.end(verb.options()).map(|()| step)
    }

    /// `SET`, after the key: a `CAS` whose witness comes from `NX` or `XX`.
    #[inline]
    pub fn set(mut self) -> Result<Step<'a>> {
        let operation = Operation::Cas(self.operand("a payload")?);
        let (mut witness, mut expiry) = (None, None);
        loop {
            if let Some(given) = self.keyword(&[("NX", Witness::Absent), ("XX", Witness::Present)])
            {
                once(&mut witness, given, "of NX and XX")?;
            } else if !self.expiry(Verb::Cas, &mut expiry)? {
                break;
            }
        }
        self.end("the options NX, XX, EX, PX, EXAT, PXAT or KEEPTTL")?;
        Ok(Step::new(witness.unwrap_or(Witness::Any), operation, expiry.unwrap_or(Expiry::Clear)))
    }

    /// `GET` with picks, after the key: a `CHECK` of any version.
    pub fn get(mut self) -> Result<Step<'a>> {
        // Arguments come in pairs, but for the words before a path. An odd one out is an arity error.
        let is_modifier = |arg: &A| {
            BEFORE_SOURCE.iter().any(|(word, _)| arg.as_ref().eq_ignore_ascii_case(word.as_bytes()))
        };
        if self.rest().len() % 2 == 1 && !self.rest().iter().any(is_modifier) {
            return Err(Error::Arity("vstate.get"));
        }
        let mut step = Step::new(Witness::Any, Operation::Check, Expiry::Keep);
        while self.accept("PICK") {
            self.pick(&mut step, false)?;
        }
        self.end("no option but PICK").map(|()| step)
    }

    /// The operands and options of `verb`, up to the first argument that isn't one of them.
    #[inline]
    pub(super) fn step(&mut self, verb: Verb) -> Result<Step<'a>> {
        let witness = Witness::parse(self.operand("a witness")?)?;
        let (operation, default_expiry) = match verb {
            Verb::Check => (Operation::Check, Expiry::Keep),
            Verb::Cas => (Operation::Cas(self.operand("a payload")?), Expiry::Clear),
            Verb::Patch => (Operation::Patch(self.operand("a patch")?), Expiry::Keep),
            Verb::Edit => (Operation::Edit(Vec::new()), Expiry::Keep),
            Verb::Renew if witness == Witness::Absent => return Err(Error::RenewAbsent),
            Verb::Renew => (Operation::Renew, Expiry::Keep),
            Verb::Del => (Operation::Del, Expiry::Clear),
        };
        let mut step = Step::new(witness, operation, default_expiry);
        let (mut expiry, mut unread) = (None, None);
        while !self.rest().is_empty()
            && (self.expiry(verb, &mut expiry)?
                || self.condition_or_fetch(&mut step)?
                || self.edit(&mut step, &mut unread)?
                || self.choice(&mut step, &mut unread)?
                || self.write_option(verb, &mut step)?
                || verb == Verb::Cas && self.base(&mut step)?)
        {}
        match (&step.operation, expiry) {
            (Operation::Edit(edits), _) if edits.is_empty() => {
                return Err(Error::Syntax(
                    "at least one PUT, DEFAULT, MIN, MAX, REMOVE, INCR or APPEND",
                ));
            }
            (Operation::Renew, None) => {
                return Err(Error::Syntax("one of EX, PX, EXAT, PXAT and PERSIST"));
            }
            (_, None | Some(Expiry::Keep)) if step.if_new => {
                return Err(Error::Syntax("one of EX, PX, EXAT and PXAT, for IFNEW to set"));
            }
            _ => {}
        }
        if verb == Verb::Edit {
            step.check_records()?;
        }
        if let Some(error) = unread {
            step.operation = Operation::UnreadEdit(error);
            step.choice.iter_mut().for_each(|choice| choice.or = None);
        }
        step.expiry = expiry.unwrap_or(default_expiry);
        Ok(step)
    }

    /// Takes `BASE`, if it comes next.
    fn base(&mut self, step: &mut Step<'a>) -> Result<bool> {
        if !self.accept("BASE") {
            return Ok(false);
        }
        let Operation::Cas(payload) = step.operation else { return Err(Error::Conflict("BASE")) };
        step.operation = Operation::Rebase(payload, self.operand("a JSON object after BASE")?);
        match step.witness {
            Witness::Version(_) => Ok(true),
            _ => {
                Err(Error::Syntax("a version as the witness, since BASE is made from that version"))
            }
        }
    }

    /// Takes `IFNEW` or `IFCHANGED`, if one comes next and `verb` writes a payload.
    fn write_option(&mut self, verb: Verb, step: &mut Step<'_>) -> Result<bool> {
        let (option, name) = match verb {
            Verb::Check | Verb::Renew | Verb::Del => return Ok(false),
            _ if self.accept("IFNEW") => (&mut step.if_new, "IFNEW"),
            _ if self.accept("IFCHANGED") => (&mut step.if_changed, "IFCHANGED"),
            _ => return Ok(false),
        };
        if std::mem::replace(option, true) { Err(Error::Conflict(name)) } else { Ok(true) }
    }

    /// Takes an expiry, if one comes next that `verb` accepts.
    #[inline]
    fn expiry(&mut self, verb: Verb, expiry: &mut Option<Expiry>) -> Result<bool> {
        let (without_number, choices) = match verb {
            Verb::Check | Verb::Del => return Ok(false),
            Verb::Renew => (("PERSIST", Expiry::Clear), "of EX, PX, EXAT, PXAT and PERSIST"),
            _ => (("KEEPTTL", Expiry::Keep), "of EX, PX, EXAT, PXAT and KEEPTTL"),
        };
        let now = self.now_ms;
        let scales = [("PX", (1, now)), ("EX", (1000, now)), ("PXAT", (1, 0)), ("EXAT", (1000, 0))];
        let given = if let Some((unit_ms, origin_ms)) = self.keyword(&scales) {
            Expiry::parse(self.operand("a number after EX, PX, EXAT or PXAT")?, unit_ms, origin_ms)?
        } else if let Some(given) = self.keyword(&[without_number]) {
            given
        } else {
            return Ok(false);
        };
        once(expiry, given, choices).map(|()| true)
    }
}
