//! Keeps out of the queue the waiters on a busy key whose conditions still hold. Most writes end no
//! wait, and going through the queue more than doubles what each waiter costs.

use super::allowance::{Allowance, price};
use super::ending;
use super::reading::Reading;
use super::watchlist::{DbKey, WaiterId};
use crate::decide::judge::status;
use crate::entry::witness::Status;
use crate::json::locate::Query;
use crate::request::wait::Wait;
use crate::settings::Settings;
use crate::work::Work;
use std::sync::Arc;

/// For fewer waiters it doesn't pay to search a key twice, once here and once in a batch.
pub const FEWEST_WAITERS: usize = 16;

/// Only one query is kept, so that memory doesn't grow with the number of keys.
#[derive(Default)]
pub struct Screen {
    /// It has the pointers of all the key's waiters up to that one.
    last: Option<(DbKey, WaiterId, Arc<Query>)>,
}

impl Screen {
    /// The pointers of all the `waits` on a key, of which `newest` came last. `None` if collecting
    /// them is more than the `allowance` covers.
    pub fn query<'w>(
        &mut self,
        key: &DbKey,
        newest: WaiterId,
        waits: impl Iterator<Item = &'w Wait>,
        allowance: &mut Allowance,
    ) -> Option<Arc<Query>> {
        if let Some((known, up_to, query)) = &self.last
            && known == key
            && newest <= *up_to
        {
            return Some(query.clone());
        }
        let afford = |wait: &'w Wait| {
            allowance.spend(price::KEY + wait.footprint);
            (!allowance.is_spent()).then_some(wait)
        };
        let query = ending::query(&waits.map(afford).collect::<Option<Vec<_>>>()?, false)?;
        self.last = Some((key.clone(), newest, query.clone()));
        Some(query)
    }
}

/// Whether a wait on this one key surely goes on. A batch decides about all others.
pub fn goes_on<'t>(
    wait: &'t Wait,
    reading: &'t Reading<'t>,
    allowance: &mut Allowance,
    settings: &Settings,
) -> bool {
    let (&[witness], false) = (&wait.witnesses[..], allowance.is_spent()) else { return false };
    let work = Work::within(settings);
    let passes = reading
        .case(&wait.check, witness, &work)
        .is_ok_and(|case| status(&case, &work) == Ok(Status::Ok));
    allowance.spend(price::KEY + work.spent());
    passes
}
