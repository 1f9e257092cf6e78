//! The feeds of all rules in all databases, and what is due for each.

use crate::buffer::Buffer;
use crate::decide::records::Change;
use crate::feeds::feed::{Feed, LEAST_ALLOWANCE, Recorded};
use crate::feeds::ledger::{Coverage, Ledger};
use crate::feeds::rules::{Rules, Stream};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use crate::feeds::ledger::Traits;

const FREED_AT_ONCE: usize = 1 << 15;

/// Valid until the rules change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeedId {
    pub db: i32,
    stream: usize,
}

/// What is left to do at the end of a command.
pub enum Step<B> {
    /// Read this key, for [`Journal::settle`].
    Read(FeedId, Vec<u8>),
    Publish(Batch<B>),
}

pub struct Batch<B> {
    pub feed: FeedId,
    pub is_in_step: bool,
    pub changes: Vec<Change<B>>,
    /// How many other changes won't get a record.
    pub lost: usize,
}

pub struct Journal<B> {
    rules: Rules,
    traits: Traits,
    feeds: BTreeMap<FeedId, Feed<B>>,
    /// Those that have something to publish. One may be there twice.
    busy: VecDeque<FeedId>,
    /// How far [`Self::next_known`] has come: a feed, and a place in its ledger.
    round: (FeedId, u64),
    /// Every database that holds keys has its feeds, so a feed that is missing has no entries.
    pub is_surveyed: bool,
    /// The streams that have lost their rules. Each gets a last reset, in every database that has it.
    pub retired: BTreeSet<Vec<u8>>,
}

impl<B: Buffer> Journal<B> {
    pub fn new(traits: Traits) -> Self {
        let (rules, feeds, busy, round, retired) = Default::default();
        Self { rules, traits, feeds, busy, round, is_surveyed: false, retired }
    }

    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// A stream that keeps its prefixes goes on without a reset.
    pub fn set_rules(&mut self, rules: Rules) {
        let old = std::mem::replace(&mut self.rules, rules);
        let names = old.streams().iter().map(|stream| &stream.name);
        self.retired.extend(names.filter(|name| self.rules.stream_named(name).is_none()).cloned());
        for (was, mut feed) in std::mem::take(&mut self.feeds) {
            let name = old.streams().get(was.stream).map(|stream| &stream.name);
            let Some(stream) = name.and_then(|name| self.rules.stream_named(name)) else {
                continue;
            };
            if !self.rules.prefixes_of(stream).eq(old.prefixes_of(was.stream)) {
                feed.lose_track();
            }
            let id = FeedId { stream, ..was };
            feed.allowance = self.max_bytes(id).max(LEAST_ALLOWANCE);
            self.feeds.insert(id, feed);
        }
        self.busy = self.feeds.keys().copied().collect();
        self.is_surveyed = false;
    }

    /// A database, or with `None` each, may hold any other keys now.
    pub fn replaced(&mut self, db: Option<i32>) {
        self.feeds_in(db).for_each(Feed::lose_track);
        self.is_surveyed = false;
    }

    pub fn flushed(&mut self, db: Option<i32>) {
        self.feeds_in(db).for_each(|feed| feed.start_over(Coverage::Complete));
    }

    /// Frees some of what the feeds have forgotten, in a millisecond or two.
    pub fn tidy(&mut self) {
        self.feeds_in(None).fold(FREED_AT_ONCE, |left, feed| left - feed.ledger.free(left));
    }

    /// Gives the database the feeds that it lacks.
    pub fn add_feeds(&mut self, db: i32) {
        for stream in 0..self.rules.streams().len() {
            self.visit(FeedId { db, stream }, |_| ());
        }
    }

    /// The feed that records a key.
    #[inline]
    pub fn locate<'k>(&self, db: i32, key: &'k [u8]) -> Option<(FeedId, Recorded<'k>)> {
        let rule = self.rules.rule_for(key)?;
        Some((FeedId { db, stream: rule.stream }, Recorded { key, has_changes: rule.has_changes }))
    }

    /// A key has come or gone, or has lost a record. If it is a feed's stream, that needs a reset.
    #[inline]
    pub fn doubt_stream(&mut self, db: i32, name: &[u8]) {
        let id = self.rules.stream_named(name).map(|stream| FeedId { db, stream });
        if let Some(feed) = id.and_then(|id| self.feeds.get_mut(&id)) {
            feed.is_in_step = false;
        }
    }

    pub fn stream(&self, id: FeedId) -> Option<&Stream> {
        self.rules.streams().get(id.stream)
    }

    pub fn feed(&self, id: FeedId) -> Option<&Feed<B>> {
        self.feeds.get(&id)
    }

    pub fn ids(&self) -> Vec<FeedId> {
        self.feeds.keys().copied().collect()
    }

    /// Lends a feed, which is made if need be, and notes whether that leaves it anything to publish.
    #[inline]
    pub fn visit<R>(&mut self, id: FeedId, visit: impl FnOnce(&mut Feed<B>) -> R) -> R {
        let (traits, max_bytes) = (self.traits, self.max_bytes(id));
        let coverage = if self.is_surveyed { Coverage::Complete } else { Coverage::NeedsScan };
        let new = || Feed::new(Ledger::new(traits, coverage), max_bytes);
        let feed = self.feeds.entry(id).or_insert_with(new);
        let was_idle = feed.is_idle();
        let result = visit(feed);
        if was_idle && !feed.is_idle() {
            self.busy.push_back(id);
        }
        result
    }

    pub fn is_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    /// Has each feed published that owes a reset, even if it has no change.
    pub fn call_in_debts(&mut self) {
        let owing = self.feeds.iter().filter(|(_, feed)| !feed.is_in_step);
        self.busy.extend(owing.map(|(id, _)| id));
    }

    pub fn next_step(&mut self) -> Option<Step<B>> {
        let id = *self.busy.front()?;
        let feed = self.feeds.get_mut(&id)?;
        if let Some(key) = feed.first_open() {
            return Some(Step::Read(id, key.to_vec()));
        }
        self.busy.pop_front();
        let (changes, lost) = feed.take();
        Some(Step::Publish(Batch { feed: id, is_in_step: feed.is_in_step, changes, lost }))
    }

    /// The answer to [`Step::Read`]: the key's string, or that it has none, or that it can't be read.
    pub fn settle(&mut self, id: FeedId, key: &[u8], read: Option<Option<Vec<u8>>>) {
        let entry = self.locate(id.db, key).map(|(_, entry)| entry);
        self.visit(id, |feed| match entry.zip(read) {
            // Reading it has made it expire, which has settled it.
            _ if feed.first_open() != Some(key) => {}
            Some((entry, stored)) => feed.written(entry, stored.as_deref(), false),
            None => feed.miss(),
        });
    }

    /// In a cluster: whether the feed's slot is all on this node. If not, keys come and go unseen.
    pub fn set_local(&mut self, id: FeedId, is_local: bool) {
        self.visit(id, |feed| match (is_local, feed.ledger.coverage) {
            (true, Coverage::Elsewhere) => feed.ledger.coverage = Coverage::NeedsScan,
            (true, _) => {}
            (false, _) => feed.start_over(Coverage::Elsewhere),
        });
    }

    /// A database whose keys are to be listed from now on, for its feeds to learn.
    pub fn begin_scan(&mut self) -> Option<i32> {
        let mut feeds = self.feeds.iter();
        let db = feeds.find(|(_, feed)| feed.ledger.coverage == Coverage::NeedsScan)?.0.db;
        self.advance(db, Coverage::NeedsScan, Coverage::Scanning);
        Some(db)
    }

    pub fn end_scan(&mut self, db: i32) {
        self.advance(db, Coverage::Scanning, Coverage::Complete);
    }

    /// Gives each entry that the feeds know in turn, with its database, and `None` after each round.
    pub fn next_known(&mut self) -> Option<(i32, &[u8])> {
        let (first, from) = std::mem::take(&mut self.round);
        let (id, (place, key)) = self.feeds.range(first..).find_map(|(&id, feed)| {
            Some((id, feed.ledger.key_from(if id == first { from } else { 0 })?))
        })?;
        self.round = (id, place.wrapping_add(1));
        Some((id.db, key))
    }

    /// The bytes of the changes that are yet to be published.
    pub fn waiting_bytes(&self) -> usize {
        self.busy.iter().filter_map(|id| self.feeds.get(id)).map(|feed| feed.bytes).sum()
    }

    /// The next database that has a feed.
    pub fn db_after(&self, db: i32) -> Option<i32> {
        self.feeds.range(FeedId { db, stream: usize::MAX }..).next().map(|(id, _)| id.db)
    }

    fn advance(&mut self, db: i32, from: Coverage, to: Coverage) {
        let coverages = self.feeds_in(Some(db)).map(|feed| &mut feed.ledger.coverage);
        coverages.filter(|coverage| **coverage == from).for_each(|coverage| *coverage = to);
    }

    fn feeds_in(&mut self, db: Option<i32>) -> impl Iterator<Item = &mut Feed<B>> {
        let is_in = move |id: &FeedId| db.is_none_or(|db| db == id.db);
        self.feeds.iter_mut().filter(move |(id, _)| is_in(id)).map(|(_, feed)| feed)
    }

    fn max_bytes(&self, id: FeedId) -> usize {
        self.stream(id).map_or(0, |stream| stream.max_bytes)
    }
}
