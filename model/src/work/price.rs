//! What each routine charges, in units of work. Besides, a byte costs one unit each time that the
//! scanner passes it, and one when it is built. `make bench ONLY=search` shows whether a price is too low.

/// Starting the vector scanner.
pub const RUN: usize = 16;
/// A bracket or a backslash that the vector scanner has to take by itself.
pub const DETOUR: usize = 3;
/// A member name that passes the scanner's quick tests, and so is read.
pub const NAME: usize = 24;
/// Each byte of such a name if it has an escape.
pub const ESCAPED_NAME_BYTE: usize = 2;
/// Stepping to the next token.
pub const MOVE: usize = 6;
/// Finding the next backslash in a string that is stepped over.
pub const ESCAPE: usize = 6;
/// A test of a filter or a condition.
pub const TEST: usize = 16;
/// Starting the JSON parser, to check a value or to decode it.
pub const PARSER: usize = 64;
/// Each byte that the parser checks.
pub const PARSED_BYTE: usize = 2;
/// Each value that a patch has, or that it steps over.
pub const PATCH_VALUE: usize = 48;
/// Looking a name up among so many members of a patch that the table outgrows the caches.
pub const FAR_NAME: usize = 512;
/// An edit's target, and as much again for each member that it creates.
pub const TARGET: usize = 64;
/// Comparing a target with that of another edit.
pub const OTHER_EDIT: usize = 4;
/// Adding a piece to a rewrite.
pub const PIECE: usize = 16;
/// A sum that doesn't fit 64 bits or has decimals, and each of its digits.
pub const LONG_SUM: usize = 512;
pub const SUM_DIGIT: usize = 12;
/// How many bytes of a legacy entry are digested for one unit.
pub const DIGESTED_PER_UNIT: usize = 8;
/// Sorting one test of a filter into the table of its value.
pub const GATE: usize = 128;
/// Noting where a record is, in a list that may have to grow, or going back to it.
pub const RECORD: usize = 24;
/// Starting to apply a filter to a list.
pub const SIFTER: usize = 48;
