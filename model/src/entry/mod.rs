//! One entry: its frame, payload, version, deadline and witness, and the receipt of `ONCE`.

pub mod expiry;
pub mod frame;
pub mod payload;
pub mod receipt;
pub mod stamper;
pub mod version;
pub mod witness;
