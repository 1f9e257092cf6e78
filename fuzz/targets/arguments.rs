#![no_main]

use model::decide::decision::{PlainWrite, Write};
use model::decide::single;
use model::decide::txn::{self, Conclusion, Counter, KeyState, TxnDecision};
use model::entry::frame::KeyValue;
use model::entry::witness::Status;
use model::error::Result;
use model::request::command::Verb;
use model::request::parser::Parser;
use model::request::wait::Wait;
use model::settings::Settings;
use model::wait::allowance::Allowance;
use model::wait::ending;
use model::work::Work;
use vstate_fuzz::{NOW_MS, check_error, halves, with_env, written};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (line, text) = halves(input);
    let args: Vec<_> = line.split(|&byte| byte == b' ').collect();
    let settings = Settings {
        max_payload: 200,
        max_work: 5000,
        max_wait_memory: 0,
        validate_json: text.len() % 2 == 1,
        zero_matches_legacy: text.len() % 3 == 1,
    };
    let parsing = Work::within(&Settings { max_work: usize::MAX, ..settings });
    let parser = || Parser::new(&args, NOW_MS, &parsing);
    let work = || Work::within(&settings);
    let check = |result: Result<()>| result.unwrap_or_else(|error| check_error(&error));

    let verbs = [Verb::Check, Verb::Cas, Verb::Patch, Verb::Edit, Verb::Renew, Verb::Del];
    for step in
        verbs.map(|verb| parser().command(verb)).into_iter().chain([parser().set(), parser().get()])
    {
        check(step.and_then(|step| {
            let decision =
                with_env(&work(), |env| single::decide(&step, KeyValue::Text(text), env))?;
            written(&decision, text);
            assert!(decision.outcome.status == Status::Ok || decision.write.is_none());
            Ok(())
        }));
    }

    check(
        parser()
            .wait()
            .and_then(|wait| agrees_with_check(wait, &[KeyValue::Text(text)], &settings)),
    );
    check(parser().mwait().and_then(|(keys, wait)| {
        let values: Vec<_> = keys.iter().map(|key| state(key, text).stored).collect();
        agrees_with_check(wait, &values, &Settings { max_work: usize::MAX, ..settings })
    }));

    check(parser().txn().and_then(|(keys, steps)| {
        let keys: Vec<_> = keys.iter().map(|key| state(key, text)).collect();
        let TxnDecision { conclusion, decisions } =
            with_env(&work(), |env| txn::decide::<Vec<u8>>(&steps, &keys, env))?;
        let all_ok = decisions.iter().all(|decision| decision.outcome.status == Status::Ok);
        assert_eq!(all_ok, !matches!(conclusion, Conclusion::Refused));
        assert_eq!(decisions.len(), steps.len());
        for decision in decisions {
            match decision.write {
                None | Some(Write::Plain(PlainWrite::Receipt(..))) => {}
                Some(Write::Plain(PlainWrite::Repeat(receipt, _))) => assert_eq!(receipt, text),
                Some(write) => {
                    assert!(matches!(conclusion, Conclusion::Applied));
                    if let Write::Plain(PlainWrite::Records(records)) = write {
                        records.each.iter().for_each(|record| check_record(record));
                    }
                }
            }
        }
        if let Conclusion::Failed(error) = conclusion {
            check_error(&error);
        }
        Ok(())
    }));
});

/// A key's name says what it holds.
fn state<'s>(name: &'s [u8], text: &'s [u8]) -> KeyState<'s> {
    let (stored, counter) = match name.first() {
        Some(b's') => (KeyValue::Text(text), Counter::Unset),
        Some(b'h') => (KeyValue::Hash, Counter::At(i64::MAX - name.len() as i64 + 1)),
        Some(b'x') => (KeyValue::Stream, Counter::Unset),
        Some(b'l') => (KeyValue::Other, Counter::Unset),
        _ => (KeyValue::Missing, Counter::Unset),
    };
    KeyState { name, stored, deadline: None, counter }
}

fn agrees_with_check(mut wait: Wait, values: &[KeyValue<'_>], settings: &Settings) -> Result<()> {
    let ending = ending::check(&wait, values, &mut Allowance::default(), settings);
    let mut expected: Result<_> = Ok(Vec::new());
    for (index, stored) in values.iter().enumerate() {
        wait.check.witness = wait.witnesses[index];
        // While the check passes a wait fetches nothing, so only its picks can't fail.
        let fetch = std::mem::take(&mut wait.check.fetch);
        let bare = stored
            .entry()
            .and_then(|entry| single::check(&wait.check, entry, &Work::within(settings)));
        wait.check.fetch = fetch;
        if !bare.is_ok_and(|outcome| outcome.status == Status::Ok) {
            let outcome = stored
                .entry()
                .and_then(|entry| single::check(&wait.check, entry, &Work::within(settings)));
            expected = expected.and_then(|all| Ok([all, vec![(index, outcome?)]].concat()));
        }
    }
    assert_eq!(ending.as_ref().ok(), expected.as_ref().ok());
    ending.map(drop)
}

fn check_record(record: &[impl AsRef<[u8]>]) {
    let names: std::collections::BTreeSet<_> =
        record.iter().step_by(2).map(AsRef::as_ref).collect();
    assert!(!names.is_empty() && 2 * names.len() == record.len());
}
