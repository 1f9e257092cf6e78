//! Applies a patch in one pass over the stored text. Untouched members are copied as bytes.

use super::{Change, LOST, Level, Patch};
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::json::escapes;
use crate::json::reader::Reader;
use crate::json::text::unquoted;
use crate::settings::Settings;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// Up to this many members at all depths, comparing each name is quicker than hashing.
const FEW: usize = 4;

impl Patch<'_> {
    /// The body of the result.
    pub fn apply(&self, stored: Document<'_>, settings: &Settings) -> Result<Vec<u8>> {
        let mut reader = Reader::new(stored.object(Subject::Stored)?, Subject::Stored)?;
        let out = Vec::with_capacity((stored.size() + self.body.len()).min(settings.max_payload));
        let mut merge = Merge { patch: self, settings, met: vec![false; self.members.len()], out };
        merge.object(self.top(), &mut reader)?;
        reader.end()?;
        Ok(merge.out)
    }
}

struct Merge<'p, 'a> {
    patch: &'p Patch<'a>,
    settings: &'p Settings,
    /// For each member of the patch, whether the stored payload has had its name.
    met: Vec<bool>,
    out: Vec<u8>,
}

impl Merge<'_, '_> {
    /// Writes the rest of the object that `stored` is in, with the changes of `level`.
    fn object(&mut self, level: Level, stored: &mut Reader<'_>) -> Result<()> {
        let patch = self.patch;
        let mut names = Names { patch, guess: level.start, level: level.clone(), table: None };
        let mut room = Vec::new();
        stored.members(|stored, raw_name, offset| {
            let name = escapes::resolved(unquoted(raw_name), &mut room)
                .ok_or(Error::Internal("a valid name is invalid"))?;
            let Some(index) = names.find(name)? else {
                return self.member(raw_name, stored.value()?);
            };
            // Readers disagree on which of two equal names counts, so editing either is a guess.
            if std::mem::replace(self.met.get_mut(index as usize).ok_or(LOST)?, true) {
                return Err(stored.duplicate(offset));
            }
            match patch.change(index)? {
                Change::Merge(inner) if stored.accept(b'{') => {
                    self.member(raw_name, b"{")?;
                    self.object(inner, stored)
                }
                _ => stored.value().and_then(|_replaced| self.new_member(index)),
            }
        })?;
        self.close(level)
    }

    /// Writes the members of `level` that the stored object didn't have, and the closing brace.
    fn close(&mut self, level: Level) -> Result<()> {
        for index in self.patch.members_of(level) {
            if self.met.get(index as usize) == Some(&false) {
                self.new_member(index)?;
            }
        }
        self.out.push(b'}');
        Ok(())
    }

    /// Writes a member where there is no stored object to merge into.
    fn new_member(&mut self, index: u32) -> Result<()> {
        let name = self.patch.raw_name(index)?;
        match self.patch.change(index)? {
            Change::Remove => Ok(()),
            Change::Replace(value) => self.member(name, value),
            Change::Merge(inner) => self.member(name, b"{").and_then(|()| self.close(inner)),
        }
    }

    /// `value` may be just the start of one.
    fn member(&mut self, raw_name: &[u8], value: &[u8]) -> Result<()> {
        Subject::Result.check_size(self.out.len() + raw_name.len() + value.len(), self.settings)?;
        // No JSON value ends in `{`, so that byte means the object is still empty.
        if !matches!(self.out.last(), None | Some(b'{')) {
            self.out.push(b',');
        }
        self.out.extend_from_slice(raw_name);
        self.out.push(b':');
        self.out.extend_from_slice(value);
        Ok(())
    }
}

/// Finds the members of one level of a patch by name.
struct Names<'p, 'a> {
    patch: &'p Patch<'a>,
    level: Level,
    /// The member after the last one found. A wide patch often has the stored order, and then
    /// needs no table.
    guess: u32,
    table: Option<HashTable<u32>>,
}

impl Names<'_, '_> {
    fn find(&mut self, name: &[u8]) -> Result<Option<u32>> {
        let patch = self.patch;
        let has_name = |&index: &u32| patch.has_name(index, name);
        let found = if self.level.len() <= FEW {
            patch.members_of(self.level.clone()).find(has_name)
        } else if self.level.contains(&self.guess) && has_name(&self.guess) {
            Some(self.guess)
        } else {
            self.table()?.find(patch.hasher.hash_one(name), has_name).copied()
        };
        self.guess = found.map_or(self.guess, |index| patch.after(index));
        Ok(found)
    }

    fn table(&mut self) -> Result<&HashTable<u32>> {
        let (patch, level) = (self.patch, &self.level);
        if self.table.is_none() {
            let mut table = HashTable::with_capacity(patch.members_of(level.clone()).count());
            let hash = |&index: &u32| patch.name(index).map(|name| patch.hasher.hash_one(&*name));
            for index in patch.members_of(level.clone()) {
                table.insert_unique(hash(&index)?, index, |index| hash(index).unwrap_or(0));
            }
            self.table = Some(table);
        }
        self.table.as_ref().ok_or(LOST)
    }
}
