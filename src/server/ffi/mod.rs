//! Safe wrappers of the server's module API.

pub mod context;
pub mod guard;
pub mod key;
pub mod reply;
pub mod string;
