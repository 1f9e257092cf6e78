//! Canonical decimals: one spelling per number, so that text and value comparisons agree.

/// The digits of `i64::MAX`. Any run this long fits a `u64`.
const MAX_DIGITS: usize = 19;

/// Splits a canonical number off the front. Reads 20 bytes at most, however long the run is.
#[inline(always)]
pub fn leading(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut rest) = (0u64, text);
    // A version has 18 digits, and every command reads one or two.
    for _ in 0..2 {
        let Some((eight, tail)) = rest.split_first_chunk() else { break };
        let Some(eight) = eight_digits(*eight) else { break };
        (value, rest) = (value * 100_000_000 + eight, tail);
    }
    for _ in text.len() - rest.len()..MAX_DIGITS {
        let [digit @ b'0'..=b'9', tail @ ..] = rest else { break };
        (value, rest) = (value * 10 + u64::from(digit - b'0'), tail);
    }
    let digits = text.len() - rest.len();
    let canonical = digits == 1 || (digits > 1 && !text.starts_with(b"0"));
    (canonical && !rest.first().is_some_and(u8::is_ascii_digit)).then_some((value, rest))
}

/// Their value, if all are digits. It adds neighbours up in pairs, then in fours, then all.
fn eight_digits(text: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(text) ^ (EACH_BYTE * u64::from(b'0'));
    if (digits | digits.wrapping_add(EACH_BYTE * 6)) & (EACH_BYTE * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours * 10_000 + (fours >> 32)) & 0xffff_ffff)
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

/// How many digits the number is spelled with.
pub fn digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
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
