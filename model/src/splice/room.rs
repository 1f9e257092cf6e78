//! How long a stored string may become before it gets a new allocation.
//!
//! The module API doesn't tell a string's capacity, and the server doubles a string that outgrows
//! it. So lengths are divided into rooms, eight for each doubling. A string changes in place only
//! within its room, and is given the capacity for all of that room and no more.

/// For the server's header. With it a room ends where a size class of jemalloc does, or half way.
const HEADER: usize = 16;
const NARROWEST_ROOM: usize = 32;

/// The greatest length in the room of `len`.
pub fn top(len: usize) -> usize {
    let size = len + HEADER;
    let width = (size.next_power_of_two() / 16).max(NARROWEST_ROOM);
    size.next_multiple_of(width) - HEADER
}

/// Whether a string can go from one length to the other in place. `INFO keysizes` counts strings
/// by powers of two, and before Redis 8.8 it doesn't notice a module's change of length.
pub fn is_shared_by(old_len: usize, new_len: usize) -> bool {
    top(old_len) == top(new_len) && old_len.checked_ilog2() == new_len.checked_ilog2()
}
