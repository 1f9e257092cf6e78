//! The way of every single-key write: parse, read, decide, commit.

use crate::model::decision::Outcome;
use crate::model::error::{Error, Result};
use crate::model::request::{Args, Verb};
use crate::model::step::Step;
use crate::server::{Arg, Ctx, Purpose, Stat};

pub fn split_key(args: &[Arg]) -> Result<(&Arg, &[Arg])> {
    args.split_first().ok_or(Error::Syntax("a key"))
}

pub fn write<'a>(
    ctx: &mut Ctx,
    args: &'a [Arg],
    parse: impl FnOnce(Args<'a, Arg>) -> Result<Step<'a>>,
) -> Result<Outcome> {
    let (name, rest) = split_key(args)?;
    let now_ms = ctx.now_ms();
    let step = parse(Args::new(rest, now_ms))?;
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
pub fn run(ctx: &mut Ctx, args: &[Arg], verb: Verb) -> Result<()> {
    let outcome = write(ctx, args, |args| args.command(verb))?;
    ctx.reply_outcome(&outcome);
    Ok(())
}
