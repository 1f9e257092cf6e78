#![no_main]

use model::decide::outcome::Fetched;
use model::entry::frame::Entry;
use model::error::{Error, Fault, Result};
use model::request::command::Verb;
use serde::de::IgnoredAny;
use vstate_fuzz::{check_error, decide, halves, is_valid};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (stored, path) = halves(input);
    let (path, entry) = ([b"$", path].concat(), Entry::parse(stored));
    if matches!(entry, Entry::Malformed(_)) {
        return;
    }
    let (payload, valid) = (entry.payload(), is_valid(&entry.payload()));
    let matches = pick(stored, &[&path]);
    // Neither the frame nor the place in a block may matter.
    if let (Entry::Legacy(_), Some((b'{', body))) = (entry, payload.split_first()) {
        let shifted = [&b"{"[..], &vec![b' '; input.len() % 64], body].concat();
        assert_eq!(matches.as_ref().ok(), pick(&shifted, &[&path]).as_ref().ok());
    }
    let matches = match matches.map_err(|error| error.cause().clone()) {
        Ok(matches) => matches,
        Err(Error::Json(_, fault)) if matches!(*fault, Fault::Duplicate(_)) => return,
        Err(error) => {
            assert!(!(valid && matches!(error, Error::Json(..))), "{error}");
            return check_error(&error);
        }
    };
    let count = serde_json::from_slice::<Vec<IgnoredAny>>(&matches).unwrap().len();
    assert_eq!(pick(stored, &[b"COUNT", &path]).unwrap(), count.to_string().as_bytes());
    let first = pick(stored, &[b"FIRST", &path]).unwrap();
    assert!(matches.starts_with(&first[..first.len() - 1]));

    for edit in [
        &[&b"ANY"[..], b"REMOVE", &path][..],
        &[b"ANY", b"PUT", b"OPTIONAL", &path, b"[1]"],
        &[b"ANY", b"APPEND", b"FIRST", &path, b"1", b"REMOVE", &path],
        &[b"ANY", b"INCR", &path, b"1"],
    ] {
        match decide(Verb::Edit, edit, stored) {
            Ok((_, written)) => assert!(written.is_none_or(|new| is_valid(&new) || !valid)),
            Err(error) => check_error(&error),
        }
    }
});

fn pick(stored: &[u8], source: &[&[u8]]) -> Result<Vec<u8>> {
    let args = [&[&b"ANY"[..], b"PICK"], source].concat();
    match decide(Verb::Check, &args, stored)?.0.fetched {
        Fetched::Picks(picks) => Ok(picks[0].clone().unwrap()),
        other => panic!("{other:?} has no picks"),
    }
}
