//! Where results are built.

/// How far into its buffer a passing copy of a payload begins. On some AMD processors, glibc's
/// `memcpy` is twenty times slower when source and target differ by 1 to 31 bytes within a page,
/// and a frame shifts a large payload by just that much.
pub const SKEW: usize = 256;

/// Bytes that the server can take over, so that a result is copied once, to where it will stay.
pub trait Buffer: AsRef<[u8]> {
    fn joined(pieces: &[&[u8]]) -> Self;
}

impl Buffer for Vec<u8> {
    fn joined(pieces: &[&[u8]]) -> Self {
        pieces.concat()
    }
}
