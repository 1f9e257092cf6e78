//! A payload that has passed its checks, and the frame that goes in front of it.

use crate::entry::frame::FRAME_START;
use crate::entry::version::Version;
use crate::error::{Error, Fault, Result, Subject};
use crate::json::reader::{self as json, Reader};
use crate::settings::Settings;
use std::borrow::Cow;

const EMPTY: &[u8] = b"{}";
/// Every way to spell the member name `"@v"`.
const RESERVED: [&[u8]; 4] = [br#""@v""#, br#""\u0040v""#, br#""@\u0076""#, br#""\u0040\u0076""#];

/// The bytes that a read will return: they open with `{`, and an empty object is exactly `{}`.
#[derive(Debug, PartialEq, Eq)]
pub struct Payload<'a>(Cow<'a, [u8]>);

impl<'a> Payload<'a> {
    /// A caller's payload. Unless `vstate.validate` is `json`, only its two ends are read.
    pub fn parse(sent: &'a [u8], settings: &Settings) -> Result<Self> {
        check_size(sent, Subject::Payload, settings)?;
        if settings.validate_json {
            Reader::new(sent, Subject::Payload)?.validate()?;
        }
        normalize(sent, Subject::Payload).map(|bytes| Self(Cow::Borrowed(bytes)))
    }

    /// The result of a patch or of `INTO`.
    pub fn computed(mut bytes: Vec<u8>, settings: &Settings) -> Result<Self> {
        let kept = normalize(&bytes, Subject::Result)?;
        check_size(kept, Subject::Result, settings)?;
        if kept.len() != bytes.len() {
            bytes = kept.to_vec();
        }
        Ok(Self(Cow::Owned(bytes)))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Calls `join` with the pieces of the stored string, so that it can make the only copy.
    pub fn framed<R>(&self, version: Version, join: impl FnOnce([&[u8]; 4]) -> R) -> R {
        let comma: &[u8] = if self.bytes() == EMPTY { b"" } else { b"," };
        let tail = self.0.get(1..).unwrap_or_default();
        join([FRAME_START, itoa::Buffer::new().format(version.0).as_bytes(), comma, tail])
    }
}

pub fn check_size(bytes: &[u8], subject: Subject, settings: &Settings) -> Result<()> {
    if bytes.len() > settings.max_payload {
        return Err(Error::TooLarge(subject, settings.max_payload));
    }
    Ok(())
}

fn normalize(text: &[u8], subject: Subject) -> Result<&[u8]> {
    let object = json::trim_start(json::object_text(text, subject)?);
    if json::last_token_byte(object) != Some(b'}') {
        return Err(Error::json(subject, Fault::NoClosingBrace));
    }
    match json::trim_start(object.get(1..).unwrap_or_default()) {
        [b'}', rest @ ..] if json::trim_start(rest).is_empty() => Ok(EMPTY),
        members @ [_, b'@' | b'\\', ..]
            if RESERVED.iter().any(|name| members.starts_with(name)) =>
        {
            Err(Error::json(subject, Fault::Reserved))
        }
        _ => Ok(object),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entry::frame::Entry;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_frame_gives_back_its_version_and_every_byte(
            version in prop_oneof![0..=i64::MAX, 0..100i64],
            lead in "\u{feff}?[ \t\r\n]{0,3}",
            inner in prop_oneof![
                prop::collection::vec(any::<u8>(), 0..40),
                "[{},0-9 \n]{0,6}".prop_map(String::into_bytes),
            ],
            trail in "[ \t\r\n]{0,3}",
        ) {
            let object = [b"{", &inner[..], b"}", trail.as_bytes()].concat();
            let sent = [lead.as_bytes(), &object].concat();
            let payload = Payload::parse(&sent, &Settings::DEFAULT).unwrap();
            let stored = payload.framed(Version(version), |parts| parts.concat());

            let entry = Entry::parse(&stored);
            let blank = inner.iter().all(|byte| b" \t\r\n".contains(byte));
            prop_assert_eq!(entry.version(true), Version(version));
            prop_assert_eq!(entry.payload(), if blank { b"{}".to_vec() } else { object });
        }
    }
}
