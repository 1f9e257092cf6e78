//! The value of a number, exactly and as a codec rounds it.

use super::excerpt::Excerpt;
use crate::error::Result;
use crate::work::rebase_price as price;
use smallvec::SmallVec;
use std::io::Write;

/// Up to this many digits, the standard library always rounds quickly.
const QUICK_DIGITS: usize = 19;

pub type Digits = SmallVec<[u8; 32]>;

/// Whether a number is negative, its significant digits, and the power of ten of the last one.
/// `None` if that doesn't fit 64 bits.
pub fn exact(text: &[u8]) -> Option<(bool, Digits, i64)> {
    let mut halves = text.splitn(2, |byte| matches!(byte, b'e' | b'E'));
    let mantissa = halves.next()?;
    let exponent: i64 = halves.next().map_or(Some(0), |e| str::from_utf8(e).ok()?.parse().ok())?;
    let decimals = mantissa.iter().skip_while(|&&byte| byte != b'.').skip(1).count();
    let digits = mantissa.iter().copied().filter(u8::is_ascii_digit);
    let mut digits: Digits = digits.skip_while(|&digit| digit == b'0').collect();
    let zeros = drop_last_zeros(&mut digits);
    if digits.is_empty() {
        return Some((false, digits, 0));
    }
    Some((text.starts_with(b"-"), digits, exponent.checked_add(zeros as i64 - decimals as i64)?))
}

pub fn drop_last_zeros(digits: &mut Digits) -> usize {
    let zeros = digits.iter().rev().take_while(|&&digit| digit == b'0').count();
    digits.truncate(digits.len() - zeros);
    zeros
}

/// The nearest double. `None` for a value that is no number.
pub fn double(number: Excerpt<'_>) -> Result<Option<f64>> {
    let text = number.text();
    number.spend(price::HASH + 2 * text.len())?;
    if text.len() > QUICK_DIGITS {
        number.spend(price::DOUBLE + price::SLOW_BYTE * text.len())?;
        if is_near_halfway(text) != Some(false) {
            number.spend(price::HALFWAY)?;
        }
    }
    Ok(parse(text))
}

/// Whether its first digits leave open which way it rounds.
fn is_near_halfway(text: &[u8]) -> Option<bool> {
    let (_, digits, power) = exact(text)?;
    let (first, rest) = digits.split_at(digits.len().min(QUICK_DIGITS));
    let first = first.iter().fold(0, |sum, digit| 10 * sum + u64::from(digit - b'0'));
    let (power, mut room) = (power.checked_add(rest.len() as i64)?, itoa::Buffer::new());
    let mut rounded = |first: u64| {
        let mut text = Digits::from_slice(room.format(first).as_bytes());
        text.push(b'e');
        text.extend_from_slice(room.format(power).as_bytes());
        parse(&text)
    };
    Some(!rest.is_empty() && rounded(first) != rounded(first + 1))
}

/// Whether `base` is the double nearest to `stored`, in the fewest digits.
pub fn is_rounded_from(base: Excerpt<'_>, stored: Excerpt<'_>) -> Result<bool> {
    if !stored.is_number() {
        return Ok(false);
    }
    let Some(double) = double(stored)? else { return Ok(false) };
    base.spend(price::DOUBLE)?;
    let mut room = std::io::Cursor::new([0; 32]);
    let fits = write!(room, "{double}").is_ok();
    Ok(fits && room.get_ref().get(..room.position() as usize) == Some(base.text()))
}

fn parse(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}
