//! The decision on one entry, shared by the single-key commands and the transaction steps.

use crate::decide::decision::{Decision, Outcome, Write};
use crate::entry::expiry::Expiry;
use crate::entry::frame::{Entry, KeyValue};
use crate::entry::payload::Payload;
use crate::entry::stamper::Stamper;
use crate::entry::version::Version;
use crate::entry::witness::{Status, Witness};
use crate::error::Result;
use crate::json::patch::Patch;
use crate::settings::Settings;

/// What a decision needs besides the request and the stored state.
pub struct Env<'e> {
    pub settings: Settings,
    pub now_ms: i64,
    pub stamper: &'e mut Stamper,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Check,
    Cas(&'a [u8]),
    Patch(&'a [u8]),
    Del,
}

/// An [`Operation`] whose operand has passed its checks.
pub enum CheckedOperation<'a> {
    None,
    Store(Payload<'a>),
    Merge(Patch<'a>),
    Delete,
}

#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub witness: Witness,
    pub action: Operation<'a>,
    pub expiry: Expiry,
    pub get: bool,
}

impl<'a> Step<'a> {
    pub fn check(witness: Witness, get: bool) -> Self {
        Self { witness, action: Operation::Check, expiry: Expiry::Keep, get }
    }

    /// A whole single-key command.
    pub fn decide(&self, stored: KeyValue<'_>, env: &mut Env<'_>) -> Result<Decision<'a>> {
        let change = self.change(&env.settings)?;
        let entry = stored.entry()?;
        match self.judge(entry, &env.settings) {
            (Status::Ok, version) => self.apply(change, entry, version, env),
            (status, version) => Ok(self.unchanged(status, version, entry).into()),
        }
    }

    pub fn change(&self, settings: &Settings) -> Result<CheckedOperation<'a>> {
        Ok(match self.action {
            Operation::Check => CheckedOperation::None,
            Operation::Cas(sent) => CheckedOperation::Store(Payload::parse(sent, settings)?),
            Operation::Patch(sent) => CheckedOperation::Merge(Patch::parse(sent, settings)?),
            Operation::Del => CheckedOperation::Delete,
        })
    }

    /// Whether the step's condition holds, and the version that the key has.
    pub fn judge(
        &self,
        entry: Option<Entry<'_>>,
        settings: &Settings,
    ) -> (Status, Option<Version>) {
        match (self.witness.judge(entry, settings.digest_legacy), self.action, entry) {
            ((Status::Ok, version), Operation::Patch(_), Some(Entry::Malformed(_))) => {
                (Status::Malformed, version)
            }
            (judged, ..) => judged,
        }
    }

    /// The outcome for a key that stays as it is.
    pub fn unchanged(
        &self,
        status: Status,
        version: Option<Version>,
        entry: Option<Entry<'_>>,
    ) -> Outcome {
        let entry = entry.filter(|_| !(status == Status::Ok && self.checks_version()));
        self.outcome(status, version, || entry.map(Entry::payload))
    }

    /// Carries out a step whose condition holds on a key that has `version`.
    pub fn apply(
        &self,
        change: CheckedOperation<'a>,
        entry: Option<Entry<'_>>,
        version: Option<Version>,
        env: &mut Env<'_>,
    ) -> Result<Decision<'a>> {
        let payload = match change {
            CheckedOperation::None => return Ok(self.unchanged(Status::Ok, version, entry).into()),
            CheckedOperation::Delete => {
                return Ok(Decision {
                    outcome: self.outcome(Status::Ok, None, || None),
                    write: entry.map(|_| Write::Delete),
                });
            }
            CheckedOperation::Store(payload) => payload,
            CheckedOperation::Merge(patch) => {
                let current = entry.map_or_else(|| b"{}".to_vec(), Entry::payload);
                Payload::computed(patch.apply(&current)?, &env.settings)?
            }
        };
        let version = env.stamper.stamp(env.now_ms, version);
        let news = || (!self.sent(payload.bytes())).then(|| payload.bytes().to_vec());
        Ok(Decision {
            outcome: self.outcome(Status::Ok, Some(version), news),
            write: Some(Write::Entry {
                version,
                payload,
                expiry: self.expiry,
                adopts_legacy: matches!(entry, Some(Entry::Legacy(_))),
            }),
        })
    }

    /// The outcome of a step that once ended on `version`, for a key that now holds `entry`.
    pub fn replayed(&self, version: Option<Version>, entry: Option<Entry<'_>>) -> Outcome {
        self.outcome(Status::Ok, version, || {
            let (status, _) = Witness::Version(version?).judge(entry, false);
            let entry = entry.filter(|_| status != Status::Stale && !self.checks_version())?;
            let unmoved = status == Status::Ok || version == Some(Version::ZERO);
            Some(entry.payload()).filter(|payload| unmoved && !self.sent(payload))
        })
    }

    fn outcome(
        &self,
        status: Status,
        version: Option<Version>,
        payload: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Outcome {
        Outcome {
            status,
            number: version.map(|version| version.0),
            payload: self.get.then(payload),
        }
    }

    /// A caller who checks a version has read its payload before.
    fn checks_version(&self) -> bool {
        matches!((self.action, self.witness), (Operation::Check, Witness::Version(_)))
    }

    fn sent(&self, payload: &[u8]) -> bool {
        matches!(self.action, Operation::Cas(sent) if std::ptr::eq(sent, payload) || sent == payload)
    }
}
