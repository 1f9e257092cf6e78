//! Steps through JSON text and checks all of it. serde_json finds the end of each raw value.

use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::text::{next_token, slice};
use crate::work::{Work, price};
use serde::de::IgnoredAny;

/// A position in a document's body, which begins inside its root.
pub struct Reader<'a> {
    document: Document<'a>,
    text: &'a str,
    pub offset: usize,
    subject: Subject,
    pub work: &'a Work,
}

impl<'a> Reader<'a> {
    pub fn new(document: Document<'a>, subject: Subject, work: &'a Work) -> Result<Self> {
        work.spend(price::PARSED_BYTE * document.size())?;
        let text = str::from_utf8(document.body).map_err(|error| {
            Error::json(subject, Fault::Utf8(document.position(error.valid_up_to())))
        })?;
        Ok(Self { document, text, offset: 0, subject, work })
    }

    /// Moves to the next token, and gives its first byte.
    pub fn peek(&mut self) -> Option<u8> {
        let (offset, byte) = next_token(self.text.as_bytes(), self.offset)?;
        self.offset = offset;
        Some(byte)
    }

    /// Steps over the next token, if it is `mark`.
    pub fn accept(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.offset += usize::from(found);
        found
    }

    /// Steps over the next value, and gives its text. Depth costs no stack here.
    /// `RawValue` would do the same, but parses every value twice.
    pub fn value(&mut self) -> Result<&'a [u8]> {
        self.peek();
        let rest =
            self.text.get(self.offset..).ok_or(Error::Internal("a reader lost its place"))?;
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let Some(Ok(IgnoredAny)) = values.next() else {
            return Err(self.invalid());
        };
        self.offset += values.byte_offset();
        slice(rest.as_bytes(), ..values.byte_offset())
    }

    /// Steps through the rest of an object. `visit` gets each name with its quotes and its
    /// offset, and must step over the value.
    pub fn members(
        &mut self,
        mut visit: impl FnMut(&mut Self, &'a [u8], usize) -> Result<()>,
    ) -> Result<()> {
        self.list(b'}', |reader| {
            let name = reader.name()?;
            let offset = reader.offset - name.len();
            reader.expect(b':')?;
            visit(reader, name, offset)
        })
    }

    /// Steps through the rest of a list. `visit` must step over each item.
    pub fn list(
        &mut self,
        closer: u8,
        mut visit: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut more = self.peek() != Some(closer);
        while more {
            self.work.spend(price::PATCH_VALUE)?;
            visit(self)?;
            more = self.accept(b',');
        }
        self.expect(closer)
    }

    /// Checks that only whitespace is left.
    pub fn end(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.invalid()))
    }

    pub fn duplicate(&self, offset: usize) -> Error {
        Error::json(self.subject, Fault::Duplicate(self.document.position(offset)))
    }

    fn name(&mut self) -> Result<&'a [u8]> {
        if self.peek() != Some(b'"') {
            return Err(self.invalid());
        }
        let rest = slice(self.text.as_bytes(), self.offset..)?;
        // Nearly all names are plain, and starting a parser would cost more than reading them.
        let stop = rest.iter().skip(1).position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
        match stop.and_then(|plain| rest.get(..plain + 2)) {
            Some(name @ [.., b'"']) => {
                self.offset += name.len();
                Ok(name)
            }
            _ => self.value(),
        }
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.accept(mark) { Ok(()) } else { Err(self.invalid()) }
    }

    fn invalid(&self) -> Error {
        self.document.describe_fault(self.subject, self.work)
    }
}
