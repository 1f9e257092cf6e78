//! What a caller believes about a key, and whether it is true.

use crate::entry::frame::Entry;
use crate::entry::version::Version;
use crate::error::{Error, Result};
use crate::integer;
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Witness {
    Version(Version),
    Absent,
    Present,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Stale,
    Missing,
    Exists,
    Malformed,
    Unmet,
    /// Only of a `ONCE` with `AS`.
    Applied,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Stale => "STALE",
            Self::Missing => "MISSING",
            Self::Exists => "EXISTS",
            Self::Malformed => "MALFORMED",
            Self::Unmet => "UNMET",
            Self::Applied => "APPLIED",
        }
    }
}

impl Witness {
    pub fn parse(text: &[u8]) -> Result<Self> {
        if let Some(number) = integer::parse(text) {
            return Ok(Self::Version(Version(number)));
        }
        [("ABSENT", Self::Absent), ("PRESENT", Self::Present), ("ANY", Self::Any)]
            .into_iter()
            .find(|(name, _)| text.eq_ignore_ascii_case(name.as_bytes()))
            .map(|(_, witness)| witness)
            .ok_or(Error::Witness)
    }

    /// Whether the caller may have read a legacy entry, and so a frame that is left over in it.
    pub fn names_legacy(self) -> bool {
        matches!(self, Self::Version(version) if version <= Version::ZERO)
    }

    /// `current` is the version of `entry`.
    pub fn status(
        self,
        current: Option<Version>,
        entry: Option<Entry<'_>>,
        settings: &Settings,
    ) -> Status {
        let malformed = matches!(entry, Some(Entry::Malformed(_)));
        let zero_holds = settings.zero_matches_legacy && matches!(entry, Some(Entry::Legacy(_)));
        match (self, current) {
            (Self::Any, _) | (Self::Absent, None) | (Self::Present, Some(_)) => Status::Ok,
            (Self::Absent, Some(_)) => Status::Exists,
            (Self::Present | Self::Version(_), None) => Status::Missing,
            (Self::Version(_), Some(_)) if malformed => Status::Malformed,
            (Self::Version(believed), Some(current)) if believed == current => Status::Ok,
            (Self::Version(Version::ZERO), Some(_)) if zero_holds => Status::Ok,
            (Self::Version(_), Some(_)) => Status::Stale,
        }
    }
}
