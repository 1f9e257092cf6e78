use super::params::{CONDITIONS, FETCH, WITNESS};
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec, work};
use model::decide::single;
use model::error::Result;
use model::request::command::Verb;
use model::request::parser::Parser;

pub struct CheckCommand;

impl Command for CheckCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.check",
        summary: c"Tells whether a witness holds.",
        complexity: c"O(1); O(N) in the size of the payload with IF, GET or PICK",
        since: c"0.1.0",
        arity: -3,
        flags: c"readonly fast",
        acl_categories: c"read string fast",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY, WITNESS, CONDITIONS, FETCH],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let work = work();
        let (name, rest) = split_key(args)?;
        let check = Parser::new(rest, ctx.now_ms(), &work).command(Verb::Check)?;
        let (ctx, key) = ctx.open(name, Purpose::Read);
        ctx.reply_outcome(&single::check(&check, key.stored().entry()?, &work)?);
        Ok(())
    }
}
