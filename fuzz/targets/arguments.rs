#![no_main]

use model::decide::step::Env;
use model::decide::txn::{self, Counter, KeyState, TxnDecision};
use model::entry::frame::KeyValue;
use model::entry::stamper::Stamper;
use model::entry::version::Version;
use model::entry::witness::Status;
use model::request::command::{Parser, Verb};
use model::settings::Settings;
use vstate_fuzz::{check_error, halves};

const NOW_MS: i64 = 1_800_000_000_000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (line, text) = halves(input);
    let args: Vec<_> = line.split(|&byte| byte == b' ').collect();
    let settings = Settings {
        max_payload: 100,
        validate_json: text.len() % 2 == 1,
        digest_legacy: text.len() % 3 == 1,
    };
    let mut env = Env { settings, now_ms: NOW_MS, stamper: &mut Stamper::new(1, Version::ZERO) };

    let parser = || Parser::new(&args, NOW_MS);
    let commands =
        [Verb::Check, Verb::Cas, Verb::Patch, Verb::Del].map(|verb| parser().command(verb));
    for step in commands.into_iter().chain([parser().set(), parser().wait().map(|(step, _)| step)])
    {
        match step.and_then(|step| step.decide(KeyValue::Text(text), &mut env)) {
            Ok(decision) => {
                assert!(decision.outcome.status == Status::Ok || decision.write.is_none())
            }
            Err(error) => check_error(&error),
        }
    }

    // A key's name says what it holds.
    let find = |key: &&[u8]| {
        let (stored, counter) = match key.first() {
            Some(b's') => (KeyValue::Text(text), Counter::Unset),
            Some(b'h') => (KeyValue::Hash, Counter::At(i64::MAX - key.len() as i64 + 1)),
            Some(b'l') => (KeyValue::Other, Counter::Unset),
            _ => (KeyValue::Missing, Counter::Unset),
        };
        KeyState { stored, deadline: None, counter }
    };
    let verdict = model::request::txn::parse(&args, NOW_MS).and_then(|(keys, steps)| {
        txn::decide(&steps, &keys.iter().map(find).collect::<Vec<_>>(), &mut env)
    });
    match verdict {
        Ok(TxnDecision::Commit(decisions)) => {
            assert!(decisions.iter().all(|decision| decision.outcome.status == Status::Ok))
        }
        Ok(TxnDecision::Refuse(outcomes)) => {
            assert!(outcomes.iter().any(|outcome| outcome.status != Status::Ok))
        }
        Ok(TxnDecision::Replay { receipt, .. }) => assert_eq!(receipt, text),
        Err(error) => check_error(&error),
    }
});
