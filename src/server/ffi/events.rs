//! The server's events other than keyspace events. It keeps one callback per module for each, so waits and
//! feeds share theirs.

use crate::server::ffi::OK;
use crate::server::ffi::context::{Ctx, Global, Lock};
use crate::server::ffi::guard::guard;
use crate::server::ffi::peek::Peeked;
use crate::server::ffi::string::ServerString;
use libc::c_void;
use model::decide::records::Cause;
use redis_module::raw;

#[derive(Clone, Copy)]
pub enum Listener {
    Waits,
    Feeds,
}

pub enum Event<'e> {
    /// A database has been emptied, or with `None` all have.
    Flushed(Option<i32>),
    Swapped([i32; 2]),
    /// A load of the data begins or ends, or the server's role changes.
    Replaced,
    Unlinking(&'e Unlinking),
    /// It comes `hz` times a second, between commands.
    Tick,
    /// The data has been saved for the last time.
    ShuttingDown,
}

/// A key of the context's database is about to be deleted or replaced.
pub struct Unlinking {
    handle: *mut raw::RedisModuleKey,
    pub name: ServerString,
    /// `None` if it is replaced.
    pub cause: Option<Cause>,
}

/// The context is shared, since no event is a safe place to run a command.
type Handler = fn(&Ctx, &Event<'_>);

static HANDLERS: Global<[(&[u64], Option<Handler>); 2]> = Global::new();

/// From now on the listener gets the events with these `REDISMODULE_EVENT_*` ids, and may get others. It must not
/// give up an id from inside an event, whose subscription the server would go on using.
pub fn listen(lock: &Lock, listener: Listener, ids: &'static [u64], handler: Handler) -> bool {
    let mut all = HANDLERS.replace(lock, None).unwrap_or_default();
    let Some(own) = all.get_mut(listener as usize) else { return false };
    let (before, _) = std::mem::replace(own, (ids, Some(handler)));
    HANDLERS.replace(lock, Some(all));
    ids.iter().chain(before).all(|id| {
        let is_wanted = all.iter().any(|(ids, _)| ids.contains(id));
        let callback: raw::RedisModuleEventCallback = if is_wanted { Some(on_event) } else { None };
        let event = raw::RedisModuleEvent { id: *id, dataver: 1 };
        // SAFETY: the context is live, and the server drops the subscriptions when it unloads.
        unsafe { api!(RedisModule_SubscribeToServerEvent)(lock.raw(), event, callback) == OK }
    })
}

/// For an unload, after which the statics may be used again.
pub fn forget(lock: &Lock) {
    HANDLERS.replace(lock, None);
}

impl Unlinking {
    /// A string is lent only if it has at least `shortest` bytes. To lend a shorter one the server looks the key
    /// up again. That can move it from the place that the command is about to write, or search the wrong slot.
    pub fn held(&self, shortest: usize) -> Peeked<'_> {
        // SAFETY: the handle is open, and its value stays until the event has ended.
        unsafe { Peeked::through(self.handle, shortest) }
    }
}

unsafe extern "C" fn on_event(
    ctx: *mut raw::RedisModuleCtx,
    event: raw::RedisModuleEvent,
    subevent: u64,
    data: *mut c_void,
) {
    // SAFETY: each of these events has a context with a client, and the data that its id stands for.
    guard(|| unsafe {
        let (ctx, unlinking) = (Ctx::new(ctx), &mut None);
        let event = match event.id {
            raw::REDISMODULE_EVENT_KEY => {
                let handle = (*data.cast::<raw::RedisModuleKeyInfo>()).key;
                let name = api!(RedisModule_GetKeyNameFromModuleKey)(handle).cast_mut();
                let cause = match subevent {
                    raw::REDISMODULE_SUBEVENT_KEY_OVERWRITTEN => None,
                    raw::REDISMODULE_SUBEVENT_KEY_EXPIRED => Some(Cause::Expired),
                    raw::REDISMODULE_SUBEVENT_KEY_EVICTED => Some(Cause::Evicted),
                    _ => Some(Cause::Removed),
                };
                let name = ServerString::borrow(name);
                Event::Unlinking(unlinking.insert(Unlinking { handle, name, cause }))
            }
            raw::REDISMODULE_EVENT_FLUSHDB if subevent == raw::REDISMODULE_SUBEVENT_FLUSHDB_END => {
                // `FLUSHALL` has -1.
                let db = (*data.cast::<raw::RedisModuleFlushInfo>()).dbnum;
                Event::Flushed((db >= 0).then_some(db))
            }
            raw::REDISMODULE_EVENT_SWAPDB => {
                let swap = *data.cast::<raw::RedisModuleSwapDbInfo>();
                Event::Swapped([swap.dbnum_first, swap.dbnum_second])
            }
            raw::REDISMODULE_EVENT_LOADING | raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED => {
                Event::Replaced
            }
            raw::REDISMODULE_EVENT_CRON_LOOP => Event::Tick,
            raw::REDISMODULE_EVENT_SHUTDOWN => Event::ShuttingDown,
            _ => return,
        };
        for (_, handler) in HANDLERS.with(&ctx, |all| *all).unwrap_or_default() {
            // A bug in one mustn't keep the event from the other.
            guard(|| handler.map(|handler| handler(&ctx, &event)));
        }
    });
}
