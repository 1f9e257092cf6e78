//! JSON text in two pieces, so that the payload of a framed entry is read where it is stored.

use crate::error::{Error, Fault, Position, Result, Subject};
use crate::json::text::{self, next_token, trim_start};
use crate::work::Work;

/// Every way to spell the member name `"@v"`.
const RESERVED: [&[u8]; 4] = [br#""@v""#, br#""\u0040v""#, br#""@\u0076""#, br#""\u0040\u0076""#];
/// How much of a first member's name tells whether it is reserved.
pub const LONGEST_RESERVED: usize = RESERVED[3].len();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Document<'a> {
    /// What no search sees: whitespace, the bracket that opens the root, and any leftover frame.
    head: &'a [u8],
    opener: Option<u8>,
    /// The rest. Every offset into a document counts from here.
    pub body: &'a [u8],
}

impl<'a> Document<'a> {
    pub const EMPTY: Self = Self::after_brace(b"}");

    pub const fn after_brace(body: &'a [u8]) -> Self {
        Self { head: b"{", opener: Some(b'{'), body }
    }

    pub fn of(text: &'a [u8]) -> Self {
        let text = text::without_bom(text);
        let (head, body) = match next_token(text, 0) {
            Some((at, b'{' | b'[')) => text.split_at(at + 1),
            _ => text.split_at(0),
        };
        Self { head, opener: head.last().copied(), body }
    }

    /// The same, but a frame that an editor has reformatted is no member of the document.
    pub fn past_leftover_frame(text: &'a [u8]) -> Self {
        let (whole, text) = (Self::of(text), text::without_bom(text));
        match whole.after_leftover_frame().filter(|_| whole.opener == Some(b'{')) {
            Some(body) => Self { head: text.split_at(text.len() - body.len()).0, body, ..whole },
            None => whole,
        }
    }

    /// Fails unless the text begins like an object.
    pub fn object(self, subject: Subject) -> Result<Self> {
        let fault = match (self.opener(), self.body) {
            (Some(b'{'), [0, .., 0]) => Fault::WideEncoding,
            (Some(b'{'), _) => return Ok(self),
            (None, body) if text::looks_wide(body) => Fault::WideEncoding,
            _ => Fault::NoOpeningBrace,
        };
        Err(Error::json(subject, fault))
    }

    /// The bracket that opens the root.
    pub fn opener(self) -> Option<u8> {
        self.opener
    }

    pub fn size(self) -> usize {
        self.head.len() + self.body.len()
    }

    /// What follows the name of the first member, if that is `"@v"`.
    pub fn after_reserved_name(self) -> Option<&'a [u8]> {
        match trim_start(self.body) {
            first @ [_, b'@' | b'\\', ..] => {
                RESERVED.iter().find_map(|name| first.strip_prefix(*name))
            }
            _ => None,
        }
    }

    fn after_leftover_frame(self) -> Option<&'a [u8]> {
        let value = trim_start(trim_start(self.after_reserved_name()?).strip_prefix(b":")?);
        let (digits, rest) = value.split_at(value.iter().position(|b| !b.is_ascii_digit())?);
        match (digits, trim_start(rest)) {
            ([] | [b'0', _, ..], _) => None,
            (_, [b',', members @ ..]) => Some(members),
            (_, [b'}', ..]) => Some(rest),
            _ => None,
        }
    }

    pub fn position(self, offset: usize) -> Position {
        Position::after(self.head, self.body.split_at(offset.min(self.body.len())).0)
    }

    /// The error for text that was found to be invalid, with its line and column. If that was only
    /// because the `work` ran out, the error says so.
    #[cold]
    pub fn describe_fault(self, subject: Subject, work: &Work) -> Error {
        let whole = work.build(self.size()).map(|()| [self.head, self.body].concat());
        match whole.and_then(|whole| text::fault(&whole, work)) {
            Ok(Some(fault)) => Error::json(subject, fault),
            Ok(None) => Error::Internal("valid JSON was taken for invalid"),
            Err(too_much_work) => too_much_work,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_leftover(text: &str) -> &str {
        str::from_utf8(Document::past_leftover_frame(text.as_bytes()).body).unwrap()
    }

    #[test]
    fn a_leftover_frame_is_a_first_member_that_holds_a_whole_number() {
        assert_eq!(without_leftover(r#"{"@v": 5, "x": 1}"#), r#" "x": 1}"#);
        assert_eq!(without_leftover("\u{feff}{\r\n \"\\u0040v\" : 0\r\n}"), "\r\n}");
        assert_eq!(without_leftover(r#"{"@v": 99999999999999999999,"x":1}"#), r#""x":1}"#);
        for value in ["-5", "5.0", "5e1", "05", "\"5\"", "null", "", "5 5"] {
            let text = format!(r#"{{"@v": {value}, "x": 1}}"#);
            assert_eq!(without_leftover(&text), &text[1..]);
        }
        assert_eq!(without_leftover(r#"{"x":1,"@v":5}"#), r#""x":1,"@v":5}"#);
    }
}
