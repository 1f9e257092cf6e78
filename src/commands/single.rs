//! The way of every single-key write: parse, judge, build, commit, reply.

use crate::server::{Ctx, Purpose, ServerString, Stat, work};
use model::decide::decision::Decision;
use model::decide::outcome::Outcome;
use model::decide::single;
use model::error::{Error, Result};
use model::request::command::Verb;
use model::request::parser::Parser;
use model::request::step::Step;
use model::work::Work;

pub fn split_key(args: &[ServerString]) -> Result<(&ServerString, &[ServerString])> {
    let [key, rest @ ..] = args else { return Err(Error::Syntax("a key")) };
    Ok((key, rest))
}

#[inline]
pub fn write<'a>(
    ctx: &mut Ctx,
    args: &'a [ServerString],
    work: &'a Work,
    parse: impl FnOnce(Parser<'a, ServerString>) -> Result<Step<'a>>,
) -> Result<Outcome> {
    let (name, rest) = split_key(args)?;
    let now_ms = ctx.now_ms();
    let step = parse(Parser::new(rest, now_ms, work))?;
    let (reading, key) = ctx.open(name, Purpose::Write);
    let Decision { mut outcome, write } =
        reading.decide(now_ms, work, |env| single::decide(&step, key.stored(), env))?;
    let Some(write) = write else {
        Stat::count_refusal(outcome.status);
        return Ok(outcome);
    };
    let staged = reading.stage_one(write, &outcome, key.stored(), true)?;
    drop(key);
    ctx.commit_one(name, staged, &mut outcome).map(|()| outcome)
}

/// A write that replies with its outcome.
pub fn run(ctx: &mut Ctx, args: &[ServerString], verb: Verb) -> Result<()> {
    let outcome = write(ctx, args, &work(), |args| args.command(verb))?;
    ctx.reply_outcome(&outcome);
    Ok(())
}
