//! A search of one document for the pointers of a query. Nothing is worked out twice, however many
//! conditions and waiters ask.

use super::pass::{self, Sighting};
use super::query::{Node, NodeId, Query, ROOT};
use super::scanner::Progress;
use super::shared::{self, Passing};
use super::value::{Reach, Value, is_json};
use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::path::Path;
use crate::json::pointer::Pointer;
use crate::json::scalar::Scalar;
use crate::json::text::slice;
use crate::work::Work;
use fearless_simd::Level;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

pub struct Search<'a> {
    query: Arc<Query>,
    document: Document<'a>,
    subject: Subject,
    pub(super) level: Level,
    /// One per node of the query. The pass is made when the first is needed.
    findings: OnceCell<Vec<Finding>>,
    invalid: OnceCell<Error>,
}

struct Finding {
    sighting: Sighting,
    valid: OnceCell<bool>,
    /// `None` for a list, and for a string that can be compared where it is stored.
    decoded: OnceCell<Option<Scalar<'static>>>,
    repeated: OnceCell<Error>,
    /// One for each filter of the node, if it is a list with items.
    passing: OnceCell<Vec<Passing>>,
}

impl<'a> Search<'a> {
    /// `subject` is what errors call the document.
    pub fn new(query: impl Into<Arc<Query>>, document: Document<'a>, subject: Subject) -> Self {
        let (findings, invalid) = Default::default();
        Self { query: query.into(), document, subject, level: Level::new(), findings, invalid }
    }

    pub fn document(&self) -> Document<'a> {
        self.document
    }

    /// The well-formed value that `pointer` names, if there is one.
    pub fn value(&self, pointer: &Pointer, work: &Work) -> Result<Option<Value<'a>>> {
        self.reach(pointer, true, true, work).map(Reach::found)
    }

    /// Follows a pointer of the query. Only with `indexes` does it lead into arrays. With `whole`, all
    /// of a value that is found is checked.
    pub(super) fn reach(
        &self,
        pointer: &Pointer,
        indexes: bool,
        whole: bool,
        work: &Work,
    ) -> Result<Reach<'a>> {
        self.pass(work)?;
        let (mut id, mut value) = (ROOT, self.value_of(ROOT, work)?);
        for (depth, token) in pointer.tokens().enumerate() {
            id = self.query.child(id, token).ok_or_else(not_asked)?;
            if self.node(id)?.1.sighting.value.is_empty() || value.kind == b'[' && !indexes {
                return Ok(Reach::Short(value, depth));
            }
            value = self.value_of(id, work)?;
        }
        if whole && id != ROOT && !self.is_valid(id, work)? {
            return Err(self.invalid(work));
        }
        Ok(Reach::Found(value))
    }

    /// Whether the query has the leading filter of this path.
    pub(super) fn shares(&self, path: &Path) -> bool {
        path.leading_filter()
            .is_some_and(|(list, filter)| self.query.filter(list, filter).is_some())
    }

    /// For such a path: the opening bracket of its list, and the items that pass its filter. `None` if
    /// there is no such list, or it is empty.
    pub(super) fn passing(&self, path: &Path, work: &Work) -> Result<Option<(u8, &Passing)>> {
        let (list, filter) = path.leading_filter().ok_or_else(not_asked)?;
        let (node, place) = self.query.filter(list, filter).ok_or_else(not_asked)?;
        let Some(list) = self.reach(list, false, false, work)?.found() else { return Ok(None) };
        let (own, Finding { passing, .. }) = self.node(node)?;
        if passing.get().is_none() && matches!(list.kind, b'{' | b'[') {
            let (lookup, inner) = (self.lookup(work), list.span.start + usize::from(node != ROOT));
            let progress =
                lookup.scanner().enter(list.kind, inner).ok_or_else(|| self.invalid(work))?;
            if let Progress::Before(first) = progress {
                passing.get_or_init(|| shared::sift(&self.query, own, list.kind, first, lookup).0);
            }
        }
        Ok(passing.get().and_then(|all| all.get(place)).map(|passing| (list.kind, passing)))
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
    fn is_valid(&self, id: NodeId, work: &Work) -> Result<bool> {
        let (node, Finding { sighting, valid, .. }) = self.node(id)?;
        if let Some(&known) = valid.get() {
            return Ok(known);
        }
        let (body, span) = (self.document.body, &sighting.value);
        let (mut inner_valid, mut lists) = (true, Vec::new());
        for &child in &node.children {
            let inner = &self.node(child)?.1.sighting.value;
            if let [b'{' | b'[', ..] = slice(body, inner.clone())? {
                inner_valid = inner_valid && self.is_valid(child, work)?;
                lists.push(inner.clone());
            }
        }
        let own_valid = match lists.is_empty() {
            true => is_json(slice(body, span.clone())?, work)?,
            false => inner_valid && is_json(&without(body, span.clone(), lists, work)?, work)?,
        };
        Ok(*valid.get_or_init(|| own_valid))
    }

    fn value_of(&self, id: NodeId, work: &Work) -> Result<Value<'a>> {
        let (_, Finding { sighting, repeated, .. }) = self.node(id)?;
        if let Some(at) = sighting.repeated_at {
            return Err(remembered(repeated, || self.repeated(at, work)));
        }
        if sighting.malformed {
            return Err(self.invalid(work));
        }
        let text = slice(self.document.body, sighting.value.clone())?;
        let kind = if id == ROOT { self.document.opener() } else { text.first().copied() };
        let span = sighting.value.clone();
        Ok(Value { node: Some(id), kind: kind.unwrap_or(b' '), span, text, start: sighting.start })
    }

    fn node(&self, id: NodeId) -> Result<(&Node, &Finding)> {
        let finding = self.findings.get().and_then(|findings| findings.get(id));
        self.query.nodes.get(id).zip(finding).ok_or_else(not_asked)
    }

    /// Makes the pass for all the pointers, unless that has been done. Whoever asks first pays.
    fn pass(&self, work: &Work) -> Result<()> {
        if self.findings.get().is_some() {
            return Ok(());
        }
        work.require(self.document.size())?;
        let (sightings, sifted) = pass::sightings(self.level, &self.query, self.document, work);
        if work.is_exhausted() {
            return Err(work.exceeded());
        }
        let finding = |sighting| {
            let (valid, decoded, repeated, passing) = Default::default();
            Finding { sighting, valid, decoded, repeated, passing }
        };
        let mut findings: Vec<_> = sightings.into_iter().map(finding).collect();
        for (node, passing) in sifted {
            findings.get_mut(node).ok_or_else(not_asked)?.passing = passing.into();
        }
        self.findings.get_or_init(|| findings);
        Ok(())
    }

    pub(super) fn repeated(&self, at: usize, work: &Work) -> Error {
        // Telling the line takes a pass up to there.
        let position = work.spend(at).map(|()| self.document.position(at));
        position.map_or_else(|error| error, |at| Error::json(self.subject, Fault::Duplicate(at)))
    }

    pub(super) fn invalid(&self, work: &Work) -> Error {
        if work.is_exhausted() {
            return work.exceeded();
        }
        remembered(&self.invalid, || self.document.describe_fault(self.subject, work))
    }
}

/// A lack of work isn't remembered, since the next waiter to share the search has its own.
fn remembered(memory: &OnceCell<Error>, describe: impl FnOnce() -> Error) -> Error {
    match memory.get().cloned().unwrap_or_else(describe) {
        error @ Error::TooMuchWork(_) => error,
        error => memory.get_or_init(|| error).clone(),
    }
}

/// The `span` of the body, with `[]` in place of each of the `lists` in it.
fn without(
    body: &[u8],
    span: Range<usize>,
    mut lists: Vec<Range<usize>>,
    work: &Work,
) -> Result<Vec<u8>> {
    lists.sort_by_key(|list| list.start);
    let (mut pieces, mut kept_from) = (Vec::new(), span.start);
    for list in lists {
        pieces.push(slice(body, kept_from..list.start)?);
        kept_from = list.end;
    }
    pieces.push(slice(body, kept_from..span.end)?);
    work.build(pieces.iter().map(|piece| piece.len() + 2).sum())?;
    Ok(pieces.join(&b"[]"[..]))
}

#[cold]
fn not_asked() -> Error {
    Error::Internal("a pointer was read that wasn't looked for")
}
