//! The receipt that `ONCE` leaves: `@vstate-receipt:1:<fingerprint>:<number>,<number>,...`

use crate::integer;
use xxhash_rust::xxh3::Xxh3Default;

const MARKER: &str = "@vstate-receipt:";
const FORMAT: u32 = 1;

/// XXH3-128 of the arguments after the command's name, each behind its length as 8
/// little-endian bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn of(args: &[impl AsRef<[u8]>]) -> Self {
        let mut hasher = Xxh3Default::new();
        for arg in args {
            let arg = arg.as_ref();
            hasher.update(&(arg.len() as u64).to_le_bytes());
            hasher.update(arg);
        }
        Self(hasher.digest128())
    }

    fn head(self) -> String {
        format!("{MARKER}{FORMAT}:{:032x}:", self.0)
    }
}

/// True of every format, later ones included.
pub fn starts_like_receipt(text: &[u8]) -> bool {
    text.starts_with(MARKER.as_bytes())
}

/// Statuses aren't kept: only a transaction in which all were `OK` leaves a receipt.
pub fn encode(fingerprint: Fingerprint, numbers: impl Iterator<Item = Option<i64>>) -> Vec<u8> {
    let mut receipt = fingerprint.head();
    for (index, number) in numbers.enumerate() {
        if index > 0 {
            receipt.push(',');
        }
        if let Some(number) = number {
            receipt.push_str(itoa::Buffer::new().format(number));
        }
    }
    receipt.into_bytes()
}

/// Each step's version or count, if `stored` is the receipt of this very command.
pub fn decode(stored: &[u8], fingerprint: Fingerprint, steps: usize) -> Option<Vec<Option<i64>>> {
    let list = stored.strip_prefix(fingerprint.head().as_bytes())?;
    let fields = list.splitn(steps, |&byte| byte == b',');
    let numbers: Vec<_> = fields
        .map(|field| if field.is_empty() { Some(None) } else { integer::parse(field).map(Some) })
        .collect::<Option<_>>()?;
    (numbers.len() == steps).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn moving_a_byte_between_arguments_makes_another_command() {
        assert_ne!(Fingerprint::of(&["ab", "c"]), Fingerprint::of(&["a", "bc"]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_receipt_answers_its_own_command_only(
            hash: u128,
            numbers in prop::collection::vec(any::<Option<i64>>(), 1..9),
        ) {
            let steps = numbers.len();
            let receipt = encode(Fingerprint(hash), numbers.iter().copied());
            prop_assert_eq!(decode(&receipt, Fingerprint(hash), steps), Some(numbers));
            prop_assert_eq!(decode(&receipt, Fingerprint(hash ^ 1), steps), None);
            prop_assert_eq!(decode(&receipt, Fingerprint(hash), steps + 1), None);
            // A transaction has at least one step.
            prop_assert!((1..steps).all(|fewer| decode(&receipt, Fingerprint(hash), fewer).is_none()));
        }
    }
}
