use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec};
use model::error::Result;

pub struct MgetCommand;

impl Command for MgetCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.mget",
        summary: c"Atomically returns the versions and the payloads of several entries.",
        complexity: c"O(N) in the number and size of the payloads",
        since: c"0.1.0",
        arity: -2,
        flags: c"readonly fast",
        acl_categories: c"read string fast",
        keys: Keys::All,
        access: Access::Read,
        params: &[Param::KEY.repeated()],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        ctx.reply_array(args.len());
        for name in args {
            let (ctx, key) = ctx.open(name, Purpose::Read);
            ctx.reply_entry(key.stored().entry().unwrap_or(None));
        }
        Ok(())
    }
}
