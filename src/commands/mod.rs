//! A file per command: its metadata and a thin handler.

mod cas;
mod check;
mod del;
mod get;
mod mget;
mod params;
mod patch;
mod set;
mod single;
mod txn;
mod wait;

use crate::server::Registration;

pub const ALL: &[Registration] = &[
    Registration::of::<get::Get>(),
    Registration::of::<mget::Mget>(),
    Registration::of::<set::Set>(),
    Registration::of::<cas::Cas>(),
    Registration::of::<del::Del>(),
    Registration::of::<check::Check>(),
    Registration::of::<patch::Patch>(),
    Registration::of::<txn::Txn>(),
    Registration::of::<wait::Wait>(),
];
