#![no_main]

use model::entry::frame::{Entry, Frame};
use model::entry::payload::Payload;
use model::entry::version::Version;
use model::settings::Settings;
use model::work::Work;
use vstate_fuzz::{check_error, is_valid};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let after = input.strip_prefix(br#"{"@v":"#).unwrap_or_default();
    let (digits, rest) =
        after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let digits = str::from_utf8(digits).unwrap();
    let version = digits
        .parse::<i64>()
        .ok()
        .filter(|number| number.to_string() == digits && matches!(rest, [b',' | b'}', ..]));
    match Entry::parse(input) {
        Entry::Framed(found, _) => assert_eq!(Some(found.0), version),
        Entry::Malformed(_) => {
            assert!(version.is_none() && (input.is_empty() || !digits.is_empty()))
        }
        Entry::Legacy(_) => assert!(digits.is_empty() && !input.is_empty()),
    }

    for (validate_json, drops_leftover) in [(false, false), (true, false), (true, true)] {
        match Payload::parse(
            input,
            drops_leftover,
            &Work::within(&Settings { validate_json, ..Settings::DEFAULT }),
        ) {
            Ok(payload) => {
                let frame = Frame::new(Version(7), payload.has_members());
                let stored = [frame.bytes(), payload.sent_body().unwrap()].concat();
                let entry = Entry::parse(&stored);
                assert_eq!(entry.version(), Version(7));
                assert!(entry.payload() == b"{}" || input.ends_with(entry.document().body));
                assert!(entry.document().after_reserved_name().is_none());
                assert!(!validate_json || is_valid(&stored));
            }
            Err(error) => check_error(&error),
        }
    }
});
