//! A file per command: its metadata and a thin handler.

mod cas;
mod check;
mod del;
mod edit;
mod get;
mod mget;
mod mwait;
mod params;
mod patch;
mod renew;
mod set;
mod single;
mod splice;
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
    Registration::of::<edit::Edit>(),
    Registration::of::<renew::Renew>(),
    Registration::of::<txn::Txn>(),
    Registration::of::<wait::Wait>(),
    Registration::of::<mwait::Mwait>(),
    Registration::of::<splice::Splice>(),
];
