//! One stream in one database: the changes that the running command, `MULTI` or script has made for it.

use crate::buffer::Buffer;
use crate::decide::outcome::StreamId;
use crate::decide::receipt::starts_like_receipt;
use crate::decide::records::{Cause, Change, ChangeKind};
use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::feeds::ledger::{Coverage, Ledger};
use crate::rewrite::Rewrite;
use crate::splice::changes;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::iter::once;

/// One command's changes may take this many bytes, or the stream's size if that is more. Past that a
/// reset takes their place: a script that appends to a large string could otherwise fill any memory.
pub(super) const LEAST_ALLOWANCE: usize = 128 << 20;
/// What a change takes besides its key and its text, until it has been propagated.
const CHANGE_OVERHEAD: usize = 512;
const FARTHEST_LEAD_MS: u64 = 24 * 3_600_000;
/// The digest of a longer string takes too long to be worked out again and again.
const LONGEST_CHECKED: usize = 1 << 20;

/// A key under a recorded prefix.
#[derive(Clone, Copy)]
pub struct Recorded<'k> {
    pub key: &'k [u8],
    /// Its rule says `changes`.
    pub has_changes: bool,
}

/// What a key holds that is about to be replaced or deleted.
#[derive(Clone, Copy)]
pub enum Held<T> {
    Text(T),
    UnreadableText,
    OtherType,
}

impl<T: AsRef<[u8]>> Held<T> {
    pub fn as_ref(&self) -> Held<&[u8]> {
        match self {
            Self::Text(text) => Held::Text(text.as_ref()),
            Self::UnreadableText => Held::UnreadableText,
            Self::OtherType => Held::OtherType,
        }
    }
}

/// What a key held before a change.
pub struct Before<'s>(State<'s>);

enum State<'s> {
    NoEntry,
    Unknown,
    /// With the stored string, if that is known.
    Entry(Version, Option<Cow<'s, [u8]>>),
    /// With the changes that a splice is about to make.
    Spliced(Version, Vec<u8>),
}

/// A change that has begun, and has its place among the others.
struct Open {
    before: State<'static>,
    place: usize,
}

pub struct Feed<B> {
    /// The stream has had a reset, and has missed nothing since.
    pub is_in_step: bool,
    /// A loss has been logged.
    pub has_warned: bool,
    /// Of the last record that was added, which a follower may have read.
    pub last_id: Option<StreamId>,
    pub(super) ledger: Ledger,
    pub(super) allowance: usize,
    changes: Vec<Option<Change<B>>>,
    open: BTreeMap<Vec<u8>, Open>,
    /// The keys whose next `set` event is for a change that has been noted already.
    noted: Vec<Vec<u8>>,
    pub(super) bytes: usize,
    lost: usize,
}

impl<B: Buffer> Feed<B> {
    pub(super) fn new(ledger: Ledger, max_bytes: usize) -> Self {
        Self {
            is_in_step: false,
            has_warned: false,
            last_id: None,
            ledger,
            allowance: max_bytes.max(LEAST_ALLOWANCE),
            changes: Vec::new(),
            open: BTreeMap::new(),
            noted: Vec::new(),
            bytes: 0,
            lost: 0,
        }
    }

    /// The key is about to be deleted for this `cause`, or with `None` to be replaced.
    pub fn unlinking(&mut self, entry: Recorded<'_>, held: Held<&[u8]>, cause: Option<Cause>) {
        if self.is_overfull() {
            self.lost += usize::from(cause.is_some());
            return;
        }
        let stored = match held {
            // Nobody has seen this string, so its change merges with the one that ends it.
            Held::UnreadableText if self.open.contains_key(entry.key) => {
                if let Some(cause) = cause
                    && let Some(open) = self.open.remove(entry.key)
                {
                    self.close(entry, &open.before, Err(cause), Some(open.place));
                }
                return;
            }
            Held::Text(text) => as_entry(Some(text)),
            Held::UnreadableText | Held::OtherType => None,
        };
        let before = match (self.before(entry, stored), held) {
            (State::Entry(version, None), _) => State::Entry(version, stored.map(Cow::Borrowed)),
            (State::Unknown, Held::Text(_) | Held::OtherType) => State::NoEntry,
            (before, _) => before,
        };
        match (before, cause) {
            (State::NoEntry, _) => {}
            (before, Some(cause)) => self.close(entry, &before, Err(cause), None),
            (before, None) => self.begin(entry, before),
        }
    }

    /// The key has been made, and may hold anything.
    pub fn arriving(&mut self, entry: Recorded<'_>) {
        if !self.is_overfull() && !self.open.contains_key(entry.key) {
            self.begin(entry, self.last_known(entry.key, true));
        }
    }

    /// Whether a `set` event on this key is news, rather than the end of [`Self::rewritten`].
    pub fn is_news(&mut self, key: &[u8]) -> bool {
        let place = self.noted.iter().position(|noted| noted == key);
        let place = place.filter(|_| !self.open.contains_key(key));
        place.map(|place| self.noted.swap_remove(place)).is_none()
    }

    /// The key has changed, and now holds this string or none. If it `was_set`, then any string that it
    /// had has been through [`Self::unlinking`].
    pub fn written(&mut self, entry: Recorded<'_>, stored: Option<&[u8]>, was_set: bool) {
        let after = as_entry(stored).ok_or(Cause::Removed);
        let (before, place) = match self.open.remove(entry.key) {
            Some(open) => (open.before, Some(open.place)),
            None => (self.last_known(entry.key, was_set), None),
        };
        // Stores replace their receipts all the time, and nothing of vstate's puts one over an entry.
        if !(matches!(before, State::Unknown) && stored.is_some_and(starts_like_receipt)) {
            self.close(entry, &before, after, place);
        }
    }

    /// The `stored` string is about to change where it lies, by this rewrite or altogether.
    pub fn rewriting(
        &mut self,
        entry: Recorded<'_>,
        stored: &[u8],
        rewrite: Option<&Rewrite<'_>>,
    ) -> Before<'static> {
        let version = match self.before(entry, Some(stored)) {
            State::Entry(version, _) => version,
            other => return Before(other),
        };
        let found = |rewrite| changes::of_splice(stored, rewrite);
        Before(match rewrite {
            _ if !entry.has_changes || Entry::parse(stored).version() != version => {
                State::Entry(version, None)
            }
            Some(rewrite) => found(rewrite)
                .map_or(State::Entry(version, None), |found| State::Spliced(version, found)),
            None => State::Entry(version, Some(stored.to_vec().into())),
        })
    }

    /// It has changed, and its `set` event is still to come.
    pub fn rewritten(&mut self, entry: Recorded<'_>, before: &Before<'_>, stored: &[u8]) {
        self.close(entry, &before.0, as_entry(Some(stored)).ok_or(Cause::Removed), None);
        self.noted.push(entry.key.to_vec());
    }

    /// The key holds this string or none, and may have changed without an event.
    pub fn found(&mut self, entry: Recorded<'_>, stored: Option<&[u8]>) {
        let now = as_entry(stored).map(|stored| (Entry::parse(stored).version(), stored.len()));
        match self.ledger.get(entry.key) {
            known if known.map(|known| (known.version, known.len)) == now => {}
            None if !self.ledger.is_complete() => {
                self.is_in_step = false;
                self.learn(entry.key, stored);
            }
            _ => self.written(entry, stored, false),
        }
    }

    /// The same, for a check that is made again and again. Gives the bytes that it went through.
    pub fn check(&mut self, entry: Recorded<'_>, stored: Option<&[u8]>) -> usize {
        let digested = match stored.map(Entry::parse) {
            Some(Entry::Legacy(text)) => text.len(),
            _ => 0,
        };
        if digested > LONGEST_CHECKED
            && self.ledger.get(entry.key).is_some_and(|known| known.len == digested)
        {
            return 0;
        }
        self.found(entry, stored);
        digested
    }

    /// A new stream would number its records from this millisecond's first id again, and a follower that waits
    /// past that would miss the reset. An id that is far ahead isn't the clock's, and ends with its stream.
    pub fn id_of_reset(&self, now_ms: u64) -> Option<StreamId> {
        let last = self.last_id.filter(|last| last.ms.saturating_sub(now_ms) < FARTHEST_LEAD_MS)?;
        Some(match last.ms < now_ms {
            true => StreamId { ms: now_ms, sequence: 0 },
            false => StreamId { sequence: last.sequence.checked_add(1)?, ..last },
        })
    }

    pub fn knows_all(&self) -> bool {
        self.ledger.is_complete()
    }

    /// The key holds this string or none, as it has since before the ledger began.
    pub fn learn(&mut self, key: &[u8], stored: Option<&[u8]>) {
        if let Some(stored) = as_entry(stored).filter(|_| self.needs(key)) {
            self.ledger.set(key, Entry::parse(stored).version(), stored);
        }
    }

    /// Whether there may be anything to [`Self::learn`] of the key.
    pub fn needs(&self, key: &[u8]) -> bool {
        !self.ledger.is_complete() && !self.has(key) && !self.open.contains_key(key)
    }

    pub fn has(&self, key: &[u8]) -> bool {
        self.ledger.get(key).is_some()
    }

    /// Changes have gone unseen. The reset will tell of those that are waiting as well.
    pub fn lose_track(&mut self) {
        self.start_over(Coverage::NeedsScan);
    }

    pub(super) fn start_over(&mut self, coverage: Coverage) {
        self.is_in_step = false;
        self.ledger.forget(coverage);
        (self.changes, self.open) = Default::default();
    }

    /// A change that it can't be told of, since the key couldn't be read.
    pub fn miss(&mut self) {
        self.lost += 1 + self.changes.iter().flatten().count();
        self.lose_track();
    }

    pub(super) fn is_idle(&self) -> bool {
        self.changes.is_empty() && self.noted.is_empty() && self.lost == 0
    }

    /// A key whose change has begun, and of which no event will tell more.
    pub(super) fn first_open(&self) -> Option<&[u8]> {
        self.open.first_key_value().map(|(key, _)| &**key)
    }

    /// Ends the command. Gives its changes in order, and how many were lost.
    pub(super) fn take(&mut self) -> (Vec<Change<B>>, usize) {
        self.noted.clear();
        self.bytes = 0;
        let changes = std::mem::take(&mut self.changes).into_iter().flatten().collect();
        (changes, std::mem::take(&mut self.lost))
    }

    fn is_overfull(&self) -> bool {
        self.bytes > self.allowance && self.lost > 0
    }

    /// The state of a key that holds this entry or none. A change that led there is recorded first.
    fn before(&mut self, entry: Recorded<'_>, stored: Option<&[u8]>) -> State<'static> {
        let lens = stored.and_then(|stored| Some((stored.len(), self.ledger.get(entry.key)?.len)));
        if self.open.contains_key(entry.key) || lens.is_some_and(|(now, known)| now != known) {
            self.written(entry, stored, false);
        }
        match (self.last_known(entry.key, false), stored) {
            (State::NoEntry, Some(text)) => {
                self.written(entry, stored, false);
                State::Entry(Entry::parse(text).version(), None)
            }
            (State::Unknown, Some(text)) => State::Entry(Entry::parse(text).version(), None),
            (known, _) => known,
        }
    }

    fn last_known(&self, key: &[u8], is_new_if_unknown: bool) -> State<'static> {
        match self.ledger.get(key) {
            Some(known) => {
                State::Entry(known.version, self.ledger.parts(known).1.map(|s| s.to_vec().into()))
            }
            None if is_new_if_unknown || self.ledger.is_complete() => State::NoEntry,
            None => State::Unknown,
        }
    }

    fn begin(&mut self, entry: Recorded<'_>, before: State<'_>) {
        let before = match before {
            State::Entry(version, stored) => {
                State::Entry(version, stored.map(|stored| stored.into_owned().into()))
            }
            State::Unknown => State::Unknown,
            State::NoEntry | State::Spliced(..) => State::NoEntry,
        };
        self.open.insert(entry.key.to_vec(), Open { before, place: self.changes.len() });
        self.changes.push(None);
    }

    /// Notes a change, after which the key holds this entry or has none for this cause.
    fn close(
        &mut self,
        entry: Recorded<'_>,
        before: &State<'_>,
        after: Result<&[u8], Cause>,
        place: Option<usize>,
    ) {
        if matches!((before, after), (State::NoEntry, Err(_))) {
            return;
        }
        if self.bytes > self.allowance {
            return self.miss();
        }
        let kind = match after {
            Ok(stored) => {
                let version = Entry::parse(stored).version();
                self.ledger.set(entry.key, version, stored);
                before.leading_to(Entry::parse(stored), version, entry.has_changes)
            }
            Err(cause) => {
                self.ledger.remove(entry.key);
                ChangeKind::Delete(cause, before.stored().map(payload))
            }
        };
        self.bytes += CHANGE_OVERHEAD + entry.key.len() + size_of_text(&kind);
        let change = Some(Change { key: entry.key.to_vec(), previous: before.version(), kind });
        match place.and_then(|place| self.changes.get_mut(place)) {
            Some(place) => *place = change,
            None => self.changes.push(change),
        }
    }
}

impl State<'_> {
    fn version(&self) -> Option<Version> {
        match self {
            Self::Entry(version, _) | Self::Spliced(version, _) => Some(*version),
            Self::NoEntry | Self::Unknown => None,
        }
    }

    fn stored(&self) -> Option<Entry<'_>> {
        if let Self::Entry(_, Some(stored)) = self { Some(Entry::parse(stored)) } else { None }
    }

    fn leading_to<B: Buffer>(
        &self,
        new: Entry<'_>,
        version: Version,
        has_changes: bool,
    ) -> ChangeKind<B> {
        let previous =
            self.version().filter(|&old| has_changes && changes::is_unambiguous(old, version));
        let found = match (self, previous, new) {
            (Self::NoEntry, ..) => return ChangeKind::Create(version, payload(new)),
            (_, None, _) => None,
            (Self::Spliced(_, found), _, Entry::Framed(..)) => Some(Cow::Borrowed(found)),
            _ => (self.stored().filter(|old| Some(old.version()) == previous))
                .and_then(|old| changes::between(old, new).map(Cow::Owned)),
        };
        match found {
            Some(found) => ChangeKind::Splice(version, B::joined(once(found.as_slice()))),
            None => ChangeKind::Update(version, payload(new)),
        }
    }
}

fn as_entry(stored: Option<&[u8]>) -> Option<&[u8]> {
    stored.filter(|stored| !starts_like_receipt(stored))
}

fn payload<B: Buffer>(entry: Entry<'_>) -> B {
    B::joined(entry.payload_parts().into_iter())
}

fn size_of_text<B: Buffer>(kind: &ChangeKind<B>) -> usize {
    match kind {
        ChangeKind::Create(_, text)
        | ChangeKind::Update(_, text)
        | ChangeKind::Splice(_, text)
        | ChangeKind::Delete(_, Some(text)) => text.as_ref().len(),
        ChangeKind::Delete(_, None) => 0,
    }
}
