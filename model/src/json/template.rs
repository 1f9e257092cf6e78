//! `INTO`: the places in a payload that take a count.

use crate::error::{Error, Fault, Result, Subject};
use crate::json::document::Document;
use crate::json::locate::{Query, Search, Value};
use crate::json::pointer::Pointer;
use crate::json::rewriter::Rewriter;
use crate::json::text;
use crate::rewrite::Rewrite;
use crate::work::Work;
use std::collections::BTreeSet;
use std::ops::Range;

pub struct Template<'a> {
    pub body: &'a [u8],
    /// The spans that counts replace, each with the index of the step whose count it takes.
    blanks: Vec<(Range<usize>, usize)>,
}

impl<'a> Template<'a> {
    /// `payload` has passed the checks of its `CAS`, the first step. Each pointer comes with the index of its step.
    pub fn new(payload: &'a [u8], pointers: &[(&Pointer, usize)], work: &Work) -> Result<Self> {
        let fail = |fault, step| Error::json(Subject::IntoPointer, fault).in_step(step);
        let mut earlier = BTreeSet::new();
        if let Some((_, step)) = pointers.iter().find(|(pointer, _)| !earlier.insert(pointer)) {
            return Err(fail(Fault::TargetTwice, *step));
        }
        if !work.settings.validate_json {
            // Unlike the other users of pointers, `INTO` promises to check all of its payload.
            text::validate(text::without_bom(payload), Subject::Payload, work)
                .map_err(|error| error.in_step(0))?;
        }
        let document = Document::past_leftover_frame(payload);
        let query = Query::new(pointers.iter().map(|(pointer, _)| *pointer), []);
        let search = Search::new(query, document, Subject::Payload);
        let values = pointers.iter().map(|(pointer, _)| search.value(pointer, work));
        let values = values.collect::<Result<Vec<_>>>().map_err(|error| error.in_step(0))?;
        let digits = |value: Value<'_>| {
            let (at, digits) = (value.span.start, replaceable(value.text)?);
            Some(at + digits.start..at + digits.end)
        };
        let blanks = values.into_iter().zip(pointers).map(|(value, &(_, step))| {
            let span = value.filter(|value| value.kind != b'{').and_then(digits);
            Ok((span.ok_or_else(|| fail(Fault::NoTarget, step))?, step))
        });
        let mut blanks = blanks.collect::<Result<Vec<_>>>()?;
        blanks.sort_by_key(|(span, _)| span.start);
        Ok(Self { body: document.body, blanks })
    }

    pub fn fill(&self, count_of_step: impl Fn(usize) -> i64, work: &Work) -> Result<Rewrite<'a>> {
        let mut rewriter = Rewriter::new(self.body, work);
        for (span, step) in &self.blanks {
            rewriter.replace(span.clone(), count_of_step(*step).to_string().into_bytes())?;
        }
        Ok(rewriter.finish())
    }
}

/// The part of a value that a count replaces: a whole number, or a string's trailing digits.
fn replaceable(value: &[u8]) -> Option<Range<usize>> {
    match value {
        [b'-' | b'0'..=b'9', ..] => Some(0..value.len()),
        [b'"', ..] => {
            // Forwards, since only that tells an escape's digits from literal ones.
            let end = value.len() - 1;
            let (mut at, mut start) = (1, 1);
            while at < end {
                let (width, digit) = match value.get(at..)? {
                    [b'\\', b'u', ..] => (6, false),
                    [b'\\', ..] => (2, false),
                    rest => (1, rest.first()?.is_ascii_digit()),
                };
                at += width;
                if !digit {
                    start = at;
                }
            }
            (start < end).then_some(start..end)
        }
        _ => None,
    }
}
