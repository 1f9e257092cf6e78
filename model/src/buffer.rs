//! Where results are built.

/// Bytes that the server can take over, so that a result is copied once, to where it will stay.
pub trait Buffer: AsRef<[u8]> {
    fn joined(pieces: &[&[u8]]) -> Self;
}

impl Buffer for Vec<u8> {
    fn joined(pieces: &[&[u8]]) -> Self {
        pieces.concat()
    }
}
