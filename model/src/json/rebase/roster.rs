//! Lines up the members of several objects by name.

use super::excerpt::{Excerpt, LOST};
use super::lineup::Lineup;
use crate::error::Result;
use crate::work::rebase_price as price;
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::hash::BuildHasher;

/// Up to this many names, comparing each is quicker than hashing.
const FEW: usize = 12;
const ABSENT: u32 = u32::MAX;

/// A row for each name, in the order in which the names first occur.
pub struct Roster<'s, const N: usize> {
    pub objects: [Lineup<'s>; N],
    rows: Rows<'s, N>,
    /// The first member that has the name of an earlier one in its object. The rows end there.
    pub repeat: Option<Excerpt<'s>>,
}

type Rows<'s, const N: usize> = SmallVec<[Row<'s, N>; FEW]>;

struct Row<'s, const N: usize> {
    name: Cow<'s, [u8]>,
    /// Its index in each object.
    members: [u32; N],
}

impl<'s, const N: usize> Roster<'s, N> {
    pub fn of(objects: [Lineup<'s>; N]) -> Result<Self> {
        let mut rows = Rows::new();
        let repeat = Self::fill(&objects, &mut rows)?;
        Ok(Self { objects, rows, repeat })
    }

    fn fill(objects: &[Lineup<'s>; N], rows: &mut Rows<'s, N>) -> Result<Option<Excerpt<'s>>> {
        let mut table = HashTable::new();
        for (side, object) in objects.iter().enumerate() {
            // Objects mostly have their names in one order.
            let mut guess = 0;
            for (index, member) in object.iter().enumerate() {
                let name = member.name()?;
                member.spend(price::STEP)?;
                let at = match rows.get(guess) {
                    Some(row) if row.name == name => guess,
                    _ => Self::find_or_add(rows, &mut table, name, member)?,
                };
                let place = rows.get_mut(at).and_then(|row| row.members.get_mut(side));
                if std::mem::replace(place.ok_or(LOST)?, index as u32) != ABSENT {
                    return Ok(Some(member));
                }
                guess = at + 1;
            }
        }
        Ok(None)
    }

    /// The table has the hash and the index of each row, once there are more than a few.
    fn find_or_add(
        rows: &mut Rows<'s, N>,
        table: &mut HashTable<(u32, u32)>,
        name: Cow<'s, [u8]>,
        member: Excerpt<'s>,
    ) -> Result<usize> {
        member.spend(price::NAME)?;
        let found = if rows.len() <= FEW {
            member.spend(FEW * name.len() / price::COMPARED_PER_UNIT)?;
            rows.iter().position(|row| row.name == name)
        } else {
            member.spend(price::FAR_NAME)?;
            let hash = |name: &[u8]| member.sheet.hasher.hash_one(name) as u32;
            let wide = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
            for (at, row) in rows.iter().enumerate().skip(table.len()) {
                let hash = hash(&row.name);
                table.insert_unique(wide(hash), (hash, at as u32), |&(hash, _)| wide(hash));
            }
            let has_name = |at: u32| rows.get(at as usize).is_some_and(|row| row.name == name);
            let own = hash(&name);
            let found = table.find(wide(own), |&(hash, at)| hash == own && has_name(at));
            member.spend(found.map_or(0, |_| price::FAR_NAME))?;
            found.map(|&(_, at)| at as usize)
        };
        Ok(found.unwrap_or_else(|| {
            rows.push(Row { name, members: [ABSENT; N] });
            rows.len() - 1
        }))
    }

    /// For each name, the member that each object has of it.
    pub fn rows(&self) -> impl Iterator<Item = [Option<Excerpt<'s>>; N]> {
        self.rows.iter().map(|row| {
            std::array::from_fn(|side| {
                self.objects.get(side)?.get(*row.members.get(side)? as usize)
            })
        })
    }
}

impl<'s> Roster<'s, 2> {
    /// `None` if either object repeats a name.
    pub fn of_two(one: Excerpt<'s>, other: Excerpt<'s>) -> Result<Option<Self>> {
        let roster = Self::of([Lineup::of(one)?, Lineup::of(other)?])?;
        Ok(Some(roster).filter(|roster| roster.repeat.is_none()))
    }
}
