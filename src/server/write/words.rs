//! The words that many writes have, such as `PXAT`, as strings that they share. Making those anew
//! would add about a tenth to a small write.

use crate::server::ffi::context::{Ctx, Global};
use crate::server::ffi::string::OwnedString;
use model::entry::expiry::Expiry;
use smallvec::SmallVec;

/// After so many uses all the strings are made anew. Each write that awaits propagation refers to its
/// words, a script can make millions of those, and Redis 8.8 aborts at 2^23 references to one string.
const MOST_USES: u32 = 1 << 16;

#[derive(Default)]
struct Words {
    fixed: Vec<(&'static [u8], OwnedString)>,
    /// The last one that was used. All writes with one TTL in one millisecond share it.
    deadline: Option<(i64, OwnedString)>,
    uses: u32,
}

// SAFETY: the strings are only shared, counted and freed under the server's lock, whose thread doesn't matter.
unsafe impl Send for Words {}

static WORDS: Global<Words> = Global::new();

pub fn start(ctx: &Ctx) {
    WORDS.replace(ctx, Some(Words::default()));
}

pub fn stop(ctx: &Ctx) {
    WORDS.replace(ctx, None);
}

/// What follows the value in a `SET` or a `VSTATE.SPLICE`.
pub(super) type SetOptions = SmallVec<[OwnedString; 2]>;

impl Ctx {
    /// `text` must be one of a few, since each is kept.
    #[inline]
    pub(super) fn word(&self, text: &'static [u8]) -> OwnedString {
        let shared = self.with_words(|words| {
            if let Some((_, string)) =
                words.fixed.iter().find(|(known, _)| std::ptr::eq(*known, text))
            {
                return string.share(self);
            }
            let string = OwnedString::new(text);
            words.fixed.push((text, string.share(self)));
            string
        });
        shared.unwrap_or_else(|| OwnedString::new(text))
    }

    #[inline]
    pub(super) fn set_options(&self, expiry: Expiry) -> SetOptions {
        match expiry {
            Expiry::Clear => SetOptions::new(),
            Expiry::Keep => [self.word(b"KEEPTTL")].into_iter().collect(),
            Expiry::At(deadline) => [self.word(b"PXAT"), self.deadline_word(deadline)].into(),
        }
    }

    #[inline]
    fn deadline_word(&self, deadline: i64) -> OwnedString {
        let shared = self.with_words(|words| {
            words.deadline.take_if(|(known, _)| *known != deadline);
            words
                .deadline
                .get_or_insert_with(|| (deadline, OwnedString::number(deadline)))
                .1
                .share(self)
        });
        shared.unwrap_or_else(|| OwnedString::number(deadline))
    }

    #[inline]
    fn with_words(&self, share: impl FnOnce(&mut Words) -> OwnedString) -> Option<OwnedString> {
        WORDS.with(self, |words| {
            if words.uses == MOST_USES {
                *words = Words::default();
            }
            words.uses += 1;
            share(words)
        })
    }
}
