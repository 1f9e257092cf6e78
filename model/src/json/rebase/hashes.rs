//! Hashes of values, which ignore whitespace, escapes and the order of members. They are seeded at
//! random, so that no input can be made to collide.

use super::excerpt::Excerpt;
use super::numbers::{Digits, double, drop_last_zeros, exact};
use crate::error::Result;
use crate::settings::MAX_DEPTH;
use crate::work::rebase_price as price;
use std::hash::BuildHasher;

/// A double keeps every number that is written in this many bytes apart from all others.
pub const SHORT_NUMBER: usize = 15;
/// The digits of a timestamp, down to the millisecond.
const TIMESTAMP: usize = 17;

/// Which scalars get the same hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// Numbers count as they are written. One codec writes one number in one way.
    Written,
    /// Numbers count by their exact value.
    Exact,
    /// Numbers count by the nearest double.
    Rounded,
    /// Numbers count by the nearest float, and strings without their case and punctuation.
    Loose,
}

/// Hashes of the way from an element down to a value in it.
#[derive(Clone, Copy, Default)]
pub struct Trail {
    pub with_indexes: u64,
    /// The same for all elements of an inner array, which may be a set.
    pub without_indexes: u64,
}

pub fn mix(excerpt: Excerpt<'_>, one: u64, other: u64) -> u64 {
    excerpt.sheet.hasher.hash_one((one, other))
}

/// Of the text as it stands.
fn of_text(excerpt: Excerpt<'_>) -> Result<u64> {
    excerpt.spend(price::HASH + excerpt.text().len() / 4)?;
    Ok(excerpt.sheet.hasher.hash_one(excerpt.text()))
}

pub fn of_value(excerpt: Excerpt<'_>, grain: Grain) -> Result<u64> {
    let mut sum = 0u64;
    each_value(excerpt, &mut |trail, token| {
        sum = sum.wrapping_add(mix(token, trail.with_indexes, of_token(token, grain)?));
        Ok(())
    })?;
    Ok(sum)
}

/// Of an object's `"id"`, if it has one.
pub fn of_id(excerpt: Excerpt<'_>, grain: Grain) -> Result<Option<u64>> {
    excerpt.id()?.map(|id| of_value(id, grain)).transpose()
}

/// Visits a value and all the values in it. A list that lies too deep counts by its text.
pub fn each_value<'s>(
    excerpt: Excerpt<'s>,
    visit: &mut impl FnMut(Trail, Excerpt<'s>) -> Result<()>,
) -> Result<()> {
    descend(excerpt, Trail::default(), 0, visit)
}

fn descend<'s>(
    excerpt: Excerpt<'s>,
    trail: Trail,
    depth: usize,
    visit: &mut impl FnMut(Trail, Excerpt<'s>) -> Result<()>,
) -> Result<()> {
    excerpt.spend(price::HASH)?;
    visit(trail, excerpt)?;
    if !excerpt.is_list() {
        return Ok(());
    }
    if depth == MAX_DEPTH {
        let text = of_text(excerpt)?;
        return visit(Trail { with_indexes: text ^ trail.with_indexes, ..trail }, excerpt);
    }
    let (mut excerpts, mut index) = (excerpt.excerpts(), 0);
    while let Some(inner) = excerpts.step()? {
        let (step, loose_step) = match excerpt.kind() {
            b'{' => [excerpt.sheet.hasher.hash_one(inner.name()?); 2].into(),
            _ => (index + 1, 0),
        };
        let trail = Trail {
            with_indexes: mix(excerpt, trail.with_indexes, step),
            without_indexes: mix(excerpt, trail.without_indexes, loose_step),
        };
        descend(inner, trail, depth + 1, visit)?;
        index += 1;
    }
    Ok(())
}

/// Of a scalar, or of a list's type.
pub fn of_token(token: Excerpt<'_>, grain: Grain) -> Result<u64> {
    let hasher = token.sheet.hasher;
    match (token.kind(), grain) {
        (b'"', Grain::Loose) => {
            token.spend(token.text().len() * price::SLOW_BYTE)?;
            Ok(hasher.hash_one((b'"', gist(&token.string()?))))
        }
        (b'"', _) => Ok(hasher.hash_one((b'"', token.string()?))),
        (opener @ (b'{' | b'['), _) => Ok(hasher.hash_one(opener)),
        (b'-' | b'0'..=b'9', Grain::Exact) => {
            token.spend(price::HASH + token.text().len() * price::SLOW_BYTE)?;
            exact(token.text()).map_or_else(|| of_text(token), |number| Ok(hasher.hash_one(number)))
        }
        (b'-' | b'0'..=b'9', Grain::Rounded | Grain::Loose) => {
            let rounded =
                double(token)?.map(|n| if grain == Grain::Loose { (n as f32).into() } else { n });
            // Adding zero turns -0 into 0.
            Ok(hasher.hash_one(rounded.map(|number| (number + 0.0).to_bits())))
        }
        _ => of_text(token),
    }
}

/// What stays of a string when a codec respells it as a timestamp, a UUID or an enum's name.
fn gist(string: &[u8]) -> Digits {
    if string.get(..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit)) {
        let mut digits =
            string.iter().copied().filter(u8::is_ascii_digit).take(TIMESTAMP).collect();
        drop_last_zeros(&mut digits);
        return digits;
    }
    let letters = string.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    letters.map(u8::to_ascii_lowercase).collect()
}
