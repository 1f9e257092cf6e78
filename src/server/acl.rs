//! The permissions that the server doesn't check itself.

use crate::server::compat;
use crate::server::ffi::OK;
use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use model::error::{Error, Result};
use std::ffi::CStr;
use std::ptr::NonNull;

/// A command that does nothing, and that only servers without categories get.
pub(super) const UNNAMED: &CStr = c"vstate.acl-probe";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Permission {
    Granted,
    Denied,
    /// It has been renamed, or never existed.
    NoSuchCommand,
    /// On Redis 7.0, for a user that another module has made.
    Unknown,
}

impl Ctx {
    /// `LOG` and `EMIT` give no user a way into a stream that they didn't have.
    pub fn require_xadd(&mut self, key: &ServerString) -> Result<()> {
        let filler = OwnedString::new(b"*");
        self.require(
            c"XADD",
            &[key, &filler, &filler, &filler],
            "XADD on this key, which LOG and EMIT need",
        )
    }

    /// Where categories skip module commands, `+@all -@write` leaves a user all of vstate's. So a command
    /// is refused to a user who may run no native command of its kind, and who has it only through
    /// `+@all`. That shows in the right to run [`UNNAMED`], which no rule grants by name.
    #[inline]
    pub(super) fn require_category<'k, K: IntoIterator<Item = &'k ServerString>>(
        &mut self,
        writes: bool,
        keys: impl FnOnce() -> K,
    ) -> Result<()> {
        if compat::has_acl_categories() || self.is_replaying() {
            return Ok(());
        }
        keys().into_iter().try_for_each(|key| self.stand_in_for_categories(writes, key))
    }

    fn stand_in_for_categories(&mut self, writes: bool, key: &ServerString) -> Result<()> {
        let (natives, args, forbidden): (_, &[_], _) = match writes {
            true => {
                ([c"SET", c"APPEND"], &[key, key], "vstate's writes, having neither SET nor APPEND")
            }
            false => ([c"GET", c"MGET"], &[key], "vstate's reads, having neither GET nor MGET"),
        };
        let mut is_denied = false;
        for native in natives {
            match self.permission(native, args) {
                Permission::Granted | Permission::Unknown => return Ok(()),
                Permission::Denied => is_denied = true,
                Permission::NoSuchCommand => {}
            }
        }
        let allowed = !is_denied || self.permission(UNNAMED, &[]) == Permission::Denied;
        allowed.then_some(()).ok_or(Error::Forbidden(forbidden))
    }

    fn require(&mut self, name: &CStr, args: &[&ServerString], what: &'static str) -> Result<()> {
        // A command that doesn't exist fails later on its own.
        let granted =
            matches!(self.permission(name, args), Permission::Granted | Permission::NoSuchCommand);
        granted.then_some(()).ok_or(Error::Forbidden(what))
    }

    /// Whether the caller's user may run a command. A caller without a user, such as another
    /// module, may run any.
    pub(super) fn permission(&mut self, name: &CStr, args: &[&ServerString]) -> Permission {
        if compat::has_dry_runs() {
            let reply = self.call(name, Mode::DryRunAsUser, args.iter().copied());
            let denied = reply.was_refused_with(libc::EACCES);
            return if denied { Permission::Denied } else { Permission::Granted };
        }
        let Some(user_name) = self.user_name() else {
            return Permission::Granted;
        };
        let name = OwnedString::new(name.to_bytes());
        let mut argv: Vec<_> = [&*name].iter().chain(args).map(|arg| arg.raw()).collect();
        // SAFETY: the name and the arguments are live, and the user is ours to free.
        unsafe {
            let user = api!(RedisModule_GetModuleUserFromUserName)(user_name.raw());
            if user.is_null() {
                return Permission::Unknown;
            }
            let argc = argv.len().try_into().unwrap_or(0);
            let status =
                api!(RedisModule_ACLCheckCommandPermissions)(user, argv.as_mut_ptr(), argc);
            let errno = std::io::Error::last_os_error().raw_os_error().filter(|_| status != OK);
            api!(RedisModule_FreeModuleUser)(user);
            match errno {
                Some(libc::EACCES) => Permission::Denied,
                Some(libc::ENOENT) => Permission::NoSuchCommand,
                _ => Permission::Granted,
            }
        }
    }

    /// The user's name, if the client is a connection rather than a script or a module.
    pub(super) fn connection_user(&self) -> Option<OwnedString> {
        // SAFETY: the context is live, and the name that comes back is ours to free.
        unsafe {
            NonNull::new(api!(RedisModule_GetClientUserNameById)(self.raw(), self.client_id()))
                .map(|name| OwnedString::adopt(name.as_ptr()))
        }
    }

    fn user_name(&mut self) -> Option<OwnedString> {
        let connected = self.connection_user();
        // A script's client isn't listed. Asking for its user crashes the server if it has none,
        // which only a call as that user can tell. `HELLO` is one that changes nothing.
        if connected.is_some()
            || self.call(c"HELLO", Mode::AsUser, []).was_refused_with(libc::ENOTSUP)
        {
            return connected;
        }
        // SAFETY: the context is live, its client has a user, and the name is ours to free.
        Some(unsafe { OwnedString::adopt(api!(RedisModule_GetCurrentUserName)(self.raw())) })
    }

    /// Whether a rule of some user names a vstate command. `None` if the server won't tell.
    pub(super) fn acl_names_vstate(&mut self) -> Option<bool> {
        let users = self.call(c"ACL", Mode::Local, [&*OwnedString::new(b"LIST")]);
        let rules =
            users.succeeded().then(|| String::from_utf8_lossy(users.wire()).to_lowercase())?;
        Some(rules.contains(" +vstate.") || rules.contains(" -vstate."))
    }
}
