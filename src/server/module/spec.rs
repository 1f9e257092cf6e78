//! Command metadata, as data.

use redis_module::raw;
use std::ffi::CStr;

pub struct Spec {
    pub name: &'static CStr,
    pub summary: &'static CStr,
    pub complexity: &'static CStr,
    pub since: &'static CStr,
    /// Counts the command's name. Negative means at least that many.
    pub arity: i32,
    pub flags: &'static CStr,
    pub acl_categories: &'static CStr,
    pub keys: Keys,
    pub access: Access,
    pub params: &'static [Param],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    First,
    All,
    /// `numkeys key [key ...]`
    Counted,
}

/// What a command does to its keys, which decides the ACL key permissions that it needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Writes, and reveals no stored data.
    Write,
    ReadWrite,
    ReadDelete,
}

/// An argument, as `COMMAND DOCS` describes it.
#[derive(Clone, Copy)]
pub struct Param {
    pub(in crate::server) name: &'static CStr,
    pub(in crate::server) kind: raw::RedisModuleCommandArgType,
    pub(in crate::server) token: Option<&'static CStr>,
    pub(in crate::server) flags: u32,
    pub(in crate::server) children: &'static [Param],
}

impl Param {
    pub const KEY: Self =
        Self::new(c"key", raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY, &[]);

    const fn new(
        name: &'static CStr,
        kind: raw::RedisModuleCommandArgType,
        children: &'static [Self],
    ) -> Self {
        Self { name, kind, token: None, flags: 0, children }
    }

    pub const fn string(name: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING, &[])
    }

    pub const fn integer(name: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER, &[])
    }

    pub const fn unix_time(name: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_UNIX_TIME, &[])
    }

    pub const fn keyword(name: &'static CStr, token: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN, &[])
            .after(token)
    }

    pub const fn one_of(name: &'static CStr, choices: &'static [Self]) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF, choices)
    }

    pub const fn block(name: &'static CStr, parts: &'static [Self]) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK, parts)
    }

    pub const fn named(mut self, name: &'static CStr) -> Self {
        self.name = name;
        self
    }

    pub const fn after(mut self, token: &'static CStr) -> Self {
        self.token = Some(token);
        self
    }

    pub const fn optional(mut self) -> Self {
        self.flags |= raw::REDISMODULE_CMD_ARG_OPTIONAL;
        self
    }

    /// Repeats, with its token if it has one.
    pub const fn repeated(mut self) -> Self {
        self.flags |= raw::REDISMODULE_CMD_ARG_MULTIPLE;
        if self.token.is_some() {
            self.flags |= raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN;
        }
        self
    }
}
