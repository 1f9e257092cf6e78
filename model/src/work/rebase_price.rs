//! What the merge of `BASE` charges, in units of work. Besides, a byte counts each time that it is scanned, hashed or copied.

/// Starting on a text.
pub const OUTLINE: usize = 512;
/// Checking and noting a bracket.
pub const BRACKET: usize = 8;
/// Taking a list over from the outline of a like text.
pub const KNOWN_LIST: usize = 16;
/// Checking a backslash, or a byte of a number or a word that is no digit.
pub const ODD_BYTE: usize = 12;
/// Each byte, in the slower passes: UTF-8, resolving escapes, describing a fault.
pub const SLOW_BYTE: usize = 4;
/// How many bytes `memcmp` gets through for one unit.
pub const COMPARED_PER_UNIT: usize = 8;
/// Stepping to a member or an element.
pub const STEP: usize = 6;
/// Starting to line up one object or array.
pub const LIST: usize = 48;
/// Setting up the tables for an array that is merged.
pub const ARRAY: usize = 512;
/// Each element of such an array: its entries in the tables, and the passes over them.
pub const ELEMENT: usize = 12;
/// Looking up a name among a few, and noting it.
pub const NAME: usize = 24;
/// The same in a table, which may be too large for any cache, and as much again if it is found.
pub const FAR_NAME: usize = 192;
/// Hashing a value or a step of a path, or reading a number.
pub const HASH: usize = 16;
/// Writing a double.
pub const DOUBLE: usize = 128;
/// Rounding a long number that lies almost halfway between two doubles.
pub const HALFWAY: usize = 32_000;
/// Sorting a hash or looking it up, and acting on what is found.
pub const SORT: usize = 72;
/// Adding a piece to the result.
pub const PIECE: usize = 24;
