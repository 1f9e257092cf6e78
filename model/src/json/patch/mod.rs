//! JSON Merge Patch (RFC 7396): a patch, checked and indexed.

mod merge;

use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::reader::Reader;
use crate::json::text::{self, decode_string, slice};
use crate::settings::{MAX_DEPTH, Settings};
use crate::work::{Work, price};
use foldhash::fast::RandomState;
use std::borrow::Cow;
use std::hash::BuildHasher;

pub struct Patch<'a> {
    body: &'a [u8],
    /// Those of all levels, in the order of the text. A map per object would take seventy times
    /// the size of a patch that has many small ones.
    members: Vec<Member>,
    hasher: RandomState,
}

/// Offsets of 32 bits, since a patch can have a member for every five bytes.
#[derive(Clone, Copy)]
struct Member {
    name: u32,
    value: u32,
    /// For an object, the index of the first member after it. Otherwise the end of the value.
    end: u32,
}

/// The indexes of one object's members and of all that they hold.
type Level = std::ops::Range<u32>;

/// What a member of a patch does to the stored one of its name.
enum Merging<'a> {
    Remove,
    Replace(&'a [u8]),
    Enter(Level),
}

const LOST: Error = Error::Internal("a patch lacks a member that it has indexed");

impl<'a> Patch<'a> {
    pub fn parse(sent: &'a [u8], work: &Work) -> Result<Self> {
        let settings = &work.settings;
        let max_payload = settings.max_payload.min(u32::MAX as usize);
        Subject::Patch.check_size(sent.len(), &Settings { max_payload, ..*settings })?;
        let document = Document::of(sent).object(Subject::Patch)?;
        let mut reader = Reader::new(document, Subject::Patch, work)?;
        // This also bounds every recursion.
        let count = text::count_members(sent, MAX_DEPTH).ok_or(Error::TooDeep(Subject::Patch))?;
        let count = count.min(sent.len() / 4);
        // Each is indexed, hashed and sorted, and later copied into the result.
        work.spend(price::PATCH_VALUE * count + price::PARSED_BYTE * sent.len())?;
        let members = Vec::with_capacity(count);
        let mut patch = Self { body: document.body, members, hasher: RandomState::default() };
        patch.read(&mut reader, &mut Vec::new())?;
        reader.end()?;
        if patch.members_of(patch.top()).any(|index| patch.has_name(index, b"@v")) {
            return Err(Error::json(Subject::Patch, Fault::Reserved));
        }
        Ok(patch)
    }

    /// Adds the members of the object that the reader is in. `scratch` is only room to work in.
    fn read(&mut self, reader: &mut Reader<'_>, scratch: &mut Vec<u64>) -> Result<()> {
        let first = self.top().end;
        let mut count = 0;
        reader.members(|reader, _, name| {
            let index = self.members.len();
            reader.peek();
            self.members.push(Member { name: name as u32, value: reader.offset as u32, end: 0 });
            let end = if reader.accept(b'{') {
                self.read(reader, scratch).map(|()| self.members.len())?
            } else {
                reader.value().map(|_| reader.offset)?
            };
            self.members.get_mut(index).ok_or(LOST)?.end = end as u32;
            count += 1;
            Ok(())
        })?;
        if count > 1 {
            scratch.clear();
            scratch.reserve_exact(count);
            if let Some(repeat) = self.first_repeat(first..self.top().end, scratch)? {
                return Err(reader.duplicate(self.member(repeat)?.name as usize));
            }
        }
        Ok(())
    }

    /// The first member that has the name of an earlier one. It sorts hashes, since a hash table
    /// of millions of names would miss the cache on each.
    fn first_repeat(&self, level: Level, sorted: &mut Vec<u64>) -> Result<Option<u32>> {
        for index in self.members_of(level) {
            sorted.push(self.hasher.hash_one(self.name(index)?) << 32 | u64::from(index));
        }
        sorted.sort_unstable();
        let mut first = None;
        for run in sorted.chunk_by(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1) {
            let mut names = Vec::new();
            for index in run.iter().map(|&entry| entry as u32) {
                let name = self.name(index)?;
                if names.contains(&name) {
                    first = Some(first.map_or(index, |first: u32| first.min(index)));
                    break;
                }
                names.push(name);
            }
        }
        Ok(first)
    }

    fn top(&self) -> Level {
        0..self.members.len() as u32
    }

    /// The outermost members of a level.
    fn members_of(&self, level: Level) -> impl Iterator<Item = u32> {
        let mut next = level.start;
        std::iter::from_fn(move || {
            let index = Some(next).filter(|&index| index < level.end)?;
            next = self.after(index);
            Some(index)
        })
    }

    /// The index of the first member that is neither this one nor inside it.
    fn after(&self, index: u32) -> u32 {
        match self.members.get(index as usize) {
            Some(member) if self.body.get(member.value as usize) == Some(&b'{') => member.end,
            _ => index + 1,
        }
    }

    fn member(&self, index: u32) -> Result<Member> {
        self.members.get(index as usize).copied().ok_or(LOST)
    }

    /// As written, with its quotes.
    fn raw_name(&self, index: u32) -> Result<&'a [u8]> {
        self.raw_name_within(index, usize::MAX).ok_or(LOST)
    }

    fn raw_name_within(&self, index: u32, max_len: usize) -> Option<&'a [u8]> {
        let rest = self.body.get(self.members.get(index as usize)?.name as usize..)?;
        rest.get(..text::string_end(rest.get(..max_len).unwrap_or(rest), 1)?)
    }

    /// Takes time by the length of `name`, however long the member's own is.
    fn has_name(&self, index: u32, name: &[u8]) -> bool {
        let start = self.members.get(index as usize).map(|member| member.name as usize + 1);
        let written = start.and_then(|start| self.body.get(start..)).into_iter().flatten();
        for (at, byte) in written.enumerate().take_while(|(_, byte)| **byte != b'\\') {
            if *byte == b'"' || name.get(at) != Some(byte) {
                return *byte == b'"' && at == name.len();
            }
        }
        // An escape spells one byte with six.
        let own = self.raw_name_within(index, 6 * name.len() + 2).and_then(decode_string);
        own.is_some_and(|own| *own == *name)
    }

    fn name(&self, index: u32) -> Result<Cow<'a, [u8]>> {
        decode_string(self.raw_name(index)?).ok_or(LOST)
    }

    fn merging(&self, index: u32) -> Result<Merging<'a>> {
        let Member { value, end, .. } = self.member(index)?;
        Ok(match self.body.get(value as usize) {
            Some(b'{') => Merging::Enter(index + 1..end),
            Some(b'n') => Merging::Remove,
            _ => Merging::Replace(slice(self.body, value as usize..end as usize)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::buffer::Buffer;

    fn patched(stored: &str, patch: &str) -> Result<String> {
        let (work, stored) = (Work::default(), Document::of(stored.as_bytes()));
        let patch = Patch::parse(patch.as_bytes(), &work)?;
        let body = Vec::joined(patch.apply(stored, &work)?.pieces(stored.body)?);
        Ok(format!("{{{}", String::from_utf8(body).unwrap()))
    }

    fn object(members: impl Iterator<Item = (usize, &'static str)>) -> String {
        let members: Vec<_> = members.map(|(name, value)| format!(r#""{name}":{value}"#)).collect();
        format!("{{{}}}", members.join(","))
    }

    #[test]
    fn null_removes_objects_merge_and_all_else_replaces() {
        let stored = r#"{"a":1, "b":{"c":2,"d":3},"e":{"f":4}}"#;
        let patch = r#"{"g" : {"h":null},"b":{"c":null,"i":[null]},"a":null,"e":5}"#;
        assert_eq!(patched(stored, patch).unwrap(), r#"{"b":{"d":3,"i":[null]},"e":5,"g":{}}"#);
    }

    #[test]
    fn a_wide_patch_finds_its_members_in_any_order() {
        let stored = object((0..100).map(|name| (name, "1")));
        let expected = object((0..100).map(|name| (name, if name % 3 == 0 { "2" } else { "1" })));
        let changes = || (0..100).step_by(3).map(|name| (name, "2"));
        assert_eq!(patched(&stored, &object(changes())).unwrap(), expected);
        assert_eq!(patched(&stored, &object(changes().rev())).unwrap(), expected);
    }

    #[test]
    fn the_first_repeated_name_is_reported() {
        let error = patched("{}", r#"{"a":1,"b":1,"\u0062":1,"a":1}"#).unwrap_err();
        assert!(error.to_string().contains("repeats a member name at line 1 column 14"), "{error}");
        let twice = object((0..50).chain([7]).map(|name| (name, "1")));
        assert!(patched(&twice, &object((0..50).map(|name| (name, "2")))).is_err());
        assert_eq!(patched(&twice, "{}").unwrap(), twice);
    }
}
