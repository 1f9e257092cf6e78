//! Replies. Their shapes are the same in RESP2 and RESP3.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::string::joined;
use model::decide::decision::Outcome;
use model::entry::frame::Entry;
use model::error::Error;
use std::ffi::CString;

impl Ctx {
    pub fn reply_nil(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.raw()) };
    }

    /// Opens an array, whose `len` elements are the next replies.
    pub fn reply_array(&self, len: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.raw(), len as libc::c_long) };
    }

    pub fn reply_bytes(&self, bytes: &[u8]) {
        // SAFETY: the context is live, and the server copies the bytes.
        unsafe {
            api!(RedisModule_ReplyWithStringBuffer)(self.raw(), bytes.as_ptr().cast(), bytes.len())
        };
    }

    /// As a string, since JavaScript and Lua round integers as large as versions.
    pub fn reply_number(&self, number: Option<i64>) {
        match number {
            Some(number) => self.reply_bytes(itoa::Buffer::new().format(number).as_bytes()),
            None => self.reply_nil(),
        }
    }

    pub fn reply_outcome(&self, outcome: &Outcome) {
        self.reply_array(2 + usize::from(outcome.payload.is_some()));
        self.reply_bytes(outcome.status.name().as_bytes());
        self.reply_number(outcome.number);
        match &outcome.payload {
            Some(Some(payload)) => self.reply_bytes(payload),
            Some(None) => self.reply_nil(),
            None => {}
        }
    }

    /// `[version, payload]`, or nil.
    pub fn reply_entry(&self, entry: Option<Entry<'_>>) {
        let Some(entry) = entry else {
            return self.reply_nil();
        };
        self.reply_array(2);
        self.reply_number(Some(entry.version(self.settings().digest_legacy).0));
        match entry.payload_parts() {
            [[], whole] => self.reply_bytes(whole),
            parts => joined(&parts, |payload| self.reply_bytes(payload)),
        }
    }

    pub(in crate::server) fn reply_error(&self, error: &Error) {
        let text = CString::new(error.to_string()).unwrap_or_else(|_| c"ERR".to_owned());
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw(), text.as_ptr()) };
    }
}
