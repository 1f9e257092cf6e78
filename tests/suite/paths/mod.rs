//! JSONPath in conditions, picks and edits.

mod comparison;
mod editing;
mod feed;
mod generate;
mod jobs;
mod language;
mod limits;
mod reading;
mod records;
pub mod tree;
mod waits;
mod was;
