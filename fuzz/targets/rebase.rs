#![no_main]

use model::buffer::Buffer;
use model::json::document::Document;
use model::json::rebase::Rebase;
use model::work::Work;
use vstate_fuzz::{check_error, halves, is_valid};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (stored, rest) = halves(input);
    let (base, payload) = halves(rest);
    let work = Work::default();
    match Rebase::parse(Document::of(payload), Document::of(base), &work)
        .and_then(|rebase| rebase.apply(Document::of(stored), &work))
        .and_then(|rewrite| Ok(Vec::joined(rewrite.pieces(Document::of(stored).body)?)))
    {
        Ok(body) => {
            let result = [b"{", &body[..]].concat();
            assert!([stored, base, payload, &result].into_iter().all(is_valid));
        }
        Err(error) => check_error(&error),
    }
});
