//! Follows names and indexes from one value: those of a filter's tests, and those after a selection.

use super::grammar::Elements;
use super::members::Wanted;
use super::scanner::{Progress, Scanner};
use super::value::{Reach, Record, Value, is_json};
use crate::json::path::{Name, Selector};
use crate::work::Work;
use fearless_simd::Level;

/// Why a path can't go on. It is small, since it is passed around for every record.
#[derive(Clone, Copy)]
pub enum Halt {
    /// The text is invalid, or the work has run out.
    Invalid,
    /// A name on the way occurs again here.
    Repeated(usize),
    /// The work that is left doesn't cover one pass.
    TooMuchWork,
    TooManyDigits,
}

/// A member or an element.
#[derive(Clone, Copy)]
pub struct Item {
    /// Where its name begins, or for an element the value.
    pub start: usize,
    /// Where its value begins.
    pub at: usize,
}

impl From<Record> for Item {
    fn from(record: Record) -> Self {
        Self { start: record.start(), at: record.at() }
    }
}

#[derive(Clone, Copy)]
pub struct Lookup<'w, 'a> {
    pub level: Level,
    pub text: &'a [u8],
    pub work: &'w Work,
}

impl<'w, 'a: 'w> Lookup<'w, 'a> {
    #[inline]
    pub fn scanner(&self) -> Scanner<'w> {
        Scanner::new(self.level, self.text, self.work)
    }

    /// How far `children` lead from `item`, and the end of that item. Only the punctuation on the way
    /// is checked.
    #[inline]
    pub fn follow(
        &self,
        children: &[Selector],
        mut item: Item,
    ) -> Result<(Reach<'a>, usize), Halt> {
        let mut outer_end = None;
        for (depth, child) in children.iter().enumerate() {
            let (found, end) = self.child(child, item.at)?;
            let outer_end = *outer_end.get_or_insert(end);
            match found {
                Some(inner) => item = inner,
                None => return Ok((Reach::Short(self.value(item, end)?, depth), outer_end)),
            }
        }
        let end = self.scan(|scanner| scanner.skip(item.at))?;
        Ok((Reach::Found(self.value(item, end)?), outer_end.unwrap_or(end)))
    }

    /// The member or element that comes next from `at`, in a list with this `opener`.
    #[inline]
    pub fn item(&self, opener: u8, at: usize) -> Result<Item, Halt> {
        let scanner = self.scanner();
        let start = scanner.value_from(at).ok_or(Halt::Invalid)?;
        let at = if opener == b'[' { Some(start) } else { scanner.past_name(start) };
        Ok(Item { start, at: at.ok_or(Halt::Invalid)? })
    }

    /// Checks all of what was found, or without `whole` only the punctuation of an array.
    #[inline]
    pub fn check_found(&self, reach: &Reach<'_>, whole: bool) -> Result<(), Halt> {
        match reach {
            Reach::Found(value) if whole => self.check(value),
            Reach::Found(value) if value.kind == b'[' => self.count(value.span.start + 1).map(drop),
            Reach::Found(_) | Reach::Short(..) => Ok(()),
        }
    }

    /// Checks all of a value.
    #[inline]
    pub fn check(&self, value: &Value<'_>) -> Result<(), Halt> {
        (is_json(value.text, self.work) == Ok(true)).then_some(()).ok_or(Halt::Invalid)
    }

    /// The length and the end of the array that goes on at `inner`, after its bracket.
    pub fn count(&self, inner: usize) -> Result<(usize, usize), Halt> {
        self.scan(|scanner| {
            let (len, closer) = match scanner.enter(b'[', inner)? {
                Progress::Before(at) => {
                    let (stop, Elements(left)) = scanner.run(at, Elements(usize::MAX))?;
                    (usize::MAX - left, stop.at)
                }
                Progress::Closed(closer) | Progress::Malformed(closer) => (0, closer),
            };
            scanner.closes(b'[', closer).then_some((len, closer + 1))
        })
    }

    /// That child of the value at `at`, if it has one, and the end of the value.
    #[inline]
    fn child(&self, child: &Selector, at: usize) -> Result<(Option<Item>, usize), Halt> {
        match (child, self.text.get(at)) {
            (Selector::Name(name), Some(b'{')) => self.member(name, at + 1),
            (Selector::Index(index), Some(b'[')) => self.element(*index, at + 1),
            _ => Ok((None, self.scan(|scanner| scanner.skip(at))?)),
        }
    }

    /// One run through the whole object, since starting a run costs as much as a block.
    #[inline]
    fn member(&self, name: &Name, inner: usize) -> Result<(Option<Item>, usize), Halt> {
        let mut scanner = self.scanner();
        let (closer, quotes) = match scanner.enter(b'{', inner).ok_or(Halt::Invalid)? {
            Progress::Before(at) => {
                let (stop, wanted) =
                    scanner.run_to_member(at, OneName::all(name)).ok_or(Halt::Invalid)?;
                if let Some(again) = stop.found {
                    return Err(Halt::Repeated(again));
                }
                (stop.at, wanted.first)
            }
            Progress::Closed(closer) | Progress::Malformed(closer) => (closer, None),
        };
        if !(scanner.closes(b'{', closer) && scanner.is_balanced()) {
            return Err(Halt::Invalid);
        }
        let item = |(start, end)| {
            Ok(Item { start, at: scanner.value_of_member(end).ok_or(Halt::Invalid)? })
        };
        Ok((quotes.map(item).transpose()?, closer + 1))
    }

    fn element(&self, index: i64, inner: usize) -> Result<(Option<Item>, usize), Halt> {
        let (len, end) = self.count(inner)?;
        let Some(index) = from_start(index, len).filter(|&index| index < len) else {
            return Ok((None, end));
        };
        let run = self.scanner().run(inner, Elements(index));
        let (stop, _) = run.ok_or(Halt::Invalid)?;
        Ok((Some(Item { start: stop.at, at: stop.at }), end))
    }

    /// Reads one whole value, whose brackets must balance.
    #[inline]
    fn scan<R>(&self, read: impl FnOnce(&mut Scanner<'w>) -> Option<R>) -> Result<R, Halt> {
        let mut scanner = self.scanner();
        read(&mut scanner).filter(|_| scanner.is_balanced()).ok_or(Halt::Invalid)
    }

    #[inline]
    fn value(&self, Item { start, at }: Item, end: usize) -> Result<Value<'a>, Halt> {
        match self.text.get(at..end) {
            Some(text @ &[kind, ..]) => Ok(Value { node: None, kind, span: at..end, text, start }),
            _ => Err(Halt::Invalid),
        }
    }
}

/// An index that may count from the end of an array of this length. `None` if it lies before the start.
pub fn from_start(index: i64, len: usize) -> Option<usize> {
    let size = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
    if index < 0 { len.checked_sub(size) } else { Some(size) }
}

/// Looks for at most one name in an object. The run stops with the offset at which the name begins.
pub struct OneName<'n> {
    name: Option<&'n Name>,
    /// The run passes the first member of that name, and stops only at a second.
    passes_first: bool,
    /// Where the quotes of the name that it passed stand.
    first: Option<(usize, usize)>,
}

impl<'n> OneName<'n> {
    /// Without a name, the run only checks the object's punctuation.
    pub fn next(name: Option<&'n Name>) -> Self {
        Self { name, passes_first: false, first: None }
    }

    fn all(name: &'n Name) -> Self {
        Self { name: Some(name), passes_first: true, first: None }
    }
}

impl Wanted for OneName<'_> {
    type Found = usize;

    #[inline]
    fn last_bytes(&self) -> Option<[u8; 3]> {
        Some([self.name.map_or(b'"', Name::last_byte); 3])
    }

    #[inline(always)]
    fn may_be(&self, last: [u8; 8]) -> bool {
        self.name.is_some_and(|name| name.may_end_in(last))
    }

    #[inline(always)]
    fn take(&mut self, name: &[u8], start: usize, end: usize) -> Option<usize> {
        if self.name.is_none_or(|own| !own.is(name)) {
            return None;
        }
        if self.passes_first && self.first.is_none() {
            self.first = Some((start, end));
            return None;
        }
        Some(start)
    }
}
