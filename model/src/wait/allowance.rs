//! How much one part of a turn may do.

/// Between two turns the server serves its other clients, sends replies, and applies its limits on
/// clients' memory. So this bounds both the stall and the memory of one write's wakes.
const UNITS: usize = 16 << 20;

/// What other work counts as, in the units of `vstate.max-work`.
pub(super) mod price {
    /// One byte of a reply, once it is built: it is copied again, and then written to a socket.
    pub const FETCHED: usize = 3;
    /// Reading a marked key, so that a turn reads 4,096 at most.
    pub const MARK: usize = 4 << 10;
    /// Putting a waiter in the queue.
    pub const QUEUING: usize = 256;
    /// Judging one key of one wait.
    pub const KEY: usize = 1 << 10;
    /// Waking a client, so that a turn wakes 1,024 at most.
    pub const WAKE: usize = 16 << 10;
}

/// Whatever starts within the allowance may finish, so that each turn gets on.
#[derive(Default)]
pub struct Allowance {
    spent: usize,
}

impl Allowance {
    pub fn is_spent(&self) -> bool {
        self.spent >= UNITS
    }

    pub(super) fn spend(&mut self, units: usize) {
        self.spent = self.spent.saturating_add(units);
    }
}
