//! The receipts that `ONCE` leaves. docs/stored-form.md has their formats.

use crate::decide::outcome::{Fetched, Outcome, Picks, Reported};
use crate::entry::witness::Status;
use crate::integer;
use crate::request::fingerprint::Fingerprint;
use crate::settings::MAX_OPTIONS;

const MARKER: &str = "@vstate-receipt:";
const CALL_START: &str = "@vstate-receipt:4:call=";

/// Whose receipt it is. The last fingerprint in each is that of the transaction's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Plain(Fingerprint),
    /// With the fingerprint of the text after `AS`.
    Operation(Fingerprint, Fingerprint),
    /// With the call's number.
    Call(i64, Fingerprint),
    /// A call that was refused, and so must never apply. It has no outcomes.
    Spent(i64),
}

/// True of every format, later ones included.
pub fn starts_like_receipt(text: &[u8]) -> bool {
    text.starts_with(MARKER.as_bytes())
}

/// The number of the call that left this receipt, and whether that is [`Label::Spent`].
pub fn call_of(stored: &[u8]) -> Option<(i64, bool)> {
    let (number, rest) = integer::leading(stored.strip_prefix(CALL_START.as_bytes())?)?;
    Some((number.try_into().ok()?, rest.is_empty())).filter(|_| matches!(rest, [] | [b':', ..]))
}

/// Whether the receipt is of this operation, whichever arguments carried that out.
pub fn is_of_operation(stored: &[u8], operation: Fingerprint) -> bool {
    stored.starts_with(operation_start(operation).as_bytes())
}

fn operation_start(operation: Fingerprint) -> String {
    format!("{MARKER}4:as={:032x}:", operation.0)
}

fn head(label: Label, has_details: bool) -> String {
    match label {
        Label::Plain(own) => format!("{MARKER}{}:{:032x}:", 1 + u8::from(has_details), own.0),
        Label::Operation(operation, own) => {
            format!("{}{:032x}:", operation_start(operation), own.0)
        }
        Label::Call(number, own) => format!("{CALL_START}{number}:{:032x}:", own.0),
        Label::Spent(number) => format!("{CALL_START}{number}"),
    }
}

/// Whether a receipt has more to hold of it than a version or a count, which format 1 can't.
pub fn has_details(outcome: &Outcome) -> bool {
    matches!(outcome.reported, Reported::Record(_)) || matches!(outcome.fetched, Fetched::Picks(_))
}

/// Calls `take` with each piece of the receipt. Statuses aren't kept: only a transaction in which
/// all were `OK` has its outcomes in a receipt.
fn write<'o>(
    label: Label,
    outcomes: impl Iterator<Item = &'o Outcome> + Clone,
    mut take: impl FnMut(&[u8]),
) {
    take(head(label, outcomes.clone().any(has_details)).as_bytes());
    write_steps(outcomes, take);
}

/// The length of a receipt with a plain label.
pub fn plain_len<'o>(outcomes: impl Iterator<Item = &'o Outcome>) -> usize {
    let mut len = MARKER.len() + "2::".len() + 32;
    write_steps(outcomes, |piece| len += piece.len());
    len
}

fn write_steps<'o>(outcomes: impl Iterator<Item = &'o Outcome>, mut take: impl FnMut(&[u8])) {
    for (index, outcome) in outcomes.enumerate() {
        if index > 0 {
            take(b",");
        }
        outcome.reported.with_text(|text| text.into_iter().for_each(&mut take));
        let picks = if let Fetched::Picks(picks) = &outcome.fetched { &picks[..] } else { &[] };
        for pick in picks {
            take(b";");
            if let Some(text) = pick {
                take(itoa::Buffer::new().format(text.len()).as_bytes());
                take(b":");
                take(text);
            }
        }
    }
}

pub fn encode<'o>(label: Label, outcomes: impl Iterator<Item = &'o Outcome> + Clone) -> Vec<u8> {
    let mut receipt = Vec::with_capacity(128);
    write(label, outcomes, |piece| receipt.extend_from_slice(piece));
    receipt
}

/// The outcomes, with their picks but no payload, if `stored` is the receipt of this very command.
pub fn decode(stored: &[u8], label: Label, steps: usize) -> Option<Vec<Outcome>> {
    let after = |has_details| stored.strip_prefix(head(label, has_details).as_bytes());
    let mut rest = after(false).or_else(|| after(true))?;
    let mut outcomes = Vec::with_capacity(steps);
    for index in 0..steps {
        if index > 0 {
            rest = rest.strip_prefix(b",")?;
        }
        outcomes.push(take_outcome(&mut rest)?);
    }
    // Anything but the one spelling of these outcomes is some other string.
    let mut unread = Some(stored);
    write(label, outcomes.iter(), |piece| unread = unread.and_then(|s| s.strip_prefix(piece)));
    unread?.is_empty().then_some(outcomes)
}

fn take_outcome(rest: &mut &[u8]) -> Option<Outcome> {
    /// Two numbers of 64 bits, and a hyphen.
    const LONGEST_ID: usize = 41;
    let len = rest.iter().take(LONGEST_ID).take_while(|byte| !matches!(byte, b',' | b';')).count();
    let reported = Reported::parse(rest.split_off(..len)?)?;
    let mut picks = Picks::new();
    while let Some(after) = rest.strip_prefix(b";")
        && picks.len() < MAX_OPTIONS
    {
        *rest = after;
        picks.push(match integer::leading(after) {
            Some((len, after)) => {
                *rest = after.strip_prefix(b":")?;
                Some(rest.split_off(..usize::try_from(len).ok()?)?.to_vec())
            }
            None => None,
        });
    }
    let fetched = if picks.is_empty() { Fetched::NotAsked } else { Fetched::Picks(picks) };
    Some(Outcome { status: Status::Ok, reported, fetched })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::outcome::StreamId;
    use proptest::prelude::*;

    fn outcomes() -> impl Strategy<Value = Outcome> {
        let reported = prop_oneof![
            3 => Just(Reported::Nil),
            6 => any::<i64>().prop_map(Reported::Number),
            1 => any::<(u64, u64)>()
                .prop_map(|(ms, sequence)| Reported::Record(StreamId { ms, sequence })),
        ];
        let pick = prop::option::of("[,;:0-9\"]{1,12}".prop_map(String::into_bytes));
        let fetched = prop_oneof![
            4 => Just(Fetched::NotAsked),
            1 => prop::collection::vec(pick, 1..4).prop_map(Fetched::Picks),
        ];
        (reported, fetched).prop_map(|(reported, fetched)| Outcome {
            status: Status::Ok,
            reported,
            fetched,
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_receipt_answers_its_own_command_only(
            hash: u128,
            outcomes in prop::collection::vec(outcomes(), 1..9),
        ) {
            let (steps, own) = (outcomes.len(), Label::Plain(Fingerprint(hash)));
            let receipt = encode(own, outcomes.iter());
            let format = if outcomes.iter().any(has_details) { b'2' } else { b'1' };
            prop_assert_eq!(receipt[MARKER.len()], format);
            prop_assert_eq!(decode(&receipt, own, steps), Some(outcomes));
            prop_assert_eq!(decode(&receipt, Label::Plain(Fingerprint(hash ^ 1)), steps), None);
            prop_assert_eq!(decode(&receipt, own, steps + 1), None);
            // A transaction has at least one step.
            prop_assert!((1..steps).all(|fewer| decode(&receipt, own, fewer).is_none()));
        }

        #[test]
        fn a_receipt_of_an_operation_or_a_call_tells_whose_it_is(
            hashes: [u128; 2],
            number in 1..i64::MAX,
            outcomes in prop::collection::vec(outcomes(), 1..4),
        ) {
            let ([operation, own], steps) = (hashes.map(Fingerprint), outcomes.len());
            let labels = [Label::Plain(own), Label::Operation(operation, own), Label::Call(number, own), Label::Call(number + 1, own)];
            for (place, label) in labels.into_iter().enumerate() {
                let receipt = encode(label, outcomes.iter());
                prop_assert_eq!(is_of_operation(&receipt, operation), place == 1);
                prop_assert_eq!(call_of(&receipt), (place > 1).then(|| (number + (place as i64 - 2), false)));
                for other in labels {
                    prop_assert_eq!(decode(&receipt, other, steps), (other == label).then(|| outcomes.clone()));
                }
            }
            prop_assert_eq!(call_of(&encode(Label::Spent(number), [].iter())), Some((number, true)));
        }
    }
}
