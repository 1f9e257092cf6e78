//! The one path by which anything is written.

pub mod commit;
pub mod handover;
pub mod native;
pub mod versions;
