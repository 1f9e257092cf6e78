//! Parses the options that reach inside a payload: `FOR`, `IF`, `PICK`, `WAS` and the edits.

use crate::error::{Error, Result, Subject};
use crate::json::condition::{Condition, Test};
use crate::json::edit::{Action, Choice, Edit, Elements, NewRecord};
use crate::json::now::Now;
use crate::json::operand::Operand;
use crate::json::path::{Path, Source};
use crate::json::scalar::Orders;
use crate::request::parser::Parser;
use crate::request::step::{Fetch, Operation, Pick, Step};
use crate::settings::{MAX_FOOTPRINT, MAX_OPERAND, MAX_OPTIONS};
use std::cmp::Ordering;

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

/// Makes the action of an edit from its operand, which it takes as sent. `REMOVE` has none.
type MakeAction = Option<for<'a> fn(&'a [u8], Now) -> Result<Action<'a>>>;

const EDITS: &[(&str, MakeAction)] = &[
    ("PUT", Some(|sent, now| Ok(Action::Put(Operand::parse_or_now(sent, now)?.text())))),
    ("INCR", Some(|sent, _| Operand::parse(sent)?.number().map(Action::Incr))),
    ("APPEND", Some(|sent, now| elements(sent, now).map(Action::Append))),
    ("REMOVE", None),
    ("DEFAULT", Some(|sent, now| Ok(Action::Default(Operand::parse_or_now(sent, now)?.text())))),
    ("MIN", Some(|sent, now| bound(Ordering::Less, Operand::parse_or_now(sent, now)?))),
    ("MAX", Some(|sent, now| bound(Ordering::Greater, Operand::parse_or_now(sent, now)?))),
];

fn elements(sent: &[u8], now: Now) -> Result<Elements<'_>> {
    match is_record_value(sent) {
        true => Path::parse(sent, now).map(Elements::FromRecords),
        false => Ok(Elements::Sent(Operand::parse_or_now(sent, now)?.text())),
    }
}

/// Other text that begins with `@` is more likely a string that lacks its quotes.
fn is_record_value(sent: &[u8]) -> bool {
    matches!(sent, [b'@'] | [b'@', b'.' | b'[', ..])
}

fn bound(puts_if: Ordering, value: Operand<'_>) -> Result<Action<'_>> {
    let scalar = value.ordered("a number or a string after MIN or MAX")?;
    Ok(Action::Bound(puts_if, scalar, value.text()))
}

/// A word that may stand before a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Modifier {
    First,
    Count,
    Optional,
}

pub(super) const BEFORE_SOURCE: &[(&str, Modifier)] =
    &[("FIRST", Modifier::First), ("COUNT", Modifier::Count)];
const BEFORE_TARGET: &[(&str, Modifier)] =
    &[("FIRST", Modifier::First), ("OPTIONAL", Modifier::Optional)];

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

    /// Takes a `FOR`, if one comes next and the step is an `EDIT`. Its `OR` may be left `unread`, like
    /// the operand of an edit.
    pub(super) fn choice(
        &mut self,
        step: &mut Step<'a>,
        unread: &mut Option<Box<Error>>,
    ) -> Result<bool> {
        if !(matches!(step.operation, Operation::Edit(_)) && self.accept("FOR")) {
            return Ok(false);
        }
        let clause = next_clause(step)?;
        let choice = match step.choice {
            Some(_) => Err(Error::Conflict("FOR")),
            None => self.after_for(clause, unread),
        };
        step.choice = Some(choice.map_err(|error| error.in_clause(clause))?.into());
        Ok(true)
    }

    fn after_for(&mut self, clause: usize, unread: &mut Option<Box<Error>>) -> Result<Choice> {
        const COUNT: &str = "a JSONPath, or a number of records from 1 up, after FOR FIRST";
        let modifier = self.keyword(BEFORE_TARGET);
        let most = match (modifier, self.rest().first()) {
            (Some(Modifier::First), Some(next)) if Path::is_path(next.as_ref()) => 1,
            (Some(Modifier::First), _) => {
                self.integer_from(1, COUNT)?.try_into().unwrap_or(usize::MAX)
            }
            _ => usize::MAX,
        };
        let path =
            Some(self.path(&[])?.0).filter(|path| !path.is_pointer && !path.is_from_record());
        let path = path.ok_or(Error::Syntax("a JSONPath that starts with $ after FOR"))?;
        let mut or = None;
        if self.accept("OR") {
            let sent = self.json_operand("a JSON value after OR", clause, unread)?;
            or = Some(NewRecord::new(&Operand::parse(sent)?.text(), &path, clause)?);
        }
        Ok(Choice { path, most, optional: modifier == Some(Modifier::Optional), or, clause })
    }

    /// If it is past a limit, this gives a stand-in, which keeps its clause's place among the checks and
    /// is never applied.
    fn json_operand(
        &mut self,
        expected: &'static str,
        clause: usize,
        unread: &mut Option<Box<Error>>,
    ) -> Result<&'a [u8]> {
        let sent = self.operand(expected)?;
        let Err(error) = Operand::afford(sent, self.work) else { return Ok(sent) };
        unread.get_or_insert(error.in_clause(clause).into());
        Ok(b"0")
    }

    /// Takes an edit, if one comes next and the step is an `EDIT`. If its operand is past a limit, that
    /// is left `unread`, and this gives the reason.
    pub(super) fn edit(
        &mut self,
        step: &mut Step<'a>,
        unread: &mut Option<Box<Error>>,
    ) -> Result<bool> {
        let is_edit = matches!(step.operation, Operation::Edit(_));
        let Some(make_action) = is_edit.then(|| self.keyword(EDITS)).flatten() else {
            return Ok(false);
        };
        let clause = next_clause(step)?;
        let edit = self.target_and_action(make_action, clause, unread);
        let edit = edit.and_then(|edit| edit.check(step.edits()).map(|()| edit));
        if let Operation::Edit(edits) = &mut step.operation {
            edits.push(edit.map_err(|error| error.in_clause(clause))?);
        }
        Ok(true)
    }

    fn target_and_action(
        &mut self,
        make_action: MakeAction,
        clause: usize,
        unread: &mut Option<Box<Error>>,
    ) -> Result<Edit<'a>> {
        let (path, modifier) = self.path(BEFORE_TARGET)?;
        let action = match make_action {
            Some(make_action) => {
                let sent =
                    self.json_operand("a JSON value after the pointer or path", clause, unread)?;
                match make_action(sent, self.now()) {
                    Err(Error::Json(..)) if is_record_value(sent) => {
                        return Err(Error::Syntax(
                            "a JSON value, since only APPEND takes a value that begins with @",
                        ));
                    }
                    action => action?,
                }
            }
            None => Action::Remove,
        };
        if let Action::Append(Elements::FromRecords(from)) = &action {
            self.hold(from.footprint())?;
        }
        Ok(Edit { path, optional: modifier == Some(Modifier::Optional), clause, action })
    }

    fn source(&mut self, clause: usize) -> Result<Source> {
        let (path, modifier) = self.path(BEFORE_SOURCE)?;
        Ok(Source { path, counts: modifier == Some(Modifier::Count), clause })
    }

    /// Counts memory that a clause takes. This limit is fixed, so that no change of a config can keep a
    /// resend from reaching its receipt.
    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.footprint += bytes;
        if self.footprint > MAX_FOOTPRINT { Err(Error::TooManyClauses) } else { Ok(()) }
    }

    /// A pointer, or a path that may follow one of these `modifiers`.
    fn path(&mut self, modifiers: &[(&str, Modifier)]) -> Result<(Path, Option<Modifier>)> {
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
fn next_clause(step: &Step<'_>) -> Result<usize> {
    let others = step.conditions.len() + step.picks().len() + step.edits().len();
    match others + usize::from(step.choice.is_some()) {
        MAX_OPTIONS => Err(Error::TooMany("conditions, edits and picks in one step")),
        count => Ok(count + 1),
    }
}
