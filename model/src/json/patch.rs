//! JSON Merge Patch (RFC 7396) in one pass over the text. Untouched members are copied as bytes.

use crate::entry::payload::check_size;
use crate::error::{Error, Fault, Result, Subject};
use crate::json::reader::{Reader, decode_name};
use crate::settings::{MAX_DEPTH, Settings};
use std::collections::{HashMap, HashSet};

/// The members of all levels, in the order of the text. A map per object would take seventy times
/// the size of a patch that has many small ones.
pub struct Patch<'a>(Vec<Member<'a>>);

struct Member<'a> {
    raw_name: &'a [u8],
    edit: Edit<'a>,
}

enum Edit<'a> {
    Remove,
    Replace(&'a [u8]),
    /// With the number of members that follow inside it, at any depth.
    Merge(usize),
}

/// A member, and those inside it.
type Branch<'p, 'a> = (&'p Member<'a>, &'p [Member<'a>]);

impl<'a> Patch<'a> {
    pub fn parse(sent: &'a [u8], settings: &Settings) -> Result<Self> {
        check_size(sent, Subject::Patch, settings)?;
        let mut reader = Reader::new(sent, Subject::Patch)?;
        // This also bounds every recursion below.
        if reader.nests_deeper_than(MAX_DEPTH) {
            return Err(Error::TooDeep(Subject::Patch));
        }
        let mut members = Vec::new();
        read(&mut reader, &mut members)?;
        reader.end()?;
        if branches(&members).any(|(member, _)| *decode_name(member.raw_name) == *b"@v") {
            return Err(Error::json(Subject::Patch, Fault::Reserved));
        }
        Ok(Self(members))
    }

    pub fn apply(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let mut reader = Reader::new(stored, Subject::Stored)?;
        // Slack for a small patch, which would otherwise double the buffer.
        let mut out = Vec::with_capacity(stored.len() + 256);
        merge(&self.0, &mut reader, &mut out)?;
        reader.end()?;
        Ok(out)
    }
}

/// Adds the members of the reader's next object.
fn read<'a>(reader: &mut Reader<'a>, members: &mut Vec<Member<'a>>) -> Result<()> {
    // The first name stays out of the set, so that an object of one member needs none.
    let (mut first, mut names) = (None, HashSet::new());
    reader.members(|reader, name| {
        let unique = match &first {
            None => first.replace(name.decoded.clone()).is_none(),
            Some(first) => *first != name.decoded && names.insert(name.decoded.clone()),
        };
        if !unique {
            return Err(reader.duplicate(&name));
        }
        let index = members.len();
        members.push(Member { raw_name: name.raw, edit: Edit::Remove });
        let edit = match reader.peek() {
            Some(b'{') => read(reader, members).map(|()| Edit::Merge(members.len() - index - 1))?,
            Some(b'n') => reader.span().map(|_null| Edit::Remove)?,
            _ => Edit::Replace(reader.raw_value()?),
        };
        members.get_mut(index).ok_or(Error::Internal)?.edit = edit;
        Ok(())
    })
}

/// The outermost of these members.
fn branches<'p, 'a>(mut members: &'p [Member<'a>]) -> impl Iterator<Item = Branch<'p, 'a>> {
    std::iter::from_fn(move || {
        let (member, rest) = members.split_first()?;
        let count = if let Edit::Merge(count) = member.edit { count } else { 0 };
        let inner;
        (inner, members) = rest.split_at_checked(count)?;
        Some((member, inner))
    })
}

/// Writes out the reader's next object, with `members` applied.
fn merge(members: &[Member<'_>], stored: &mut Reader<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut pending: Vec<_> = branches(members).map(Some).collect();
    let mut indexes = HashMap::with_capacity(pending.len());
    indexes.extend(branches(members).map(|(member, _)| decode_name(member.raw_name)).zip(0usize..));
    out.push(b'{');
    stored.members(|stored, name| {
        let Some(&index) = indexes.get(&*name.decoded) else {
            write_member(out, name.raw, stored.raw_value()?);
            return Ok(());
        };
        // Readers disagree on which of two equal names counts, so editing either is a guess.
        let Some(branch @ (member, inner)) = pending.get_mut(index).and_then(Option::take) else {
            return Err(stored.duplicate(&name));
        };
        match member.edit {
            Edit::Merge(_) if stored.peek() == Some(b'{') => {
                write_member(out, name.raw, b"");
                merge(inner, stored, out)
            }
            _ => stored.span().map(|_replaced| write_new(out, branch)),
        }
    })?;
    pending.into_iter().flatten().for_each(|branch| write_new(out, branch));
    out.push(b'}');
    Ok(())
}

/// Writes a member where there is no stored object to merge into.
fn write_new(out: &mut Vec<u8>, (member, inner): Branch<'_, '_>) {
    match member.edit {
        Edit::Remove => {}
        Edit::Replace(value) => write_member(out, member.raw_name, value),
        Edit::Merge(_) => {
            write_member(out, member.raw_name, b"{");
            branches(inner).for_each(|branch| write_new(out, branch));
            out.push(b'}');
        }
    }
}

/// `value` may be just the start of one.
fn write_member(out: &mut Vec<u8>, raw_name: &[u8], value: &[u8]) {
    // No JSON value ends in `{`, so that byte means the object is still empty.
    if out.last() != Some(&b'{') {
        out.push(b',');
    }
    out.extend_from_slice(raw_name);
    out.push(b':');
    out.extend_from_slice(value);
}
