//! Steps through JSON text without building a tree. serde_json finds and checks each raw value.

use crate::error::{Error, Fault, Position, Result, Subject};
use serde::de::IgnoredAny;
use std::borrow::Cow;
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

/// A member's name.
pub struct Name<'a> {
    /// As written, with its quotes.
    pub raw: &'a [u8],
    /// With its escapes resolved. Bytes, because JSON allows lone surrogates.
    pub decoded: Cow<'a, [u8]>,
    offset: usize,
}

/// Resolves the escapes of a valid JSON string, given with its quotes.
pub fn decode_name(raw: &[u8]) -> Cow<'_, [u8]> {
    match raw {
        [_, plain @ .., _] if !plain.contains(&b'\\') => Cow::Borrowed(plain),
        _ => serde_json::from_slice::<serde_bytes::ByteBuf>(raw)
            .unwrap_or_default()
            .into_vec()
            .into(),
    }
}

/// A position in UTF-8 text that opens an object.
pub struct Reader<'a> {
    text: &'a str,
    offset: usize,
    subject: Subject,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], subject: Subject) -> Result<Self> {
        let bytes = object_text(bytes, subject)?;
        let text = str::from_utf8(bytes).map_err(|error| {
            Error::json(subject, Fault::Utf8(Position::of(bytes, error.valid_up_to())))
        })?;
        Ok(Self { text, offset: 0, subject })
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// Checks the whole text.
    pub fn validate(&self) -> Result<()> {
        match serde_json::from_str::<IgnoredAny>(self.text) {
            Ok(_) => Ok(()),
            Err(error) => Err(Error::json(self.subject, Fault::Invalid(error.to_string()))),
        }
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        let rest = trim_start(self.bytes().get(self.offset..)?);
        self.offset = self.text.len() - rest.len();
        rest.first().copied()
    }

    /// Steps over the next value, and gives where it stands. Depth costs no stack here.
    /// `RawValue` would do the same, but parses every value twice.
    pub fn span(&mut self) -> Result<Range<usize>> {
        self.peek();
        let start = self.offset;
        let mut values =
            serde_json::Deserializer::from_str(self.text.get(start..).unwrap_or_default())
                .into_iter();
        let Some(Ok(IgnoredAny)) = values.next() else {
            return Err(self.invalid());
        };
        self.offset += values.byte_offset();
        Ok(start..self.offset)
    }

    /// Steps over the next value, and gives its text.
    pub fn raw_value(&mut self) -> Result<&'a [u8]> {
        self.span().map(|span| self.bytes().get(span).unwrap_or_default())
    }

    /// Steps through the next object. `visit` must step over the value of each member.
    pub fn members(
        &mut self,
        mut visit: impl FnMut(&mut Self, Name<'a>) -> Result<()>,
    ) -> Result<()> {
        self.list(b'{', b'}', |reader| {
            let name = reader.name()?;
            reader.expect(b':')?;
            visit(reader, name)
        })
    }

    /// Steps through the next array. `visit` must step over each item.
    pub fn items(&mut self, visit: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.list(b'[', b']', visit)
    }

    /// Checks that only whitespace is left.
    pub fn end(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.invalid()))
    }

    pub fn duplicate(&self, name: &Name<'_>) -> Error {
        Error::json(self.subject, Fault::Duplicate(Position::of(self.bytes(), name.offset)))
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

    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut visit: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        let mut more = self.peek() != Some(close);
        while more {
            visit(self)?;
            more = self.accept(b',');
        }
        self.expect(close)
    }

    fn name(&mut self) -> Result<Name<'a>> {
        self.expect(b'"')?;
        let offset = self.offset - 1;
        let rest = self.bytes().get(self.offset..).unwrap_or_default();
        // Nearly all names are plain, and starting a parser would cost more than reading them.
        let plain = rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
        if let Some((decoded, [b'"', ..])) = rest.split_at_checked(plain) {
            self.offset += plain + 1;
            let raw = self.bytes().get(offset..self.offset).unwrap_or_default();
            return Ok(Name { raw, decoded: Cow::Borrowed(decoded), offset });
        }
        self.offset = offset;
        let raw = self.raw_value()?;
        Ok(Name { raw, decoded: decode_name(raw), offset })
    }

    fn accept(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.offset += usize::from(found);
        found
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.accept(mark) { Ok(()) } else { Err(self.invalid()) }
    }

    /// Has serde_json describe the fault, with its line and column in the whole text.
    #[cold]
    fn invalid(&self) -> Error {
        self.validate().err().unwrap_or(Error::Internal)
    }
}
