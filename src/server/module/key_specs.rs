//! Tells the server which arguments are keys.

use crate::server::compat;
use crate::server::ffi::context::Lock;
use crate::server::ffi::string::ServerString;
use crate::server::module::spec::{Access, Keys, Spec};
use libc::c_int;
use model::request::parser::split_keys;
use redis_module::raw;
use std::ffi::CString;

/// The command's key specs, which end in a blank one, and the flags to create it with.
pub fn declare(spec: &Spec) -> Option<([raw::RedisModuleCommandKeySpec; 3], CString)> {
    let mut keys = key_spec(spec.keys, 1, key_flags(spec.access));
    let mut routing = blank_key_spec();
    let mut flags = spec.flags.to_bytes().to_vec();
    if spec.keys == Keys::Counted && compat::finds_keys_by_callback() {
        // Without this flag Redis 7.0 would go by the spec, and allocate room for `numkeys` keys
        // before it checks that number.
        keys.flags |= u64::from(raw::REDISMODULE_CMD_KEY_VARIABLE_FLAGS);
        flags.extend(b" getkeys-api");
    } else if spec.keys == Keys::Counted {
        // Some servers route by range specs alone, so the first key gets one. `NOT_KEY` keeps it
        // from being listed twice.
        let kinds = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_RW;
        let unlisted = key_flags(spec.access) & kinds | raw::REDISMODULE_CMD_KEY_NOT_KEY;
        routing = key_spec(Keys::First, 2, unlisted);
    }
    Some(([keys, routing, blank_key_spec()], CString::new(flags).ok()?))
}

/// Answers the server, if it only asks where the keys are.
pub fn report_keys(ctx: &Lock, args: &[ServerString], access: Access) -> bool {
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

fn key_spec(keys: Keys, position: c_int, flags: u32) -> raw::RedisModuleCommandKeySpec {
    let mut key_spec = blank_key_spec();
    key_spec.flags = flags.into();
    key_spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    key_spec.bs.index.pos = position;
    if keys == Keys::Counted {
        key_spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
        key_spec.fk.keynum.firstkey = 1;
        key_spec.fk.keynum.keystep = 1;
    } else {
        key_spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
        key_spec.fk.range.lastkey = if keys == Keys::All { -1 } else { 0 };
        key_spec.fk.range.keystep = 1;
    }
    key_spec
}
