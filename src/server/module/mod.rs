//! Loading, registration, configs and `INFO`.

pub mod config;
pub mod info;
pub mod key_specs;
pub mod load;
pub mod register;
pub mod spec;
