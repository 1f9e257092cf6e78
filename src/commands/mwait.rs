use super::params::{CONDITIONS, FETCH, NUMKEYS, TIMEOUT, WITNESS};
use super::wait::WaitCommand;
use crate::server::{Command, Ctx, Keys, Param, ServerString, Spec, work};
use model::error::Result;
use model::request::parser::Parser;

pub struct MwaitCommand;

impl Command for MwaitCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.mwait",
        summary: c"Blocks while the witnesses of several keys, and conditions, all hold.",
        complexity: c"O(N) in the number of keys, and with IF, GET or PICK in their payloads",
        since: c"0.2.0",
        arity: -5,
        keys: Keys::Counted,
        params: &[NUMKEYS, Param::KEY.repeated(), WITNESS.repeated(), TIMEOUT, CONDITIONS, FETCH],
        ..WaitCommand::SPEC
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let work = work();
        let (names, wait) = Parser::new(args, ctx.now_ms(), &work).mwait()?;
        ctx.require_local(names)?;
        ctx.wait(names, wait)
    }
}
