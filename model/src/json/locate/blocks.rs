//! Turns text into bit masks, 64 bytes at a time. Bit n of a mask stands for byte n of its block.
//!
//! All of it is inlined into a caller that is compiled once for each instruction set.

use crate::work::{Work, price};
use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// The one bit in which `{` and `}` differ from `[` and `]`, and small letters from capitals.
const CURL: u8 = 0x20;

/// The lowest set bit.
#[inline(always)]
pub fn lowest(bits: u64) -> u64 {
    bits & bits.wrapping_neg()
}

/// The bits up to and including the lowest set one, or all if there is none.
#[inline(always)]
pub fn through(bits: u64) -> u64 {
    bits ^ bits.wrapping_sub(1)
}

pub struct Block<S: Simd> {
    pub bytes: u8x64<S>,
    pub offset: usize,
    pub backslashes: u64,
    /// Those that open or close a string.
    pub quotes: u64,
    /// Each string from its opening quote on, without its closing one.
    pub in_string: u64,
}

/// The brackets of a block that lie outside strings.
pub struct Brackets {
    pub openers: u64,
    pub closers: u64,
    /// Which of them are `[` or `]`.
    pub square: u64,
}

impl<S: Simd> Block<S> {
    #[inline(always)]
    pub fn mask_of(&self, byte: u8) -> u64 {
        self.bytes.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub fn mask_of_any(&self, [a, b, c]: [u8; 3]) -> u64 {
        (self.bytes.simd_eq(a) | self.bytes.simd_eq(b) | self.bytes.simd_eq(c)).to_bitmask()
    }

    /// For digits and small letters. It may be true of other bytes besides their capitals.
    #[inline(always)]
    pub fn mask_of_any_case(&self, [a, b, c]: [u8; 3]) -> u64 {
        let small = self.bytes | CURL;
        (small.simd_eq(a) | small.simd_eq(b) | small.simd_eq(c)).to_bitmask()
    }

    #[inline(always)]
    pub fn hex_digits(&self) -> u64 {
        ((self.bytes - b'0').simd_le(9) | ((self.bytes | CURL) - b'a').simd_le(5)).to_bitmask()
    }

    /// The whitespace in `part`.
    #[inline(always)]
    pub fn spaces(&self, part: u64) -> u64 {
        if self.bytes.simd_le(b' ').to_bitmask() & part == 0 {
            return 0;
        }
        (self.mask_of(b' ') | self.mask_of_any(*b"\n\r\t")) & part
    }

    #[inline(always)]
    pub fn offset_of(&self, bit: u64) -> usize {
        self.offset + bit.trailing_zeros() as usize
    }

    /// Quicker than [`Self::brackets`], and also true for those inside strings.
    #[inline(always)]
    pub fn may_have_brackets(&self) -> bool {
        let curled = self.bytes | CURL;
        (curled.simd_eq(b'{') | curled.simd_eq(b'}')).any_true()
    }

    #[inline(always)]
    pub fn brackets(&self) -> Brackets {
        let curled = self.bytes | CURL;
        Brackets {
            openers: curled.simd_eq(b'{').to_bitmask() & !self.in_string,
            closers: curled.simd_eq(b'}').to_bitmask() & !self.in_string,
            square: !curled.simd_eq(self.bytes).to_bitmask(),
        }
    }
}

impl Brackets {
    #[inline(always)]
    pub fn count(&self) -> usize {
        (self.openers | self.closers).count_ones() as usize
    }

    /// How many more `[` than `]` the `part` has.
    #[inline(always)]
    pub fn square_excess(&self, part: u64) -> isize {
        let square = self.square & part;
        (square & self.openers).count_ones() as isize
            - (square & self.closers).count_ones() as isize
    }

    /// A quick test that the block closes fewer than `depth` open brackets, which may err towards no.
    /// If it passes, `depth` becomes that at the end of the block.
    #[inline(always)]
    pub fn stays_inside(&self, depth: &mut usize) -> bool {
        let (openers, closers) = (self.openers, self.closers);
        let closed = closers.count_ones() as usize;
        let stays = closed < *depth + (openers & through(closers)).count_ones() as usize;
        if stays {
            *depth = *depth + openers.count_ones() as usize - closed;
        }
        stays
    }

    /// The bracket in `part` that closes the last of `depth` open ones. Without one it is 0, and
    /// `depth` is that at the end of the block.
    #[inline(always)]
    pub fn closer_of(&self, depth: &mut usize, part: u64) -> u64 {
        let (openers, mut closers) = (self.openers & part, self.closers & part);
        let mut closed = 0;
        while closers != 0 {
            closed += 1;
            if *depth + (openers & through(closers)).count_ones() as usize == closed {
                *depth = 0;
                return lowest(closers);
            }
            closers &= closers - 1;
        }
        *depth = *depth + openers.count_ones() as usize - closed;
        0
    }
}

/// It charges for all that it has passed when it is dropped.
pub struct Blocks<'a, S> {
    work: &'a Work,
    start: usize,
    /// How many brackets and backslashes have been taken one at a time.
    pub detours: usize,
    simd: S,
    rest: &'a [u8],
    offset: usize,
    /// All ones if the last block ended inside a string.
    in_string: u64,
    /// 1 if it ended on a backslash that escapes the next byte.
    escaping: u64,
}

impl<'a, S: Simd> Blocks<'a, S> {
    /// `offset` must lie outside every string. `None` if no work is left.
    #[inline(always)]
    pub fn from(simd: S, text: &'a [u8], offset: usize, work: &'a Work) -> Option<Self> {
        let rest = work.afford(price::RUN).and(text.get(offset..))?;
        Some(Self {
            work,
            start: offset,
            detours: 0,
            simd,
            rest,
            offset,
            in_string: 0,
            escaping: 0,
        })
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
        let offset = self.offset;
        self.offset += 64;
        Some(Block { bytes, offset, backslashes, quotes, in_string })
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
            self.detours += 1;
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

impl<S> Drop for Blocks<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        // If this fails, so does the next move.
        self.work.afford(self.offset - self.start + price::DETOUR * self.detours);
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
