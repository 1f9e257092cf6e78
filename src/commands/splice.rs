use super::params::PXAT;
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec, settings};
use model::decide::decision::{Decision, Write};
use model::decide::outcome::{Outcome, Reported};
use model::entry::witness::Status;
use model::error::Result;
use model::splice::SpliceCommand;
use std::slice;

const EXPIRY: Param = Param::one_of(c"deadline", &[PXAT, Param::keyword(c"keepttl", c"KEEPTTL")]);

pub struct Splice;

impl Command for Splice {
    const SPEC: Spec = Spec {
        name: c"vstate.splice",
        summary:
            c"Replaces ranges of a stored entry. Replicas and the AOF get it from in-place writes.",
        complexity: c"O(N) in the size of the entry and of the changes",
        since: c"0.3.0",
        arity: -5,
        flags: c"write deny-oom",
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
            let made = SpliceCommand::parse(rest).and_then(|command| commit(ctx, name, command));
            made.inspect_err(|error| ctx.report_divergence(error))?;
        } else {
            ctx.require_patch(name)?;
            let command = SpliceCommand::parse(rest)?;
            command.check_size(&settings())?;
            commit(ctx, name, command)?;
        }
        ctx.reply_ok();
        Ok(())
    }
}

fn commit(ctx: &mut Ctx, name: &ServerString, command: SpliceCommand<'_>) -> Result<()> {
    let write = Some(Write::Splice(command.splice.into(), command.expiry));
    let decision = Decision { outcome: Outcome::bare(Status::Ok, Reported::Nil), write };
    ctx.commit(slice::from_ref(name), &mut [decision])
}
