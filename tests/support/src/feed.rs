use crate::Reply;
use std::collections::BTreeMap;

/// A follower of a change feed whose records have `NEW`.
#[derive(Default)]
pub struct Follower {
    /// By key, the entry as `VSTATE.GET` would give it.
    entries: BTreeMap<String, Reply>,
    pub transactions: usize,
}

impl Follower {
    /// Applies all the records of an `XRANGE`. None may be missing, nor any transaction cut short.
    #[track_caller]
    pub fn replay(records: &Reply) -> Self {
        let (mut follower, mut due) = (Self::default(), None);
        for record in records.items().iter().map(|record| &record[1]) {
            let field = |name| record.field(name).cloned();
            let key = field("key").unwrap().text().to_owned();
            let before = match field("version").zip(field("new")) {
                Some(after) => {
                    follower.entries.insert(key, Reply::Array(<[_; 2]>::from(after).into()))
                }
                None => follower.entries.remove(&key),
            };
            let op = match (&before, field("version")) {
                (None, _) => "create",
                (_, None) => "delete",
                _ => "update",
            };
            assert_eq!(field("op").unwrap(), op, "{record}");
            assert_eq!(
                field("previous"),
                before.map(|entry| entry[0].clone()),
                "previous in {record}"
            );
            let more = field("more").unwrap().number();
            assert!(due.is_none_or(|due| due == more), "{record}");
            due = (more > 0).then_some(more - 1);
            follower.transactions += usize::from(more == 0);
        }
        assert_eq!(due, None, "the feed ends inside a transaction");
        follower
    }

    pub fn entry(&self, key: &str) -> Reply {
        self.entries.get(key).cloned().unwrap_or(Reply::Nil)
    }
}
