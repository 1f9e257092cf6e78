use super::params::{BASE, CONDITIONS, EXPIRY_IF_NEW, FETCH_AROUND, IF_CHANGED, PAYLOAD, WITNESS};
use super::single;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec};
use model::error::Result;
use model::request::command::Verb;

pub struct CasCommand;

impl Command for CasCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.cas",
        summary: c"Stores a payload under a new version if the witness holds.",
        complexity: c"O(N) in the size of the payload; O(1) for a refusal by the witness that fetches nothing",
        since: c"0.1.0",
        arity: -4,
        flags: c"write deny-oom",
        acl_categories: c"write string slow",
        keys: Keys::First,
        access: Access::ReadWrite,
        params: &[Param::KEY, WITNESS, PAYLOAD, BASE, CONDITIONS, IF_CHANGED, EXPIRY_IF_NEW, FETCH_AROUND],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        single::run(ctx, args, Verb::Cas)
    }
}
