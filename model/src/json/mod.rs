//! Reading and changing JSON text without building a tree.

pub mod patch;
pub mod pointer;
pub mod reader;
