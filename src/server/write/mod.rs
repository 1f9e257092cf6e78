//! The one path by which anything is written.

mod capacity;
mod commit;
pub mod native;
mod splice;
pub mod streams;
pub mod versions;
