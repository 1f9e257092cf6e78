use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec};
use model::error::Result;

pub struct Get;

impl Command for Get {
    const SPEC: Spec = Spec {
        name: c"vstate.get",
        summary: c"Returns the version and the payload of an entry.",
        complexity: c"O(N) in the size of the payload",
        since: c"0.1.0",
        arity: 2,
        flags: c"readonly fast",
        acl_categories: c"read string fast",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let (name, _) = split_key(args)?;
        ctx.reply_entry(ctx.open(name, Purpose::Read).stored().entry()?);
        Ok(())
    }
}
