//! Proxies that lose, delay and copy the commands that carry a marker.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use testkit::{Proxy, Server, eventually};

/// The first command with this marker runs, and its connection closes in place of the reply.
pub const LOSE_REPLY: &str = "lose-reply:";
/// The first command with this marker doesn't arrive, and its connection closes.
pub const LOSE_REQUEST: &str = "lose-request:";
/// The first command with this marker is only copied, as the others are too.
pub const KEEP_COPY: &str = "keep-copy:";
const ID_LENGTH: usize = 36;

pub fn marker(kind: &str) -> String {
    format!("{kind}{:0ID_LENGTH$x}", fastrand::u128(..))
}

#[derive(Clone, Default)]
pub struct Network {
    /// The first command that carried each marker.
    copies: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    /// The markers whose later commands are held up.
    held: Arc<Mutex<HashSet<String>>>,
}

impl Network {
    pub fn proxy_to(&self, server: &Server) -> Proxy {
        let (before, after) = (self.clone(), self.clone());
        let passes = move |request: &[u8]| {
            if let Some(marker) = find(request, LOSE_REPLY).filter(|m| before.copy_of(m).is_some())
            {
                eventually("a resend is let go", || !before.held.lock().unwrap().contains(&marker));
            }
            before.is_first(request, KEEP_COPY);
            !before.is_first(request, LOSE_REQUEST)
        };
        Proxy::faulty(server.port, passes, move |request| after.is_first(request, LOSE_REPLY))
    }

    pub fn copy_of(&self, marker: &str) -> Option<Vec<u8>> {
        self.copies.lock().unwrap().get(marker).cloned()
    }

    /// How many connections were closed.
    pub fn losses(&self) -> usize {
        self.copies.lock().unwrap().keys().filter(|marker| !marker.starts_with(KEEP_COPY)).count()
    }

    /// Gives a marker that loses its reply, and whose resends are held up while `during` runs.
    pub fn holding_resends<T>(&self, during: impl FnOnce(&str) -> T) -> (String, T) {
        let marker = marker(LOSE_REPLY);
        self.held.lock().unwrap().insert(marker.clone());
        let result = during(&marker);
        self.held.lock().unwrap().remove(&marker);
        (marker, result)
    }

    /// Whether the request is the first with a marker of this kind. If so it is copied.
    fn is_first(&self, request: &[u8], kind: &str) -> bool {
        find(request, kind).is_some_and(|marker| {
            let mut copies = self.copies.lock().unwrap();
            !copies.contains_key(&marker) && copies.insert(marker, request.to_vec()).is_none()
        })
    }
}

fn find(request: &[u8], kind: &str) -> Option<String> {
    let request = String::from_utf8_lossy(request);
    let start = request.find(kind)?;
    request.get(start..start + kind.len() + ID_LENGTH).map(str::to_owned)
}
