//! Runs the server's own commands.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::{OwnedString, ServerString};
use model::error::{Error, Result};
use model::integer;
use redis_module::raw;
use smallvec::SmallVec;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

#[derive(Clone, Copy)]
pub enum Mode {
    /// Its effects go to replicas and the AOF.
    Write,
    /// A write that the caller propagates in another form. Unlike under `Local`, whatever other
    /// modules write from their callbacks still goes to replicas and the AOF.
    UnsentWrite,
    Local,
    /// Fails unless the caller's user may run it.
    AsUser,
    /// Routed, and not carried out. From Redis 7.2.
    DryRun,
    /// A dry run that also fails unless the caller's user may run it.
    DryRunAsUser,
}

/// What a command has replied, or why the server didn't run it. Freeing it reads the context.
pub struct CallReply<'c> {
    ctx: PhantomData<&'c Ctx>,
    reply: Option<NonNull<raw::RedisModuleCallReply>>,
    /// A dry run that passes has no reply.
    dry: bool,
    errno: i32,
}

impl Ctx {
    pub(in crate::server) fn call<'s>(
        &mut self,
        name: &CStr,
        mode: Mode,
        args: impl IntoIterator<Item = &'s ServerString>,
    ) -> CallReply<'_> {
        let format = match mode {
            Mode::Write => c"!v",
            Mode::UnsentWrite => c"!ARv",
            Mode::Local => c"v",
            Mode::AsUser => c"Cv",
            Mode::DryRun => c"Dv",
            Mode::DryRunAsUser => c"CDv",
        };
        let args: SmallVec<[_; 32]> = args.into_iter().map(ServerString::raw).collect();
        // SAFETY: the format takes an array of live strings and its length. The reply is fresh.
        unsafe {
            let call = api!(RedisModule_Call);
            let reply = call(self.raw(), name.as_ptr(), format.as_ptr(), args.as_ptr(), args.len());
            CallReply::adopt(reply, matches!(mode, Mode::DryRun | Mode::DryRunAsUser))
        }
    }

    /// A write whose second argument the server copies from `value`, straight into its own string.
    pub(in crate::server) fn call_with_value(
        &mut self,
        name: &CStr,
        key: &ServerString,
        value: &[u8],
        options: &[OwnedString],
    ) -> CallReply<'_> {
        let (ctx, name, key, bytes) = (self.raw(), name.as_ptr(), key.raw(), value.as_ptr());
        // SAFETY: the format matches its arguments, which are live, and `OwnedString` is a transparent
        // wrapper. The reply is fresh.
        unsafe {
            let reply = api!(RedisModule_Call)(
                ctx,
                name,
                c"!sbv".as_ptr(),
                key,
                bytes,
                value.len(),
                options.as_ptr(),
                options.len(),
            );
            CallReply::adopt(reply, false)
        }
    }

    /// Sends `name key args... options...` to replicas and the AOF, without running it.
    pub(in crate::server) fn replicate(
        &self,
        name: &CStr,
        key: &ServerString,
        args: &[&[u8]],
        options: &[OwnedString],
    ) -> Result<()> {
        let (ctx, name, key) = (self.raw(), name.as_ptr(), key.raw());
        // Naming the options one by one spares the server an allocation.
        let format = match (args.len(), options.len()) {
            (1, 0) => c"sb",
            (1, 1) => c"sbs",
            (1, 2) => c"sbss",
            (3, 0) => c"sbbb",
            (3, 1) => c"sbbbs",
            (3, 2) => c"sbbbss",
            _ => return Err(Error::Internal("a write has no format to be propagated in")),
        };
        let [x, y] = [0, 1].map(|index| options.get(index).map_or(null_mut(), |word| word.raw()));
        // SAFETY: each format matches its arguments, which are live, and the server reads no more of
        // them than the format names. It copies the bytes, and runs no callback.
        let status = unsafe {
            let (send, format) = (api!(RedisModule_Replicate), format.as_ptr());
            match args {
                [a] => send(ctx, name, format, key, a.as_ptr(), a.len(), x, y),
                [a, b, c] => {
                    let ((a, a_len), (b, b_len)) = ((a.as_ptr(), a.len()), (b.as_ptr(), b.len()));
                    send(ctx, name, format, key, a, a_len, b, b_len, c.as_ptr(), c.len(), x, y)
                }
                _ => super::ERR,
            }
        };
        (status == super::OK).then_some(()).ok_or(Error::Internal("a write couldn't be propagated"))
    }

    /// Whether the server has this command. The sample `args` must have a key.
    pub(in crate::server) fn has_command(&mut self, name: &[u8], args: &str) -> bool {
        let words = [name].into_iter().chain(args.split(' ').map(str::as_bytes));
        let words: Vec<_> = words.map(OwnedString::new).collect();
        let mut argv: Vec<_> = words.iter().map(|word| word.raw()).collect();
        let Ok(argc @ 1..) = argv.len().try_into() else { return false };
        // SAFETY: `argv` holds `argc` live strings, and the array that comes back is ours to free.
        unsafe {
            let keys =
                api!(RedisModule_GetCommandKeys)(self.raw(), argv.as_mut_ptr(), argc, &mut 0);
            api!(RedisModule_Free)(keys.cast());
            !keys.is_null()
        }
    }
}

impl CallReply<'_> {
    /// # Safety
    /// `reply` must be what `Call` has just returned.
    unsafe fn adopt(reply: *mut raw::RedisModuleCallReply, dry: bool) -> Self {
        let errno =
            (reply.is_null() || dry).then(|| std::io::Error::last_os_error().raw_os_error());
        Self {
            ctx: PhantomData,
            reply: NonNull::new(reply),
            dry,
            errno: errno.flatten().unwrap_or(0),
        }
    }

    /// The reply's bytes in RESP2. Asking the server for its type instead would make it parse them.
    pub fn wire(&self) -> &[u8] {
        let Some(reply) = self.reply else { return &[] };
        let mut len = 0;
        // SAFETY: the reply is live, and so are its bytes for as long as `self`.
        unsafe {
            let start = api!(RedisModule_CallReplyProto)(reply.as_ptr(), &mut len);
            std::slice::from_raw_parts(start.cast(), len)
        }
    }

    /// Whether the command ran without an error, or in a dry run would have run.
    pub fn succeeded(&self) -> bool {
        self.wire().first().map_or(self.dry, |&kind| kind != b'-')
    }

    /// Whether the server didn't run the command, or in a dry run wouldn't have.
    pub fn was_refused(&self) -> bool {
        if self.dry { !self.succeeded() } else { self.reply.is_none() }
    }

    /// Whether the server didn't run the command, for the reason with this number.
    pub fn was_refused_with(&self, errno: i32) -> bool {
        !self.succeeded() && self.errno == errno
    }

    /// The integer that the reply is.
    pub fn integer(&self) -> Option<i64> {
        integer::parse(self.wire().strip_prefix(b":")?.strip_suffix(b"\r\n")?)
    }

    /// The string that the reply is.
    pub fn text(&self) -> Option<&[u8]> {
        // SAFETY: the reply is live for as long as `self`.
        unsafe { text_of(self.reply?.as_ptr()) }
    }

    /// The string that an array begins with.
    pub fn first_text(&self) -> Option<&[u8]> {
        // SAFETY: the reply and its elements are live for as long as `self`.
        unsafe { text_of(element(self.reply?, 0)?.as_ptr()) }
    }

    /// The sum of the integers after `name`, in an array of arrays of names and values.
    pub fn total_of(&self, name: &[u8]) -> usize {
        let Some(reply) = self.reply else { return 0 };
        // SAFETY: the reply and its elements are live for as long as `self`.
        unsafe {
            let integer = |index| count_after(element(reply, index)?, name);
            (0..api!(RedisModule_CallReplyLength)(reply.as_ptr())).filter_map(integer).sum()
        }
    }

    /// The integer after `name`, in an array of names and values.
    pub fn count(&self, name: &[u8]) -> Option<usize> {
        // SAFETY: the reply and its elements are live for as long as `self`.
        unsafe { count_after(self.reply?, name) }
    }

    /// The bytes of whatever follows `name`, in an array of names and values.
    pub fn size_of(&self, name: &[u8]) -> Option<usize> {
        let mut len = 0;
        // SAFETY: the reply and its elements are live for as long as `self`.
        unsafe {
            api!(RedisModule_CallReplyProto)(value_after(self.reply?, name)?.as_ptr(), &mut len)
        };
        Some(len)
    }

    /// The string after `name`, in an array of names and values.
    pub fn field(&self, name: &[u8]) -> Option<&[u8]> {
        // SAFETY: the reply and its elements are live for as long as `self`.
        unsafe { text_of(value_after(self.reply?, name)?.as_ptr()) }
    }
}

type RawReply = NonNull<raw::RedisModuleCallReply>;

/// # Safety
/// `list` must be live. The result lives as long.
unsafe fn element(list: RawReply, index: usize) -> Option<RawReply> {
    // SAFETY: the caller vouches for the reply. The server gives null for an element that isn't there.
    NonNull::new(unsafe { api!(RedisModule_CallReplyArrayElement)(list.as_ptr(), index) })
}

/// What follows `name` in an array of names and values.
///
/// # Safety
/// As for [`element`].
unsafe fn value_after(list: RawReply, name: &[u8]) -> Option<RawReply> {
    // SAFETY: the caller vouches for the reply. The server gives a length of 0 for what isn't a list.
    unsafe {
        let is_name =
            |&at: &usize| element(list, at).and_then(|own| text_of(own.as_ptr())) == Some(name);
        let at = (0..api!(RedisModule_CallReplyLength)(list.as_ptr())).step_by(2).find(is_name)?;
        element(list, at + 1)
    }
}

/// # Safety
/// As for [`element`].
unsafe fn count_after(list: RawReply, name: &[u8]) -> Option<usize> {
    // SAFETY: the caller vouches for the reply. The server gives a negative number for what isn't an integer.
    unsafe { api!(RedisModule_CallReplyInteger)(value_after(list, name)?.as_ptr()).try_into().ok() }
}

/// # Safety
/// `reply` must be null, or stay alive for `'r`.
unsafe fn text_of<'r>(reply: *mut raw::RedisModuleCallReply) -> Option<&'r [u8]> {
    let mut len = 0;
    // SAFETY: the caller vouches for the reply. The server gives null unless it is a string.
    unsafe {
        let start = api!(RedisModule_CallReplyStringPtr)(NonNull::new(reply)?.as_ptr(), &mut len);
        (!start.is_null()).then(|| std::slice::from_raw_parts(start.cast(), len))
    }
}

impl Drop for CallReply<'_> {
    fn drop(&mut self) {
        if let Some(reply) = self.reply {
            // SAFETY: the reply is ours, and nothing borrowed from it outlives `self`.
            unsafe { api!(RedisModule_FreeCallReply)(reply.as_ptr()) }
        }
    }
}
