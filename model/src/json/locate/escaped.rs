//! Finds the names that have escapes, and rules out most of them without resolving those.
//!
//! Python's `json.dumps` writes `\uXXXX` for all text outside ASCII, so every name may have some.

use super::blocks::Block;
use fearless_simd::Simd;

/// Among other bits, closing quotes of names.
#[derive(Default)]
pub struct Ends {
    /// The name has an escape.
    pub escaped: u64,
    /// An escape may be bad, or may spell the last byte of a wanted name.
    pub in_question: u64,
}

/// How the last block ended.
#[derive(Default)]
pub struct EscapedNames {
    in_escaped: bool,
    /// In a name that has an escape other than `\uXXXX`.
    in_unusual: bool,
    /// Its backslashes in names.
    backslashes: u64,
}

impl EscapedNames {
    /// `last_bytes` are what the wanted names end in, if that is known.
    #[inline(always)]
    pub fn ends<S: Simd>(
        &mut self,
        block: &Block<S>,
        in_names: u64,
        last_bytes: Option<[u8; 3]>,
    ) -> Ends {
        let own = block.backslashes & in_names;
        if own == 0 && !self.in_escaped {
            return Ends::default();
        }
        // Keeps the registers for the loop over plain names.
        std::hint::cold_path();
        let earlier = if self.in_escaped { self.backslashes } else { 0 };
        self.backslashes = own;
        let after = |distance: u32| own << distance | earlier >> (64 - distance);
        let digits = after(2) | after(3) | after(4) | after(5);
        let unusual = after(1) & !block.mask_of(b'u') | digits & !block.hex_digits();

        // Adding some of a name's bits to its run of ones carries a bit out to its closing quote.
        let (escaped, after_unusual);
        (escaped, self.in_escaped) = in_names.carrying_add(own, self.in_escaped);
        (after_unusual, self.in_unusual) =
            in_names.carrying_add(unusual & in_names, self.in_unusual);

        // The last digit of an escape is the low half of the last byte that it stands for.
        let likely = match last_bytes {
            Some([a, b, c]) => block.mask_of_any_case([digit(a), digit(b), digit(c)]) << 1 | 1,
            None => !0,
        };
        Ends { escaped, in_question: unusual | after_unusual | after(6) & likely }
    }
}

/// The low half of `byte`, in lower case.
#[inline(always)]
fn digit(byte: u8) -> u8 {
    match byte & 0xF {
        low @ ..10 => b'0' + low,
        low => b'a' + low - 10,
    }
}
