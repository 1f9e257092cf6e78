//! JSON Merge Patch (RFC 7396) in one pass over the text. Untouched members are copied as bytes.

use super::error::{Error, Fault, Result, Subject};
use super::json::Reader;
use super::payload::check_size;
use super::settings::{MAX_DEPTH, Settings};
use indexmap::IndexMap;
use std::borrow::Cow;

/// The edits to one object, by decoded member name, in the patch's order.
pub struct Patch<'a>(IndexMap<Cow<'a, [u8]>, Member<'a>>);

struct Member<'a> {
    raw_name: &'a [u8],
    edit: Edit<'a>,
}

enum Edit<'a> {
    Remove,
    Replace(&'a [u8]),
    Merge(Box<Patch<'a>>),
}

impl<'a> Patch<'a> {
    pub fn parse(sent: &'a [u8], settings: &Settings) -> Result<Self> {
        check_size(sent, Subject::Patch, settings)?;
        let mut reader = Reader::new(sent, Subject::Patch)?;
        // This also bounds every recursion below.
        if reader.nests_deeper_than(MAX_DEPTH) {
            return Err(Error::TooDeep(Subject::Patch));
        }
        let patch = Self::read(&mut reader)?;
        reader.end()?;
        if patch.0.contains_key(&b"@v"[..]) {
            return Err(Error::json(Subject::Patch, Fault::Reserved));
        }
        Ok(patch)
    }

    pub fn apply(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let mut reader = Reader::new(stored, Subject::Stored)?;
        // Slack for a small patch, which would otherwise double the buffer.
        let mut out = Vec::with_capacity(stored.len() + 256);
        self.merge(&mut reader, &mut out)?;
        reader.end()?;
        Ok(out)
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let mut members = IndexMap::new();
        reader.members(|reader, name| {
            let edit = match reader.peek() {
                Some(b'{') => Edit::Merge(Box::new(Self::read(reader)?)),
                Some(b'n') => reader.span().map(|_null| Edit::Remove)?,
                _ => Edit::Replace(reader.raw_value()?),
            };
            match members.insert(name.decoded.clone(), Member { raw_name: name.raw, edit }) {
                Some(_) => Err(reader.duplicate(&name)),
                None => Ok(()),
            }
        })?;
        Ok(Self(members))
    }

    /// Writes out the reader's next object, with this patch applied.
    fn merge(&self, stored: &mut Reader<'_>, out: &mut Vec<u8>) -> Result<()> {
        let mut pending: Vec<_> = self.0.values().map(Some).collect();
        out.push(b'{');
        stored.members(|stored, name| {
            let Some(index) = self.0.get_index_of(&*name.decoded) else {
                write_member(out, name.raw, stored.raw_value()?);
                return Ok(());
            };
            // Readers disagree on which of two equal names counts, so editing either is a guess.
            let Some(member) = pending.get_mut(index).and_then(Option::take) else {
                return Err(stored.duplicate(&name));
            };
            match &member.edit {
                Edit::Merge(patch) if stored.peek() == Some(b'{') => {
                    write_member(out, name.raw, b"");
                    patch.merge(stored, out)
                }
                _ => stored.span().map(|_replaced| member.write(out)),
            }
        })?;
        pending.into_iter().flatten().for_each(|member| member.write(out));
        out.push(b'}');
        Ok(())
    }
}

impl Member<'_> {
    /// Writes the member where there is no stored object to merge into.
    fn write(&self, out: &mut Vec<u8>) {
        match &self.edit {
            Edit::Remove => {}
            Edit::Replace(value) => write_member(out, self.raw_name, value),
            Edit::Merge(patch) => {
                write_member(out, self.raw_name, b"{");
                patch.0.values().for_each(|member| member.write(out));
                out.push(b'}');
            }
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
