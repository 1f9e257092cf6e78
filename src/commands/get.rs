use super::params::PICKS;
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec, work};
use model::decide::single;
use model::error::Result;
use model::request::parser::Parser;

pub struct GetCommand;

impl Command for GetCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.get",
        summary: c"Returns the version of an entry, and its payload or some of its members.",
        complexity: c"O(N) in the size of the payload",
        since: c"0.1.0",
        arity: -2,
        flags: c"readonly fast",
        acl_categories: c"read string fast",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY, PICKS.optional()],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let work = work();
        let (name, rest) = split_key(args)?;
        let picking = if rest.is_empty() {
            None
        } else {
            Some(Parser::new(rest, ctx.now_ms(), &work).get()?)
        };
        let (ctx, key) = ctx.open(name, Purpose::Read);
        match (picking, key.stored().entry()?) {
            (Some(check), entry @ Some(_)) => {
                let outcome = single::check(&check, entry, &work)?;
                ctx.reply_array(2);
                ctx.reply_reported(outcome.reported);
                ctx.reply_fetched(&outcome.fetched);
            }
            (_, entry) => ctx.reply_entry(entry),
        }
        Ok(())
    }
}
