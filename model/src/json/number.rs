//! JSON numbers as exact decimals.

use crate::error::Result;
use crate::integer;
use crate::settings::MAX_DIGITS;
use crate::work::{Work, price};
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use std::cmp::Ordering;

/// Has at most [`MAX_DIGITS`] on either side of the point, which bounds all work on it.
#[derive(Clone, Debug)]
pub enum Decimal {
    Small(i64),
    /// `digits` times ten to the power of minus `scale`. Zero has no digits, and no other number
    /// a leading 0. Only zeros follow the first `significant` digits.
    Big {
        negative: bool,
        digits: Box<[u8]>,
        significant: usize,
        scale: i64,
    },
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
        let digits: Box<[u8]> = digits.take(2 * MAX_DIGITS + 1).copied().collect();
        let scale = if digits.is_empty() { scale.max(0) } else { scale };
        let before_point = i64::try_from(digits.len()).ok()?.saturating_sub(scale);
        let (negative, significant) = (text.starts_with(b"-"), without_last_zeros(&digits).len());
        (before_point.max(scale) <= MAX_DIGITS as i64).then_some(Self::Big {
            negative,
            digits,
            significant,
            scale,
        })
    }

    /// By the digits as they stand: one wait can make half a million comparisons, and a big
    /// number's would take microseconds each.
    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Self::Small(a), Self::Small(b)) = (self, other) {
            return a.cmp(b);
        }
        let [mut room, mut other_room] = [itoa::Buffer::new(); 2];
        let ((sign, size), (other_sign, other_size)) =
            (self.parts(&mut room), other.parts(&mut other_room));
        sign.cmp(&other_sign).then_with(|| match sign {
            Ordering::Less => other_size.cmp(&size),
            Ordering::Equal => Ordering::Equal,
            Ordering::Greater => size.cmp(&other_size),
        })
    }

    /// Its value, if that is a whole number which fits, however it is written.
    pub fn whole(&self) -> Option<i64> {
        let (negative, digits, significant, scale) = match self {
            Self::Small(small) => return Some(*small),
            Self::Big { significant: 0, .. } => return Some(0),
            Self::Big { negative, digits, significant, scale } => {
                (negative, digits, significant, scale)
            }
        };
        let zeros = u32::try_from((digits.len() - significant) as i64 - scale).ok()?;
        let size = str::from_utf8(digits.get(..*significant)?).ok()?.parse::<i128>().ok()?;
        let size = size.checked_mul(10_i128.checked_pow(zeros)?)?;
        i64::try_from(if *negative { -size } else { size }).ok()
    }

    /// Its order against zero, and what sorts by its size: the place of its first digit, then its
    /// digits up to the last that isn't 0.
    fn parts<'r>(&'r self, room: &'r mut itoa::Buffer) -> (Ordering, (i64, Option<&'r [u8]>)) {
        match self {
            Self::Small(small) => {
                let digits = room.format(small.unsigned_abs()).as_bytes();
                (small.cmp(&0), (digits.len() as i64, Some(without_last_zeros(digits))))
            }
            Self::Big { negative, digits, significant, scale } => {
                let sign = if *negative { 0.cmp(significant) } else { significant.cmp(&0) };
                (sign, (digits.len() as i64 - scale, digits.get(..*significant)))
            }
        }
    }

    /// The sum, written with no exponent and as many decimals as the term that has more. `None` if
    /// it has too many digits.
    pub fn sum_text(&self, other: &Self, work: &Work) -> Result<Option<Vec<u8>>> {
        if let (Self::Small(a), Self::Small(b)) = (self, other)
            && let Some(sum) = a.checked_add(*b)
        {
            return Ok(Some(itoa::Buffer::new().format(sum).into()));
        }
        work.spend(
            price::LONG_SUM + price::SUM_DIGIT * (self.written_len() + other.written_len()),
        )?;
        Ok(self.long_sum_text(other))
    }

    /// The digits that it has without an exponent, or a few more.
    pub fn written_len(&self) -> usize {
        match self {
            Self::Small(_) => 0,
            Self::Big { digits, scale, .. } => digits.len() + scale.unsigned_abs() as usize,
        }
    }

    fn long_sum_text(&self, other: &Self) -> Option<Vec<u8>> {
        let (a, b) = (self.big()?, other.big()?);
        let decimals = a.fractional_digit_count().max(b.fractional_digit_count()).max(0);
        let sum = (a + b).with_scale(decimals).to_plain_string().into_bytes();
        Self::parse(&sum).map(|_| sum)
    }

    fn big(&self) -> Option<BigDecimal> {
        Some(match self {
            Self::Small(small) => BigDecimal::from(*small),
            Self::Big { negative, digits, scale, .. } => {
                let size =
                    if digits.is_empty() { BigInt::ZERO } else { BigInt::parse_bytes(digits, 10)? };
                BigDecimal::new(if *negative { -size } else { size }, *scale)
            }
        })
    }
}

fn without_last_zeros(mut digits: &[u8]) -> &[u8] {
    while let [rest @ .., b'0'] = digits {
        digits = rest;
    }
    digits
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
        number(a)
            .sum_text(&number(b), &Work::default())
            .unwrap()
            .map(|sum| String::from_utf8(sum).unwrap())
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
    fn a_whole_number_is_known_however_it_is_written() {
        for (text, whole) in [
            ("17.0", 17),
            ("1.7e1", 17),
            ("-1e3", -1000),
            ("-0.0", 0),
            ("1700e-2", 17),
            ("-9223372036854775808.0", i64::MIN),
        ] {
            assert_eq!(number(text).whole(), Some(whole), "{text}");
        }
        for text in ["17.5", "1e-1", "9223372036854775808", "1e399"] {
            assert_eq!(number(text).whole(), None, "{text}");
        }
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
        fn the_order_is_that_of_big_decimals(
            texts in prop::array::uniform2("-?(0|[12][01]{0,2})(\\.[01]{1,3})?([eE][-+]?[0-3])?"),
        ) {
            let [a, b] = texts.each_ref().map(|text| text.parse::<BigDecimal>().unwrap());
            prop_assert_eq!(number(&texts[0]).compare(&number(&texts[1])), a.cmp(&b));
        }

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
