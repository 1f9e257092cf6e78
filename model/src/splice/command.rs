//! `VSTATE.SPLICE key version length changes [PXAT unix-ms | KEEPTTL]`.
//!
//! AOF files hold this command, so its arguments are a stored format: see docs/stored-form.md.

use crate::entry::expiry::Expiry;
use crate::entry::version::Version;
use crate::error::{Error, Result, Subject};
use crate::integer;
use crate::rewrite::{Misfit, Replacement, Rewrite};
use crate::settings::{MAX_CHANGES, MAX_STRING, Settings};
use crate::splice::Splice;

/// By how much a stored entry can be longer than its payload: `"@v":`, 19 digits and a comma.
const LONGEST_FRAME: usize = 25;

const CHANGES_SYNTAX: Error = Error::Syntax("changes of the form offset,count,length:text;");

#[derive(Debug, PartialEq, Eq)]
pub struct SpliceArguments<'a> {
    pub splice: Splice<'a>,
    pub expiry: Expiry,
}

impl<'a> SpliceArguments<'a> {
    /// `args` comes after the key.
    pub fn parse<A: AsRef<[u8]>>(args: &'a [A]) -> Result<Self> {
        let [version, length, changes, options @ ..] = args else {
            return Err(Error::Arity("vstate.splice"));
        };
        let version = integer::parse(version.as_ref()).filter(|&version| version >= 0);
        let version = Version(version.ok_or(Error::Syntax("a version, in decimal digits"))?);
        let length = integer::parse(length.as_ref()).and_then(|length| length.try_into().ok());
        let length = length.ok_or(Error::Syntax("the stored length, in decimal digits"))?;
        let is = |word: &A, keyword: &[u8]| word.as_ref().eq_ignore_ascii_case(keyword);
        let expiry = match options {
            [] => Expiry::Clear,
            [keyword] if is(keyword, b"KEEPTTL") => Expiry::Keep,
            [keyword, deadline] if is(keyword, b"PXAT") => Expiry::parse(deadline.as_ref(), 1, 0)?,
            _ => return Err(Error::Syntax("PXAT and a time, or KEEPTTL, or no more arguments")),
        };
        let splice = Splice::decode(version, length, changes.as_ref())?;
        if splice.rewrite.new_len().max(length) > MAX_STRING {
            return Err(Error::SpliceTooLong);
        }
        Ok(Self { splice, expiry })
    }

    /// For a client's command. One from a primary or an AOF is made whatever this server's limit.
    pub fn check_size(&self, settings: &Settings) -> Result<()> {
        Subject::Result
            .check_size(self.splice.rewrite.new_len().saturating_sub(LONGEST_FRAME), settings)
    }
}

impl<'a> Splice<'a> {
    /// Whether `VSTATE.SPLICE` can carry these changes, in fewer bytes than `SET`.
    pub fn is_shorter_than_set(&self) -> bool {
        // Both have the same key and the same options. An argument is `$length\r\nbytes\r\n`.
        let argument = |len: usize| digits(len) + len + 5;
        let version_len = digits(usize::try_from(self.old_version.0).unwrap_or(usize::MAX));
        let lens = [
            "VSTATE.SPLICE".len(),
            version_len,
            digits(self.rewrite.old_len()),
            self.rewrite.encoded_len(),
        ];
        self.rewrite.replacements().len() <= MAX_CHANGES
            && self.rewrite.new_len().max(self.rewrite.old_len()) <= MAX_STRING
            && lens.map(argument).iter().sum::<usize>()
                < argument(3) + argument(self.rewrite.new_len())
    }

    pub(crate) fn decode(version: Version, old_len: usize, mut rest: &'a [u8]) -> Result<Self> {
        let mut rewrite = Rewrite::new(old_len);
        while !rest.is_empty() {
            if rewrite.replacements().len() == MAX_CHANGES {
                return Err(Error::TooManyChanges);
            }
            let mut number = |mark: u8| {
                let (number, after) = integer::leading(rest)?;
                rest = after.strip_prefix(&[mark])?;
                usize::try_from(number).ok()
            };
            let (Some(offset), Some(count), Some(len)) = (number(b','), number(b','), number(b':'))
            else {
                return Err(CHANGES_SYNTAX);
            };
            let Some((text, [b';', after @ ..])) = rest.split_at_checked(len) else {
                return Err(CHANGES_SYNTAX);
            };
            rewrite.replace(offset..offset.saturating_add(count), text).map_err(|misfit| {
                match misfit {
                    Misfit::OutOfBounds => Error::SpliceOutOfBounds,
                    Misfit::Overlap => Error::SpliceOverlap,
                }
            })?;
            rest = after;
        }
        Ok(Self { old_version: version, rewrite })
    }
}

impl Rewrite<'_> {
    /// The argument `changes`.
    pub fn encode(&self) -> Vec<u8> {
        let mut encoded = Vec::with_capacity(self.encoded_len());
        for Replacement { range, text } in self.replacements() {
            for (number, mark) in [(range.start, b','), (range.len(), b','), (text.len(), b':')] {
                // For so few bytes, a loop is quicker than `memcpy`.
                itoa::Buffer::new().format(number).bytes().for_each(|digit| encoded.push(digit));
                encoded.push(mark);
            }
            encoded.extend_from_slice(text);
            encoded.push(b';');
        }
        encoded
    }

    pub(super) fn encoded_len(&self) -> usize {
        let one = |Replacement { range, text }: &Replacement<'_>| {
            digits(range.start) + digits(range.len()) + digits(text.len()) + text.len() + 4
        };
        self.replacements().iter().map(one).sum()
    }
}

fn digits(number: usize) -> usize {
    integer::digits(number as u64)
}
