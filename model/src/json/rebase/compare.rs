//! Compares two values. Lists that lie too deep, or that repeat a name, count by their text.

use super::excerpt::Excerpt;
use super::hashes::{self, Grain};
use super::lineup::Lineup;
use super::numbers::is_rounded_from;
use super::roster::Roster;
use crate::error::Result;
use crate::settings::MAX_DEPTH;
use crate::work::rebase_price as price;
use xxhash_rust::xxh3::xxh3_64;

/// The pairs of lists that led to the last difference found, by their offsets, the outermost last.
/// The merge goes down that way next, and would otherwise compare them again at each level.
pub type Differing = Vec<(usize, usize)>;

/// Whether two values that one codec wrote are the same.
pub fn same(one: Excerpt<'_>, other: Excerpt<'_>) -> Result<bool> {
    same_noting(one, other, &mut Vec::new())
}

pub fn same_noting<'s>(
    one: Excerpt<'s>,
    other: Excerpt<'s>,
    differing: &mut Differing,
) -> Result<bool> {
    let offsets = (one.range().start, other.range().start);
    if differing.pop_if(|known| *known == offsets).is_some() {
        return Ok(false);
    }
    let mut found = Vec::new();
    let is_same = same_below(one, other, 0, &mut found)?;
    found.pop();
    differing.append(&mut found);
    Ok(is_same)
}

fn same_below<'s>(
    one: Excerpt<'s>,
    other: Excerpt<'s>,
    depth: usize,
    way: &mut Differing,
) -> Result<bool> {
    if one.has_text_of(other)? {
        return Ok(true);
    }
    if !one.is_list_like(other) || depth == MAX_DEPTH {
        return Ok(one.kind() == b'"'
            && other.kind() == b'"'
            && one.string()? == other.string()?);
    }
    let shared = one.shared_stretch(other)?;
    let (mut ones, mut others) = (one.excerpts_after(shared), other.excerpts_after(shared));
    let mut passed = shared.count;
    let is_same = loop {
        match (ones.step()?, others.step()?) {
            (Some(a), Some(b)) if a.raw_name() != b.raw_name() => {
                let Some(roster) = Roster::of_two(one, other)? else { break false };
                break all(roster.rows().skip(passed), |row| match row {
                    [Some(a), Some(b)] => same_below(a, b, depth + 1, way),
                    _ => Ok(false),
                })?;
            }
            (Some(a), Some(b)) if same_below(a, b, depth + 1, way)? => passed += 1,
            (a, b) => break a.is_none() && b.is_none(),
        }
    };
    if !is_same {
        way.push((one.range().start, other.range().start));
    }
    Ok(is_same)
}

/// Whether `base` has all that `stored` has, in whatever spelling and order.
pub fn has_all_of<'s>(base: Excerpt<'s>, stored: Excerpt<'s>, depth: usize) -> Result<bool> {
    if let Some(equal) = settled(base, stored, depth)? {
        return Ok(equal);
    }
    if base.kind() == b'{' {
        let Some(roster) = Roster::of_two(base, stored)? else { return Ok(false) };
        return all(roster.rows(), |row| match row {
            [Some(base), Some(stored)] => has_all_of(base, stored, depth + 1),
            [_, stored] => Ok(stored.is_none()),
        });
    }
    let (base, stored) = (Lineup::of(base)?, Lineup::of(stored)?);
    let as_set = |array: &Lineup<'_>| -> Result<u64> {
        let mut hashes = array.iter().map(|element| hashes::of_value(element, Grain::Exact));
        hashes.try_fold(0u64, |sum, hash| Ok(sum.wrapping_add(hash?)))
    };
    Ok(base.len() >= stored.len()
        && (all(base.iter().zip(stored.iter()), |(a, b)| has_all_of(a, b, depth + 1))?
            || as_set(&base)? == as_set(&stored)?))
}

/// Tells whether values differ only by rounding, and by members that a codec drops or adds.
#[derive(Default)]
pub struct Agreement {
    /// A bit for the hash of each name that only the base had, and that only the stored value had.
    added: u128,
    dropped: u128,
}

impl Agreement {
    /// A name that seems dropped here and added there has rather moved with its element.
    pub fn holds<'s>(
        &mut self,
        base: Excerpt<'s>,
        stored: Excerpt<'s>,
        depth: usize,
    ) -> Result<bool> {
        if base.has_text_of(stored)? || is_rounded_from(base, stored)? {
            return Ok(true);
        }
        if let Some(equal) = settled(base, stored, depth)? {
            return Ok(equal);
        }
        if base.kind() == b'[' {
            let (mut bases, mut storeds) = (base.excerpts(), stored.excerpts());
            loop {
                match (bases.step()?, storeds.step()?) {
                    (Some(a), Some(b)) if self.holds(a, b, depth + 1)? => {}
                    (a, b) => return Ok(a.is_none() && b.is_none()),
                }
            }
        }
        let Some(roster) = Roster::of_two(base, stored)? else { return Ok(false) };
        let bit = |member: Excerpt<'_>| member.name().map(|name| 1 << (xxh3_64(&name) % 128));
        all(roster.rows(), |row| {
            match row {
                [Some(base), Some(stored)] => return self.holds(base, stored, depth + 1),
                [Some(base), None] => self.added |= bit(base)?,
                [None, Some(stored)] => self.dropped |= bit(stored)?,
                [None, None] => {}
            }
            Ok(self.added & self.dropped == 0)
        })
    }
}

/// Whether `stored` is written as `base` is, with at most some more members at its end.
#[inline]
pub fn extends(stored: Excerpt<'_>, base: Excerpt<'_>) -> Result<bool> {
    let (stored_text, base_text) = (stored.text(), base.text());
    base.spend(base_text.len() / price::COMPARED_PER_UNIT)?;
    Ok(match base_text {
        [members @ .., b'}'] => {
            matches!(stored_text.strip_prefix(members), Some([b',' | b'}', ..]))
        }
        _ => stored_text == base_text,
    })
}

/// Whether two values are equal, unless it takes a look inside two lists to tell.
fn settled<'s>(one: Excerpt<'s>, other: Excerpt<'s>, depth: usize) -> Result<Option<bool>> {
    if one.has_text_of(other)? {
        return Ok(Some(true));
    }
    if one.is_list() || other.is_list() {
        return Ok((!one.is_list_like(other) || depth == MAX_DEPTH).then_some(false));
    }
    Ok(Some(hashes::of_token(one, Grain::Exact)? == hashes::of_token(other, Grain::Exact)?))
}

/// `Iterator::all` for a test that can fail.
#[inline]
pub fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}
