//! JSON numbers as exact decimals.

use crate::integer;
use crate::settings::MAX_DIGITS;
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use std::borrow::Cow;
use std::cmp::Ordering;

/// Has at most [`MAX_DIGITS`] on either side of the point, which bounds all work on it.
#[derive(Clone, Debug)]
pub enum Decimal {
    Small(i64),
    /// Its scale is the number of decimals that it has when written out, or negative.
    Big(Box<BigDecimal>),
}

impl Decimal {
    /// `text` is a valid JSON number. `None` if it has too many digits.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if let Some(small) = integer::parse(text) {
            return Some(Self::Small(small));
        }
        let (mantissa, exponent) = split_once(text, |byte| matches!(byte, b'e' | b'E'));
        let (whole, fraction) = split_once(mantissa, |&byte| byte == b'.');
        let scale = i64::try_from(fraction.len()).ok()?.saturating_sub(saturating(exponent));
        // `take` keeps a number of a million digits from being copied.
        let digits = whole.iter().chain(fraction).skip_while(|byte| matches!(byte, b'-' | b'0'));
        let digits: Vec<u8> = digits.take(2 * MAX_DIGITS + 1).copied().collect();
        let scale = if digits.is_empty() { scale.max(0) } else { scale };
        let before_point = i64::try_from(digits.len()).ok()?.saturating_sub(scale);
        if before_point.max(scale) > MAX_DIGITS as i64 {
            return None;
        }
        let size = if digits.is_empty() { BigInt::ZERO } else { BigInt::parse_bytes(&digits, 10)? };
        let signed = if text.starts_with(b"-") { -size } else { size };
        Some(Self::Big(Box::new(BigDecimal::new(signed, scale))))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Small(a), Self::Small(b)) => a.cmp(b),
            _ => self.big().cmp(&other.big()),
        }
    }

    /// The sum, written with no exponent and as many decimals as the term that has more. `None` if
    /// it has too many digits.
    pub fn sum_text(&self, other: &Self) -> Option<Vec<u8>> {
        if let (Self::Small(a), Self::Small(b)) = (self, other)
            && let Some(sum) = a.checked_add(*b)
        {
            return Some(itoa::Buffer::new().format(sum).into());
        }
        let (a, b) = (self.big(), other.big());
        let decimals = a.fractional_digit_count().max(b.fractional_digit_count()).max(0);
        let sum = (&*a + &*b).with_scale(decimals).to_plain_string().into_bytes();
        Self::parse(&sum).map(|_| sum)
    }

    fn big(&self) -> Cow<'_, BigDecimal> {
        match self {
            Self::Small(small) => Cow::Owned(BigDecimal::from(*small)),
            Self::Big(big) => Cow::Borrowed(big),
        }
    }
}

/// The second part is empty if there is no such byte.
fn split_once(text: &[u8], at: impl FnMut(&u8) -> bool) -> (&[u8], &[u8]) {
    let mut parts = text.splitn(2, at);
    (parts.next().unwrap_or(text), parts.next().unwrap_or(&[]))
}

/// An exponent, which may have any number of digits.
fn saturating(exponent: &[u8]) -> i64 {
    let digits = exponent.iter().filter(|byte| byte.is_ascii_digit());
    let size = digits
        .fold(0i64, |size, digit| size.saturating_mul(10).saturating_add((digit - b'0').into()));
    if exponent.starts_with(b"-") { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn number(text: &str) -> Decimal {
        Decimal::parse(text.as_bytes()).unwrap()
    }

    fn sum(a: &str, b: &str) -> Option<String> {
        number(a).sum_text(&number(b)).map(|sum| String::from_utf8(sum).unwrap())
    }

    #[test]
    fn sums_are_exact_and_keep_their_decimals() {
        for (a, b, expected) in [
            ("0.1", "0.2", "0.3"),
            ("1.50", "1", "2.50"),
            ("-1.5", "1.50", "0.00"),
            ("-0", "-0.0", "0.0"),
            ("0", "1e2", "100"),
            ("1.50e1", "0", "15.0"),
            ("1e-7", "0", "0.0000001"),
            ("0e5", "0E+9", "0"),
            ("-0.25", "0", "-0.25"),
            ("9223372036854775807", "1", "9223372036854775808"),
            ("-9223372036854775808", "-1", "-9223372036854775809"),
        ] {
            assert_eq!(sum(a, b).unwrap(), expected, "{a} + {b}");
        }
    }

    #[test]
    fn numbers_compare_by_value() {
        let rising = ["-1e399", "-2", "-1e-400", "0", "9007199254740992", "9007199254740993.0"];
        assert!(rising.map(number).is_sorted_by(|a, b| a.compare(b).is_lt()));
        for one in ["1.0", "1e0", "10E-1", "0.001e+3"] {
            assert!(number(one).compare(&number("1")).is_eq());
        }
        assert!(number("-0").compare(&number("0.0")).is_eq());
    }

    #[test]
    fn the_limit_is_on_the_digits_written_out() {
        let (nines, zeros) = ("9".repeat(400), "0".repeat(5000));
        let longest = format!("-{nines}.{nines}");
        for fits in ["1e399", "1e-400", "0e999", &longest, &format!("0.{zeros}1e5001")] {
            assert!(Decimal::parse(fits.as_bytes()).is_some(), "{fits}");
        }
        let endless = format!("1e{nines}");
        for past in ["1e400", "1e-401", "0e-401", &endless, &format!("1.{zeros}")] {
            assert!(Decimal::parse(past.as_bytes()).is_none(), "{past}");
        }
        assert_eq!(sum(&nines, "0"), Some(nines.clone()));
        assert_eq!(sum(&nines, "1"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn hundredths_add_and_compare_as_integers_do(a: i64, b: i64) {
            let text = |n: i128| {
                format!("{}{}.{:02}", if n < 0 { "-" } else { "" }, n.abs() / 100, n.abs() % 100)
            };
            let (first, second) = (text(a.into()), format!("{b}e-2"));
            prop_assert_eq!(sum(&first, &second).unwrap(), text(i128::from(a) + i128::from(b)));
            prop_assert_eq!(number(&first).compare(&number(&second)), a.cmp(&b));
        }
    }
}
