//! JSON Merge Patch (RFC 7396) in one pass over the text. Untouched members are copied as bytes.

use super::error::{Error, Fault, Result, Subject};
use super::json::{Container, Document, decode_name};
use super::payload::check_size;
use super::settings::{MAX_DEPTH, Settings};
use indexmap::IndexMap;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;

/// The edits to one object, by decoded member name, in the patch's order.
pub struct Patch<'a>(IndexMap<Cow<'a, [u8]>, Member<'a>>);

struct Member<'a> {
    name: &'a RawValue,
    edit: Edit<'a>,
}

enum Edit<'a> {
    Remove,
    Replace(&'a RawValue),
    Merge(Box<Patch<'a>>),
}

impl<'a> Patch<'a> {
    pub fn parse(sent: &'a [u8], settings: &Settings) -> Result<Self> {
        check_size(sent, Subject::Patch, settings)?;
        let document = Document::new(sent, Subject::Patch)?;
        // This also bounds every recursion below.
        if document.nests_deeper_than(MAX_DEPTH) {
            return Err(Error::TooDeep(Subject::Patch));
        }
        let patch = document.visit(Container(ReadPatch(&document)))?;
        if patch.0.contains_key(&b"@v"[..]) {
            return Err(Error::json(Subject::Patch, Fault::Reserved));
        }
        Ok(patch)
    }

    pub fn apply(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let document = Document::new(stored, Subject::Stored)?;
        // Slack for a small patch, which would otherwise double the buffer.
        let mut out = Vec::with_capacity(stored.len() + 256);
        document.visit(Container(Merge { patch: self, document: &document, out: &mut out }))?;
        Ok(out)
    }
}

impl Member<'_> {
    /// Writes the member where there is no stored object to merge into.
    fn write(&self, out: &mut Vec<u8>) {
        match &self.edit {
            Edit::Remove => {}
            Edit::Replace(value) => write_member(out, self.name, value),
            Edit::Merge(patch) => {
                write_name(out, self.name);
                out.push(b'{');
                patch.0.values().for_each(|member| member.write(out));
                out.push(b'}');
            }
        }
    }
}

fn write_name(out: &mut Vec<u8>, name: &RawValue) {
    // No JSON value ends in `{`, so that byte means the object is still empty.
    if out.last() != Some(&b'{') {
        out.push(b',');
    }
    out.extend_from_slice(name.get().as_bytes());
    out.push(b':');
}

fn write_member(out: &mut Vec<u8>, name: &RawValue, value: &RawValue) {
    write_name(out, name);
    out.extend_from_slice(value.get().as_bytes());
}

struct ReadPatch<'d, 'a>(&'d Document<'a>);

impl<'a> Visitor<'a> for ReadPatch<'_, 'a> {
    type Value = Patch<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> std::result::Result<Patch<'a>, M::Error> {
        let mut members = IndexMap::new();
        while let Some(name) = map.next_key::<&RawValue>()? {
            let edit = if self.0.after_name(name).starts_with(b"{") {
                Edit::Merge(Box::new(map.next_value_seed(Container(Self(self.0)))?))
            } else {
                map.next_value::<Option<&RawValue>>()?.map_or(Edit::Remove, Edit::Replace)
            };
            if members.insert(decode_name(name)?, Member { name, edit }).is_some() {
                return Err(self.0.duplicate(name));
            }
        }
        Ok(Patch(members))
    }
}

/// Visits a stored object, and writes it out with `patch` applied.
struct Merge<'m, 'a> {
    patch: &'m Patch<'m>,
    document: &'m Document<'a>,
    out: &'m mut Vec<u8>,
}

impl<'a> Visitor<'a> for Merge<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> std::result::Result<(), M::Error> {
        let Self { patch, document, out } = self;
        let mut pending: Vec<_> = patch.0.values().map(Some).collect();
        out.push(b'{');
        while let Some(name) = map.next_key::<&RawValue>()? {
            let Some(index) = patch.0.get_index_of(&*decode_name(name)?) else {
                write_member(out, name, map.next_value()?);
                continue;
            };
            // Readers disagree on which of two equal names counts, so editing either is a guess.
            let Some(member) = pending.get_mut(index).and_then(Option::take) else {
                return Err(document.duplicate(name));
            };
            match &member.edit {
                Edit::Merge(patch) if document.after_name(name).starts_with(b"{") => {
                    write_name(out, name);
                    map.next_value_seed(Container(Merge { patch, document, out }))?;
                }
                _ => {
                    map.next_value::<&RawValue>()?;
                    member.write(out);
                }
            }
        }
        pending.into_iter().flatten().for_each(|member| member.write(out));
        out.push(b'}');
        Ok(())
    }
}
