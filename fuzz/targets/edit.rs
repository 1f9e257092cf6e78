#![no_main]

use model::entry::frame::Entry;
use model::request::command::Verb;
use serde_json::Value;
use vstate_fuzz::{check_error, decide, halves, is_valid, tree};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (stored, line) = halves(input);
    let args: Vec<_> = [&b"ANY"[..]].into_iter().chain(line.split(|&byte| byte == b' ')).collect();
    let result = match decide(Verb::Edit, &args, stored) {
        Ok((_, written)) => written,
        Err(error) => return check_error(&error),
    };
    let (Some(result), entry) = (result, Entry::parse(stored)) else { return };
    assert!(is_valid(&result) || !is_valid(&entry.payload()));
    let (Some(mut before), Some(mut after)) = (tree(&entry.payload()), tree(&result)) else {
        return;
    };
    // Only a pointer's target can be told from its text.
    if args.iter().any(|arg| arg.starts_with(b"$")) {
        return;
    }
    if let [_, b"PUT", path, value] = args[..] {
        let put = after.pointer(str::from_utf8(path).unwrap());
        assert!(tree(value).is_none_or(|value| put == Some(&value)));
    }
    // The members that no argument can name are as they were.
    for document in [&mut before, &mut after] {
        let Value::Object(members) = document else { panic!("{document} is no object") };
        members.retain(|name, _| {
            let token = format!("/{}", name.replace('~', "~0").replace('/', "~1"));
            name != "@v" && !args.iter().any(|arg| arg.starts_with(token.as_bytes()))
        });
    }
    assert_eq!(before, after);
});
