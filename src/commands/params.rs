//! Arguments that several commands share, for `COMMAND DOCS`.

use crate::server::Param;

const VERSION: Param = Param::string(c"version");
const ABSENT: Param = Param::keyword(c"absent", c"ABSENT");
const PRESENT: Param = Param::keyword(c"present", c"PRESENT");
const ANY: Param = Param::keyword(c"any", c"ANY");

pub const WITNESS: Param = Param::one_of(c"witness", &[VERSION, ABSENT, PRESENT, ANY]);

pub const PAYLOAD: Param = Param::string(c"payload");

pub const PATCH: Param = Param::string(c"patch");

pub const NUMKEYS: Param = Param::integer(c"numkeys");

pub const TIMEOUT: Param = Param::integer(c"timeout-ms");

const EX: Param = Param::integer(c"seconds").after(c"EX");
const PX: Param = Param::integer(c"milliseconds").after(c"PX");
const EXAT: Param = Param::unix_time(c"unix-time-seconds").after(c"EXAT");
const PXAT: Param = Param::unix_time(c"unix-time-milliseconds").after(c"PXAT");

pub const EXPIRY: Param =
    Param::one_of(c"expiry", &[EX, PX, EXAT, PXAT, Param::keyword(c"keepttl", c"KEEPTTL")])
        .optional();

pub const DEADLINE: Param =
    Param::one_of(c"deadline", &[EX, PX, EXAT, PXAT, Param::keyword(c"persist", c"PERSIST")]);

pub const POINTER: Param = Param::string(c"pointer");

const JSON: Param = Param::string(c"json");

const TEST: Param = Param::one_of(
    c"test",
    &[
        Param::string(c"equal").after(c"EQ"),
        Param::string(c"unequal").after(c"NE"),
        Param::string(c"less").after(c"LT"),
        Param::string(c"at-most").after(c"LE"),
        Param::string(c"greater").after(c"GT"),
        Param::string(c"at-least").after(c"GE"),
        Param::string(c"json-array").after(c"IN"),
        PRESENT,
        ABSENT,
    ],
);

pub const CONDITIONS: Param =
    Param::block(c"condition", &[POINTER, TEST]).after(c"IF").optional().repeated();

pub const PICKS: Param = POINTER.after(c"PICK").repeated();

pub const FETCH: Param =
    Param::one_of(c"fetch", &[Param::keyword(c"get", c"GET"), PICKS]).optional();

pub const EDITS: Param = Param::one_of(
    c"edit",
    &[
        Param::block(c"put", &[POINTER, JSON]).after(c"PUT"),
        POINTER.after(c"REMOVE"),
        Param::block(c"incr", &[POINTER, Param::string(c"number")]).after(c"INCR"),
        Param::block(c"append", &[POINTER, JSON]).after(c"APPEND"),
    ],
)
.repeated();
