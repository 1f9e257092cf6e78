//! Parses what only an `EDIT` has: its edits, and `FOR`.

use crate::error::{Error, Result};
use crate::json::edit::{Action, Choice, Edit, NewElements, NewRecord};
use crate::json::now::Now;
use crate::json::operand::Operand;
use crate::json::path::Path;
use crate::request::members::{Modifier, next_clause};
use crate::request::parser::Parser;
use crate::request::step::{Operation, Step};
use std::cmp::Ordering;

const BEFORE_TARGET: &[(&str, Modifier)] =
    &[("FIRST", Modifier::First), ("OPTIONAL", Modifier::Optional)];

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

fn elements(sent: &[u8], now: Now) -> Result<NewElements<'_>> {
    match is_record_value(sent) {
        true => Path::parse(sent, now).map(NewElements::FromRecords),
        false => Ok(NewElements::Sent(Operand::parse_or_now(sent, now)?.text())),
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

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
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
        if let Action::Append(NewElements::FromRecords(from)) = &action {
            self.hold(from.footprint())?;
        }
        Ok(Edit { path, optional: modifier == Some(Modifier::Optional), clause, action })
    }
}
