use super::params::{CONDITIONS, FETCH, TIMEOUT, WITNESS};
use super::single::split_key;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec, work};
use model::error::Result;
use model::request::parser::Parser;

pub struct WaitCommand;

impl Command for WaitCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.wait",
        summary: c"Blocks while a witness and conditions hold.",
        complexity: c"O(1); O(N) in the size of the payload with IF, GET or PICK",
        since: c"0.1.0",
        arity: -4,
        flags: c"readonly blocking",
        acl_categories: c"read string slow blocking",
        keys: Keys::First,
        access: Access::Read,
        params: &[Param::KEY, WITNESS, TIMEOUT, CONDITIONS, FETCH],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let work = work();
        let (name, rest) = split_key(args)?;
        ctx.wait(std::slice::from_ref(name), Parser::new(rest, ctx.now_ms(), &work).wait()?)
    }
}
