//! The receipt that `ONCE` leaves: `@vstate-receipt:<format>:<fingerprint>:<step>,<step>,...`

use crate::decide::outcome::{Fetched, Outcome, Picks, Reported};
use crate::entry::witness::Status;
use crate::integer;
use crate::request::fingerprint::Fingerprint;
use crate::settings::MAX_OPTIONS;

const MARKER: &str = "@vstate-receipt:";

/// True of every format, later ones included.
pub fn starts_like_receipt(text: &[u8]) -> bool {
    text.starts_with(MARKER.as_bytes())
}

fn head(second_format: bool, fingerprint: Fingerprint) -> Vec<u8> {
    format!("{MARKER}{}:{:032x}:", 1 + u8::from(second_format), fingerprint.0).into_bytes()
}

/// Format 1 holds only versions and counts.
pub fn needs_second_format(outcome: &Outcome) -> bool {
    matches!(outcome.reported, Reported::Record(_)) || matches!(outcome.fetched, Fetched::Picks(_))
}

/// Calls `take` with each piece of the receipt. Statuses aren't kept: only a transaction in which
/// all were `OK` leaves a receipt.
pub fn write<'o>(
    fingerprint: Fingerprint,
    outcomes: impl Iterator<Item = &'o Outcome> + Clone,
    mut take: impl FnMut(&[u8]),
) {
    take(&head(outcomes.clone().any(needs_second_format), fingerprint));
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

pub fn encode<'o>(
    fingerprint: Fingerprint,
    outcomes: impl Iterator<Item = &'o Outcome> + Clone,
) -> Vec<u8> {
    let mut receipt = Vec::with_capacity(128);
    write(fingerprint, outcomes, |piece| receipt.extend_from_slice(piece));
    receipt
}

/// The outcomes, with their picks but no payload, if `stored` is the receipt of this very command.
pub fn decode(stored: &[u8], fingerprint: Fingerprint, steps: usize) -> Option<Vec<Outcome>> {
    let after = |second_format| stored.strip_prefix(&head(second_format, fingerprint)[..]);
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
    write(fingerprint, outcomes.iter(), |piece| {
        unread = unread.and_then(|s| s.strip_prefix(piece))
    });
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
            let (steps, own) = (outcomes.len(), Fingerprint(hash));
            let receipt = encode(own, outcomes.iter());
            let format = if outcomes.iter().any(needs_second_format) { b'2' } else { b'1' };
            prop_assert_eq!(receipt[MARKER.len()], format);
            prop_assert_eq!(decode(&receipt, own, steps), Some(outcomes));
            prop_assert_eq!(decode(&receipt, Fingerprint(hash ^ 1), steps), None);
            prop_assert_eq!(decode(&receipt, own, steps + 1), None);
            // A transaction has at least one step.
            prop_assert!((1..steps).all(|fewer| decode(&receipt, own, fewer).is_none()));
        }
    }
}
