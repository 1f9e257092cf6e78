//! Resolves the escapes in a member name without allocating.
//!
//! Python's `json.dumps` escapes all text outside ASCII, so a document can have an escape in every
//! name, and starting serde_json for each costs ten times the rest of a pass.

/// The value of each hex digit, and for any other byte more than fits four of them.
#[expect(clippy::indexing_slicing, reason = "it is worked out while compiling")]
const HEX: [u32; 256] = {
    let (mut table, mut byte) = ([1 << 16; 256], 0);
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit;
        }
        byte += 1;
    }
    table
};

/// The last eight bytes of a name and of the opening quote before it, with escapes resolved. `None`
/// for a bad escape.
#[inline]
pub fn last_bytes(name: &[u8]) -> Option<[u8; 8]> {
    let mut last = u64::from(b'"');
    unescape(name, |bytes, len| last = last << (8 * len) | u64::from(bytes))?;
    Some(last.to_be_bytes())
}

/// `name` with its escapes resolved, in `room` if it has any. `None` for a bad escape.
pub fn resolved<'n>(name: &'n [u8], room: &'n mut Vec<u8>) -> Option<&'n [u8]> {
    if !name.contains(&b'\\') {
        return Some(name);
    }
    room.clear();
    unescape(name, |bytes, len| room.extend((0..len).rev().map(|at| (bytes >> (8 * at)) as u8)))?;
    Some(room)
}

/// Gives `take` up to four bytes at a time, as a big-endian number, and their count.
#[inline]
fn unescape(mut rest: &[u8], mut take: impl FnMut(u32, u32)) -> Option<()> {
    loop {
        rest = match rest {
            [] => return Some(()),
            [b'\\', b'u', ..] => {
                let (code, rest) = code_point(rest)?;
                let (bytes, len) = utf8(code);
                take(bytes, len);
                rest
            }
            [b'\\', rest @ ..] => {
                let (letter, rest) = rest.split_first()?;
                take(short_escape(*letter)?.into(), 1);
                rest
            }
            [plain, rest @ ..] => {
                take((*plain).into(), 1);
                rest
            }
        };
    }
}

/// What a backslash and this letter stand for.
pub fn short_escape(letter: u8) -> Option<u8> {
    Some(match letter {
        b'"' | b'\\' | b'/' => letter,
        b'b' => 0x08,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        _ => return None,
    })
}

/// Takes `\uXXXX`, or two of them that make a surrogate pair. JSON allows a lone surrogate.
#[inline]
pub fn code_point(text: &[u8]) -> Option<(u32, &[u8])> {
    let (high, rest) = code_unit(text)?;
    if let 0xD800..0xDC00 = high
        && let Some((low @ 0xDC00..0xE000, rest)) = code_unit(rest)
    {
        return Some((0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF), rest));
    }
    Some((high, rest))
}

#[inline]
fn code_unit(text: &[u8]) -> Option<(u32, &[u8])> {
    let ([b'\\', b'u', digits @ ..], rest) = text.split_first_chunk::<6>()? else { return None };
    let value = |digit: &u8| HEX.get(usize::from(*digit)).copied().unwrap_or(1 << 16);
    let unit = digits.iter().fold(0, |unit, digit| unit << 4 | value(digit));
    (unit < 1 << 16).then_some((unit, rest))
}

/// Unlike `char::encode_utf8`, this takes surrogates, and spells them as serde_json does.
#[inline]
fn utf8(code: u32) -> (u32, u32) {
    let six_bits = |index: u32| (code >> (6 * index) & 0x3F) << (8 * index);
    match code {
        ..0x80 => (code, 1),
        0x80..0x800 => (0xC080 | six_bits(1) | six_bits(0), 2),
        0x800..0x10000 => (0xE0_8080 | six_bits(2) | six_bits(1) | six_bits(0), 3),
        _ => (0xF080_8080 | six_bits(3) | six_bits(2) | six_bits(1) | six_bits(0), 4),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 4000, ..crate::seeded() })]

        #[test]
        fn escapes_resolve_as_they_do_in_serde_json(
            name in r#"(a|é|\\[\\"/bfnrtx]|\\u(00[0-9a-fA-G]{2}|[0-9a-f]{4}|[dD][8cC]3[dD]|12)){0,6}"#,
        ) {
            let expected = serde_json::from_str::<serde_bytes::ByteBuf>(&format!("\"{name}\""));
            let expected = expected.ok().map(serde_bytes::ByteBuf::into_vec);
            let mut room = Vec::new();
            prop_assert_eq!(resolved(name.as_bytes(), &mut room), expected.as_deref());
            let padded = expected.map(|name| [&[0; 8][..], b"\"", &name].concat());
            prop_assert_eq!(last_bytes(name.as_bytes()), padded.map(|name| *name.last_chunk().unwrap()));
        }
    }
}
