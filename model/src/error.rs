//! Every error text. None may hold the caller's input.

use crate::settings::{MAX_DEPTH, MAX_POINTERS, MAX_TXN_KEYS};
use thiserror::Error;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Error, PartialEq, Eq)]
pub enum Error {
    #[error("ERR syntax error: expected {0}")]
    Syntax(&'static str),
    #[error("ERR syntax error: repeated or conflicting option, give at most one {0}")]
    Conflict(&'static str),
    #[error(
        "ERR invalid witness: expected ABSENT, PRESENT, ANY or a version, \
         a signed 64-bit decimal integer with no leading zero or plus sign"
    )]
    Witness,
    #[error("ERR invalid witness: ANY never stops holding, wait on a version, ABSENT or PRESENT")]
    WaitOnAny,
    #[error("ERR invalid expire time: expected an integer above 0 whose deadline fits 64 bits")]
    Expiry,
    #[error("ERR invalid timeout: expected milliseconds as an integer, 0 to wait for ever")]
    Timeout,
    #[error("ERR {0} is larger than vstate.max-payload ({1} bytes)")]
    TooLarge(Subject, usize),
    #[error("ERR {0} nests too deeply: the limit is {MAX_DEPTH} levels")]
    TooDeep(Subject),
    #[error("ERR invalid numkeys: expected an integer from 1 to {MAX_TXN_KEYS}")]
    NumKeys,
    #[error("ERR too many INTO pointers: the limit is {MAX_POINTERS} in a transaction")]
    TooManyPointers,
    #[error("ERR the same key is named twice: a transaction takes one step per key")]
    RepeatedKey,
    #[error("ERR an INDEX value must not start like a version frame or a receipt")]
    IndexValue,
    #[error("ERR the INDEX key holds an entry or a receipt: expected no key or a plain string")]
    IndexKey,
    #[error("ERR the counter must be an integer from 0 to 9223372036854775806")]
    Counter,
    #[error("BADJSON {0} {1}")]
    Json(Subject, Box<Fault>),
    #[error("WRONGTYPE Operation against a key holding the wrong kind of value")]
    WrongType,
    #[error("ERR nothing was written: vstate needs the {0} command, which is renamed or disabled")]
    Renamed(&'static str),
    #[error("TRYAGAIN nothing was written: a key is missing here while its slot moves")]
    SlotMoving,
    #[error("CROSSSLOT Keys in request don't hash to the same slot")]
    CrossSlot,
    #[error("ERR nothing was written: the server rejected the {0} command that vstate issued")]
    Rejected(&'static str),
    #[error("ERR internal error: the outcome is unknown, see the server log")]
    Internal,
    #[error("{1} (step {0})")]
    InStep(usize, Box<Error>),
}

impl Error {
    pub fn json(subject: Subject, fault: Fault) -> Self {
        Self::Json(subject, Box::new(fault))
    }

    /// Names the transaction step, given its index from 0.
    pub fn in_step(self, index: usize) -> Self {
        Self::InStep(index + 1, Box::new(self))
    }
}

/// The text that an error is about.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Subject {
    #[error("the payload")]
    Payload,
    #[error("the patch")]
    Patch,
    #[error("the stored payload")]
    Stored,
    #[error("the result")]
    Result,
    #[error("an INTO pointer")]
    Pointer,
}

#[derive(Debug, Error, PartialEq, Eq)]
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
    #[error("repeats a member name at {0}: expected each name that is edited to be unique")]
    Duplicate(Position),
    #[error("has no target in the payload: expected a number, or a string that ends in digits")]
    NoTarget,
    #[error("names the same target as another: expected each target once")]
    TargetTwice,
}

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("line {line} column {column}")]
pub struct Position {
    line: usize,
    column: usize,
}

impl Position {
    /// Where the byte at `offset` stands, both counted from 1.
    pub fn of(text: &[u8], offset: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        Self {
            line: before.iter().filter(|&&byte| byte == b'\n').count() + 1,
            column: before.iter().rev().take_while(|&&byte| byte != b'\n').count() + 1,
        }
    }
}
