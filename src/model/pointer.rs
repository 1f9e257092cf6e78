//! `INTO`: JSON Pointers (RFC 6901) to the places in a payload that take a count.

use super::error::{Error, Fault, Result, Subject};
use super::integer;
use super::json::{Container, Document, decode_name, trim_start};
use super::settings::MAX_DEPTH;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// The decoded reference tokens.
#[derive(Debug)]
pub struct Pointer(Vec<Vec<u8>>);

impl Pointer {
    pub fn parse(text: &[u8]) -> Result<Self> {
        const EXPECTED: &str =
            "a JSON Pointer after INTO, such as /count, with ~ only in ~0 and ~1";
        let mut tokens: Vec<Vec<u8>> = Vec::new();
        let mut bytes = text.iter();
        while let Some(byte) = bytes.next() {
            let decoded = match byte {
                b'/' if tokens.len() == MAX_DEPTH => return Err(Error::TooDeep(Subject::Pointer)),
                b'/' => {
                    tokens.push(Vec::new());
                    continue;
                }
                b'~' => match bytes.next() {
                    Some(b'0') => b'~',
                    Some(b'1') => b'/',
                    _ => return Err(Error::Syntax(EXPECTED)),
                },
                other => *other,
            };
            tokens.last_mut().ok_or(Error::Syntax(EXPECTED))?.push(decoded);
        }
        Ok(Self(tokens))
    }
}

/// A payload, and the spans in it that counts replace, in order. Each span has the number of
/// the step whose count it takes.
pub struct Template<'a> {
    text: &'a [u8],
    blanks: Vec<(Range<usize>, usize)>,
}

impl<'a> Template<'a> {
    /// Resolves all pointers in one pass over the payload.
    pub fn new<'p>(
        payload: &'a [u8],
        pointers: impl Iterator<Item = (&'p Pointer, usize)>,
    ) -> Result<Self> {
        let mut root = Node::default();
        let mut wanted = 0;
        for (pointer, step) in pointers {
            let node = pointer
                .0
                .iter()
                .fold(&mut root, |node, token| node.children.entry(token).or_default());
            if node.step.replace(step).is_some() {
                return Err(Error::json(Subject::Pointer, Fault::TargetTwice));
            }
            wanted += 1;
        }
        let document = Document::new(payload, Subject::Payload)?;
        let mut blanks = Vec::new();
        let text = trim_start(document.bytes());
        document.visit(Search { node: &root, text, document: &document, blanks: &mut blanks })?;
        if blanks.len() != wanted {
            return Err(Error::json(Subject::Pointer, Fault::NoTarget));
        }
        Ok(Self { text: document.bytes(), blanks })
    }

    pub fn fill(&self, count_of_step: impl Fn(usize) -> Result<i64>) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(self.text.len() + 19 * self.blanks.len());
        let mut copied = 0;
        for (span, step) in &self.blanks {
            out.extend_from_slice(self.text.get(copied..span.start).unwrap_or_default());
            out.extend_from_slice(itoa::Buffer::new().format(count_of_step(*step)?).as_bytes());
            copied = span.end;
        }
        out.extend_from_slice(self.text.get(copied..).unwrap_or_default());
        Ok(out)
    }
}

/// The pointers, merged into a tree.
#[derive(Default)]
struct Node<'p> {
    children: BTreeMap<&'p [u8], Node<'p>>,
    step: Option<usize>,
}

/// Visits the value that `node` stands for, with which `text` begins.
struct Search<'s, 'a> {
    node: &'s Node<'s>,
    text: &'a [u8],
    document: &'s Document<'a>,
    blanks: &'s mut Vec<(Range<usize>, usize)>,
}

/// Each visit gives the offset at which its value ends, from which an array finds the next one.
impl<'a> DeserializeSeed<'a> for Search<'_, 'a> {
    type Value = usize;

    fn deserialize<D: serde::Deserializer<'a>>(
        self,
        parser: D,
    ) -> std::result::Result<usize, D::Error> {
        if !self.node.children.is_empty() && matches!(self.text, [b'{' | b'[', ..]) {
            return Container(self).deserialize(parser);
        }
        let value: &RawValue = serde::Deserialize::deserialize(parser)?;
        let span = self.document.span(value);
        if let Some((digits, step)) = replaceable(value.get().as_bytes()).zip(self.node.step) {
            self.blanks.push((span.start + digits.start..span.start + digits.end, step));
        }
        Ok(span.end)
    }
}

impl<'a> Search<'_, 'a> {
    fn child<'c>(&'c mut self, node: &'c Node<'c>, text: &'a [u8]) -> Search<'c, 'a> {
        Search { node, text, document: self.document, blanks: self.blanks }
    }

    fn offset(&self, text: &[u8]) -> usize {
        self.document.bytes().len() - text.len()
    }

    /// The text after the first punctuation mark from `offset` on.
    fn after_mark(&self, offset: usize) -> &'a [u8] {
        let mark = trim_start(self.document.bytes().get(offset..).unwrap_or_default());
        mark.get(1..).unwrap_or_default()
    }
}

impl<'a> Visitor<'a> for Search<'_, 'a> {
    type Value = usize;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> std::result::Result<usize, M::Error> {
        let (children, elsewhere) = (&self.node.children, Node::default());
        let mut seen = Vec::new();
        let mut end = self.offset(self.text) + 1;
        while let Some(name) = map.next_key::<&RawValue>()? {
            let node = match children.get_key_value(&*decode_name(name)?) {
                Some((token, _)) if seen.contains(token) => {
                    return Err(self.document.duplicate(name));
                }
                Some((token, node)) => {
                    seen.push(token);
                    node
                }
                None => &elsewhere,
            };
            let text = self.document.after_name(name);
            end = map.next_value_seed(self.child(node, text))?;
        }
        Ok(self.offset(self.after_mark(end)))
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut items: S) -> std::result::Result<usize, S::Error> {
        let elsewhere = Node::default();
        let children = self.node.children.iter();
        let by_index: BTreeMap<_, _> =
            children.filter_map(|(token, node)| Some((integer::parse(token)?, node))).collect();
        let mut end = self.offset(self.text) + 1;
        let mut text = self.after_mark(end - 1);
        for index in 0.. {
            let node = by_index.get(&index).copied().unwrap_or(&elsewhere);
            let Some(item_end) = items.next_element_seed(self.child(node, trim_start(text)))?
            else {
                break;
            };
            end = item_end;
            text = self.after_mark(end);
        }
        Ok(self.offset(self.after_mark(end)))
    }
}

/// The part of a value that a count replaces: a whole number, or a string's trailing digits.
fn replaceable(value: &[u8]) -> Option<Range<usize>> {
    match value {
        [b'-' | b'0'..=b'9', ..] => Some(0..value.len()),
        [b'"', ..] => {
            // Forwards, since only that tells an escape's digits from literal ones.
            let end = value.len() - 1;
            let (mut at, mut start) = (1, 1);
            while at < end {
                let (width, digit) = match value.get(at..)? {
                    [b'\\', b'u', ..] => (6, false),
                    [b'\\', ..] => (2, false),
                    rest => (1, rest.first()?.is_ascii_digit()),
                };
                at += width;
                if !digit {
                    start = at;
                }
            }
            (start < end).then_some(start..end)
        }
        _ => None,
    }
}
