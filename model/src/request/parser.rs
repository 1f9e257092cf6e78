//! Takes arguments off the front, one at a time.

use crate::error::{Error, Result};
use crate::integer;
use crate::json::now::Now;
use crate::settings::MAX_KEYS;
use crate::work::Work;
use smallvec::SmallVec;

pub struct Parser<'a, A> {
    rest: &'a [A],
    pub(super) now_ms: i64,
    /// Whether `NOW` may stand for that time.
    pub(super) allows_now: bool,
    pub(super) work: &'a Work,
    /// The bytes of memory that the clauses so far take.
    pub(super) footprint: usize,
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    pub fn new(rest: &'a [A], now_ms: i64, work: &'a Work) -> Self {
        Self { rest, now_ms, allows_now: true, work, footprint: 0 }
    }

    pub(super) fn now(&self) -> Now {
        Now(self.allows_now.then_some(self.now_ms))
    }

    pub(super) fn rest(&self) -> &'a [A] {
        self.rest
    }

    /// The next argument, whatever it spells.
    pub(super) fn operand(&mut self, expected: &'static str) -> Result<&'a [u8]> {
        match self.rest.split_off_first() {
            Some(operand) => Ok(operand.as_ref()),
            None => Err(Error::Syntax(expected)),
        }
    }

    /// Takes the next argument if it is one of `keywords`, and gives what that stands for.
    pub(super) fn keyword<T: Copy>(&mut self, keywords: &[(&str, T)]) -> Option<T> {
        let (word, rest) = self.rest.split_first()?;
        let word = word.as_ref();
        let (_, meaning) =
            keywords.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))?;
        self.rest = rest;
        Some(*meaning)
    }

    /// Takes the next argument if it is `keyword`.
    pub(super) fn accept(&mut self, keyword: &str) -> bool {
        self.keyword(&[(keyword, ())]).is_some()
    }

    pub(super) fn end(&self, expected: &'static str) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(Error::Syntax(expected)) }
    }

    /// The next argument, which must be an integer that is not below `least`.
    pub(super) fn integer_from(&mut self, least: i64, expected: &'static str) -> Result<i64> {
        let number = integer::parse(self.operand(expected)?);
        number.filter(|&number| number >= least).ok_or(Error::Syntax(expected))
    }

    /// `numkeys`, and that many keys, which must differ.
    pub(super) fn keys(&mut self) -> Result<&'a [A]> {
        let (keys, rest) = split_keys(self.rest)?;
        self.rest = rest;
        all_differ(keys.iter().map(A::as_ref)).then_some(keys).ok_or(Error::RepeatedKey)
    }
}

/// The keys, and the arguments after them. `args` starts at `numkeys`.
pub fn split_keys<A: AsRef<[u8]>>(args: &[A]) -> Result<(&[A], &[A])> {
    let (numkeys, rest) = args.split_first().ok_or(Error::NumKeys)?;
    let numkeys = integer::parse(numkeys.as_ref())
        .and_then(|number| usize::try_from(number).ok())
        .filter(|number| (1..=MAX_KEYS).contains(number))
        .ok_or(Error::NumKeys)?;
    rest.split_at_checked(numkeys).ok_or(Error::Syntax("as many keys as numkeys says"))
}

pub fn all_differ<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut sorted: SmallVec<[T; 8]> = items.into_iter().collect();
    if let [first, second] = &sorted[..] {
        return first != second;
    }
    sorted.sort_unstable();
    sorted.is_sorted_by(|a, b| a < b)
}

/// Sets an option that may be given only once.
pub(super) fn once<T>(option: &mut Option<T>, value: T, name: &'static str) -> Result<()> {
    match option.replace(value) {
        Some(_) => Err(Error::Conflict(name)),
        None => Ok(()),
    }
}
