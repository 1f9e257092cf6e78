//! `FOR`, which chooses the records of an `EDIT`.

use super::{Action, Edit, NewElements};
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Record, Records, Search};
use crate::json::path::Path;
use crate::work::{Work, price};

#[derive(Debug)]
pub struct Choice {
    pub path: Path,
    /// It takes so many matches at most.
    pub most: usize,
    /// `OPTIONAL`
    pub optional: bool,
    pub or: Option<NewRecord>,
    /// Its number among the clauses of its step.
    pub clause: usize,
}

/// `OR`: the record to start if none matches. It is edited in a document of its own, and then appended.
#[derive(Debug)]
pub struct NewRecord {
    pub(super) holder: Holder,
    pub(super) append: Edit<'static>,
}

/// The body of an object whose only member is a record, with an empty name. Or it has no member, after
/// a `REMOVE`.
#[derive(Debug)]
pub struct Holder(pub(super) Vec<u8>);

impl Choice {
    /// Its path, and how many items of the path's first list it is likely to need.
    pub fn needs(&self) -> (&Path, usize) {
        (&self.path, self.most)
    }

    /// Whether the step is `UNMET` without a record.
    pub fn needs_record(&self) -> bool {
        !self.optional && self.or.is_none()
    }

    /// The records that are stored. The search must be one for its path.
    pub fn records(&self, search: &Search<'_>, work: &Work) -> Result<Vec<Record>> {
        let (mut matches, mut records) = (search.follow(&self.path, false, work), Vec::new());
        while records.len() < self.most
            && let Some(value) = matches.next_match()?
        {
            work.build(price::RECORD)?;
            records.push(Record::new(value.start, value.span.start).ok_or(Error::RecordTooFar)?);
        }
        matches.finish().map(|()| records)
    }

    /// Fails unless the record that it would start is one that it would choose the next time. That may
    /// depend on `NOW`, so it is no matter of syntax, which would keep a resend from its receipt.
    pub fn check_new_record(&self, work: &Work) -> Result<()> {
        let Some((new, (_, filter))) = self.or.as_ref().zip(self.path.leading_filter()) else {
            return Ok(());
        };
        let passes = new.holder.with_records(|records| records.all_pass(filter, work))?;
        passes.then_some(()).ok_or(Error::OrFailsFilter)
    }
}

impl NewRecord {
    /// `value` is valid JSON, and `path` and `clause` are those of the `FOR`.
    pub fn new(value: &[u8], path: &Path, clause: usize) -> Result<Self> {
        let names = path.leading().clone();
        if !path.ends_at_leading_filter() || names.tokens().is_empty() {
            return Err(Error::Syntax(
                "a path of names and then one filter before OR, such as $.lines[?@.id==7]",
            ));
        }
        let path = Path { selection: None, names, is_pointer: false };
        let append =
            Edit { path, optional: false, clause, action: Action::Append(NewElements::New) };
        append.check(&[])?;
        Ok(Self { holder: Holder([br#""":"#, value, b"}"].concat()), append })
    }
}

impl Holder {
    pub(super) fn value(&self) -> Option<&[u8]> {
        self.0.get(Record::NAMELESS.at()..)?.strip_suffix(b"}")
    }

    pub fn with_records<R>(&self, read: impl FnOnce(Records<'_>) -> R) -> R {
        let search =
            Search::new(Query::new([], []), Document::after_brace(&self.0), Subject::Operand);
        read(Records { search: &search, each: self.value().map(|_| Record::NAMELESS).as_slice() })
    }
}
