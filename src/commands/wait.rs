use super::params::GET;
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec};
use model::error::Result;
use model::request::command::Parser;
use model::wait::waiters::WaitReply;

const WITNESS: Param = Param::one_of(
    c"witness",
    &[
        Param::string(c"version"),
        Param::keyword(c"absent", c"ABSENT"),
        Param::keyword(c"present", c"PRESENT"),
    ],
);

pub struct Wait;

impl Command for Wait {
    const SPEC: Spec = Spec {
        name: c"vstate.wait",
        summary: c"Blocks while a witness holds.",
        complexity: c"O(1) without GET",
        since: c"0.1.0",
        arity: -4,
        flags: c"readonly blocking",
        acl_categories: c"read string slow blocking",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY, WITNESS, Param::integer(c"timeout-ms"), GET],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let (name, rest) = split_key(args)?;
        let (check, timeout_ms) = Parser::new(rest, ctx.now_ms()).wait()?;
        let key = ctx.open(name, Purpose::Read);
        let (answer, deadline) =
            (WaitReply::of(&check, key.stored(), &ctx.settings()), key.deadline());
        drop(key);
        match answer {
            Some(answer) => ctx.reply_answer(&answer),
            None if ctx.can_block() => ctx.block(name, &check, deadline, timeout_ms)?,
            None => ctx.reply_nil(),
        }
        Ok(())
    }
}
