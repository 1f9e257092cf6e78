use super::params::{CONDITIONS, FETCH_AROUND, WITNESS};
use super::single;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec};
use model::error::Result;
use model::request::command::Verb;

pub struct DelCommand;

impl Command for DelCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.del",
        summary: c"Deletes an entry if the witness holds.",
        complexity: c"O(1); O(N) in the size of the payload with IF or WAS",
        since: c"0.1.0",
        arity: -3,
        flags: c"write fast",
        acl_categories: c"write string fast",
        keys: Keys::First,
        access: Access::ReadDelete,
        params: &[Param::KEY, WITNESS, CONDITIONS, FETCH_AROUND],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        single::run(ctx, args, Verb::Del)
    }
}
