//! The one path by which anything is written.

mod commit;
pub mod native;
mod streams;
pub mod versions;
