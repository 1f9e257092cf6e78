//! Turns text into bit masks, 64 bytes at a time. Bit n of a mask stands for byte n of its block.
//!
//! All of it is inlined into a caller that is compiled once for each instruction set.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// The lowest set bit.
#[inline(always)]
pub fn lowest(bits: u64) -> u64 {
    bits & bits.wrapping_neg()
}

/// The bits up to and including `bit`, or all if it is 0.
#[inline(always)]
pub fn through(bit: u64) -> u64 {
    bit ^ bit.wrapping_sub(1)
}

pub struct Block<S: Simd> {
    bytes: u8x64<S>,
    pub offset: usize,
    pub has_backslash: bool,
    /// Those that open or close a string.
    pub quotes: u64,
    /// Each string from its opening quote on, without its closing one.
    pub in_string: u64,
    /// The brackets outside strings.
    pub openers: u64,
    pub closers: u64,
    /// Which of those are `[` or `]`.
    square: u64,
}

impl<S: Simd> Block<S> {
    #[inline(always)]
    pub fn mask_of(&self, byte: u8) -> u64 {
        self.bytes.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub fn spaces(&self) -> u64 {
        let bytes = self.bytes;
        (bytes.simd_eq(b' ') | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r') | bytes.simd_eq(b'\t'))
            .to_bitmask()
    }

    #[inline(always)]
    pub fn offset_of(&self, bit: u64) -> usize {
        self.offset + bit.trailing_zeros() as usize
    }

    /// How many more `[` than `]` the `part` has.
    #[inline(always)]
    pub fn square_excess(&self, part: u64) -> isize {
        let square = self.square & part;
        (square & self.openers).count_ones() as isize
            - (square & self.closers).count_ones() as isize
    }

    /// The bracket in `part` that closes the last of `depth` open ones. Without one it is 0, and
    /// `depth` is that at the end of the block.
    #[inline(always)]
    pub fn closer_of(&self, depth: &mut usize, part: u64) -> u64 {
        let (openers, mut closers) = (self.openers & part, self.closers & part);
        let count = closers.count_ones() as usize;
        if count >= *depth {
            for closed in 1..=count {
                let closer = lowest(closers);
                if *depth + (openers & through(closer)).count_ones() as usize == closed {
                    *depth = 0;
                    return closer;
                }
                closers ^= closer;
            }
        }
        *depth = *depth + openers.count_ones() as usize - count;
        0
    }
}

pub struct Blocks<'a, S> {
    simd: S,
    rest: &'a [u8],
    offset: usize,
    /// All ones if the last block ended inside a string.
    in_string: u64,
    /// 1 if it ended on a backslash that escapes the next byte.
    escaping: u64,
}

impl<'a, S: Simd> Blocks<'a, S> {
    /// `offset` must lie outside every string.
    #[inline(always)]
    pub fn from(simd: S, text: &'a [u8], offset: usize) -> Option<Self> {
        Some(Self { simd, rest: text.get(offset..)?, offset, in_string: 0, escaping: 0 })
    }

    #[inline(always)]
    pub fn next(&mut self) -> Option<Block<S>> {
        let bytes = self.load()?;
        let mut quotes = bytes.simd_eq(b'"').to_bitmask();
        let backslashes = bytes.simd_eq(b'\\').to_bitmask();
        if backslashes | self.escaping != 0 {
            quotes &= !self.escaped(quotes, backslashes);
        }
        let in_string = prefix_xor(quotes) ^ self.in_string;
        self.in_string = (in_string.cast_signed() >> 63).cast_unsigned();
        // The two kinds of bracket differ in this one bit.
        let curled = bytes | 0x20;
        let offset = self.offset;
        self.offset += 64;
        Some(Block {
            bytes,
            offset,
            has_backslash: backslashes != 0,
            quotes,
            in_string,
            openers: curled.simd_eq(b'{').to_bitmask() & !in_string,
            closers: curled.simd_eq(b'}').to_bitmask() & !in_string,
            square: !curled.simd_eq(bytes).to_bitmask(),
        })
    }

    /// The last block is filled up with spaces.
    #[inline(always)]
    fn load(&mut self) -> Option<u8x64<S>> {
        if let Some((block, rest)) = self.rest.split_first_chunk() {
            self.rest = rest;
            return Some(u8x64::load_array_ref(self.simd, block));
        }
        let rest = Some(std::mem::take(&mut self.rest)).filter(|rest| !rest.is_empty())?;
        let mut block = [b' '; 64];
        block.get_mut(..rest.len())?.copy_from_slice(rest);
        Some(u8x64::load_array(self.simd, block))
    }

    /// The quotes and backslashes that a backslash inside a string escapes.
    #[inline(always)]
    fn escaped(&mut self, quotes: u64, backslashes: u64) -> u64 {
        let mut escaped = std::mem::take(&mut self.escaping);
        let mut candidates = backslashes & ((quotes | backslashes) >> 1 | 1 << 63) & !escaped;
        while candidates != 0 {
            let backslash = lowest(candidates);
            let quotes_before = (quotes & !escaped & through(backslash)).count_ones();
            if (u64::from(quotes_before) ^ self.in_string) & 1 == 1 {
                escaped |= backslash << 1;
                self.escaping = backslash >> 63;
            }
            candidates &= !(backslash | escaped);
        }
        escaped
    }
}

/// Each bit becomes the parity of those up to it.
#[inline(always)]
fn prefix_xor(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}
