use super::params::{CONDITIONS, EXPIRY_IF_NEW, FETCH_AROUND, IF_CHANGED, PATCH, WITNESS};
use super::single;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec};
use model::error::Result;
use model::request::command::Verb;

pub struct PatchCommand;

impl Command for PatchCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.patch",
        summary: c"Applies a JSON Merge Patch to an entry if the witness holds.",
        complexity: c"O(N+M) in the sizes of the stored payload and the patch",
        since: c"0.1.0",
        arity: -4,
        flags: c"write deny-oom",
        acl_categories: c"write string slow",
        keys: Keys::First,
        access: Access::ReadWrite,
        params: &[Param::KEY, WITNESS, PATCH, CONDITIONS, IF_CHANGED, EXPIRY_IF_NEW, FETCH_AROUND],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        single::run(ctx, args, Verb::Patch)
    }
}
