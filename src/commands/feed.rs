use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec};
use model::error::Result;

pub struct FeedCommand;

impl Command for FeedCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.feed",
        summary: c"Returns the name of the stream that records a key or a prefix.",
        complexity: c"O(log N) in the number of rules",
        since: c"0.5.0",
        arity: 2,
        flags: c"readonly fast",
        acl_categories: c"read string fast",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let stream = ctx.feed_of(split_key(args)?.0.as_ref())?;
        ctx.reply_bytes_or_nil(stream.as_deref());
        Ok(())
    }
}
