use super::params::PXAT;
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec, settings};
use model::error::Result;
use model::splice::SpliceArguments;

const EXPIRY: Param = Param::one_of(c"deadline", &[PXAT, Param::keyword(c"keepttl", c"KEEPTTL")]);

pub struct SpliceCommand;

impl Command for SpliceCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.splice",
        summary:
            c"Replaces ranges of a stored entry. Replicas and the AOF get it from in-place writes.",
        complexity: c"O(N) in the size of the entry and of the changes",
        since: c"0.3.0",
        arity: -5,
        // Not `deny-oom`: a replica that is out of memory would drop it without a word.
        flags: c"write",
        acl_categories: c"write string slow",
        keys: Keys::First,
        access: Access::Write,
        params: &[
            Param::KEY,
            Param::string(c"version"),
            Param::integer(c"length"),
            Param::string(c"changes"),
            EXPIRY.optional(),
        ],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let (name, rest) = split_key(args)?;
        if ctx.is_replaying() {
            let made =
                SpliceArguments::parse(rest).and_then(|command| ctx.replay_splice(name, command));
            made.inspect_err(|error| ctx.report_divergence(name, error))?;
        } else {
            let command = SpliceArguments::parse(rest)?;
            ctx.require_memory(
                command.splice.rewrite.new_len() > command.splice.rewrite.old_len(),
            )?;
            command.check_size(&settings())?;
            ctx.commit_splice(name, command)?;
        }
        ctx.reply_ok();
        Ok(())
    }
}
