//! What the fuzz targets share.

use model::buffer::Buffer;
use model::decide::build::Env;
use model::decide::decision::{Decision, Write};
use model::decide::outcome::Outcome;
use model::decide::single;
use model::entry::frame::{Entry, KeyValue};
use model::entry::stamper::Stamper;
use model::entry::version::Version;
use model::error::{Error, Result};
use model::request::command::Verb;
use model::request::parser::Parser;
use model::splice::Splice;
use model::work::Work;

pub const NOW_MS: i64 = 1_800_000_000_000;

/// The two parts of an input, on either side of its first `|`.
pub fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == b'|');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

pub fn tree(text: &[u8]) -> Option<serde_json::Value> {
    serde_json::from_slice(text).ok()
}

/// Valid by the grammar, which allows numbers, depths and escapes that a tree can't hold.
pub fn is_valid(text: &[u8]) -> bool {
    let text = str::from_utf8(text)
        .map(|text| text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']));
    text.is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok())
}

/// An error must fit one line of the protocol, and must not be the one for bugs.
pub fn check_error(error: &Error) {
    let text = error.to_string();
    assert!(text.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{text}");
    assert_eq!(error.bug(), None);
}

pub fn with_env<R>(work: &Work, decide: impl FnOnce(&mut Env<'_>) -> R) -> R {
    decide(&mut Env { work, now_ms: NOW_MS, stamper: &mut Stamper::new(1, Version::ZERO) })
}

/// The payload that a decision writes over `stored`. A splice must give the same bytes as the whole.
pub fn written(decision: &Decision<'_, Vec<u8>>, stored: &[u8]) -> Option<Vec<u8>> {
    let (Some(Write::Entry(write)), entry) = (&decision.write, Entry::parse(stored)) else {
        return None;
    };
    let payload = Vec::joined(write.payload.pieces(Some(entry)).unwrap());
    if let Some(splice) = Splice::between(entry, write.version, &write.payload) {
        let spliced = Vec::joined(splice.rewrite.pieces(stored).unwrap());
        assert_eq!(spliced, [write.frame().bytes(), &payload[1..]].concat());
    }
    Some(payload)
}

/// The outcome of a single command on a key that holds `stored`, and the payload that it writes.
pub fn decide(verb: Verb, args: &[&[u8]], stored: &[u8]) -> Result<(Outcome, Option<Vec<u8>>)> {
    let work = Work::default();
    let step = Parser::new(args, NOW_MS, &work).command(verb)?;
    let decision = with_env(&work, |env| single::decide(&step, KeyValue::Text(stored), env))?;
    Ok((decision.outcome.clone(), written(&decision, stored)))
}
