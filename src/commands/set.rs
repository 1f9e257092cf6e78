use super::params::{EXPIRY, PAYLOAD};
use super::single;
use crate::model::error::Result;
use crate::model::request::Args;
use crate::model::witness::Status;
use crate::server::{Access, Arg, Command, Ctx, Keys, Param, Spec};

const CONDITION: Param =
    Param::one_of(c"condition", &[Param::keyword(c"nx", c"NX"), Param::keyword(c"xx", c"XX")]);

pub struct Set;

impl Command for Set {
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

    fn run(ctx: &mut Ctx, args: &[Arg]) -> Result<()> {
        let outcome = single::write(ctx, args, Args::set)?;
        ctx.reply_number(outcome.number.filter(|_| outcome.status == Status::Ok));
        Ok(())
    }
}
