#![no_main]

use model::buffer::Buffer;
use model::entry::frame::Entry;
use model::feeds::rules::Rules;
use model::splice::{SpliceArguments, changes};
use vstate_fuzz::halves;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, second) = halves(input);
    for in_cluster in [false, true] {
        if let Ok(rules) = Rules::parse(first, in_cluster, None) {
            assert!(rules.rule_for(second).is_none_or(|rule| rule.stream < rules.streams().len()));
        }
    }
    // As two stored strings. Repeating the halves makes them long enough to be searched.
    let bodies = [first.repeat(9), [&first.repeat(3), second, &first.repeat(5)].concat()];
    for starts in [[&br#"{"@v":5,"#[..], br#"{"@v":60,"#], [b"{", br#"{"@v":6,"#], [b"", b""]] {
        let stored = [0, 1].map(|side| [starts[side], &bodies[side]].concat());
        let [old, new] = stored.each_ref().map(|stored| Entry::parse(stored));
        let Some(found) = changes::between(old, new) else { continue };
        let (old, new) = (old.payload(), new.payload());
        let len = old.len().to_string();
        let words = [b"5", len.as_bytes(), &found];
        let rewrite = SpliceArguments::parse(&words).unwrap().splice.rewrite;
        assert_eq!(Vec::joined(rewrite.pieces(&old).unwrap()), new);
        let is_text = |bytes: &[u8]| str::from_utf8(bytes).is_ok();
        assert!(found.len() < new.len() && (is_text(&found) || !is_text(&old) || !is_text(&new)));
    }
});
