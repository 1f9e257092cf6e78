//! One entry: its frame, payload, version, deadline and witness.

pub mod expiry;
pub mod frame;
pub mod payload;
pub mod stamper;
pub mod version;
pub mod witness;
