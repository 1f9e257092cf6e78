//! Stamps a plan, which makes it a write. Nothing here can fail.

use crate::decide::decision::{Decision, EntryWrite, PlainWrite, Write};
use crate::decide::judge::{Effect, Plan};
use crate::decide::outcome::Outcome;
use crate::entry::stamper::Stamper;
use crate::entry::witness::Status;
use crate::work::Work;

/// What a decision needs besides the request and the stored state.
pub struct Env<'e> {
    pub work: &'e Work,
    pub now_ms: i64,
    pub stamper: &'e mut Stamper,
}

#[inline]
pub fn build<'a, B>(plan: Plan<'a>, env: &mut Env<'_>) -> Decision<'a, B> {
    let (effect, current, fetched) = plan.into_parts();
    let (version, write) = match effect {
        Effect::Nothing => (current, None),
        Effect::Renew(expiry) => (current, Some(Write::Plain(PlainWrite::Renew(expiry)))),
        Effect::Delete => (None, Some(Write::Plain(PlainWrite::Delete))),
        Effect::Store(payload, expiry) => {
            let version = env.stamper.stamp(env.now_ms, current);
            (Some(version), Some(Write::Entry(EntryWrite { version, payload, expiry })))
        }
    };
    Decision { outcome: Outcome { status: Status::Ok, reported: version.into(), fetched }, write }
}
