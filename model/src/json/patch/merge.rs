//! Applies a patch in one pass over the stored text.
//!
//! It goes through the result from start to end, and says of each part whether that is stored text or
//! new. Wherever the parts don't simply follow the stored text, that makes a replacement.

use super::{LOST, Level, Merging, Patch};
use crate::error::{Error, Result, Subject};
use crate::json::document::Document;
use crate::json::escapes;
use crate::json::reader::Reader;
use crate::json::rewriter::Rewriter;
use crate::json::text::{slice, unquoted};
use crate::rewrite::Rewrite;
use crate::work::{Work, price};
use hashbrown::HashTable;
use std::hash::BuildHasher;
use std::ops::Range;

/// Up to this many members at all depths, comparing each name is quicker than hashing.
const FEW: usize = 4;
/// Up to this many, a patch and its table stay in the caches.
const NEAR: usize = 1 << 15;

impl Patch<'_> {
    /// What the patch changes in the stored body.
    pub fn apply(&self, stored: Document<'_>, work: &Work) -> Result<Rewrite<'static>> {
        let mut reader = Reader::new(stored.object(Subject::Stored)?, Subject::Stored, work)?;
        let mut merge = Merge {
            patch: self,
            met: vec![false; self.members.len()],
            stored: stored.body,
            rewriter: Rewriter::new(stored.body, work),
            kept_to: 0,
            new_text: Vec::new(),
            needs_comma: false,
        };
        merge.object(self.top(), &mut reader)?;
        reader.end()?;
        merge.keep(stored.body.len()..stored.body.len())?;
        Ok(merge.rewriter.finish())
    }
}

struct Merge<'p> {
    patch: &'p Patch<'p>,
    /// For each member of the patch, whether the stored payload has had its name.
    met: Vec<bool>,
    stored: &'p [u8],
    rewriter: Rewriter<'p, 'static>,
    /// The end of the last stored text that the result keeps.
    kept_to: usize,
    /// What the result has after that so far.
    new_text: Vec<u8>,
    /// Whether the result's innermost object has a member already.
    needs_comma: bool,
}

impl Merge<'_> {
    /// Gives the rest of the object that `stored` is in, with the members of `level` merged in.
    fn object(&mut self, level: Level, stored: &mut Reader<'_>) -> Result<()> {
        let patch = self.patch;
        let mut names = Names { patch, guess: level.start, level: level.clone(), table: None };
        let mut room = Vec::new();
        stored.members(|stored, raw_name, offset| {
            let name = escapes::resolved(unquoted(raw_name), &mut room)
                .ok_or(Error::Internal("a valid name is invalid"))?;
            let name_span = offset..offset + raw_name.len();
            let Some(index) = names.find(name, stored.work)? else {
                let len = stored.value()?.len();
                return self.keep_member(name_span, stored.offset - len..stored.offset);
            };
            // Readers disagree on which of two equal names counts, so editing either is a guess.
            if std::mem::replace(self.met.get_mut(index as usize).ok_or(LOST)?, true) {
                return Err(stored.duplicate(offset));
            }
            match patch.merging(index)? {
                Merging::Enter(inner) if stored.accept(b'{') => {
                    self.keep_member(name_span, stored.offset - 1..stored.offset)?;
                    self.needs_comma = false;
                    self.object(inner, stored)
                }
                _ => stored.value().and_then(|_replaced| self.new_member(index)),
            }
        })?;
        self.close(level)
    }

    /// Gives the members of `level` that the stored object didn't have, and the closing brace.
    fn close(&mut self, level: Level) -> Result<()> {
        for index in self.patch.members_of(level) {
            if self.met.get(index as usize) == Some(&false) {
                self.new_member(index)?;
            }
        }
        self.new_text.push(b'}');
        self.needs_comma = true;
        Ok(())
    }

    /// Gives a member where there is no stored object to merge into.
    fn new_member(&mut self, index: u32) -> Result<()> {
        let (value, inner): (&[u8], _) = match self.patch.merging(index)? {
            Merging::Remove => return Ok(()),
            Merging::Replace(value) => (value, None),
            Merging::Enter(inner) => (b"{", Some(inner)),
        };
        self.new_text.extend(self.needs_comma.then_some(b','));
        for text in [self.patch.raw_name(index)?, b":", value] {
            self.new_text.extend_from_slice(text);
        }
        self.needs_comma = inner.is_none();
        inner.map_or(Ok(()), |inner| self.close(inner))
    }

    /// `value` may be just the start of one.
    #[inline]
    fn keep_member(&mut self, name: Range<usize>, value: Range<usize>) -> Result<()> {
        let comma = std::mem::replace(&mut self.needs_comma, true);
        // Without whitespace or a change, the member just follows the last.
        if comma
            && self.new_text.is_empty()
            && (name.start, value.start) == (self.kept_to + 1, name.end + 1)
        {
            self.kept_to = value.end;
            return Ok(());
        }
        self.new_text.extend(comma.then_some(b','));
        self.keep(name)?;
        self.new_text.push(b':');
        self.keep(value)
    }

    /// The result goes on with this stored text.
    fn keep(&mut self, span: Range<usize>) -> Result<()> {
        let passed = std::mem::replace(&mut self.kept_to, span.end)..span.start;
        if *slice(self.stored, passed.clone())? != *self.new_text {
            self.rewriter.replace(passed, std::mem::take(&mut self.new_text))?;
        }
        self.new_text.clear();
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
    fn find(&mut self, name: &[u8], work: &Work) -> Result<Option<u32>> {
        let patch = self.patch;
        let has_name = |&index: &u32| patch.has_name(index, name);
        let found = if self.level.len() <= FEW {
            patch.members_of(self.level.clone()).find(has_name)
        } else if self.level.contains(&self.guess) && has_name(&self.guess) {
            Some(self.guess)
        } else {
            let is_far = self.level.len() > NEAR;
            // Making the table takes a lookup for each of its members.
            let lookups =
                if self.table.is_none() { patch.members_of(self.level.clone()).count() } else { 1 };
            work.spend(lookups * if is_far { price::FAR_NAME } else { price::NAME })?;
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
