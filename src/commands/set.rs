use super::params::{EXPIRY, PAYLOAD};
use super::single;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec, work};
use model::entry::witness::Status;
use model::error::Result;
use model::request::parser::Parser;

const CONDITION: Param =
    Param::one_of(c"condition", &[Param::keyword(c"nx", c"NX"), Param::keyword(c"xx", c"XX")]);

pub struct SetCommand;

impl Command for SetCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.set",
        summary: c"Stores a payload under a new version.",
        complexity: c"O(N) in the size of the payload",
        since: c"0.1.0",
        arity: -3,
        flags: c"write deny-oom",
        acl_categories: c"write string slow",
        keys: Keys::First,
        access: Access::Write,
        params: &[Param::KEY, PAYLOAD, CONDITION.optional(), EXPIRY],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let outcome = single::write(ctx, args, &work(), Parser::set)?;
        match outcome.status {
            Status::Ok => ctx.reply_reported(outcome.reported),
            _ => ctx.reply_nil(),
        }
        Ok(())
    }
}
