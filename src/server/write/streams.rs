//! Adds the records of `LOG` and `EMIT`.

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::string::{OwnedString, ServerString};
use crate::server::write::native::Native;
use model::decide::decision::{Records, Word};
use model::decide::outcome::StreamId;
use model::error::{Error, Result};
use smallvec::SmallVec;

/// The reply to `XINFO STREAM` is shorter than this, apart from the two records in it.
const ORDINARY_INFO: usize = 1024;

/// The words that many records have. Making one costs about a hundredth of a logged write.
#[derive(Default)]
struct FixedWords(Vec<(&'static [u8], OwnedString)>);

static FIXED: Global<FixedWords> = Global::new();

pub fn stop(ctx: &Ctx) {
    FIXED.replace(ctx, None);
}

impl FixedWords {
    fn learn(&mut self, word: &Word<OwnedString>) {
        if let (Word::Fixed(text), None) = (word, self.string(word)) {
            self.0.push((text, OwnedString::new(text)));
        }
    }

    /// `None` for a fixed word that it hasn't learnt.
    fn string<'w>(&'w self, word: &'w Word<OwnedString>) -> Option<&'w OwnedString> {
        match word {
            Word::Built(string) => Some(string),
            Word::Fixed(text) => self
                .0
                .iter()
                .find(|(known, _)| std::ptr::eq(*known, *text))
                .map(|(_, string)| string),
        }
    }
}

impl Ctx {
    /// Fails unless the stream has an id left for each of its new records. Asking makes the server
    /// copy the stream's first and last record, so this returns their rough size, to count as work.
    #[inline(never)]
    pub(super) fn require_ids(&mut self, key: &ServerString, records: usize) -> Result<usize> {
        self.require_native(Native::Xinfo)?;
        // Nothing else tells the last id of a stream whose last record is gone.
        let about = OwnedString::new(b"STREAM");
        let info = self.routed(|ctx| ctx.call(Native::Xinfo.name(), Mode::Local, [&*about, key]));
        let last = info.field(b"last-generated-id").and_then(StreamId::parse);
        let last = last.ok_or(Error::Rejected(Native::Xinfo.label()))?;
        let copied = info.wire().len().saturating_sub(ORDINARY_INFO);
        last.leaves_room_for(records).then_some(copied).ok_or(Error::StreamExhausted)
    }

    /// The id of the last record, or `None` if the server rejected one. `made` counts the writes.
    #[inline(never)]
    pub(super) fn add_records(
        &mut self,
        key: &ServerString,
        records: Records<OwnedString>,
        made: &mut usize,
    ) -> Option<StreamId> {
        let mut options = SmallVec::<[Word<OwnedString>; 4]>::new();
        if let Some(trim) = records.trim {
            options.push(Word::Fixed(b"MAXLEN"));
            options.extend(trim.approximate.then_some(Word::Fixed(b"~")));
            options.push(Word::Built(OwnedString::number(trim.max_len)));
        }
        options.push(Word::Fixed(b"*"));
        // Taken out for the calls, in which another module may write through vstate.
        let mut fixed = FIXED.replace(self, None).unwrap_or_default();
        let mut last = None;
        for record in records.each {
            let words = options.iter().chain(&record);
            words.clone().for_each(|word| fixed.learn(word));
            let reply = self.native(Native::Xadd, key, words.flat_map(|word| fixed.string(word)));
            last = Some(reply.text().filter(|_| reply.succeeded()).and_then(StreamId::parse)?);
            *made += 1;
        }
        FIXED.replace(self, Some(fixed));
        last
    }
}
