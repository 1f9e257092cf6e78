//! Adds a command's records to their stream, or makes sure that a reset takes their place.

use crate::server::compat;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::guard::warn;
use crate::server::ffi::peek::Peeked;
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::journal::{self, Feed};
use crate::server::stats::Stat;
use crate::server::write::streams::Trimmer;
use model::decide::decision::{StreamWrite, Word};
use model::decide::outcome::StreamId;
use model::decide::records::{self, Cause, ChangeKind};
use model::feeds::journal::{Batch, FeedId};
use model::feeds::rules::Stream;

/// Why records weren't added.
enum Loss {
    /// The reset that follows mends it.
    Passing,
    /// The operator has to know.
    Fault(&'static str),
}

/// Where a batch goes.
struct Target<'t> {
    id: FeedId,
    stream: &'t Stream,
    name: &'t ServerString,
    trimmer: &'t mut Trimmer,
}

impl Ctx {
    pub(super) fn publish(
        &mut self,
        batch: Batch<OwnedString>,
        is_tending: bool,
        trimmer: &mut Trimmer,
    ) {
        let (id, count) = (batch.feed, batch.changes.len() + batch.lost);
        let stream = journal::with(self, |journal| journal.stream(id).cloned()).flatten();
        let has_work = count > 0 || is_tending && !self.is_paused();
        let Some(stream) = stream.filter(|_| has_work && self.select(id.db)) else {
            return;
        };
        let name = &OwnedString::new(&stream.name);
        let mut added = 0;
        let target = Target { id, stream: &stream, name, trimmer };
        let result = self.add_batch(batch, target, is_tending, &mut added);
        // The next tick can see the cause.
        let result = result.map_err(|loss| if trimmer.is_blind { Loss::Passing } else { loss });
        Stat::FeedRecords.add(added as u64);
        Stat::FeedLosses.add((count - added) as u64);
        self.with_feed(id, |feed| match result {
            Ok(()) => feed.has_warned = false,
            Err(Loss::Fault(fault)) if !std::mem::replace(&mut feed.has_warned, true) => {
                feed.is_in_step = false;
                let name = stream.name.escape_ascii();
                warn(&format!("the feed \"{name}\" in database {} loses records: {fault}", id.db));
            }
            Err(_) => feed.is_in_step = false,
        });
    }

    fn add_batch(
        &mut self,
        Batch { mut is_in_step, mut changes, lost, .. }: Batch<OwnedString>,
        target: Target<'_>,
        is_tending: bool,
        added: &mut usize,
    ) -> Result<(), Loss> {
        let Target { id, stream, name, trimmer } = target;
        let is_removal = |kind: &_| matches!(kind, ChangeKind::Delete(Cause::Removed, _));
        let is_sweep = |kind: &_| matches!(kind, ChangeKind::Delete(..)) && !is_removal(kind);
        // The server may be in the middle of its search for expired keys, which no other key's deletion must
        // disturb. Or it is out of memory, and a new stream would be evicted again.
        let is_sweeping =
            !is_tending && lost == 0 && changes.iter().all(|change| is_sweep(&change.kind));
        // The job may follow an eviction, or another module's callback, with a client but no command running.
        let has_expired = |kind: &_| matches!(kind, ChangeKind::Delete(Cause::Expired, _));
        let is_expiring = is_sweeping && changes.iter().all(|change| has_expired(&change.kind));
        trimmer.is_blind = compat::crashes_on_no_touch() && !is_tending && !is_expiring;
        if self.is_paused() || is_sweeping && !is_in_step {
            return Err(Loss::Passing);
        }
        match (!trimmer.is_blind).then(|| self.peek(name, usize::MAX).1) {
            None | Some(Peeked::Stream) => {}
            Some(Peeked::Missing) if is_in_step => {
                // Whatever took it without an event may have taken entries too.
                self.with_feed(id, Feed::lose_track);
                (is_in_step, changes) = (false, Vec::new());
                (!is_sweeping).then_some(()).ok_or(Loss::Passing)?;
            }
            Some(Peeked::Missing) => {}
            Some(_) => return Err(Loss::Fault("its key holds another type than a stream")),
        }
        // `MIGRATE` looks like any other deletion, but the entry lives on.
        if changes.iter().any(|change| is_removal(&change.kind)) && !self.has_whole_slot(stream) {
            (is_in_step, changes) = (false, Vec::new());
        }
        let max_bytes = Some(stream.max_bytes);
        if !is_in_step {
            let now_ms = self.now_ms().try_into().unwrap_or(0);
            let chosen = self.with_feed(id, |feed| feed.id_of_reset(now_ms)).flatten();
            // The stream rejects that id if it has a higher one, and then its own choice is as good.
            let last = (chosen.and_then(|_| self.add_reset(name, chosen, max_bytes, trimmer)))
                .or_else(|| self.add_reset(name, None, max_bytes, trimmer));
            let last = last.ok_or_else(|| self.refusal(stream))?;
            self.with_feed(id, |feed| (feed.is_in_step, feed.last_id) = (true, Some(last)));
        }
        if changes.is_empty() {
            return Ok(());
        }
        let each = records::of_changes(changes).map_err(|_| Loss::Fault("one is over 512 MB"))?;
        let last = self.add_records(name, stream_write(each, max_bytes), None, added, trimmer);
        let last = last.ok_or_else(|| self.refusal(stream))?;
        self.with_feed(id, |feed| feed.last_id = Some(last));
        Ok(())
    }

    /// The last reset of a stream of the selected database that has lost its rule.
    pub(super) fn retire(&mut self, name: &[u8]) {
        let name = OwnedString::new(name);
        if self.peek(&name, usize::MAX).1 == Peeked::Stream {
            self.add_reset(&name, None, None, &mut Trimmer::default());
        }
    }

    fn add_reset(
        &mut self,
        name: &ServerString,
        id: Option<StreamId>,
        max_bytes: Option<usize>,
        trimmer: &mut Trimmer,
    ) -> Option<StreamId> {
        let reset = stream_write(vec![records::reset()], max_bytes);
        self.add_records(name, reset, id, &mut 0, trimmer).inspect(|_| Stat::FeedResets.add(1))
    }

    #[cold]
    fn refusal(&mut self, stream: &Stream) -> Loss {
        match self.has_whole_slot(stream) {
            true => Loss::Fault("the server rejects XADD, as it does when a stream is out of ids"),
            false => Loss::Passing,
        }
    }

    fn with_feed<R>(&self, id: FeedId, visit: impl FnOnce(&mut Feed) -> R) -> Option<R> {
        journal::with(self, |journal| journal.visit(id, visit))
    }
}

fn stream_write(
    each: Vec<Vec<Word<OwnedString>>>,
    max_bytes: Option<usize>,
) -> StreamWrite<OwnedString> {
    StreamWrite { trim: None, max_bytes, each, stream_exists: true }
}
