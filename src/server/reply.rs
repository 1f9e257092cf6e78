//! Replies. Their shapes are the same in RESP2 and RESP3.

use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::report_if_bug;
use crate::server::ffi::join::joined;
use crate::server::ffi::key::Purpose;
use crate::server::ffi::string::ServerString;
use crate::server::settings::settings;
use model::decide::outcome::{Fetched, Outcome, Reported};
use model::entry::frame::{Entry, KeyValue};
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

    fn reply_bytes_or_nil(&self, bytes: Option<&[u8]>) {
        bytes.map_or_else(|| self.reply_nil(), |bytes| self.reply_bytes(bytes));
    }

    /// As a string, since JavaScript and Lua round integers as large as versions.
    #[inline(always)]
    pub fn reply_reported(&self, reported: Reported) {
        reported.with_text(|text| self.reply_bytes_or_nil(text));
    }

    /// `stored` is what the outcome's key holds now.
    #[inline(always)]
    pub fn reply_outcome(&self, outcome: &Outcome, stored: KeyValue<'_>) {
        self.reply_outcome_after(None, outcome, stored);
    }

    /// The same, with the key's name in front if one is given.
    #[inline(always)]
    pub(super) fn reply_outcome_after(
        &self,
        name: Option<&[u8]>,
        outcome: &Outcome,
        stored: KeyValue<'_>,
    ) {
        let fetches = !matches!(outcome.fetched, Fetched::NotAsked);
        self.reply_array(usize::from(name.is_some()) + 2 + usize::from(fetches));
        name.into_iter().for_each(|name| self.reply_bytes(name));
        self.reply_bytes(outcome.status.name().as_bytes());
        self.reply_reported(outcome.reported);
        if fetches {
            self.reply_fetched(&outcome.fetched, stored);
        }
    }

    /// An outcome whose key is closed, and is read again only if the outcome fetches it.
    #[inline(always)]
    pub fn reply_outcome_of(&mut self, name: &ServerString, outcome: &Outcome) {
        if matches!(outcome.fetched, Fetched::Stored) {
            let (ctx, key) = self.open(name, Purpose::Write);
            ctx.reply_outcome(outcome, key.stored());
        } else {
            self.reply_outcome(outcome, KeyValue::Missing);
        }
    }

    pub fn reply_fetched(&self, fetched: &Fetched, stored: KeyValue<'_>) {
        match (fetched, stored) {
            (Fetched::NotAsked, _) => {}
            (Fetched::Stored, KeyValue::Text(stored)) => self.reply_payload(Entry::parse(stored)),
            (Fetched::Stored | Fetched::Nil, _) => self.reply_nil(),
            (Fetched::Payload(payload), _) => self.reply_bytes(payload),
            (Fetched::Picks(picks), _) => {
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
        self.reply_reported(Some(entry.version(settings().digest_legacy)).into());
        self.reply_payload(entry);
    }

    fn reply_payload(&self, entry: Entry<'_>) {
        match entry.payload_parts() {
            [[], whole] => self.reply_bytes(whole),
            parts => joined(&parts, |payload| self.reply_bytes(payload)),
        }
    }

    pub(super) fn reply_error(&self, error: &Error) {
        report_if_bug(error);
        let text = CString::new(error.to_string()).unwrap_or_else(|_| c"ERR".to_owned());
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw(), text.as_ptr()) };
    }
}
