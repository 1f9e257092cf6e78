use crate::{Client, Reply, run};
use std::collections::BTreeMap;

/// A follower of a change feed whose records have `new` or `changes`. It shares no code with the module.
#[derive(Default)]
pub struct Follower {
    /// By key, the version and the payload.
    entries: BTreeMap<Vec<u8>, [Reply; 2]>,
    pub transactions: usize,
    /// How often each `op` and each `cause` has come, and the field `changes`.
    pub seen: BTreeMap<String, usize>,
}

impl Follower {
    #[track_caller]
    pub fn replay(records: &Reply) -> Self {
        let mut follower = Self::default();
        follower.apply(records.items());
        follower
    }

    /// Begins with the entries that the client's database holds under the prefix.
    pub fn snapshot(c: &mut Client, prefix: &str) -> Self {
        let keys = run!(c, "KEYS", format!("{prefix}*"));
        let entry = |key: &Reply| {
            let Reply::Array(entry) = run!(c, "VSTATE.GET", key) else { return None };
            let is_receipt = entry[1].bytes().starts_with(b"@vstate-receipt:");
            (!is_receipt).then(|| (key.bytes().to_vec(), entry.try_into().unwrap()))
        };
        Self { entries: keys.items().iter().filter_map(entry).collect(), ..Self::default() }
    }

    /// No record may be missing, nor any transaction cut short. A reset can only come first.
    #[track_caller]
    pub fn apply(&mut self, records: &[Reply]) {
        let mut due = None;
        for record in records.iter().map(|record| &record[1]) {
            for name in ["op", "cause"] {
                record.field(name).into_iter().for_each(|word| self.count(word.text()));
            }
            if *record == "[op reset]" {
                assert_eq!(self.transactions, 0, "a reset amid the records");
                continue;
            }
            self.change(record);
            let more = record.field("more").unwrap().number();
            assert!(due.is_none_or(|due| due == more), "{record:?}");
            due = (more > 0).then_some(more - 1);
            self.transactions += usize::from(more == 0);
        }
        assert_eq!(due, None, "the feed ends inside a transaction");
    }

    #[track_caller]
    fn change(&mut self, record: &Reply) {
        let key = record.field("key").unwrap().bytes();
        let (previous, old) = self.entries.remove(key).map(<(_, _)>::from).unzip();
        assert_eq!(record.field("previous"), previous.as_ref(), "previous in {record:?}");
        let op = match (&previous, record.field("version")) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "update",
        };
        assert_eq!(record.field("op").unwrap(), &op, "{record:?}");
        if record.field("old").is_some() || record.field("cause").is_some() {
            assert_eq!(record.field("old"), old.as_ref(), "old in {record:?}");
        }
        let Some(version) = record.field("version") else { return };
        let payload = match (record.field("new"), record.field("changes")) {
            (Some(new), None) => new.clone(),
            (None, Some(changes)) => {
                self.count("changes");
                let new = spliced(old.unwrap().bytes(), changes.bytes());
                assert!(changes.bytes().len() < new.len(), "{record:?}");
                Reply::Bulk(new)
            }
            _ => panic!("expected either new or changes in {record:?}"),
        };
        self.entries.insert(key.to_vec(), [version.clone(), payload]);
    }

    fn count(&mut self, word: &str) {
        *self.seen.entry(word.to_owned()).or_default() += 1;
    }

    /// As `VSTATE.GET` would give it.
    pub fn entry(&self, key: &str) -> Reply {
        self.entries.get(key.as_bytes()).map_or(Reply::Nil, |entry| Reply::Array(entry.to_vec()))
    }

    /// The first key whose entry the two don't have alike.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let mut keys = self.entries.keys().chain(other.entries.keys());
        let key = keys.find(|key| self.entries.get(*key) != other.entries.get(*key))?;
        let [own, others] = [self, other].map(|follower| follower.entries.get(key));
        Some(format!("{}: {own:?} against {others:?}", key.escape_ascii()))
    }
}

fn spliced(old: &[u8], mut changes: &[u8]) -> Vec<u8> {
    let (mut new, mut done) = (Vec::new(), 0);
    while let Some(colon) = changes.iter().position(|&byte| byte == b':') {
        let numbers = str::from_utf8(&changes[..colon]).unwrap().split(',');
        let numbers: Vec<usize> = numbers.map(|number| number.parse().unwrap()).collect();
        let [offset, count, length] = numbers.try_into().unwrap();
        let (text, rest) = changes[colon + 1..].split_at(length);
        new.extend([&old[done..offset], text].concat());
        (done, changes) = (offset + count, rest.strip_prefix(b";").unwrap());
    }
    assert!(changes.is_empty());
    [&new, &old[done..]].concat()
}
