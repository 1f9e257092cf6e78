#![no_main]

use model::entry::frame::Entry;
use model::entry::version::Version;
use model::splice::{Splice, SpliceCommand, compare};
use vstate_fuzz::{check_error, halves};

/// The result, on which changing in place and building anew must agree.
fn result(splice: &Splice<'_>, old: &[u8]) -> Vec<u8> {
    let mut buffer = old.to_vec();
    buffer.resize(old.len().max(splice.new_len()), 0);
    splice.apply(&mut buffer).unwrap();
    buffer.truncate(splice.new_len());
    assert_eq!(buffer, splice.pieces(old).unwrap().concat());
    buffer
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (old, second) = halves(input);
    let (len, words) = (old.len().to_string(), second.split(|&byte| byte == b' '));
    // The second half as all the arguments, and as the changes to the first.
    if let Err(error) = SpliceCommand::parse(&words.collect::<Vec<_>>()) {
        check_error(&error);
    }
    match SpliceCommand::parse(&[b"5", len.as_bytes(), second]) {
        Ok(command) => {
            result(&command.splice, old);
            assert_eq!(&command.splice.encode()[..], second);
        }
        Err(error) => check_error(&error),
    }
    // And as a new text. Repeating the halves makes them long enough to be searched.
    for (old, new) in [
        (old.to_vec(), second.to_vec()),
        (
            [b"a", &old.repeat(9)[..], b"b"].concat(),
            [&old.repeat(3), second, &old.repeat(5)].concat(),
        ),
    ] {
        let (stored, frame) = ([br#"{"@v":5,"#, &old[..]].concat(), br#"{"@v":60,"#);
        match compare(Entry::parse(&stored), Version(60), [(0..old.len(), &new[..])]) {
            Some(splice) => assert_eq!(result(&splice, &stored), [frame, &new[..]].concat()),
            None => assert!(old.starts_with(b"}")),
        }
    }
});
