//! Loading, registration, configs and `INFO`.

mod config;
mod feeds_config;
mod info;
mod key_specs;
pub mod load;
pub mod register;
pub mod spec;
pub mod unload;
