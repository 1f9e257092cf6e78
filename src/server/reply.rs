//! Replies. Their shapes are the same in RESP2 and RESP3.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::report_if_bug;
use crate::server::ffi::join::joined;
use model::decide::outcome::{Fetched, Outcome, Reported};
use model::entry::frame::Entry;
use model::error::Error;
use std::ffi::CString;

impl Ctx {
    pub fn reply_nil(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.raw()) };
    }

    pub fn reply_ok(&self) {
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.raw(), c"OK".as_ptr()) };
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

    pub fn reply_bytes_or_nil(&self, bytes: Option<&[u8]>) {
        bytes.map_or_else(|| self.reply_nil(), |bytes| self.reply_bytes(bytes));
    }

    /// As a string, since JavaScript and Lua round integers as large as versions.
    pub fn reply_reported(&self, reported: Reported) {
        reported.with_text(|text| self.reply_bytes_or_nil(text));
    }

    pub fn reply_outcome(&self, outcome: &Outcome) {
        self.reply_outcome_after(None, outcome);
    }

    /// The same, with the key's name in front if one is given.
    pub(super) fn reply_outcome_after(&self, name: Option<&[u8]>, outcome: &Outcome) {
        let fetches = !matches!(outcome.fetched, Fetched::NotAsked);
        self.reply_array(usize::from(name.is_some()) + 2 + usize::from(fetches));
        name.into_iter().for_each(|name| self.reply_bytes(name));
        self.reply_bytes(outcome.status.name().as_bytes());
        self.reply_reported(outcome.reported);
        if fetches {
            self.reply_fetched(&outcome.fetched);
        }
    }

    pub fn reply_fetched(&self, fetched: &Fetched) {
        match fetched {
            Fetched::NotAsked => {}
            Fetched::Nil | Fetched::Written => self.reply_nil(),
            Fetched::Payload(payload) => self.reply_bytes(payload.bytes()),
            Fetched::Picks(picks) => {
                self.reply_array(picks.len());
                picks.iter().for_each(|text| self.reply_bytes_or_nil(text.as_deref()));
            }
        }
    }

    /// `[version, payload]`, or nil.
    pub fn reply_entry(&self, entry: Option<Entry<'_>>) {
        let Some(entry) = entry else {
            return self.reply_nil();
        };
        self.reply_array(2);
        self.reply_reported(Some(entry.version()).into());
        self.reply_payload(entry);
    }

    fn reply_payload(&self, entry: Entry<'_>) {
        match entry.payload_parts() {
            [[], whole] => self.reply_bytes(whole),
            parts => joined(parts, |payload| self.reply_bytes(payload)),
        }
    }

    pub(super) fn reply_error(&self, error: &Error) {
        report_if_bug(error);
        let text = CString::new(error.to_string()).unwrap_or_else(|_| c"ERR".to_owned());
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw(), text.as_ptr()) };
    }
}
