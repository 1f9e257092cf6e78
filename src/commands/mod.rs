//! A file per command: its metadata and a thin handler.

mod cas;
mod check;
mod del;
mod edit;
mod feed;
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
    Registration::of::<get::GetCommand>(),
    Registration::of::<mget::MgetCommand>(),
    Registration::of::<set::SetCommand>(),
    Registration::of::<cas::CasCommand>(),
    Registration::of::<del::DelCommand>(),
    Registration::of::<check::CheckCommand>(),
    Registration::of::<patch::PatchCommand>(),
    Registration::of::<edit::EditCommand>(),
    Registration::of::<renew::RenewCommand>(),
    Registration::of::<txn::TxnCommand>(),
    Registration::of::<wait::WaitCommand>(),
    Registration::of::<mwait::MwaitCommand>(),
    Registration::of::<feed::FeedCommand>(),
    Registration::of::<splice::SpliceCommand>(),
];
