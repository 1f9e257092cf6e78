#![no_main]

use model::buffer::Buffer;
use model::json::document::Document;
use model::json::patch::Patch;
use model::work::Work;
use vstate_fuzz::{check_error, halves, is_valid, tree};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (stored, patch) = halves(input);
    let work = Work::default();
    match Patch::parse(patch, &work).and_then(|patch| patch.apply(Document::of(stored), &work)) {
        Ok(rewrite) => {
            let body = Vec::joined(rewrite.pieces(Document::of(stored).body).unwrap());
            let result = [b"{", &body[..]].concat();
            assert!(is_valid(stored) && is_valid(patch) && is_valid(&result));
            if let Some((mut expected, patch)) = tree(stored).zip(tree(patch)) {
                json_patch::merge(&mut expected, &patch);
                assert_eq!(tree(&result), Some(expected));
            }
        }
        Err(error) => check_error(&error),
    }
});
