#![no_main]

use model::decide::outcome::{Fetched, Outcome};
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
    // The records of a FOR are the path's matches, also after a change that shifts them all.
    let shift = [
        &b"ANY"[..],
        b"FOR",
        b"OPTIONAL",
        &path,
        b"PUT",
        b"@",
        b"[0]",
        b"WAS",
        b"@",
        b"PICK",
        b"@",
    ];
    if let Ok((Outcome { fetched: Fetched::Picks(picks), .. }, Some(_))) =
        decide(Verb::Edit, &shift, stored)
    {
        assert_eq!(picks[0].as_ref(), Some(&matches));
        assert_eq!(picks[1], Some(format!("[{}]", vec!["[0]"; count].join(",")).into_bytes()));
    }

    for edit in [
        &[&b"ANY"[..], b"REMOVE", &path][..],
        &[b"ANY", b"PUT", b"OPTIONAL", &path, b"[1]"],
        &[b"ANY", b"APPEND", b"FIRST", &path, b"1", b"REMOVE", &path],
        &[b"ANY", b"INCR", &path, b"1"],
        &[b"ANY", b"FOR", &path, b"APPEND", b"/moved", b"@", b"REMOVE", b"@", b"PICK", b"@"],
        &[b"ANY", b"FOR", &path, b"OR", b"{}", b"PUT", b"@.a", b"1", b"PICK", b"@", b"PICK", &path],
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
