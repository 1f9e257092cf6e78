//! Canonical decimals: one spelling per number, so that text and value comparisons agree.

/// The digits of `i64::MAX`. Any run this long fits a `u64`.
const MAX_DIGITS: usize = 19;

/// Splits a canonical number off the front. Reads 20 bytes at most, however long the run is.
pub fn leading(text: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0u64;
    let mut rest = text;
    // Every call parses two versions, so their first 16 digits go eight at a time.
    for _ in 0..2 {
        if let Some((chunk, tail)) = rest.split_first_chunk()
            && let Some(number) = eight_digits(*chunk)
        {
            (value, rest) = (value * 100_000_000 + number, tail);
        }
    }
    for _ in text.len() - rest.len()..MAX_DIGITS {
        let [digit @ b'0'..=b'9', tail @ ..] = rest else {
            break;
        };
        value = value * 10 + u64::from(digit - b'0');
        rest = tail;
    }
    let digits = text.len() - rest.len();
    let canonical = digits == 1 || (digits > 1 && !text.starts_with(b"0"));
    (canonical && !rest.first().is_some_and(u8::is_ascii_digit)).then_some((value, rest))
}

fn eight_digits(chunk: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 0xFF;
    let digits = u64::from_le_bytes(chunk) ^ (EACH_BYTE * 0x30);
    // A byte above 9 has its top bit set, or gets it from the addition.
    if (digits | digits.wrapping_add(EACH_BYTE * 0x76)) & (EACH_BYTE * 0x80) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some((fours & 0xFFFF) * 10_000 + (fours >> 32))
}

/// A whole argument as a signed number.
pub fn parse(text: &[u8]) -> Option<i64> {
    match text.strip_prefix(b"-") {
        Some(digits) => match leading(digits)? {
            (value @ 1.., []) => 0i64.checked_sub_unsigned(value),
            _ => None,
        },
        None => match leading(text)? {
            (value, []) => i64::try_from(value).ok(),
            _ => None,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_range_ends_where_64_bits_do() {
        assert_eq!(parse(b"9223372036854775807"), Some(i64::MAX));
        assert_eq!(parse(b"9223372036854775808"), None);
        assert_eq!(parse(b"-9223372036854775808"), Some(i64::MIN));
        assert_eq!(parse(b"-9223372036854775809"), None);
        assert_eq!(parse(b"18446744073709551621"), None);
    }

    #[test]
    fn no_other_byte_passes_for_a_digit_in_any_place() {
        for (place, byte) in (1..19).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let mut text = *b"1999999999999999999";
            text[place] = byte;
            assert_eq!(parse(&text), str::from_utf8(&text).ok().and_then(|text| text.parse().ok()));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_spelling_that_prints_back_is_accepted(text in "[-+ ]?0?[0-9]{0,21}[.e]?") {
            let expected = text.parse::<i64>().ok().filter(|n| n.to_string() == text);
            prop_assert_eq!(parse(text.as_bytes()), expected);
        }
    }
}
