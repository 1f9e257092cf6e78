#![no_main]

use model::decide::receipt::{decode, encode};
use model::request::fingerprint::Fingerprint;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let fingerprint = Fingerprint::of(&["command"]);
    let head = |format| format!("@vstate-receipt:{format}:{:032x}:", fingerprint.0).into_bytes();
    for stored in [input.to_vec(), [&head(1), input].concat(), [&head(2), input].concat()] {
        for steps in 1..5 {
            if let Some(outcomes) = decode(&stored, fingerprint, steps) {
                assert_eq!(outcomes.len(), steps);
                assert_eq!(encode(fingerprint, outcomes.iter()), stored);
            }
        }
    }
});
