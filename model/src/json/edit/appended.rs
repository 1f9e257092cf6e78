//! The elements that an `APPEND` takes from records.

use super::{Action, Edit, NewElements};
use crate::error::Result;
use crate::json::locate::{Records, Value};
use crate::work::{Work, price};
use std::borrow::Cow;

/// Where the elements come from that an `APPEND` wasn't sent.
#[derive(Clone, Copy)]
pub struct Appended<'r> {
    pub records: Records<'r>,
    /// The record that `OR` starts.
    pub new: Option<&'r [u8]>,
}

impl Appended<'_> {
    /// What the edit adds to the target in this value, joined by commas. `None` if that is nothing.
    pub fn text<'t>(
        self,
        edit: &Edit<'_>,
        value: &Value<'_>,
        work: &Work,
    ) -> Result<Option<Cow<'t, [u8]>>> {
        let mut text = Vec::new();
        // The text is copied as it grows.
        let mut push = |element: &[u8]| {
            work.build(price::PIECE + 2 * element.len())?;
            text.extend((!text.is_empty()).then_some(b','));
            text.extend_from_slice(element);
            Ok(())
        };
        match &edit.action {
            Action::Append(NewElements::New) => self.new.map_or(Ok(()), push)?,
            Action::Append(NewElements::FromRecords(path)) => {
                let records = if edit.path.is_from_record() {
                    self.records.around(value.span.start)
                } else {
                    self.records
                };
                let mut matches = records.follow(path, true, work);
                while let Some(found) = matches.next_match()? {
                    push(found.text)?;
                }
            }
            _ => {}
        }
        Ok((!text.is_empty()).then(|| text.into()))
    }
}
