use super::params::{CONDITIONS, EDITS, EXPIRY_IF_NEW, FETCH_AROUND, FOR, IF_CHANGED, WITNESS};
use super::single;
use crate::server::{Access, Command, Ctx, Keys, Param, ServerString, Spec};
use model::error::Result;
use model::request::command::Verb;

pub struct EditCommand;

impl Command for EditCommand {
    const SPEC: Spec = Spec {
        name: c"vstate.edit",
        summary:
            c"Changes the members that pointers or paths find in an entry, if the witness holds.",
        complexity: c"O(N) in the size of the payload",
        since: c"0.2.0",
        arity: -5,
        flags: c"write deny-oom",
        acl_categories: c"write string slow",
        keys: Keys::First,
        access: Access::ReadWrite,
        params: &[
            Param::KEY,
            WITNESS,
            FOR,
            EDITS,
            CONDITIONS,
            IF_CHANGED,
            EXPIRY_IF_NEW,
            FETCH_AROUND,
        ],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        single::run(ctx, args, Verb::Edit)
    }
}
