//! A write as the ranges that it replaces in a stored string, for `vstate.write in-place`.

mod changes;
mod command;
mod common;
mod compare;
mod framed;
pub mod room;
mod search;
#[cfg(test)]
mod tests;

pub use changes::Splice;
pub use command::SpliceCommand;
pub use compare::compare;
