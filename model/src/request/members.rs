//! Parses the options that reach inside a payload: `IF`, `PICK` and the edits.

use crate::error::{Error, Result, Subject};
use crate::json::condition::{Condition, Test};
use crate::json::edit::{Action, Edit};
use crate::json::operand::Operand;
use crate::json::pointer::Pointer;
use crate::request::parser::Parser;
use crate::request::step::{Fetch, Operation, Step};
use crate::settings::{MAX_OPERAND, MAX_OPTIONS};
use std::cmp::Ordering;

#[derive(Clone, Copy)]
enum TestWord {
    Eq,
    Ne,
    Order(fn(Ordering) -> bool),
    In,
    Present,
    Absent,
}

const TESTS: &[(&str, TestWord)] = &[
    ("EQ", TestWord::Eq),
    ("NE", TestWord::Ne),
    ("LT", TestWord::Order(Ordering::is_lt)),
    ("LE", TestWord::Order(Ordering::is_le)),
    ("GT", TestWord::Order(Ordering::is_gt)),
    ("GE", TestWord::Order(Ordering::is_ge)),
    ("IN", TestWord::In),
    ("PRESENT", TestWord::Present),
    ("ABSENT", TestWord::Absent),
];

/// Makes the action of an edit from its operand. `REMOVE` has none.
type MakeAction = Option<for<'a> fn(Operand<'a>) -> Result<Action<'a>>>;

const EDITS: &[(&str, MakeAction)] = &[
    ("PUT", Some(|value| Ok(Action::Put(value.text())))),
    ("INCR", Some(|number| number.number().map(Action::Incr))),
    ("APPEND", Some(|value| Ok(Action::Append(value.text())))),
    ("REMOVE", None),
];

const ONE_FETCH: Error = Error::Conflict("GET, and no PICK with it");

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// Takes an `IF`, a `GET` or a `PICK`, if one comes next.
    pub(super) fn condition_or_fetch(&mut self, step: &mut Step<'_>) -> Result<bool> {
        if self.accept("GET") {
            let Fetch::Nothing = std::mem::replace(&mut step.fetch, Fetch::Payload) else {
                return Err(ONE_FETCH);
            };
        } else if self.accept("IF") {
            let pointer = self.pointer(step)?;
            step.conditions.push(Condition { pointer, test: self.test()? });
        } else if self.accept("PICK") {
            self.pick(step)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// After the word `PICK`.
    pub(super) fn pick(&mut self, step: &mut Step<'_>) -> Result<()> {
        let pointer = self.pointer(step)?;
        match &mut step.fetch {
            Fetch::Nothing => step.fetch = Fetch::Picks(vec![pointer]),
            Fetch::Picks(pointers) => pointers.push(pointer),
            Fetch::Payload => return Err(ONE_FETCH),
        }
        Ok(())
    }

    /// Takes an edit, if one comes next and the step is an `EDIT`.
    pub(super) fn edit(&mut self, step: &mut Step<'a>, oversized: &mut bool) -> Result<bool> {
        let is_edit = matches!(step.operation, Operation::Edit(_));
        let Some(make_action) = is_edit.then(|| self.keyword(EDITS)).flatten() else {
            return Ok(false);
        };
        let pointer = self.pointer(step)?;
        let action = match make_action {
            Some(make_action) => {
                let mut sent = self.operand("a JSON value after the pointer")?;
                if sent.len() > self.max_payload {
                    // A stand-in keeps the edit's place among the checks. It is never applied.
                    (sent, *oversized) = (b"0", true);
                }
                make_action(Operand::parse(sent)?)?
            }
            None => Action::Remove,
        };
        if let Operation::Edit(edits) = &mut step.operation {
            let edit = Edit { pointer, action };
            edit.check(edits)?;
            edits.push(edit);
        }
        Ok(true)
    }

    /// The pointer of one more option of `step`.
    fn pointer(&mut self, step: &Step<'_>) -> Result<Pointer> {
        if step.conditions.len() + step.picks().len() + step.edits().len() == MAX_OPTIONS {
            return Err(Error::TooMany("conditions, edits and picks in one step"));
        }
        Pointer::parse(self.operand("a JSON Pointer, such as /status")?)
    }

    fn test(&mut self) -> Result<Test> {
        const EXPECTED: &str = "EQ, NE, LT, LE, GT, GE, IN, PRESENT or ABSENT after IF's pointer";
        let word = self.keyword(TESTS).ok_or(Error::Syntax(EXPECTED))?;
        let mut operand = || match self.operand("a JSON value to compare with")? {
            sent if sent.len() > MAX_OPERAND => Err(Error::TooLong(Subject::Operand)),
            sent => Operand::parse(sent),
        };
        Ok(match word {
            TestWord::Eq => Test::Compare(Ordering::is_eq, operand()?.scalar()?),
            TestWord::Ne => Test::Differs(operand()?.scalar()?),
            TestWord::Order(accepts) => Test::Compare(accepts, operand()?.ordered()?),
            TestWord::In => Test::OneOf(operand()?.scalars()?),
            TestWord::Present => Test::Present,
            TestWord::Absent => Test::Absent,
        })
    }
}
