#![no_main]

use model::decide::receipt::{Label, call_of, decode, encode};
use model::request::fingerprint::Fingerprint;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let own = Fingerprint::of(["command"]);
    let labels = [Label::Plain(own), Label::Operation(own, own), Label::Call(7, own)];
    let heads = labels.map(|label| encode(label, [].iter()));
    let second_format = format!("@vstate-receipt:2:{:032x}:", own.0).into_bytes();
    for head in
        heads.into_iter().chain([second_format, b"@vstate-receipt:4:call=".to_vec(), Vec::new()])
    {
        let stored = [&head, input].concat();
        if let Some((number, true)) = call_of(&stored) {
            assert_eq!(encode(Label::Spent(number), [].iter()), stored);
        }
        for (label, steps) in
            labels.into_iter().flat_map(|label| (1..5).map(move |steps| (label, steps)))
        {
            if let Some(outcomes) = decode(&stored, label, steps) {
                assert_eq!(outcomes.len(), steps);
                assert_eq!(encode(label, outcomes.iter()), stored);
            }
        }
    }
});
