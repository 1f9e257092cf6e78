//! The transaction steps `LOG` and `EMIT`.

use crate::error::{Error, Result};
use crate::request::parser::{Parser, all_differ, once};
use crate::request::step::Pick;
use crate::settings::MAX_OPTIONS;
use std::borrow::Cow;

/// The fields that `LOG` fills in itself.
pub const OWN_NAMES: [&[u8]; 7] = [b"key", b"op", b"version", b"previous", b"more", b"new", b"old"];

/// The field that it fills in only with `CHANGES`.
pub const CHANGES: &[u8] = b"changes";

/// What both steps take.
#[derive(Debug, Default)]
pub struct Emit<'a> {
    pub trim: Option<Trim>,
    /// `MAXBYTES n`
    pub max_bytes: Option<usize>,
    /// Names and values.
    pub fields: Vec<[&'a [u8]; 2]>,
}

#[derive(Debug, Default)]
pub struct Log<'a> {
    pub emit: Emit<'a>,
    pub new: bool,
    /// `CHANGES`, which implies `new`.
    pub changes: bool,
    pub old: bool,
    pub picks: Vec<Pick>,
    /// Each pointer or path as it was sent, after those of `WAS `, `FIRST ` and `COUNT ` that it has.
    pub pick_names: Vec<Cow<'a, [u8]>>,
}

/// `MAXLEN [~] n`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trim {
    pub max_len: i64,
    pub approximate: bool,
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    pub(super) fn emit(&mut self) -> Result<Emit<'a>> {
        let mut emit = Emit::default();
        while self.trim_or_field(&mut emit)? {}
        if emit.fields.is_empty() {
            return Err(Error::Syntax("at least one FIELD after EMIT"));
        }
        all_differ(emit.fields.iter().map(|[name, _]| name))
            .then_some(emit)
            .ok_or(Error::RepeatedField)
    }

    pub(super) fn log(&mut self) -> Result<Log<'a>> {
        let (mut log, mut new, mut changes, mut old) = (Log::default(), None, None, None);
        loop {
            if self.accept("NEW") {
                once(&mut new, (), "NEW")?;
            } else if self.accept("CHANGES") {
                once(&mut changes, (), "CHANGES")?;
            } else if self.accept("OLD") {
                once(&mut old, (), "OLD")?;
            } else if let Some(was) = self.keyword(&[("PICK", false), ("WAS", true)]) {
                if log.picks.len() == MAX_OPTIONS {
                    return Err(Error::TooMany("picks in one step"));
                }
                let words = self.rest();
                log.picks.push(self.pick_of(log.picks.len() + 1, was, false)?);
                log.pick_names
                    .push(field_name(was, words.split_at(words.len() - self.rest().len()).0));
            } else if !self.trim_or_field(&mut log.emit)? {
                break;
            }
        }
        let fields = log.emit.fields.iter().map(|[name, _]| *name);
        let names = fields.chain(log.pick_names.iter().map(|name| &**name));
        let changes = changes.is_some();
        let is_own = |name| OWN_NAMES.contains(&name) || changes && name == CHANGES;
        if !all_differ(names.clone()) || names.into_iter().any(is_own) {
            return Err(Error::RepeatedField);
        }
        Ok(Log { new: new.is_some() || changes, changes, old: old.is_some(), ..log })
    }

    fn trim_or_field(&mut self, emit: &mut Emit<'a>) -> Result<bool> {
        const LENGTH: &str = "an integer from 0 up after MAXLEN or MAXLEN ~";
        const FIELD: &str = "a name and a value after FIELD";
        if self.accept("MAXLEN") {
            let approximate = self.accept("~");
            let trim = Trim { max_len: self.integer_from(0, LENGTH)?, approximate };
            once(&mut emit.trim, trim, "MAXLEN")?;
        } else if self.accept("MAXBYTES") {
            let bytes = self.integer_from(1, "an integer from 1 up after MAXBYTES")?;
            once(&mut emit.max_bytes, bytes.try_into().unwrap_or(usize::MAX), "MAXBYTES")?;
        } else if self.accept("FIELD") {
            if emit.fields.len() == MAX_OPTIONS {
                return Err(Error::TooMany("fields in one step"));
            }
            emit.fields.push([self.operand(FIELD)?, self.operand(FIELD)?]);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// `words` are a pointer or a path, after its modifier if it has one.
fn field_name<A: AsRef<[u8]>>(was: bool, words: &[A]) -> Cow<'_, [u8]> {
    let (path, modifier) =
        words.split_last().map_or((&[][..], words), |(path, before)| (path.as_ref(), before));
    let before = was.then_some(&b"WAS"[..]).into_iter().chain(modifier.iter().map(A::as_ref));
    let before: Vec<u8> =
        before.flat_map(|word| word.iter().chain(b" ")).map(u8::to_ascii_uppercase).collect();
    if before.is_empty() { path.into() } else { [&before, path].concat().into() }
}
