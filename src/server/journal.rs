//! The journal of `vstate.feeds`, for whatever learns of a change.

use crate::server::ffi::context::{Ctx, Global, Lock};
use crate::server::ffi::string::OwnedString;
use crate::server::ffi::uncounted::Uncounted;
use model::decide::records::Cause;
use model::feeds::feed::{self, Held, Recorded};
use model::feeds::journal;
use redis_module::raw;

pub type Journal = journal::Journal<OwnedString>;
pub type Feed = feed::Feed<OwnedString>;

struct State {
    journal: Journal,
    /// The database, the key and the string of an eviction that the journal hasn't been told of.
    evicted: Option<(i32, Uncounted, Held<Uncounted>)>,
}

// SAFETY: its strings are only made and freed under the server's lock, whose thread doesn't matter.
unsafe impl Send for State {}

/// Unset until the first rule.
static STATE: Global<State> = Global::new();

pub(super) fn replace(lock: &Lock, journal: Option<Journal>) {
    STATE.replace(lock, journal.map(|journal| State { journal, evicted: None }));
}

/// Nothing in `visit` may raise an event.
#[inline]
pub(super) fn with<R>(lock: &Lock, visit: impl FnOnce(&mut Journal) -> R) -> Option<R> {
    STATE.with(lock, |state| {
        if let Some((db, key, held)) = state.evicted.take()
            && let Some((id, entry)) = state.journal.locate(db, key.as_ref())
        {
            let held = held.as_ref();
            state.journal.visit(id, |feed| feed.unlinking(entry, held, Some(Cause::Evicted)));
        }
        visit(&mut state.journal)
    })
}

impl Ctx {
    /// Only a primary records, and only once it has its data.
    pub(super) fn is_recording(&self) -> bool {
        !self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_SLAVE
                | raw::REDISMODULE_CTX_FLAGS_LOADING
                | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING,
        )
    }

    /// As [`with`], and gives the default before the first rule.
    pub(super) fn journal<R: Default>(&self, visit: impl FnOnce(&mut Journal) -> R) -> R {
        with(self, visit).unwrap_or_default()
    }

    /// Lends the feed that records a key of the selected database, if one does.
    #[inline]
    pub(super) fn record<R>(
        &self,
        key: &[u8],
        visit: impl FnOnce(&mut Feed, Recorded<'_>) -> R,
    ) -> Option<R> {
        with(self, |journal| {
            let (id, entry) = journal.locate(self.db(), key).filter(|_| self.is_recording())?;
            Some(journal.visit(id, |feed| visit(feed, entry)))
        })?
    }

    /// The server evicts until the deletions have freed enough. If it saw the record's copy of an entry
    /// among them, it would take that for freeing nothing, and go on to the next.
    pub(super) fn record_eviction(&self, key: &[u8], held: Held<&[u8]>) {
        let copy = match held {
            Held::Text(stored) => Uncounted::copy_of(stored).map(Held::Text),
            Held::UnreadableText => Some(Held::UnreadableText),
            Held::OtherType => Some(Held::OtherType),
        };
        match Uncounted::copy_of(key).zip(copy) {
            Some((key, held)) => {
                STATE.with(self, |state| state.evicted = Some((self.db(), key, held)))
            }
            None => self.record(key, |feed, _| feed.miss()),
        };
    }
}
