//! Where results are built.

/// How far into its buffer a passing copy of a payload begins. On some AMD processors, glibc's
/// `memcpy` is twenty times slower when source and target differ by 1 to 31 bytes within a page,
/// and a frame shifts a large payload by just that much.
pub const SKEW: usize = 256;

/// Bytes in several pieces, which are yet to be joined.
pub trait Pieces<'p>: Iterator<Item = &'p [u8]> + Clone {
    fn size(&self) -> usize {
        self.clone().fold(0, |size, piece| size.saturating_add(piece.len()))
    }

    /// Adds them to the end of `buffer`, which grows once.
    fn append_to(self, mut buffer: Vec<u8>) -> Vec<u8> {
        buffer.reserve_exact(self.size());
        self.for_each(|piece| buffer.extend_from_slice(piece));
        buffer
    }
}

impl<'p, I: Iterator<Item = &'p [u8]> + Clone> Pieces<'p> for I {}

/// Bytes that the server can take over, so that a result is copied once, to where it will stay.
pub trait Buffer: AsRef<[u8]> {
    fn joined<'p>(pieces: impl Pieces<'p>) -> Self;
}

impl Buffer for Vec<u8> {
    fn joined<'p>(pieces: impl Pieces<'p>) -> Self {
        pieces.append_to(Self::new())
    }
}
