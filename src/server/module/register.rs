//! Hands commands and their metadata to the server, and dispatches calls to them.

use crate::server::ffi::OK;
use crate::server::ffi::context::{Ctx, Lock};
use crate::server::ffi::guard::{catch, guard};
use crate::server::ffi::string::ServerString;
use crate::server::module::key_specs;
use crate::server::module::spec::{Access, Keys, Param, Spec};
use crate::server::{acl, compat};
use libc::c_int;
use model::error::Result;
use model::request::parser::split_keys;
use redis_module::raw;
use std::ptr::{null, null_mut};

pub trait Command {
    const SPEC: Spec;

    /// Replies, unless it returns an error. `args` comes after the name, and fits the arity.
    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()>;
}

pub struct Registration {
    spec: Spec,
    entry_point: raw::RedisModuleCmdFunc,
}

impl Registration {
    pub const fn of<C: Command>() -> Self {
        Self { spec: C::SPEC, entry_point: Some(dispatch::<C>) }
    }

    pub(in crate::server) fn register(&self, ctx: &Ctx) -> bool {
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
        let Some((mut key_specs, flags)) = key_specs::declare(spec) else { return false };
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
            let (name, flags) = (spec.name.as_ptr(), flags.as_ptr());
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
            let categories = spec.acl_categories.as_ptr();
            api!(RedisModule_SetCommandInfo)(command, &info) == OK
                && (!compat::has_acl_categories()
                    || api!(RedisModule_SetCommandACLCategories)(command, categories) == OK)
        }
    }
}

unsafe extern "C" fn dispatch<C: Command>(
    ctx: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes this call's context and arguments, the name among them.
    let (lock, argv) = unsafe { (Lock::new(ctx), ServerString::slice(argv, argc as usize)) };
    let args = argv.get(1..).unwrap_or_default();
    if C::SPEC.keys == Keys::Counted
        && guard(|| key_specs::report_keys(&lock, args, C::SPEC.access)) != Some(false)
    {
        return OK;
    }
    // SAFETY: only a question about the keys comes without a client.
    let mut ctx = unsafe { Ctx::new(ctx) };
    let writes = C::SPEC.access != Access::Read;
    let keys = || match C::SPEC.keys {
        Keys::First => args.get(..1).unwrap_or_default(),
        Keys::All => args,
        Keys::Counted => split_keys(args).map_or(&[][..], |(keys, _)| keys),
    };
    if let Err(error) =
        catch(|| ctx.require_category(writes, keys).and_then(|()| C::run(&mut ctx, args)))
    {
        guard(|| ctx.reply_error(&error));
    }
    OK
}

/// Adds [`acl::UNNAMED`] where it is needed.
pub(super) fn register_acl_probe(ctx: &Ctx) -> bool {
    // SAFETY: the context is live, and the server copies both texts.
    compat::has_acl_categories()
        || unsafe {
            api!(RedisModule_CreateCommand)(
                ctx.raw(),
                acl::UNNAMED.as_ptr(),
                Some(acl_probe),
                c"fast".as_ptr(),
                0,
                0,
                0,
            )
        } == OK
}

unsafe extern "C" fn acl_probe(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the server passes the context of a command.
    let ctx = unsafe { Ctx::new(ctx) };
    guard(|| ctx.reply_ok());
    OK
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
