//! The merge against the simulation, which knows the right result.

use super::simulation::{Codec, Program};
use super::*;
use crate::error::{Error, Fault};
use proptest::prelude::*;
use serde_json::Value;

type Merger = fn(&str, &str, &str) -> Result<String>;

#[derive(Debug, PartialEq, Eq)]
enum Trial {
    Right,
    Refused(String),
    Wrong(String),
}

fn tree(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn trial(seed: u64, lookalikes: bool, merge: Merger) -> Trial {
    let mut program = Program::new(seed, lookalikes);
    let stored = program.object(if lookalikes { 2 } else { 3 });
    let (payload, expected) = program.update(&stored, true);
    let trees = [&stored, &program.codec.decode(&stored), &payload];
    let texts = match program.rng.bool() {
        true => trees.map(Value::to_string),
        false => trees.map(|tree| program.spell(tree)),
    };
    let story =
        format!("{:?}\n{}\n{}\n{}\n{expected}", program.codec, trees[0], trees[1], trees[2]);
    // Nothing tells which of two equal elements is which. So a dropped one may stand elsewhere, and
    // the one that stays may be the one that spells a default out.
    let Codec { adds_defaults, drops_nulls, dedupes, .. } = program.codec;
    let blurred = |tree: &Value| {
        Codec { adds_defaults, sorts: drops_nulls || dedupes, ..Codec::default() }.decode(tree)
    };
    match merge(&texts[0], &texts[1], &texts[2]) {
        Ok(result) if tree(&result) == expected => Trial::Right,
        Ok(result) if lookalikes && blurred(&tree(&result)) == blurred(&expected) => Trial::Right,
        Err(Error::Json(_, fault)) if matches!(*fault, Fault::Unpaired(..)) => {
            Trial::Refused(format!("{story}\n{fault}"))
        }
        other => Trial::Wrong(format!("{story}\n{:?}", other.map(|text| tree(&text).to_string()))),
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 600, ..crate::seeded() })]

    #[test]
    fn what_was_changed_is_there_and_nothing_else_is_lost(seed: u64) {
        prop_assert_eq!(trial(seed, false, merged), Trial::Right);
    }

    #[test]
    fn among_lookalikes_the_result_is_right_or_refused(seed: u64) {
        let trial = trial(seed, true, merged);
        prop_assert!(!matches!(trial, Trial::Wrong(_)), "{trial:?}");
    }

    #[test]
    fn a_base_with_the_stored_value_gives_the_payload(seed: u64) {
        let mut program = Program::new(seed, true);
        let (stored, payload) = (program.object(3), program.object(3));
        let plain = stored.to_string();
        prop_assert_eq!(&tree(&merged(&plain, &plain, &payload.to_string())?), &payload);
        let [stored, base, sent] = [&stored, &stored, &payload].map(|tree| program.spell(tree));
        prop_assert_eq!(tree(&merged(&stored, &base, &sent)?), payload);
    }

    #[test]
    fn a_payload_with_the_value_of_its_base_changes_no_byte(seed: u64) {
        let mut program = Program::new(seed, true);
        let mut stored = program.object(3);
        // The default that would be added.
        stored["a"] = 7.into();
        let base = program.codec.decode(&stored);
        let [stored, base, payload] = [&stored, &base, &base].map(|tree| program.spell(tree));
        prop_assert_eq!(merged(&stored, &base, &payload)?, stored);
    }

    #[test]
    fn unrelated_texts_give_valid_json_or_a_refusal(seed: u64) {
        let mut program = Program::new(seed, true);
        let trees = [(); 3].map(|()| program.object(3));
        let [stored, base, payload] = trees.map(|tree| program.spell(&tree));
        match merged(&stored, &base, &payload) {
            Ok(result) => prop_assert!(tree(&result).is_object()),
            Err(error) => prop_assert!(error.to_string().contains("the base lacks"), "{error}"),
        }
    }
}

#[test]
fn few_updates_are_refused_even_among_lookalikes() {
    let refused = (0..1000).filter(|&seed| matches!(trial(seed, true, merged), Trial::Refused(_)));
    assert!(refused.count() < 10);
}

#[test]
fn the_simulation_catches_merges_that_are_wrong() {
    fn through(codec: Codec, text: &str) -> String {
        codec.decode(&tree(text)).to_string()
    }
    let mergers: [Merger; 5] = [
        |_, _, payload| Ok(payload.into()),
        |stored, _, _| Ok(stored.into()),
        |s, b, p| merged(&through(Codec { rounds: true, ..Codec::default() }, s), b, p),
        |s, b, p| merged(&through(Codec { drops_nulls: true, ..Codec::default() }, s), b, p),
        |s, b, p| Ok(through(Codec { sorts: true, ..Codec::default() }, &merged(s, b, p)?)),
    ];
    for merger in mergers {
        assert!((0..100).any(|seed| matches!(trial(seed, false, merger), Trial::Wrong(_))));
    }
}
