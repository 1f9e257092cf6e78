#![no_main]

use model::entry::receipt::{Fingerprint, decode, encode};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let fingerprint = Fingerprint::of(&["command"]);
    let head = encode(fingerprint, [].into_iter());
    for stored in [input.to_vec(), [&head, input].concat()] {
        for steps in 1..5 {
            if let Some(numbers) = decode(&stored, fingerprint, steps) {
                assert_eq!(numbers.len(), steps);
                assert_eq!(encode(fingerprint, numbers.into_iter()), stored);
            }
        }
    }
});
