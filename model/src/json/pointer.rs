//! `INTO`: JSON Pointers (RFC 6901) to the places in a payload that take a count.

use crate::error::{Error, Fault, Result, Subject};

use crate::json::reader::Reader;
use crate::settings::MAX_DEPTH;
use std::collections::BTreeMap;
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
        let mut reader = Reader::new(payload, Subject::Payload)?;
        let mut blanks = Vec::new();
        root.search(&mut reader, &mut blanks)?;
        reader.end()?;
        if blanks.len() != wanted {
            return Err(Error::json(Subject::Pointer, Fault::NoTarget));
        }
        Ok(Self { text: reader.bytes(), blanks })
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

impl Node<'_> {
    /// Steps over the value that this node stands for, and notes the targets in it.
    fn search(
        &self,
        reader: &mut Reader<'_>,
        blanks: &mut Vec<(Range<usize>, usize)>,
    ) -> Result<()> {
        let mut descend = |child: Option<&Self>, reader: &mut Reader<'_>| match child {
            Some(child) => child.search(reader, blanks),
            None => reader.span().map(drop),
        };
        match reader.peek() {
            Some(b'{') => {
                let mut seen = Vec::new();
                reader.members(|reader, name| {
                    let found = self.children.get_key_value(&*name.decoded);
                    if found.is_some_and(|(token, _)| seen.contains(token)) {
                        return Err(reader.duplicate(&name));
                    }
                    seen.extend(found.map(|(token, _)| *token));
                    descend(found.map(|(_, child)| child), reader)
                })
            }
            Some(b'[') => {
                let mut index = 0usize;
                reader.items(|reader| {
                    let child = self.children.get(itoa::Buffer::new().format(index).as_bytes());
                    index += 1;
                    descend(child, reader)
                })
            }
            _ => {
                let span = reader.span()?;
                let digits = reader.bytes().get(span.clone()).and_then(replaceable);
                blanks.extend(
                    digits
                        .map(|digits| span.start + digits.start..span.start + digits.end)
                        .zip(self.step),
                );
                Ok(())
            }
        }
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
