#![no_main]

use model::buffer::Buffer;
use model::entry::payload::Payload;
use model::json::pointer::Pointer;
use model::json::template::Template;
use model::work::Work;
use serde_json::Value;
use vstate_fuzz::{check_error, halves, is_valid, tree};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (payload, text) = halves(input);
    let filled = Pointer::parse_into(text).and_then(|pointer| {
        let work = Work::default();
        Payload::parse(payload, false, &work)?;
        let template = Template::new(payload, &[(&pointer, 0)], &work)?;
        Ok([b"{", &Vec::joined(template.fill(|_| 42, &work)?.pieces(template.body)?)[..]].concat())
    });
    let filled = match filled {
        Ok(filled) => filled,
        Err(error) => return check_error(&error),
    };
    assert!(is_valid(payload) && is_valid(&filled));
    if let Some(mut before) = tree(payload) {
        let (mut after, path) = (tree(&filled).unwrap(), str::from_utf8(text).unwrap());
        match (before.pointer_mut(path).unwrap().take(), after.pointer_mut(path).unwrap().take()) {
            (Value::Number(_), new) => assert_eq!(new, 42),
            (Value::String(old), Value::String(new)) => {
                let digits = old.strip_prefix(new.strip_suffix("42").unwrap()).unwrap();
                assert!(!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()));
            }
            other => panic!("{other:?} is no target"),
        }
        assert_eq!(before, after);
    }
});
