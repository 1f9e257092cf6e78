use super::params::{GET, WITNESS};
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec};
use model::error::Result;
use model::request::command::{Parser, Verb};

pub struct Check;

impl Command for Check {
    const SPEC: Spec = Spec {
        name: c"vstate.check",
        summary: c"Tells whether a witness holds.",
        complexity: c"O(1) without GET",
        since: c"0.1.0",
        arity: -3,
        flags: c"readonly fast",
        acl_categories: c"read string fast",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY, WITNESS, GET],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let (name, rest) = split_key(args)?;
        let check = Parser::new(rest, ctx.now_ms()).command(Verb::Check)?;
        let key = ctx.open(name, Purpose::Read);
        let entry = key.stored().entry()?;
        let (status, version) = check.judge(entry, &ctx.settings());
        ctx.reply_outcome(&check.unchanged(status, version, entry));
        Ok(())
    }
}
