//! Reading and changing JSON text without building a tree.

pub mod condition;
pub mod document;
pub mod edit;
mod escapes;
pub mod locate;
pub mod now;
pub mod number;
pub mod operand;
pub mod patch;
pub mod path;
pub mod pointer;
mod reader;
pub mod rebase;
mod rewriter;
pub mod scalar;
mod shifts;
pub mod template;
pub mod text;
