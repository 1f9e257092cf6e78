//! The one path by which anything is written.

mod commit;
pub mod native;
pub mod streams;
pub mod versions;
