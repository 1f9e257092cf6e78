//! Blocked clients, and the events that wake them.

pub mod blocking;
pub mod events;
