//! The one path by which anything is written, and the only code that knows of `vstate.write`.
//!
//! A commit has two parts. While the stored values are still borrowed, `route.rs` chooses how each
//! entry will be written, and takes from them what that needs. Then `commit.rs` makes the writes.

mod capacity;
pub mod commit;
mod entry;
mod in_place;
pub mod native;
mod route;
pub mod streams;
pub mod versions;
pub mod words;
