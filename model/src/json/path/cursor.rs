//! The tokens of a path: names, strings, integers and numbers.

use crate::error::{Error, Result, Subject};
use crate::json::escapes::{code_point, short_escape};
use crate::json::now::Now;
use crate::json::number::Decimal;
use crate::json::text::{is_space, slice};

/// The largest index that the RFC allows.
const MAX_INDEX: i64 = (1 << 53) - 1;

/// A place in the text of a path, which is valid UTF-8.
pub struct Cursor<'t> {
    text: &'t [u8],
    pub rest: &'t [u8],
    pub now: Now,
    /// How many the path's filters have had so far.
    pub tests: usize,
    /// How many filters it is inside.
    pub filters: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], now: Now) -> Result<Self> {
        let cursor = Self { text, rest: text, now, tests: 0, filters: 0 };
        match str::from_utf8(text) {
            Ok(_) => Ok(cursor),
            Err(error) => {
                Err(Self { rest: slice(text, error.valid_up_to()..)?, ..cursor }.expected("UTF-8"))
            }
        }
    }

    /// The error for what the RFC forbids here.
    #[cold]
    pub fn expected(&self, what: &'static str) -> Error {
        Error::PathSyntax(self.position(), what)
    }

    /// The error for what the RFC allows here, and vstate leaves out.
    #[cold]
    pub fn unsupported(&self, feature: &'static str) -> Error {
        Error::PathFeature(self.position(), feature)
    }

    /// In characters, from 1.
    fn position(&self) -> u32 {
        let before = self.since(self.text).iter().filter(|&&byte| byte & 0xC0 != 0x80);
        before.count() as u32 + 1
    }

    /// What has been taken since the cursor's rest was `earlier`.
    pub fn since(&self, earlier: &'t [u8]) -> &'t [u8] {
        earlier.split_at(earlier.len().saturating_sub(self.rest.len())).0
    }

    pub fn accept(&mut self, token: &[u8]) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, fits: impl Fn(&u8) -> bool) -> &'t [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|b| fits(b)).count());
        taken
    }

    pub fn skip_spaces(&mut self) {
        self.take_while(is_space);
    }

    /// A name without quotes, as after a dot. It is empty if none comes next.
    pub fn word(&mut self) -> &'t [u8] {
        if self.rest.first().is_some_and(u8::is_ascii_digit) {
            return b"";
        }
        self.take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii())
    }

    /// A string in either kind of quotes, if one comes next.
    pub fn string(&mut self) -> Result<Option<Vec<u8>>> {
        let &[quote @ (b'\'' | b'"'), ref rest @ ..] = self.rest else { return Ok(None) };
        self.rest = rest;
        let mut string = Vec::new();
        loop {
            string.extend(self.take_while(|&byte| byte != quote && byte != b'\\' && byte >= b' '));
            match self.rest.first() {
                Some(b'\\') => string.extend(self.escape(quote)?.encode_utf8(&mut [0; 4]).bytes()),
                _ if self.accept(&[quote]) => return Ok(Some(string)),
                Some(_) => return Err(self.expected("an escape in place of a control character")),
                None => return Err(self.expected("the closing quote")),
            }
        }
    }

    /// Of the two quotes, only the string's own may be escaped.
    fn escape(&mut self, quote: u8) -> Result<char> {
        let escaped = match self.rest {
            [_, b'u', ..] => {
                code_point(self.rest).and_then(|(code, rest)| Some((char::from_u32(code)?, rest)))
            }
            [_, letter, rest @ ..] if *letter == quote => Some((quote.into(), rest)),
            [_, letter, rest @ ..] if *letter != b'"' => {
                short_escape(*letter).map(|byte| (byte.into(), rest))
            }
            _ => None,
        };
        let (character, rest) =
            escaped.ok_or_else(|| self.expected("a valid escape, and no lone surrogate"))?;
        self.rest = rest;
        Ok(character)
    }

    /// An index or a part of a slice, if one comes next.
    pub fn integer(&mut self) -> Result<Option<i64>> {
        let start = self.rest;
        self.accept(b"-");
        self.take_while(u8::is_ascii_digit);
        match self.since(start) {
            [] => Ok(None),
            digits => match crate::integer::parse(digits) {
                Some(integer) if (-MAX_INDEX..=MAX_INDEX).contains(&integer) => Ok(Some(integer)),
                _ => {
                    self.rest = start;
                    Err(self
                        .expected("an integer below 2^53 in size, with no leading zero and not -0"))
                }
            },
        }
    }

    /// A number as JSON writes it.
    pub fn number(&mut self) -> Result<Decimal> {
        let start = self.rest;
        self.accept(b"-");
        if !self.accept(b"0") {
            self.digits()?;
        }
        if self.accept(b".") {
            self.digits()?;
        }
        if self.accept(b"e") || self.accept(b"E") {
            _ = self.accept(b"-") || self.accept(b"+");
            self.digits()?;
        }
        Decimal::parse(self.since(start)).ok_or(Error::TooManyDigits(Subject::Path))
    }

    fn digits(&mut self) -> Result<()> {
        if self.take_while(u8::is_ascii_digit).is_empty() {
            Err(self.expected("a digit"))
        } else {
            Ok(())
        }
    }
}
