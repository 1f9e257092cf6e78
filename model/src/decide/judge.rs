//! Judges a step against its entry. Everything that can refuse or fail it is settled here.

use crate::decide::case::Case;
use crate::decide::fetch;
use crate::decide::operation::CheckedOperation;
use crate::decide::outcome::Fetched;
use crate::decide::picks;
use crate::entry::expiry::Expiry;
use crate::entry::frame::Entry;
use crate::entry::payload::{Origin, Payload};
use crate::entry::version::Version;
use crate::entry::witness::Status;
use crate::error::{Error, Result, Subject};
use crate::json::condition::Condition;
use crate::json::edit::{Targets, Trail, can_follow};
use crate::json::text;
use crate::work::Work;

pub(super) enum Verdict<'a> {
    Refused(Status),
    Passed(Plan<'a>),
}

/// All that a step which has passed will do and reply, but for its new version. Only `judge` makes
/// one, and it refers to neither the step's options nor the stored bytes.
pub struct Plan<'a> {
    effect: Effect<'a>,
    /// The version that the key has.
    current: Option<Version>,
    fetched: Fetched,
}

pub(super) enum Effect<'a> {
    Nothing,
    Renew(Expiry),
    Delete,
    Store(Payload<'a>, Expiry),
}

impl<'a> Plan<'a> {
    #[inline]
    pub(super) fn into_parts(self) -> (Effect<'a>, Option<Version>, Fetched) {
        (self.effect, self.current, self.fetched)
    }
}

/// `operation` is that of the case's step.
#[inline]
pub(super) fn judge<'a>(
    case: &Case<'_, 'a>,
    operation: CheckedOperation<'a>,
    work: &Work,
) -> Result<Verdict<'a>> {
    let targets = match admit(case, work)? {
        Admission::Refused(status) => return Ok(Verdict::Refused(status)),
        Admission::Admitted(targets) => targets,
    };
    let rewritten = |origin, rewrite| Payload::rewritten(origin, rewrite, case.entry, work);
    let plan =
        |effect, fetched| Ok(Verdict::Passed(Plan { effect, current: case.version, fetched }));
    let mut trail = None::<Box<Trail>>;
    let payload = match operation {
        CheckedOperation::Check => {
            return plan(Effect::Nothing, fetch::kept(case, Status::Ok, work)?);
        }
        CheckedOperation::Renew => {
            return plan(Effect::Renew(case.expiry()), fetch::kept(case, Status::Ok, work)?);
        }
        CheckedOperation::Delete => {
            let effect = if case.entry.is_some() { Effect::Delete } else { Effect::Nothing };
            return plan(effect, fetch::deleted(case, work)?);
        }
        CheckedOperation::Unread => return Err(work.exceeded()),
        CheckedOperation::Store(payload) => payload,
        CheckedOperation::Fill(body, counts) => rewritten(Origin::Sent(body), counts)?,
        CheckedOperation::Merge(patch) => {
            rewritten(Origin::Stored, patch.apply(case.document(), work)?)?
        }
        CheckedOperation::Rebase(rebase) => {
            rewritten(Origin::Stored, rebase.apply(case.document(), work)?)?
        }
        CheckedOperation::Edit => {
            let targets = targets.ok_or(Error::Internal("an EDIT has no edits"))?;
            let choice = case.step.choice.as_deref();
            let notes_shifts = picks::sources(case.step.picks(), false)
                .any(|source| can_follow(case.step.edits(), choice, &source.path));
            let (rewrite, left) =
                targets.rewrite(choice.and_then(|choice| choice.or.as_ref()), notes_shifts)?;
            trail = (!case.step.picks().is_empty()).then(|| left.into());
            let payload = rewritten(Origin::Stored, rewrite)?;
            // Unlike a patch, edits leave most of the stored payload unchecked.
            if work.settings.validate_json {
                text::validate(&payload.joined(case.entry, work)?, Subject::Result, work)?;
            }
            payload
        }
    };
    let is_stored = match case.entry {
        Some(Entry::Framed(_, body)) if case.step.if_changed => {
            payload.has_body(body, case.entry)?
        }
        _ => false,
    };
    let fetched = fetch::result(case, &payload, trail.as_deref(), is_stored, work)?;
    match case.expiry() {
        expiry if !is_stored => plan(Effect::Store(payload, expiry), fetched),
        Expiry::Keep => plan(Effect::Nothing, fetched),
        // The write is left out, but the deadline still changes as it would have.
        expiry => plan(Effect::Renew(expiry), fetched),
    }
}

/// What `judge` says of the witness, the conditions and the selections alone. That is all that a
/// wait needs, or a step in a transaction that another step refuses.
#[inline]
pub fn status(case: &Case<'_, '_>, work: &Work) -> Result<Status> {
    if let Some(known) = case.judged.get() {
        return Ok(known);
    }
    Ok(match admit(case, work)? {
        Admission::Refused(status) => status,
        Admission::Admitted(_) => Status::Ok,
    })
}

enum Admission<'s, 'a> {
    Refused(Status),
    /// With the targets of its edits, if it has any.
    Admitted(Option<Box<Targets<'s, 'a>>>),
}

#[inline]
fn admit<'s, 'a: 's>(case: &'s Case<'_, 'a>, work: &'s Work) -> Result<Admission<'s, 'a>> {
    match case.status {
        Status::Ok if case.step.needs_members() => admit_by_members(case, work),
        Status::Ok => Ok(Admission::Admitted(None)),
        refusal => Ok(Admission::Refused(refusal)),
    }
}

fn admit_by_members<'s, 'a: 's>(
    case: &'s Case<'_, 'a>,
    work: &'s Work,
) -> Result<Admission<'s, 'a>> {
    let (conditions, edits, choice) = (&case.step.conditions, case.step.edits(), &case.step.choice);
    if let Some(choice) = choice {
        choice.check_new_record(work).map_err(|error| error.in_clause(choice.clause))?;
    }
    let admission =
        if !(conditions.is_empty() || Condition::all_hold(conditions, case.search(), work)?) {
            Admission::Refused(Status::Unmet)
        } else if edits.is_empty() {
            Admission::Admitted(None)
        } else {
            let records = case.records(work)?;
            let lacks_record = records.each.is_empty()
                && choice.as_ref().is_some_and(|choice| choice.needs_record());
            match if lacks_record { None } else { Targets::select(edits, records, work)? } {
                Some(targets) => Admission::Admitted(Some(Box::new(targets))),
                None => Admission::Refused(Status::Unmet),
            }
        };
    let is_refused = matches!(admission, Admission::Refused(_));
    case.judged.set(Some(if is_refused { Status::Unmet } else { Status::Ok }));
    Ok(admission)
}

/// Fails, with the number of a case, unless `vstate.max-work` covers a pass for each. It goes by the
/// stored lengths alone, so that a command on many keys is turned down before the first is searched.
pub fn require_passes<'c, 's: 'c, 'a: 'c>(
    cases: impl IntoIterator<Item = (usize, &'c Case<'s, 'a>)>,
    work: &Work,
) -> std::result::Result<(), (usize, Error)> {
    let mut total = 0_usize;
    cases.into_iter().try_for_each(|(index, case)| {
        total = total.saturating_add(case.least_work());
        work.require(total).map_err(|error| (index, error))
    })
}
