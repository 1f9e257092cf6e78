//! The outline accepts exactly what serde_json does.

use super::*;
use crate::error::{Error, Subject};
use crate::json::rebase::outline::Outline;
use crate::json::text::unpaid_fault;
use fastrand::Rng;
use proptest::prelude::*;

const SAMPLE: &str = r#"{"a":[0,-0,10,-1.50e+3,0.5,2E7,true,false,null,[],{},[[{"b":{}}]]],"é\\":"\"\u00e9\ud800\n[{:,", "c" : { "d" : [ 1 , "" ] } }"#;
const BYTES: &[u8] = b"{}[]:,\"\\ \n\x0c\x00019-+.eEtuna\xc3\xff";

/// The sample at any place in a block, and the same with a few bytes changed, cut or repeated.
fn damaged(rng: &mut Rng) -> (Vec<u8>, Vec<u8>) {
    let mut sound = SAMPLE.as_bytes().to_vec();
    sound.splice(1..1, vec![b' '; rng.usize(..64)]);
    let mut text = sound.clone();
    for _ in 0..rng.usize(..3) {
        let mut stretch = |most| {
            let at = text.len() - rng.usize(..text.len().min(SAMPLE.len()));
            at..text.len().min(at + rng.usize(..most))
        };
        let (short, long) = (stretch(3), stretch(20));
        match rng.usize(..6) {
            0 => _ = text.drain(long),
            1 => _ = text.splice(short, text[long].to_vec()),
            _ => {
                _ = text.splice(short, (0..rng.usize(..2)).map(|_| BYTES[rng.usize(..BYTES.len())]))
            }
        }
    }
    (sound, text)
}

fn outline<'t>(text: &'t [u8], like: Option<&Outline<'_>>) -> Result<Outline<'t>> {
    Outline::of(Document::of(text), Subject::Base, like, &Work::within(&Settings::DEFAULT))
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 8000, ..crate::seeded() })]

    #[test]
    fn a_damaged_text_is_judged_as_serde_json_judges_it(seed: u64) {
        let (sound, text) = damaged(&mut Rng::with_seed(seed));
        let alone = outline(&text, None).map(|outline| outline.lists);
        let expected = unpaid_fault(&text).map(|fault| Error::json(Subject::Base, fault));
        prop_assert_eq!(alone.clone().err(), expected, "{}", String::from_utf8_lossy(&text));
        let beside = outline(&text, Some(&outline(&sound, None)?)).map(|outline| outline.lists);
        prop_assert_eq!(beside, alone, "{}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn what_a_text_shares_with_another_is_not_checked_again() {
    let of = |middle| format!(r#"{{"t":[{0}{middle},{0}0]}}"#, format!("[{:200}],", 1).repeat(50));
    let (known, text) = (of("1"), of("[2],{}"));
    let (known, work) =
        (outline(known.as_bytes(), None).unwrap(), Work::within(&Settings::DEFAULT));
    Outline::of(Document::of(text.as_bytes()), Subject::Base, Some(&known), &work).unwrap();
    assert!(work.spent() < text.len());
}
