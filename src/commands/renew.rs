use super::params::{CONDITIONS, DEADLINE, FETCH, WITNESS};
use super::single;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec};
use model::error::Result;
use model::request::command::Verb;

pub struct RenewCommand;

impl Command for RenewCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.renew",
        summary:
            c"Sets or removes the deadline of an entry if the witness holds, and keeps its version.",
        complexity: c"O(1); O(N) in the size of the payload with IF, GET or PICK",
        since: c"0.2.0",
        arity: -4,
        flags: c"write",
        acl_categories: c"write string slow",
        keys: Keys::First,
        access: Access::ReadWrite,
        params: &[Param::KEY, WITNESS, DEADLINE, CONDITIONS, FETCH],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        single::run(ctx, args, Verb::Renew)
    }
}
