//! JSON's lexical rules, over bytes.

use crate::error::{Error, Fault, Position, Result, Subject};
use crate::work::{Work, price};
use serde::de::IgnoredAny;
use std::borrow::Cow;
use std::slice::SliceIndex;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// JSON's whitespace, which unlike ASCII's has no form feed.
pub fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub fn trim_start(mut text: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = text
        && is_space(first)
    {
        text = rest;
    }
    text
}

pub fn trim_end(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., last] = text
        && is_space(last)
    {
        text = rest;
    }
    text
}

/// The offset of the first byte from `at` on that isn't whitespace, and that byte.
pub fn next_token(text: &[u8], at: usize) -> Option<(usize, u8)> {
    let rest = trim_start(text.get(at..)?);
    Some((text.len() - rest.len(), *rest.first()?))
}

/// The end of the string that `at` is in.
pub fn string_end(text: &[u8], at: usize) -> Option<usize> {
    string_end_counting(text, at, &mut 0)
}

/// The same, which adds to `escapes` the number that it has passed.
#[inline]
pub fn string_end_counting(text: &[u8], mut at: usize, escapes: &mut usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        if text.get(at) == Some(&b'"') {
            return Some(at + 1);
        }
        (at, *escapes) = (at + 2, *escapes + 1);
    }
}

/// A range that vstate worked out itself. One that doesn't fit is a bug, which must not end up as
/// damaged JSON in a key.
pub fn slice(text: &[u8], range: impl SliceIndex<[u8], Output = [u8]>) -> Result<&[u8]> {
    text.get(range).ok_or(Error::Internal("a range lies outside its text"))
}

/// Whitespace after the last mark stays, so that line numbers are those of the caller's editor.
pub fn without_bom(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = trim_start(text).strip_prefix(BOM) {
        text = rest;
    }
    text
}

pub fn looks_wide(text: &[u8]) -> bool {
    matches!(
        trim_start(text),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, b'{', ..] | [b'{', 0, .., 0]
    )
}

/// Why `text` isn't one JSON value, if it isn't. Depth costs no stack here.
pub fn fault(text: &[u8], work: &Work) -> Result<Option<Fault>> {
    work.spend(price::PARSER + price::PARSED_BYTE * text.len()).map(|()| unpaid_fault(text))
}

/// The same for a text that is paid for in another way.
pub fn unpaid_fault(text: &[u8]) -> Option<Fault> {
    if looks_wide(text) {
        return Some(Fault::WideEncoding);
    }
    match str::from_utf8(text) {
        Ok(text) => {
            serde_json::from_str::<IgnoredAny>(text).err().map(|e| Fault::Invalid(e.to_string()))
        }
        Err(error) => Some(Fault::Utf8(Position::after(text.split_at(error.valid_up_to()).0, b""))),
    }
}

pub fn validate(text: &[u8], subject: Subject, work: &Work) -> Result<()> {
    fault(text, work)?.map_or(Ok(()), |fault| Err(Error::json(subject, fault)))
}

/// What stands between the quotes of a string.
pub fn unquoted(quoted: &[u8]) -> &[u8] {
    if let [_, inner @ .., _] = quoted { inner } else { quoted }
}

/// Resolves the escapes of a string that is given with its quotes. The result is bytes because
/// JSON allows lone surrogates, and sorts by code point. `None` for a bad escape.
pub fn decode_string(quoted: &[u8]) -> Option<Cow<'_, [u8]>> {
    match quoted {
        [_, plain @ .., _] if !plain.contains(&b'\\') => Some(Cow::Borrowed(plain)),
        _ => Some(serde_json::from_slice::<serde_bytes::ByteBuf>(quoted).ok()?.into_vec().into()),
    }
}

/// The number of members at all levels, or `None` if objects and arrays nest more than
/// `max_depth` levels.
pub fn count_members(text: &[u8], max_depth: usize) -> Option<usize> {
    let mut bytes = text.iter();
    let (mut members, mut depth, mut in_string) = (0, 0usize, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            _ if in_string => {}
            b':' => members += 1,
            b'{' | b'[' if depth == max_depth => return None,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Some(members)
}
