//! The configurable settings and the fixed limits.

/// In a `TXN` or an `MWAIT`.
pub const MAX_KEYS: usize = 1024;
/// `INTO` pointers in a `TXN`.
pub const MAX_POINTERS: usize = 64;
/// Levels of a patch or an operand, tokens of a pointer, and a path's segments and levels of
/// parentheses.
pub const MAX_DEPTH: usize = 64;
/// Conditions, edits and picks of one step together; its fields; the elements of an `IN`; the tests
/// of a path.
pub const MAX_OPTIONS: usize = 64;
/// Bytes of a pointer, of a path, and of a condition's operand.
pub const MAX_OPERAND: usize = 64 << 10;
/// Bytes of memory that the conditions, edits and picks of one command take, parsed and looked for.
pub const MAX_FOOTPRINT: usize = 64 << 20;
/// Bytes of memory that one blocked wait holds.
pub const MAX_WAITER: usize = 8 << 20;
/// On either side of the point of a number that is compared or added.
pub const MAX_DIGITS: usize = 400;
/// The keys of an `MWAIT` times its conditions and picks.
pub const MAX_WAIT_PRODUCT: usize = 8192;
/// By how many bytes the values that one step picks may exceed their payload.
pub const MAX_PICKED_EXCESS: usize = 64 << 10;
/// Bytes of one stream record. `XADD` fails at twice that.
pub const MAX_RECORD: usize = 512 << 20;
/// Bytes of a string that the module API will resize.
pub const MAX_STRING: usize = 512 << 20;
/// Changes in one `SPLICE`. AOF files may hold that many, so it must never be lowered.
pub const MAX_CHANGES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub max_payload: usize,
    pub max_work: usize,
    pub max_wait_memory: usize,
    /// `vstate.validate json`
    pub validate_json: bool,
    /// `vstate.legacy zero`: the witness 0 holds for any legacy entry.
    pub zero_matches_legacy: bool,
}

impl Settings {
    pub const DEFAULT: Self = Self {
        max_payload: 64 << 20,
        max_work: 512 << 20,
        max_wait_memory: 256 << 20,
        validate_json: false,
        zero_matches_legacy: true,
    };
}
