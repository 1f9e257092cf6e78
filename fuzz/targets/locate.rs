#![no_main]

use model::error::{Error, Fault, Subject};
use model::json::document::Document;
use model::json::locate::{Query, Search};
use model::json::pointer::Pointer;
use model::work::Work;
use vstate_fuzz::{check_error, halves, is_valid, tree};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, line) = halves(input);
    let paths: Vec<_> = line.split(|&byte| byte == b' ').take(8).collect();
    let Ok(pointers) = paths.iter().map(|path| Pointer::parse(path)).collect::<Result<Vec<_>, _>>()
    else {
        return;
    };
    let find = |text: &[u8], together: &[Pointer], pointer: &Pointer| {
        let query = Query::new(together, []);
        let value = Search::new(query, Document::of(text), Subject::Stored)
            .value(pointer, &Work::default())?;
        Ok::<_, Error>(value.map(|value| value.text.to_vec()))
    };
    for (pointer, path) in pointers.iter().zip(paths) {
        let found = find(text, &pointers, pointer);
        // Neither the other pointers nor the place in a block may matter.
        let shifted = match text.split_first() {
            Some((b'{', body)) => [&b"{"[..], &vec![b' '; input.len() % 64], body].concat(),
            _ => text.to_vec(),
        };
        assert_eq!(
            found.as_ref().ok(),
            find(&shifted, std::slice::from_ref(pointer), pointer).as_ref().ok()
        );
        match found {
            Ok(found) => {
                assert!(found.as_deref().is_none_or(is_valid));
                if let Some(whole) = tree(text) {
                    let expected = whole.pointer(str::from_utf8(path).unwrap());
                    assert_eq!(found.map(|found| tree(&found).unwrap()).as_ref(), expected);
                }
            }
            Err(Error::Json(_, fault)) if matches!(*fault, Fault::Duplicate(_)) => {}
            Err(error) => {
                check_error(&error);
                assert!(!is_valid(text));
            }
        }
    }
});
