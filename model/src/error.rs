//! Every error, with its code and its wording. Where a variant has a `&'static str`, the code that raises
//! it supplies that phrase. No text may hold the caller's input.

use crate::settings::{
    MAX_CHANGES, MAX_DEPTH, MAX_DIGITS, MAX_FOOTPRINT, MAX_KEYS, MAX_OPERAND, MAX_OPTIONS,
    MAX_PICKED_EXCESS, MAX_POINTERS, MAX_RECORD, MAX_STRING, MAX_WAIT_PRODUCT, MAX_WAITER,
    Settings,
};
use thiserror::Error;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Error {
    #[error("ERR wrong number of arguments for '{0}' command")]
    Arity(&'static str),
    #[error("ERR syntax error: expected {0}")]
    Syntax(&'static str),
    #[error("ERR syntax error: repeated or conflicting option, give at most one {0}")]
    Conflict(&'static str),
    #[error(
        "ERR invalid witness: expected ABSENT, PRESENT, ANY or a version, \
         a signed 64-bit decimal integer with no leading zero or plus sign"
    )]
    Witness,
    #[error(
        "ERR invalid witness: ANY never stops holding, \
         add a condition or wait on a version, ABSENT or PRESENT"
    )]
    WaitOnAny,
    #[error("ERR invalid witness: an ABSENT key has no deadline to renew")]
    RenewAbsent,
    #[error("ERR invalid expire time: expected an integer above 0 whose deadline fits 64 bits")]
    Expiry,
    #[error("ERR invalid timeout: expected milliseconds as an integer, 0 to wait for ever")]
    Timeout,
    #[error("ERR invalid numkeys: expected an integer from 1 to {MAX_KEYS}")]
    NumKeys,
    #[error("ERR the same key is named twice: expected each key once")]
    RepeatedKey,
    #[error("ERR invalid JSONPath at position {0}: expected {1}")]
    PathSyntax(u32, &'static str),
    #[error("ERR unsupported JSONPath at position {0}: a path can't have {1}")]
    PathFeature(u32, &'static str),
    #[error(
        "ERR invalid offset after NOW: expected whole milliseconds, as in NOW+30000 or NOW-500"
    )]
    NowOffset,
    #[error("ERR a wait can't use NOW, since the passing of time wakes nobody: use its timeout")]
    NowInWait,
    #[error("ERR an edit's target is another edit's, or lies inside it: expected separate targets")]
    OverlappingEdits,
    #[error("ERR a path that begins with @ needs a FOR in the same EDIT, to choose its records")]
    NoFor,
    #[error("ERR IF takes no path that begins with @: put that test into the filter of FOR")]
    ConditionOnRecord,
    #[error("ERR the value of OR doesn't pass the filter of FOR, so every call would add another")]
    OrFailsFilter,
    #[error("ERR FOR can't choose a record that lies more than 4 GB into its payload")]
    RecordTooFar,
    #[error(
        "ERR a name would occur twice in a record: expected distinct FIELD names and PICK \
         pointers, and in a LOG no FIELD named key, op, version, previous, more, new or old, \
         nor changes beside CHANGES"
    )]
    RepeatedField,

    #[error("ERR {0} is larger than vstate.max-payload ({1} bytes)")]
    TooLarge(Subject, usize),
    #[error("ERR the command would do more work than vstate.max-work ({0})")]
    TooMuchWork(usize),
    #[error("ERR {0} is too long: the limit is {MAX_OPERAND} bytes")]
    TooLong(Subject),
    #[error("ERR {0} nests too deeply: the limit is {MAX_DEPTH} levels")]
    TooDeep(Subject),
    #[error("ERR too many {0}: the limit is {MAX_OPTIONS}")]
    TooMany(&'static str),
    #[error(
        "ERR the command's conditions, edits and picks are too large together: \
         once parsed they may take {MAX_FOOTPRINT} bytes"
    )]
    TooManyClauses,
    #[error("ERR the wait is too large: while it is blocked it may hold {MAX_WAITER} bytes")]
    WaitTooLarge,
    #[error("ERR the blocked waits would hold more than vstate.max-wait-memory ({0} bytes)")]
    NoRoomToWait(usize),
    #[error("ERR too many INTO pointers: the limit is {MAX_POINTERS} in a transaction")]
    TooManyPointers,
    #[error("ERR too many keys times conditions and picks: the limit is {MAX_WAIT_PRODUCT}")]
    WaitTooWide,
    #[error(
        "ERR {0} has too many digits: the limit is {MAX_DIGITS} on either side of the point, \
         written without an exponent"
    )]
    TooManyDigits(Subject),
    #[error(
        "ERR the picked values are too large: the limit is the payload's size \
         plus {MAX_PICKED_EXCESS} bytes"
    )]
    PickedTooMuch,
    #[error("ERR a record is too large for a stream: the limit is {MAX_RECORD} bytes")]
    RecordTooLarge,

    #[error("ERR an INDEX value must not start like a version frame or a receipt")]
    IndexValue,
    #[error("ERR the INDEX key holds an entry or a receipt: expected no key or a plain string")]
    IndexKey,
    #[error("ERR the counter must be an integer from 0 to 9223372036854775806")]
    Counter,
    #[error("ERR nothing was written: the stream has run out of ids")]
    StreamExhausted,
    #[error("ERR the feed's stream has run out of ids: delete it, and a new one begins")]
    FeedExhausted,
    #[error(
        "TOOLATE this copy of the call changed nothing, but the outcome is unknown: \
         it came too late to tell whether an earlier copy was applied"
    )]
    TooLate,
    #[error("BADJSON {0} {1}")]
    Json(Subject, Box<Fault>),
    #[error("WRONGTYPE Operation against a key holding the wrong kind of value")]
    WrongType,

    #[error("ERR nothing was spliced: the key {0}")]
    SpliceMismatch(&'static str),
    #[error("ERR a change is out of bounds: expected its offset plus its count within the length")]
    SpliceOutOfBounds,
    #[error("ERR changes overlap or are out of order: expected each to start after the last ends")]
    SpliceOverlap,
    #[error("ERR the length or the result is too large: the limit is {MAX_STRING} bytes")]
    SpliceTooLong,
    #[error("ERR too many changes: the limit is {MAX_CHANGES}")]
    TooManyChanges,

    #[error("OOM command not allowed when used memory > 'maxmemory'.")]
    OutOfMemory,
    #[error("NOPERM this user may not run {0}")]
    Forbidden(&'static str),
    #[error("ERR the server can't block this client, as happens while it is subscribed")]
    CannotBlock,
    #[error("ERR nothing was written: vstate needs the {0} command, which is renamed or disabled")]
    Renamed(&'static str),
    #[error("TRYAGAIN nothing was written: a key is missing here while its slot moves")]
    SlotMoving,
    #[error("READONLY this is a replica, which can't tell what is recorded: ask its primary")]
    FeedOnReplica,
    #[error("TRYAGAIN the feed is incomplete until its slot has moved")]
    FeedMoving,
    #[error("TRYAGAIN the wait has ended, but a key couldn't be checked while its slot moves")]
    UncheckedWhileMoving,
    #[error(
        "UNBLOCKED the wait was ended at a moment when its keys couldn't be checked and reported"
    )]
    Unchecked,
    #[error("CROSSSLOT Keys in request don't hash to the same slot")]
    CrossSlot,
    #[error("ERR nothing was written: the server rejected the {0} command that vstate issued")]
    Rejected(&'static str),
    /// A bug in vstate, and what to log of it.
    #[error("ERR internal error: the outcome is unknown, see the server log")]
    Internal(&'static str),

    #[error("{1} (clause {0})")]
    InClause(usize, Box<Error>),
    #[error("{1} (step {0})")]
    InStep(usize, Box<Error>),
    #[error("{1} (key {0})")]
    OnKey(usize, Box<Error>),
}

impl Error {
    pub fn json(subject: Subject, fault: Fault) -> Self {
        Self::Json(subject, Box::new(fault))
    }

    /// Names a `FOR`, an `IF`, a `PICK`, a `WAS` or an edit, given its number in its step. A limit on the whole
    /// command or on its result is no clause's fault.
    #[cold]
    pub fn in_clause(self, number: usize) -> Self {
        match self {
            Self::TooMuchWork(_) | Self::TooLarge(Subject::Result, _) | Self::TooManyClauses => {
                self
            }
            _ => Self::InClause(number, Box::new(self)),
        }
    }

    /// Names the transaction step, given its index from 0.
    pub fn in_step(self, index: usize) -> Self {
        Self::InStep(index + 1, Box::new(self))
    }

    /// Names the key of an `MWAIT`, given its index from 0.
    pub fn on_key(self, index: usize) -> Self {
        Self::OnKey(index + 1, Box::new(self))
    }

    /// What went wrong inside vstate, if that is the cause.
    pub fn bug(&self) -> Option<&'static str> {
        if let Self::Internal(what) = self.cause() { Some(what) } else { None }
    }

    /// The error without the numbers of its clause, step and key.
    pub fn cause(&self) -> &Self {
        match self {
            Self::InClause(_, inner) | Self::InStep(_, inner) | Self::OnKey(_, inner) => {
                inner.cause()
            }
            cause => cause,
        }
    }
}

/// The text that an error is about.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Subject {
    #[error("the payload")]
    Payload,
    #[error("the base")]
    Base,
    #[error("the patch")]
    Patch,
    #[error("the stored payload")]
    Stored,
    #[error("the result")]
    Result,
    #[error("an INTO pointer")]
    IntoPointer,
    #[error("a pointer")]
    Pointer,
    #[error("a path")]
    Path,
    #[error("an operand")]
    Operand,
    #[error("an edit")]
    Edit,
    #[error("a stored number")]
    StoredNumber,
    #[error("the sum")]
    Sum,
    #[error("the receipt")]
    Receipt,
    #[error("the total of the records")]
    Records,
}

impl Subject {
    /// Fails if this many bytes are more than `vstate.max-payload`.
    pub fn check_size(self, len: usize, settings: &Settings) -> Result<()> {
        if len > settings.max_payload {
            return Err(Error::TooLarge(self, settings.max_payload));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Fault {
    #[error("must be a JSON object: expected '{{' at the start")]
    NoOpeningBrace,
    #[error("must be a JSON object: expected '}}' at the end")]
    NoClosingBrace,
    #[error("looks like UTF-16 or UTF-32: expected UTF-8")]
    WideEncoding,
    #[error("has the member \"@v\", which is reserved for the version: remove or rename it")]
    Reserved,
    #[error("is not valid UTF-8 at {0}")]
    Utf8(Position),
    /// The parser's own description, which quotes no input, with its line and column.
    #[error("is not valid JSON: {0}")]
    Invalid(String),
    #[error("is not valid JSON: a string needs quotes, as in \"text\" ({0})")]
    BareWord(String),
    #[error("has the wrong type: expected {0}")]
    WrongType(&'static str),
    #[error("repeats a member name at {0}: expected each name that is used to be unique")]
    Duplicate(Position),
    #[error("has no target in the payload: expected a number, or a string that ends in digits")]
    NoTarget,
    #[error("names the same target as another: expected each target once")]
    TargetTwice,
    #[error("names the member \"@v\", which is reserved for the version")]
    EditsReserved,
    #[error("leads through a value that is neither an object nor an array")]
    ThroughScalar,
    #[error("names an element that the array doesn't have: APPEND adds one")]
    NoElement,
    #[error("finds another type of value: expected {0}")]
    FindsOther(&'static str),
    #[error("needs a missing member to be an array, and another needs it to be an object")]
    ArrayAndObject,
    #[error(
        "has an element at {0} with content that the base lacks, and {1}: \
         give the elements a unique \"id\", or decode all that they hold"
    )]
    Unpaired(Position, &'static str),
}

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("line {line} column {column}")]
pub struct Position {
    line: usize,
    column: usize,
}

impl Position {
    /// Where the byte stands that follows these two pieces of text, counted from 1.
    pub fn after(first: &[u8], second: &[u8]) -> Self {
        let before = || first.iter().chain(second);
        Self {
            line: before().filter(|&&byte| byte == b'\n').count() + 1,
            column: before().rev().take_while(|&&byte| byte != b'\n').count() + 1,
        }
    }
}
