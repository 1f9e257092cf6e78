//! The values of a checked text, and the steps from a list to its members or elements.

use super::extents::Extent;
use super::outline::Outline;
use super::syntax::ends_value;
use crate::error::{Error, Fault, Position, Result};
use crate::json::escapes;
use crate::json::text::{next_token, string_end, trim_end, trim_start, unquoted};
use crate::splice::common::common_prefix;
use crate::work::Work;
use crate::work::rebase_price as price;
use foldhash::quality::RandomState;
use std::borrow::Cow;
use std::ops::Range;

pub const LOST: Error = Error::Internal("a merge lost its place");

/// One of the three texts, with what they share during a merge.
pub struct Sheet<'s> {
    text: &'s [u8],
    outline: &'s Outline<'s>,
    pub work: &'s Work,
    pub hasher: &'s RandomState,
}

impl<'s> Sheet<'s> {
    pub fn new(outline: &'s Outline<'s>, work: &'s Work, hasher: &'s RandomState) -> Self {
        Self { text: outline.document.body, outline, work, hasher }
    }

    pub fn root(&'s self) -> Excerpt<'s> {
        let end = self.outline.lists.first().map_or(0, |root| root.end);
        Excerpt { sheet: self, span: Span { lead: 0, start: 0, end, list: 0 } }
    }
}

#[derive(Clone, Copy)]
pub struct Span {
    /// Where a member's name begins. For an element it is `start`.
    lead: u32,
    start: u32,
    pub end: u32,
    /// Its index in the outline if it is a list. Only the root has 0, and lacks its opening bracket.
    list: u32,
}

/// A value, with its name if it is a member.
#[derive(Clone, Copy)]
pub struct Excerpt<'s> {
    pub sheet: &'s Sheet<'s>,
    pub span: Span,
}

impl<'s> Excerpt<'s> {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    /// The name too.
    #[inline]
    pub fn whole(self) -> Range<usize> {
        self.span.lead as usize..self.span.end as usize
    }

    #[inline]
    pub fn text(self) -> &'s [u8] {
        self.sheet.text.get(self.range()).unwrap_or_default()
    }

    /// The first byte, which tells the type.
    #[inline]
    pub fn kind(self) -> u8 {
        if self.span.list == 0 { b'{' } else { self.text().first().copied().unwrap_or_default() }
    }

    #[inline]
    pub fn is_list(self) -> bool {
        matches!(self.kind(), b'{' | b'[')
    }

    pub fn is_number(self) -> bool {
        matches!(self.kind(), b'-' | b'0'..=b'9')
    }

    /// Whether both are objects, or both arrays.
    pub fn is_list_like(self, other: Self) -> bool {
        self.is_list() && self.kind() == other.kind()
    }

    /// `null`, `false`, `0`, `""`, `[]` or `{}`, however it is spelled.
    pub fn is_empty(self) -> bool {
        match self.text() {
            [b'{' | b'[', rest @ ..] => trim_start(rest).len() == 1,
            b"null" | b"false" | b"\"\"" => true,
            number => {
                let other = number.iter().find(|byte| !matches!(byte, b'-' | b'0' | b'.'));
                matches!(other, None | Some(b'e' | b'E'))
            }
        }
    }

    #[inline]
    pub fn spend(self, units: usize) -> Result<()> {
        self.sheet.work.spend(units)
    }

    /// Whether the two values are written alike.
    #[inline]
    pub fn has_text_of(self, other: Self) -> Result<bool> {
        let (text, other) = (self.text(), other.text());
        if text.len() != other.len() {
            return Ok(false);
        }
        self.spend(text.len() / price::COMPARED_PER_UNIT)?;
        Ok(text == other)
    }

    /// A member's name as it is written, without the quotes.
    #[inline]
    pub fn raw_name(self) -> &'s [u8] {
        let lead = self.sheet.text.get(self.span.lead as usize..self.span.start as usize);
        let to_colon = trim_end(lead.unwrap_or_default());
        unquoted(trim_end(to_colon.strip_suffix(b":").unwrap_or_default()))
    }

    #[inline]
    pub fn name(self) -> Result<Cow<'s, [u8]>> {
        self.resolved(self.raw_name())
    }

    /// What a string stands for.
    #[inline]
    pub fn string(self) -> Result<Cow<'s, [u8]>> {
        self.resolved(unquoted(self.text()))
    }

    #[inline]
    fn resolved(self, raw: &'s [u8]) -> Result<Cow<'s, [u8]>> {
        self.spend(raw.len() / 2)?;
        if !raw.contains(&b'\\') {
            return Ok(Cow::Borrowed(raw));
        }
        self.spend(2 * price::HASH + raw.len() * price::SLOW_BYTE)?;
        let mut room = Vec::with_capacity(raw.len());
        escapes::resolved(raw, &mut room).ok_or(LOST)?;
        Ok(Cow::Owned(room))
    }

    /// The value of an object's member `"id"`, unless that is `null`.
    pub fn id(self) -> Result<Option<Self>> {
        if self.kind() == b'{' {
            let mut members = self.excerpts();
            while let Some(member) = members.step()? {
                if *member.name()? == *b"id" {
                    return Ok(Some(member).filter(|id| id.kind() != b'n'));
                }
            }
        }
        Ok(None)
    }

    /// Where a list goes on after its opening bracket.
    pub fn inside(self) -> usize {
        self.span.start as usize + usize::from(self.span.list != 0)
    }

    /// The members or elements of a list.
    #[inline]
    pub fn excerpts(self) -> Excerpts<'s> {
        let named = self.kind() == b'{';
        Excerpts { sheet: self.sheet, at: self.inside(), list: self.span.list + 1, named }
    }

    /// The members or elements that follow a `stretch` which this list begins with.
    pub fn excerpts_after(self, stretch: Stretch) -> Excerpts<'s> {
        let excerpts = self.excerpts();
        Excerpts {
            at: excerpts.at + stretch.bytes,
            list: excerpts.list + stretch.lists,
            ..excerpts
        }
    }

    /// The first members or elements that both lists have written alike, all but the last of them.
    pub fn shared_stretch(self, other: Self) -> Result<Stretch> {
        let shared_end = self.range().start + self.shared_with(other)?;
        let (start, mut excerpts) = (self.excerpts(), self.excerpts());
        let (mut stretch, mut ahead) = (Stretch::default(), Stretch::default());
        while excerpts.step()?.is_some() && excerpts.at < shared_end {
            let (bytes, lists) = (excerpts.at - start.at, excerpts.list - start.list);
            (stretch, ahead) = (ahead, Stretch { bytes, lists, count: ahead.count + 1 });
        }
        Ok(stretch)
    }

    /// How many bytes the two texts have in common at their start.
    pub fn shared_with(self, other: Self) -> Result<usize> {
        self.spend(
            price::HASH + self.text().len().min(other.text().len()) / price::COMPARED_PER_UNIT,
        )?;
        Ok(common_prefix(self.text(), other.text()))
    }

    /// An error about the text at this place.
    #[cold]
    pub fn fault(self, fault: impl FnOnce(Position) -> Fault) -> Error {
        let Outline { document, subject, .. } = self.sheet.outline;
        Error::json(*subject, fault(document.position(self.whole().start)))
    }
}

/// Some members or elements at the start of a list.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    bytes: usize,
    lists: u32,
    pub count: usize,
}

pub struct Excerpts<'s> {
    sheet: &'s Sheet<'s>,
    at: usize,
    /// The next list to open.
    list: u32,
    named: bool,
}

impl<'s> Excerpts<'s> {
    /// A list costs one step, whatever it holds. The length of anything else is known, and so
    /// charged, only once it has been passed.
    #[inline(always)]
    pub fn step(&mut self) -> Result<Option<Excerpt<'s>>> {
        let from = self.at;
        let found = self.advance();
        let scanned_to = found.map_or(self.at, |(_, scanned_to)| scanned_to);
        self.sheet.work.spend(price::STEP + 2 * (scanned_to - from))?;
        Ok(found.map(|(span, _)| Excerpt { sheet: self.sheet, span }))
    }

    #[inline(always)]
    fn advance(&mut self) -> Option<(Span, usize)> {
        let text = self.sheet.text;
        let (lead, first) = match next_token(text, self.at)? {
            (comma, b',') => next_token(text, comma + 1)?,
            (closer, b'}' | b']') => {
                self.at = closer;
                return None;
            }
            token => token,
        };
        let (start, kind) = if self.named {
            next_token(text, next_token(text, end_of_string(text, lead)?)?.0 + 1)?
        } else {
            (lead, first)
        };
        let list = self.list;
        let (end, scanned_to) = match kind {
            b'{' | b'[' => {
                let Extent { end, next } = *self.sheet.outline.lists.get(list as usize)?;
                self.list = next;
                (end as usize, start)
            }
            b'"' => end_of_string(text, start).map(|end| (end, end))?,
            _ => text
                .get(start..)?
                .iter()
                .position(ends_value)
                .map(|len| (start + len, start + len))?,
        };
        self.at = end;
        Some((Span { lead: lead as u32, start: start as u32, end: end as u32, list }, scanned_to))
    }
}

/// Most strings are so short that starting `memchr` would cost more than reading them.
#[inline(always)]
fn end_of_string(text: &[u8], quote: usize) -> Option<usize> {
    let mut at = quote + 1;
    let mut plain = 0;
    while plain < 24 {
        match text.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => (at, plain) = (at + 2, 0),
            _ => (at, plain) = (at + 1, plain + 1),
        }
    }
    string_end(text, at)
}
