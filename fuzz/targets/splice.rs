#![no_main]

use model::buffer::Buffer;
use model::entry::frame::Entry;
use model::entry::version::Version;
use model::splice::{Splice, SpliceArguments, compare};
use vstate_fuzz::{check_error, halves};

/// The result, on which changing in place and building anew must agree.
fn result(splice: &Splice<'_>, old: &[u8]) -> Vec<u8> {
    let mut buffer = old.to_vec();
    buffer.resize(old.len().max(splice.rewrite.new_len()), 0);
    splice.rewrite.apply(&mut buffer).unwrap();
    buffer.truncate(splice.rewrite.new_len());
    assert_eq!(buffer, Vec::joined(splice.rewrite.pieces(old).unwrap()));
    buffer
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (old, second) = halves(input);
    let (len, words) = (old.len().to_string(), second.split(|&byte| byte == b' '));
    // The second half as all the arguments, and as the changes to the first.
    if let Err(error) = SpliceArguments::parse(&words.collect::<Vec<_>>()) {
        check_error(&error);
    }
    match SpliceArguments::parse(&[b"5", len.as_bytes(), second]) {
        Ok(command) => {
            result(&command.splice, old);
            assert_eq!(&command.splice.rewrite.encode()[..], second);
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
