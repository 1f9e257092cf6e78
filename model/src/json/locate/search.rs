//! A search of one document for the pointers of a query. Nothing is worked out twice, however many
//! conditions and waiters ask.

use super::pass::{self, Sighting};
use super::query::{Node, NodeId, Query, ROOT};
use super::value::{Reach, Value, is_json};
use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::pointer::Pointer;
use crate::json::scalar::Scalar;
use crate::json::text::slice;
use fearless_simd::Level;
use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::rc::Rc;

pub struct Search<'a> {
    query: Rc<Query>,
    document: Document<'a>,
    subject: Subject,
    pub(super) level: Level,
    /// One per node of the query. The pass is made when the first is needed.
    findings: OnceCell<Vec<Finding>>,
    invalid: OnceCell<Error>,
    bytes_read: Cell<usize>,
}

struct Finding {
    sighting: Sighting,
    valid: OnceCell<bool>,
    /// `None` for a list, and for a string that can be compared where it is stored.
    decoded: OnceCell<Option<Scalar<'static>>>,
    repeated: OnceCell<Error>,
}

impl<'a> Search<'a> {
    /// `subject` is what errors call the document.
    pub fn new(query: impl Into<Rc<Query>>, document: Document<'a>, subject: Subject) -> Self {
        let (findings, invalid, bytes_read) = Default::default();
        Self {
            query: query.into(),
            document,
            subject,
            level: Level::new(),
            findings,
            invalid,
            bytes_read,
        }
    }

    pub fn document(&self) -> Document<'a> {
        self.document
    }

    /// How many bytes were gone through since the last call, each as often as it was.
    pub fn take_bytes_read(&self) -> usize {
        self.bytes_read.take()
    }

    pub(super) fn count_read(&self, bytes: usize) {
        self.bytes_read.set(self.bytes_read.get().saturating_add(bytes));
    }

    /// The well-formed value that `pointer` names, if there is one.
    pub fn value(&self, pointer: &Pointer) -> Result<Option<Value<'a>>> {
        self.reach(pointer, true, true).map(Reach::found)
    }

    /// Follows a pointer of the query. Only with `indexes` does it lead into arrays. With `whole`, all
    /// of a value that is found is checked.
    pub(super) fn reach(&self, pointer: &Pointer, indexes: bool, whole: bool) -> Result<Reach<'a>> {
        let (mut id, mut value) = (ROOT, self.value_of(ROOT)?);
        for (depth, token) in pointer.tokens().enumerate() {
            id = self.query.child(id, token).ok_or_else(not_asked)?;
            if self.node(id)?.1.sighting.value.is_empty() || value.kind == b'[' && !indexes {
                return Ok(Reach::Short(value, depth));
            }
            value = self.value_of(id)?;
        }
        if whole && id != ROOT && !self.is_valid(id)? {
            return Err(self.invalid());
        }
        Ok(Reach::Found(value))
    }

    /// `None` for an object or an array.
    pub fn scalar(&self, value: &Value<'a>) -> Result<Option<Cow<'_, Scalar<'_>>>> {
        let Some(id) = value.node else { return Ok(Scalar::of(value.text).map(Cow::Owned)) };
        let decoded = self.node(id)?.1.decoded.get_or_init(|| match Scalar::of(value.text) {
            Some(Scalar::String(Cow::Borrowed(_))) => None,
            other => other.map(Scalar::into_owned),
        });
        Ok(match (decoded, value.text) {
            (Some(scalar), _) => Some(Cow::Borrowed(scalar)),
            (None, [b'"', plain @ .., _]) => Some(Cow::Owned(Scalar::String(plain.into()))),
            (None, _) => None,
        })
    }

    /// Checks each byte once, however pointers nest: a list that is on another's way is checked by
    /// itself, and counts here as `[]`.
    fn is_valid(&self, id: NodeId) -> Result<bool> {
        let (node, Finding { sighting, valid, .. }) = self.node(id)?;
        if let Some(&known) = valid.get() {
            return Ok(known);
        }
        let (body, span) = (self.document.body, &sighting.value);
        let (text, mut inner_valid, mut lists) = (slice(body, span.clone())?, true, Vec::new());
        for &child in &node.children {
            let inner = &self.node(child)?.1.sighting.value;
            if let [b'{' | b'[', ..] = slice(body, inner.clone())? {
                inner_valid = inner_valid && self.is_valid(child)?;
                lists.push(inner.clone());
            }
        }
        self.count_read(text.len());
        let own_valid = match lists.is_empty() {
            true => is_json(text),
            false => inner_valid && is_json(&without(body, span.clone(), lists)?),
        };
        Ok(*valid.get_or_init(|| own_valid))
    }

    fn value_of(&self, id: NodeId) -> Result<Value<'a>> {
        let (_, Finding { sighting, repeated, .. }) = self.node(id)?;
        if let Some(at) = sighting.repeated_at {
            return Err(repeated.get_or_init(|| self.repeated(at)).clone());
        }
        if sighting.malformed {
            return Err(self.invalid());
        }
        let text = slice(self.document.body, sighting.value.clone())?;
        let kind = if id == ROOT { self.document.opener() } else { text.first().copied() };
        let span = sighting.value.clone();
        Ok(Value { node: Some(id), kind: kind.unwrap_or(b' '), span, text, start: sighting.start })
    }

    fn node(&self, id: NodeId) -> Result<(&Node, &Finding)> {
        let findings = self.findings.get_or_init(|| self.pass());
        self.query.nodes.get(id).zip(findings.get(id)).ok_or_else(not_asked)
    }

    fn pass(&self) -> Vec<Finding> {
        let finding = |sighting| {
            let (valid, decoded, repeated) = Default::default();
            Finding { sighting, valid, decoded, repeated }
        };
        self.count_read(self.document.size());
        pass::sightings(self.level, &self.query, self.document).into_iter().map(finding).collect()
    }

    pub(super) fn repeated(&self, at: usize) -> Error {
        self.count_read(at);
        Error::json(self.subject, Fault::Duplicate(self.document.position(at)))
    }

    pub(super) fn invalid(&self) -> Error {
        let describe = || {
            self.count_read(self.document.size());
            self.document.describe_fault(self.subject)
        };
        self.invalid.get_or_init(describe).clone()
    }
}

/// The `span` of the body, with `[]` in place of each of the `lists` in it.
fn without(body: &[u8], span: Range<usize>, mut lists: Vec<Range<usize>>) -> Result<Vec<u8>> {
    lists.sort_by_key(|list| list.start);
    let (mut pieces, mut kept_from) = (Vec::new(), span.start);
    for list in lists {
        pieces.push(slice(body, kept_from..list.start)?);
        kept_from = list.end;
    }
    pieces.push(slice(body, kept_from..span.end)?);
    Ok(pieces.join(&b"[]"[..]))
}

#[cold]
fn not_asked() -> Error {
    Error::Internal("a pointer was read that wasn't looked for")
}
