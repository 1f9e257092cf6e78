//! The way of every single-key write: parse, read, decide, commit.

use crate::server::{Ctx, OwnedString, Purpose, ServerString, Stat, settings};
use model::decide::outcome::Outcome;
use model::decide::single;
use model::error::{Error, Result};
use model::request::command::Verb;
use model::request::parser::Parser;
use model::request::step::Step;

pub fn split_key(args: &[ServerString]) -> Result<(&ServerString, &[ServerString])> {
    let [key, rest @ ..] = args else { return Err(Error::Syntax("a key")) };
    Ok((key, rest))
}

pub fn parser(args: &[ServerString], now_ms: i64) -> Parser<'_, ServerString> {
    Parser::new(args, now_ms, settings().max_payload)
}

#[inline]
pub fn write<'a>(
    ctx: &mut Ctx,
    args: &'a [ServerString],
    parse: impl FnOnce(Parser<'a, ServerString>) -> Result<Step<'a>>,
) -> Result<Outcome> {
    let (name, rest) = split_key(args)?;
    let now_ms = ctx.now_ms();
    let step = parse(parser(rest, now_ms))?;
    let (reading, key) = ctx.open(name, Purpose::Write);
    let mut decision =
        reading.decide(now_ms, |env| single::decide::<OwnedString>(&step, key.stored(), env))?;
    drop(key);
    match decision.take_write() {
        Some(write) => ctx.commit_one(name, write)?,
        None => Stat::count_refusal(decision.outcome.status),
    }
    Ok(decision.outcome)
}

/// A write that replies with its outcome.
pub fn run(ctx: &mut Ctx, args: &[ServerString], verb: Verb) -> Result<()> {
    if matches!(verb, Verb::Edit | Verb::Renew) {
        ctx.require_patch(split_key(args)?.0)?;
    }
    let outcome = write(ctx, args, |args| args.command(verb))?;
    ctx.reply_outcome(&outcome);
    Ok(())
}
