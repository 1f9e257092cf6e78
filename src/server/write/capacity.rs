//! Keeps the allocation of a string that changes in place close to its length.
//!
//! All that a module can do about an allocation is to resize the string, so these functions lean on
//! the rules at [`StoredString::resize`].

use crate::server::ffi::call::Mode;
use crate::server::ffi::context::Ctx;
use crate::server::ffi::in_place::StoredString;
use crate::server::ffi::string::{OwnedString, ServerString};
use model::splice::room;

/// Below this length the server doubles an allocation that is too small.
const DOUBLING_ENDS: usize = 1 << 20;

/// Whether [`grow`] can leave a string of this length with too much room to spare.
pub(super) fn may_waste(len: usize) -> bool {
    room::top(len) + 1 >= DOUBLING_ENDS
}

/// Makes the string `len` bytes long, which is within its room.
pub(super) fn grow(string: &mut StoredString<'_>, len: usize) -> bool {
    // If the whole room fits the allocation, the first two steps only write zeros. If not, the
    // first doubles the allocation, and the second then cuts it to the room.
    let top = room::top(len);
    (may_waste(len) || string.resize(top + 1) && string.resize(top)) && string.resize(len)
}

impl Ctx {
    /// Cuts a large string's allocation to its room, if the key takes more than 1.3 times its bytes.
    #[cold]
    pub(super) fn trim_if_wasteful(&mut self, key: &ServerString) {
        let usage = OwnedString::new(b"USAGE");
        let usage = self.routed(
            |ctx| ctx.call(c"MEMORY", Mode::Local, [&*usage, key]),
            |reply| reply.integer(),
        );
        let Some((_, mut string)) = self.open_string(key, false) else { return };
        let len = string.bytes().len();
        let allowed = (len + key.as_ref().len()) / 10 * 13;
        let top = room::top(len);
        if usage.is_none_or(|usage| usage > allowed as i64) && string.resize(2 * top + 1) {
            string.resize(top);
            string.resize(len);
        }
    }
}
