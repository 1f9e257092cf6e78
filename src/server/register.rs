//! Hands commands and their metadata to the server, and dispatches calls to them.

use super::OK;
use super::context::Ctx;
use super::guard::guard;
use super::spec::{Access, Keys, Param, Spec};
use super::string::Arg;
use crate::model::error::{Error, Result};
use crate::model::txn_request::split_keys;
use libc::c_int;
use redis_module::raw;
use std::ptr::{null, null_mut};

pub trait Command {
    const SPEC: Spec;

    /// Replies, unless it returns an error. `args` comes after the name, and fits the arity.
    fn run(ctx: &mut Ctx, args: &[Arg]) -> Result<()>;
}

pub struct Registration {
    spec: Spec,
    entry_point: raw::RedisModuleCmdFunc,
}

impl Registration {
    pub const fn of<C: Command>() -> Self {
        Self { spec: C::SPEC, entry_point: Some(dispatch::<C>) }
    }

    pub(super) fn register(&self, ctx: &Ctx) -> bool {
        let spec = &self.spec;
        let (first, last, step) = match spec.keys {
            Keys::First => (1, 1, 1),
            Keys::All => (1, -1, 1),
            Keys::Counted => (0, 0, 0),
        };
        let version = raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
        };
        let mut key_specs = [key_spec(spec), blank_key_spec()];
        let mut arrays = Vec::new();
        let info = raw::RedisModuleCommandInfo {
            version: &version,
            summary: spec.summary.as_ptr(),
            complexity: spec.complexity.as_ptr(),
            since: spec.since.as_ptr(),
            history: null_mut(),
            tips: null(),
            arity: spec.arity,
            key_specs: key_specs.as_mut_ptr(),
            args: raw_params(spec.params, &mut arrays),
        };
        // SAFETY: the context is the load's. Every array ends in a zeroed element, and outlives
        // the call that copies it.
        unsafe {
            let (name, flags) = (spec.name.as_ptr(), spec.flags.as_ptr());
            if api!(RedisModule_CreateCommand)(
                ctx.raw(),
                name,
                self.entry_point,
                flags,
                first,
                last,
                step,
            ) != OK
            {
                return false;
            }
            let command = api!(RedisModule_GetCommand)(ctx.raw(), name);
            // Redis 7.0 has no ACL categories for modules.
            let categorize = raw::RedisModule_SetCommandACLCategories;
            api!(RedisModule_SetCommandInfo)(command, &info) == OK
                && categorize.is_none_or(|set| set(command, spec.acl_categories.as_ptr()) == OK)
        }
    }
}

unsafe extern "C" fn dispatch<C: Command>(
    ctx: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes this call's context and arguments, the name among them.
    let (mut ctx, argv) = unsafe { (Ctx::new(ctx), Arg::slice(argv, argc as usize)) };
    let args = argv.get(1..).unwrap_or_default();
    let result = guard(|| {
        if C::SPEC.keys == Keys::Counted && report_keys(&ctx, args, C::SPEC.access) {
            return Ok(());
        }
        C::run(&mut ctx, args)
    });
    if let Err(error) = result.unwrap_or(Err(Error::Internal)) {
        guard(|| ctx.reply_error(&error));
    }
    OK
}

/// Answers the server, if it only asks where the keys are.
fn report_keys(ctx: &Ctx, args: &[Arg], access: Access) -> bool {
    // SAFETY: the context is live, and every position is that of an argument.
    unsafe {
        if api!(RedisModule_IsKeysPositionRequest)(ctx.raw()) == 0 {
            return false;
        }
        // With a bad count there are none, and the command will fail before it touches any.
        let count = split_keys(args).map_or(0, |(keys, _)| keys.len());
        for position in (2..).take(count) {
            api!(RedisModule_KeyAtPosWithFlags)(ctx.raw(), position, key_flags(access) as c_int);
        }
    }
    true
}

fn key_flags(access: Access) -> u32 {
    use raw::{REDISMODULE_CMD_KEY_ACCESS as ACCESS, REDISMODULE_CMD_KEY_RW as RW};
    match access {
        Access::Read => raw::REDISMODULE_CMD_KEY_RO | ACCESS,
        Access::Write => RW | raw::REDISMODULE_CMD_KEY_UPDATE,
        Access::ReadWrite => RW | ACCESS | raw::REDISMODULE_CMD_KEY_UPDATE,
        Access::ReadDelete => RW | ACCESS | raw::REDISMODULE_CMD_KEY_DELETE,
    }
}

fn blank_key_spec() -> raw::RedisModuleCommandKeySpec {
    // SAFETY: the struct holds only integers and raw pointers.
    unsafe { std::mem::zeroed() }
}

fn key_spec(spec: &Spec) -> raw::RedisModuleCommandKeySpec {
    let mut key_spec = blank_key_spec();
    key_spec.flags = key_flags(spec.access).into();
    key_spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    key_spec.bs.index.pos = 1;
    if spec.keys == Keys::Counted {
        // This flag makes the server ask `report_keys`. Left to the spec, Redis 7.0 would
        // allocate room for `numkeys` keys before it checks that number.
        key_spec.flags |= u64::from(raw::REDISMODULE_CMD_KEY_VARIABLE_FLAGS);
        key_spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
        key_spec.fk.keynum.firstkey = 1;
        key_spec.fk.keynum.keystep = 1;
    } else {
        key_spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
        key_spec.fk.range.lastkey = if spec.keys == Keys::All { -1 } else { 0 };
        key_spec.fk.range.keystep = 1;
    }
    key_spec
}

/// The array for `params`, which `arrays` keeps alive with those of their children.
fn raw_params(
    params: &[Param],
    arrays: &mut Vec<Vec<raw::RedisModuleCommandArg>>,
) -> *mut raw::RedisModuleCommandArg {
    if params.is_empty() {
        return null_mut();
    }
    // SAFETY: the struct holds only integers and raw pointers.
    let blank: raw::RedisModuleCommandArg = unsafe { std::mem::zeroed() };
    let convert = |param: &Param| raw::RedisModuleCommandArg {
        name: param.name.as_ptr(),
        type_: param.kind,
        key_spec_index: if param.kind == Param::KEY.kind { 0 } else { -1 },
        token: param.token.map_or(null(), |token| token.as_ptr()),
        flags: param.flags as c_int,
        subargs: raw_params(param.children, arrays),
        ..blank
    };
    let mut array: Vec<_> = params.iter().map(convert).chain([blank]).collect();
    let start = array.as_mut_ptr();
    arrays.push(array);
    start
}
