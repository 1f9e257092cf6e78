//! Parses the options that reach inside a payload: `IF`, `PICK` and `WAS`, and their pointers and paths.

use crate::error::{Error, Result, Subject};
use crate::json::condition::{Condition, Test};
use crate::json::operand::Operand;
use crate::json::path::{Path, Source};
use crate::json::scalar::Orders;
use crate::request::parser::Parser;
use crate::request::step::{Fetch, Operation, Pick, Step};
use crate::settings::{MAX_FOOTPRINT, MAX_OPERAND, MAX_OPTIONS};

#[derive(Clone, Copy)]
enum TestWord {
    Eq,
    Ne,
    Order(Orders),
    In,
    Present,
    Absent,
}

const TESTS: &[(&str, TestWord)] = &[
    ("EQ", TestWord::Eq),
    ("NE", TestWord::Ne),
    ("LT", TestWord::Order(Orders::LESS)),
    ("LE", TestWord::Order(Orders::AT_MOST)),
    ("GT", TestWord::Order(Orders::GREATER)),
    ("GE", TestWord::Order(Orders::AT_LEAST)),
    ("IN", TestWord::In),
    ("PRESENT", TestWord::Present),
    ("ABSENT", TestWord::Absent),
];

/// A word that may stand before a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Modifier {
    First,
    Count,
    Optional,
}

pub(super) const BEFORE_SOURCE: &[(&str, Modifier)] =
    &[("FIRST", Modifier::First), ("COUNT", Modifier::Count)];

const ONE_FETCH: Error = Error::Conflict("GET, and no PICK or WAS with it");

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// Takes an `IF`, a `GET`, a `PICK` or a `WAS`, if one comes next that the step may have.
    pub(super) fn condition_or_fetch(&mut self, step: &mut Step<'_>) -> Result<bool> {
        if self.accept("GET") {
            let Fetch::Nothing = std::mem::replace(&mut step.fetch, Fetch::Payload) else {
                return Err(ONE_FETCH);
            };
        } else if self.accept("IF") {
            let clause = next_clause(step)?;
            step.conditions.push(self.condition(clause).map_err(|error| error.in_clause(clause))?);
        } else if self.accept("PICK") {
            self.pick(step, false)?;
        } else if !step.operation.keeps_entry() && self.accept("WAS") {
            self.pick(step, true)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn condition(&mut self, clause: usize) -> Result<Condition> {
        let (not, source) = (self.accept("NOT"), self.source(clause)?);
        if source.path.is_from_record() {
            return Err(Error::ConditionOnRecord);
        }
        let (test, negated) = self.test()?;
        self.hold(test.footprint())?;
        Ok(Condition { source, test, negated: negated != not })
    }

    /// After the word `PICK` or `WAS`.
    pub(super) fn pick(&mut self, step: &mut Step<'_>, was: bool) -> Result<()> {
        let clause = next_clause(step)?;
        let pick = self.pick_of(clause, was, matches!(step.operation, Operation::Edit(_)))?;
        match &mut step.fetch {
            Fetch::Nothing => step.fetch = Fetch::Picks(vec![pick]),
            Fetch::Picks(picks) => picks.push(pick),
            Fetch::Payload => return Err(ONE_FETCH),
        }
        Ok(())
    }

    /// Only an `EDIT` `may_have_records`.
    pub(super) fn pick_of(
        &mut self,
        clause: usize,
        was: bool,
        may_have_records: bool,
    ) -> Result<Pick> {
        match self.source(clause) {
            Ok(source) if source.path.is_from_record() && !may_have_records => Err(Error::NoFor),
            source => source.map(|source| Pick { source, was }),
        }
        .map_err(|error| error.in_clause(clause))
    }

    fn source(&mut self, clause: usize) -> Result<Source> {
        let (path, modifier) = self.path(BEFORE_SOURCE)?;
        Ok(Source { path, counts: modifier == Some(Modifier::Count), clause })
    }

    /// Counts memory that a clause takes. This limit is fixed, so that no change of a config can keep a
    /// resend from reaching its receipt.
    pub(super) fn hold(&mut self, bytes: usize) -> Result<()> {
        self.footprint += bytes;
        if self.footprint > MAX_FOOTPRINT { Err(Error::TooManyClauses) } else { Ok(()) }
    }

    /// A pointer, or a path that may follow one of these `modifiers`.
    pub(super) fn path(
        &mut self,
        modifiers: &[(&str, Modifier)],
    ) -> Result<(Path, Option<Modifier>)> {
        let modifier = self.keyword(modifiers);
        let text =
            self.operand("a JSON Pointer, such as /status, or a JSONPath, such as $.tags[0]")?;
        if modifier.is_some() && !Path::is_path(text) {
            return Err(Error::Syntax(
                "a JSONPath, which starts with $, after FIRST, COUNT or OPTIONAL",
            ));
        }
        let mut path = Path::parse(text, self.now())?;
        if let Some(selection) = &mut path.selection {
            selection.first = modifier == Some(Modifier::First);
        }
        self.hold(path.footprint()).map(|()| (path, modifier))
    }

    /// The test, and whether its word negates it.
    fn test(&mut self) -> Result<(Test, bool)> {
        const EXPECTED: &str =
            "EQ, NE, LT, LE, GT, GE, IN, PRESENT or ABSENT after IF's pointer or path";
        const ORDERED: &str = "a number or a string after LT, LE, GT or GE";
        let (word, now) = (self.keyword(TESTS).ok_or(Error::Syntax(EXPECTED))?, self.now());
        let mut sent = || match self.operand("a JSON value to compare with")? {
            sent if sent.len() > MAX_OPERAND => Err(Error::TooLong(Subject::Operand)),
            sent => Ok(sent),
        };
        let test = match word {
            TestWord::Eq | TestWord::Ne => {
                Test::Compare(Orders::EQUAL, Operand::parse_or_now(sent()?, now)?.scalar()?)
            }
            TestWord::Order(orders) => {
                Test::Compare(orders, Operand::parse_or_now(sent()?, now)?.ordered(ORDERED)?)
            }
            TestWord::In => Test::OneOf(Operand::parse(sent()?)?.scalars()?),
            TestWord::Present | TestWord::Absent => Test::Present,
        };
        Ok((test, matches!(word, TestWord::Ne | TestWord::Absent)))
    }
}

/// The number of the step's next clause, if it may have one more.
pub(super) fn next_clause(step: &Step<'_>) -> Result<usize> {
    let others = step.conditions.len() + step.picks().len() + step.edits().len();
    match others + usize::from(step.choice.is_some()) {
        MAX_OPTIONS => Err(Error::TooMany("conditions, edits and picks in one step")),
        count => Ok(count + 1),
    }
}
