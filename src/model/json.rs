//! Walks JSON text with serde_json, without building a tree or rewriting any value.

use super::error::{Error, Fault, Position, Result, Subject};
use serde::de::{DeserializeSeed, IgnoredAny};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// JSON's whitespace, which unlike ASCII's has no form feed.
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub fn trim_start(text: &[u8]) -> &[u8] {
    let start = text.iter().position(|byte| !is_space(byte));
    start.and_then(|start| text.get(start..)).unwrap_or_default()
}

pub fn last_token_byte(text: &[u8]) -> Option<u8> {
    text.iter().rfind(|byte| !is_space(byte)).copied()
}

/// Text that opens an object, without its byte-order mark. Leading whitespace stays, so that
/// line numbers are the ones that the caller's editor shows.
pub fn object_text(mut text: &[u8], subject: Subject) -> Result<&[u8]> {
    loop {
        let start = trim_start(text);
        if let Some(rest) = start.strip_prefix(BOM) {
            text = rest;
            continue;
        }
        let fault = match start {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, b'{', ..] => Fault::WideEncoding,
            [b'{', 0, .., 0] => Fault::WideEncoding,
            [b'{', ..] => return Ok(text),
            _ => Fault::NoOpeningBrace,
        };
        return Err(Error::json(subject, fault));
    }
}

/// UTF-8 text that opens an object.
pub struct Document<'a> {
    text: &'a str,
    subject: Subject,
    /// Where a visitor found a repeated name. serde's errors can carry only text.
    duplicate: Cell<Option<usize>>,
}

impl<'a> Document<'a> {
    pub fn new(bytes: &'a [u8], subject: Subject) -> Result<Self> {
        let bytes = object_text(bytes, subject)?;
        let text = str::from_utf8(bytes).map_err(|error| {
            Error::json(subject, Fault::Utf8(Position::of(bytes, error.valid_up_to())))
        })?;
        Ok(Self { text, subject, duplicate: Cell::new(None) })
    }

    pub fn validate(&self) -> Result<()> {
        self.visit(PhantomData::<IgnoredAny>).map(drop)
    }

    /// Runs `seed` over the whole text.
    pub fn visit<S: DeserializeSeed<'a>>(&self, seed: S) -> Result<S::Value> {
        let mut parser = serde_json::Deserializer::from_str(self.text);
        let parsed = seed.deserialize(&mut parser);
        parsed.and_then(|value| parser.end().map(|()| value)).map_err(|error| {
            let fault = match self.duplicate.take() {
                Some(offset) => Fault::Duplicate(Position::of(self.text.as_bytes(), offset)),
                None => Fault::Invalid(error.to_string()),
            };
            Error::json(self.subject, fault)
        })
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// Where a value that was borrowed from this document stands in it.
    pub fn span(&self, value: &RawValue) -> Range<usize> {
        let start = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + value.get().len()
    }

    /// The text from the value of the member `name` on. serde has no look-ahead, and visiting
    /// a value to learn its type would parse big numbers, or every level once per ancestor.
    pub fn after_name(&self, name: &RawValue) -> &'a [u8] {
        let rest = self.bytes().get(self.span(name).end..).unwrap_or_default();
        trim_start(trim_start(rest).strip_prefix(b":").unwrap_or_default())
    }

    /// The error with which a visitor stops at the repeated `name`.
    pub fn duplicate<E: serde::de::Error>(&self, name: &RawValue) -> E {
        self.duplicate.set(Some(self.span(name).start));
        E::custom("duplicate")
    }

    /// Whether objects and arrays nest more than `limit` levels. The outer object is level 1.
    pub fn nests_deeper_than(&self, limit: usize) -> bool {
        let mut bytes = self.text.bytes();
        let (mut depth, mut in_string) = (0usize, false);
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => in_string = !in_string,
                b'\\' if in_string => _ = bytes.next(),
                b'{' | b'[' if !in_string && depth == limit => return true,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        false
    }
}

/// A member name with its escapes resolved. Bytes, because JSON allows lone surrogates.
pub fn decode_name<E: serde::de::Error>(name: &RawValue) -> std::result::Result<Cow<'_, [u8]>, E> {
    match name.get().as_bytes() {
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => Ok(Cow::Borrowed(plain)),
        _ => serde_json::from_str::<serde_bytes::ByteBuf>(name.get())
            .map(|decoded| Cow::Owned(decoded.into_vec()))
            .map_err(E::custom),
    }
}

/// Makes a visitor of objects, or of objects and arrays, usable as a seed.
pub struct Container<V>(pub V);

impl<'de, V: serde::de::Visitor<'de>> DeserializeSeed<'de> for Container<V> {
    type Value = V::Value;

    fn deserialize<D: serde::Deserializer<'de>>(
        self,
        parser: D,
    ) -> std::result::Result<V::Value, D::Error> {
        parser.deserialize_any(self.0)
    }
}
