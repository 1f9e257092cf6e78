//! What tells one transaction from another.

use xxhash_rust::xxh3::Xxh3Default;

/// XXH3-128 of the arguments after the command's name, each behind its length as 8
/// little-endian bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    pub fn of(args: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Xxh3Default::new();
        for arg in args {
            let arg = arg.as_ref();
            hasher.update(&(arg.len() as u64).to_le_bytes());
            hasher.update(arg);
        }
        Self(hasher.digest128())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_a_byte_between_arguments_makes_another_command() {
        assert_ne!(Fingerprint::of(["ab", "c"]), Fingerprint::of(["a", "bc"]));
    }
}
