//! A search of one document for the pointers of a query. Nothing is worked out twice, however many
//! conditions and waiters ask.

use super::pass::{self, Sighting};
use super::query::{Node, NodeId, Query, ROOT};
use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::pointer::Pointer;
use crate::json::rewrite::Rewrite;
use crate::json::scalar::Scalar;
use crate::json::text::{self, slice};
use fearless_simd::Level;
use std::borrow::Cow;
use std::cell::OnceCell;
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
}

struct Finding {
    sighting: Sighting,
    valid: OnceCell<bool>,
    /// `None` for a list, and for a string that can be compared where it is stored.
    decoded: OnceCell<Option<Scalar<'static>>>,
    repeated: OnceCell<Error>,
}

/// A value in the document.
#[derive(Clone, Debug)]
pub struct Value<'a> {
    node: NodeId,
    /// Its first byte, which tells its type.
    pub kind: u8,
    /// For the root, without its opening bracket.
    pub span: Range<usize>,
    pub text: &'a [u8],
    /// Where its name begins, or for an element the value.
    pub start: usize,
}

/// How far a pointer leads.
pub enum Reach<'a> {
    Found {
        value: Value<'a>,
        parent: Value<'a>,
    },
    /// The last value on the way, and how many tokens lead to it.
    Short(Value<'a>, usize),
}

impl<'a> Search<'a> {
    /// `subject` is what errors call the document.
    pub fn new(query: impl Into<Rc<Query>>, document: Document<'a>, subject: Subject) -> Self {
        let (findings, invalid) = Default::default();
        Self { query: query.into(), document, subject, level: Level::new(), findings, invalid }
    }

    pub fn document(&self) -> Document<'a> {
        self.document
    }

    /// The well-formed value that `pointer` names, if there is one.
    pub fn value(&self, pointer: &Pointer) -> Result<Option<Value<'a>>> {
        Ok(match self.reach(pointer, true)? {
            Reach::Found { value, .. } => Some(value),
            Reach::Short(..) => None,
        })
    }

    /// Follows a pointer of the query. With `whole`, all of a value that is found is checked.
    pub fn reach(&self, pointer: &Pointer, whole: bool) -> Result<Reach<'a>> {
        let mut value = self.value_of(ROOT)?;
        let mut parent = value.clone();
        for (depth, token) in pointer.tokens().enumerate() {
            let id = self.query.child(value.node, token).ok_or(NOT_ASKED)?;
            let (_, finding) = self.node(id)?;
            if finding.sighting.value.is_empty() {
                return Ok(Reach::Short(value, depth));
            }
            parent = std::mem::replace(&mut value, self.value_of(id)?);
        }
        if whole && value.node != ROOT && !self.is_valid(value.node)? {
            return Err(self.invalid());
        }
        Ok(Reach::Found { value, parent })
    }

    /// `None` for an object or an array.
    pub fn scalar(&self, value: &Value<'a>) -> Result<Option<Cow<'_, Scalar<'_>>>> {
        let decoded =
            self.node(value.node)?.1.decoded.get_or_init(|| match Scalar::of(value.text) {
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
        let (mut inner_valid, mut outline) = (true, Rewrite::default());
        for &child in &node.children {
            let inner = &self.node(child)?.1.sighting.value;
            if let [b'{' | b'[', ..] = slice(body, inner.clone())? {
                inner_valid = inner_valid && self.is_valid(child)?;
                outline.replace(inner.start - span.start..inner.end - span.start, b"[]");
            }
        }
        let text = slice(body, span.clone())?;
        let own_valid = match outline.is_empty() {
            true => is_json(text),
            false => inner_valid && is_json(&outline.pieces(text)?.concat()),
        };
        Ok(*valid.get_or_init(|| own_valid))
    }

    fn value_of(&self, id: NodeId) -> Result<Value<'a>> {
        let (_, Finding { sighting, repeated, .. }) = self.node(id)?;
        if let Some(at) = sighting.repeated_at {
            let error = || Error::json(self.subject, Fault::Duplicate(self.document.position(at)));
            return Err(repeated.get_or_init(error).clone());
        }
        if sighting.malformed {
            return Err(self.invalid());
        }
        let text = slice(self.document.body, sighting.value.clone())?;
        let kind = if id == ROOT { self.document.opener() } else { text.first().copied() };
        let span = sighting.value.clone();
        Ok(Value { node: id, kind: kind.unwrap_or(b' '), span, text, start: sighting.start })
    }

    fn node(&self, id: NodeId) -> Result<(&Node, &Finding)> {
        let findings = self.findings.get_or_init(|| self.pass());
        self.query.nodes.get(id).zip(findings.get(id)).ok_or(NOT_ASKED)
    }

    fn pass(&self) -> Vec<Finding> {
        let finding = |sighting| {
            let (valid, decoded, repeated) = Default::default();
            Finding { sighting, valid, decoded, repeated }
        };
        pass::sightings(self.level, &self.query, self.document).into_iter().map(finding).collect()
    }

    fn invalid(&self) -> Error {
        self.invalid.get_or_init(|| self.document.describe_fault(self.subject)).clone()
    }
}

/// Most values that conditions test are integers, which are quicker to check without a parser.
fn is_json(value: &[u8]) -> bool {
    matches!(value, [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit))
        || text::fault(value).is_none()
}

const NOT_ASKED: Error = Error::Internal("a pointer was read that wasn't looked for");
