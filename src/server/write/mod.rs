//! The one path by which anything is written.

mod capacity;
mod commit;
mod in_place;
pub mod native;
mod splice;
pub mod streams;
pub mod versions;
