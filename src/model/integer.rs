//! Canonical decimals: one spelling per number, so that text and value comparisons agree.

/// The digits of `i64::MAX`. Any run this long fits a `u64`.
const MAX_DIGITS: usize = 19;

/// Splits a canonical number off the front. Reads 20 bytes at most, however long the run is.
pub fn leading(text: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0u64;
    let mut rest = text;
    for _ in 0..MAX_DIGITS {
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

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn only_the_spelling_that_prints_back_is_accepted(text in "[-+ ]?0?[0-9]{0,21}[.e]?") {
            let expected = text.parse::<i64>().ok().filter(|n| n.to_string() == text);
            prop_assert_eq!(parse(text.as_bytes()), expected);
        }
    }
}
