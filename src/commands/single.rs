//! The way of every single-key write: parse, read, decide, commit.

use crate::server::{Ctx, Purpose, ServerString, Stat};
use model::decide::decision::Outcome;
use model::decide::step::Step;
use model::error::{Error, Result};
use model::request::command::{Parser, Verb};

pub fn split_key(args: &[ServerString]) -> Result<(&ServerString, &[ServerString])> {
    args.split_first().ok_or(Error::Syntax("a key"))
}

pub fn write<'a>(
    ctx: &mut Ctx,
    args: &'a [ServerString],
    parse: impl FnOnce(Parser<'a, ServerString>) -> Result<Step<'a>>,
) -> Result<Outcome> {
    let (name, rest) = split_key(args)?;
    let now_ms = ctx.now_ms();
    let step = parse(Parser::new(rest, now_ms))?;
    let key = ctx.open(name, Purpose::Write);
    let decision = ctx.decide(now_ms, |env| step.decide(key.stored(), env))?;
    drop(key);
    match &decision.write {
        Some(write) => ctx.commit(&[(name, write)])?,
        None => Stat::count_refusal(decision.outcome.status),
    }
    Ok(decision.outcome)
}

/// `CAS`, `PATCH` or `DEL`, with its reply.
pub fn run(ctx: &mut Ctx, args: &[ServerString], verb: Verb) -> Result<()> {
    let outcome = write(ctx, args, |args| args.command(verb))?;
    ctx.reply_outcome(&outcome);
    Ok(())
}
