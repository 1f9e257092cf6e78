//! JSON Pointers (RFC 6901).

use crate::error::{Error, Result, Subject};
use crate::settings::{MAX_DEPTH, MAX_OPERAND};
use smallvec::SmallVec;

/// Stands before each token. No UTF-8 text has this byte.
const SEPARATOR: u8 = 0xFF;

/// The tokens, with their escapes resolved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer(SmallVec<[u8; 24]>);

impl Pointer {
    pub fn parse(text: &[u8]) -> Result<Self> {
        const EXPECTED: &str = "a JSON Pointer in UTF-8 that starts with /, such as /status, with ~ only in ~0 and ~1, \
             or a JSONPath that starts with $";
        if text.len() > MAX_OPERAND {
            return Err(Error::TooLong(Subject::Pointer));
        }
        if text.is_empty() || str::from_utf8(text).is_err() {
            return Err(Error::Syntax(EXPECTED));
        }
        Self::decode(text, Subject::Pointer, EXPECTED)
    }

    /// `INTO` also takes the empty pointer, any bytes and any length, and then finds no target.
    pub fn parse_into(text: &[u8]) -> Result<Self> {
        const EXPECTED: &str =
            "a JSON Pointer after INTO, such as /count, with ~ only in ~0 and ~1";
        Self::decode(text, Subject::IntoPointer, EXPECTED)
    }

    /// Each name is valid UTF-8.
    pub fn of<'n>(names: impl Iterator<Item = &'n [u8]>) -> Self {
        let mut joined = SmallVec::new();
        for name in names {
            joined.push(SEPARATOR);
            joined.extend_from_slice(name);
        }
        Self(joined)
    }

    fn decode(text: &[u8], subject: Subject, expected: &'static str) -> Result<Self> {
        let mut decoded = SmallVec::new();
        let (mut bytes, mut tokens) = (text.iter(), 0);
        while let Some(&byte) = bytes.next() {
            tokens += usize::from(byte == b'/');
            decoded.push(match byte {
                _ if tokens == 0 => return Err(Error::Syntax(expected)),
                _ if tokens > MAX_DEPTH => return Err(Error::TooDeep(subject)),
                b'/' => SEPARATOR,
                b'~' => match bytes.next() {
                    Some(b'0') => b'~',
                    Some(b'1') => b'/',
                    _ => return Err(Error::Syntax(expected)),
                },
                // Any other byte that UTF-8 lacks matches no name either.
                SEPARATOR => SEPARATOR - 1,
                other => other,
            });
        }
        Ok(Self(decoded))
    }

    pub fn tokens(&self) -> Tokens<'_> {
        Tokens(&self.0)
    }

    /// Whether `other` names the same value, or one inside it.
    pub fn covers(&self, other: &Self) -> bool {
        self.tokens().covers(&other.tokens())
    }
}

/// The tokens of a pointer that are still to come.
#[derive(Clone, Debug)]
pub struct Tokens<'p>(&'p [u8]);

impl Tokens<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `other` begins with all of these.
    pub fn covers(&self, other: &Tokens<'_>) -> bool {
        matches!(other.0.strip_prefix(self.0), Some([] | [SEPARATOR, ..]))
    }
}

impl<'p> Iterator for Tokens<'p> {
    type Item = &'p [u8];

    fn next(&mut self) -> Option<&'p [u8]> {
        let (_separator, rest) = self.0.split_first()?;
        let token;
        (token, self.0) = rest.split_at(rest.iter().take_while(|&&byte| byte != SEPARATOR).count());
        Some(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pointer(text: &str) -> Pointer {
        Pointer::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn tokens_are_decoded_once() {
        let pointer = pointer("/a~1b//~01/é");
        let expected = ["a/b", "", "~1", "é"].map(str::as_bytes);
        assert!(pointer.tokens().eq(expected));
    }

    #[test]
    fn what_is_no_pointer_is_refused() {
        for text in [&b""[..], b"a", b"$.a", b"/~", b"/~2", b"/\xff"] {
            assert!(matches!(Pointer::parse(text), Err(Error::Syntax(_))));
        }
        assert_eq!(Pointer::parse_into(b"/a\xffb").unwrap().tokens().count(), 1);
    }

    #[test]
    fn a_pointer_covers_itself_and_what_lies_inside() {
        assert!(pointer("/a").covers(&pointer("/a")) && pointer("/a").covers(&pointer("/a/")));
        for other in ["/ab", "/a~1b", "/", "/b/a"] {
            assert!(!pointer("/a").covers(&pointer(other)));
        }
    }
}
