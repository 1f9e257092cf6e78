//! Arguments that several commands share, for `COMMAND DOCS`.

use crate::server::Param;

const VERSION: Param = Param::string(c"version");
const ABSENT: Param = Param::keyword(c"absent", c"ABSENT");
const PRESENT: Param = Param::keyword(c"present", c"PRESENT");
const ANY: Param = Param::keyword(c"any", c"ANY");

pub const WITNESS: Param = Param::one_of(c"witness", &[VERSION, ABSENT, PRESENT, ANY]);

pub const PAYLOAD: Param = Param::string(c"payload");

pub const BASE: Param = Param::string(c"base").after(c"BASE").optional();

pub const PATCH: Param = Param::string(c"patch");

pub const NUMKEYS: Param = Param::integer(c"numkeys");

pub const TIMEOUT: Param = Param::integer(c"timeout-ms");

const EX: Param = Param::integer(c"seconds").after(c"EX");
const PX: Param = Param::integer(c"milliseconds").after(c"PX");
const EXAT: Param = Param::unix_time(c"unix-time-seconds").after(c"EXAT");
pub const PXAT: Param = Param::unix_time(c"unix-time-milliseconds").after(c"PXAT");

const EXPIRY_CHOICES: Param =
    Param::one_of(c"expiry", &[EX, PX, EXAT, PXAT, Param::keyword(c"keepttl", c"KEEPTTL")]);

pub const EXPIRY: Param = EXPIRY_CHOICES.optional();

pub const EXPIRY_IF_NEW: Param =
    Param::block(c"expiration", &[EXPIRY_CHOICES, Param::keyword(c"ifnew", c"IFNEW").optional()])
        .optional();

pub const IF_CHANGED: Param = Param::keyword(c"ifchanged", c"IFCHANGED").optional();

pub const DEADLINE: Param =
    Param::one_of(c"deadline", &[EX, PX, EXAT, PXAT, Param::keyword(c"persist", c"PERSIST")]);

const PATH: Param = Param::string(c"pointer-or-path");

const FIRST: Param = Param::keyword(c"first", c"FIRST");

const SOURCE: Param = Param::block(
    c"source",
    &[Param::one_of(c"matches", &[FIRST, Param::keyword(c"count", c"COUNT")]).optional(), PATH],
);

const OPTIONAL: Param = Param::keyword(c"optional", c"OPTIONAL");

const SELECTION: Param = Param::one_of(c"selection", &[FIRST, OPTIONAL]).optional();

/// JSON, or `NOW` with its optional offset.
const VALUE: Param = Param::string(c"value");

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

const NOT: Param = Param::keyword(c"not", c"NOT").optional();

pub const CONDITIONS: Param =
    Param::block(c"condition", &[NOT, SOURCE, TEST]).after(c"IF").optional().repeated();

const GET: Param = Param::keyword(c"get", c"GET");

pub const PICKS: Param = SOURCE.after(c"PICK").repeated();

pub const FETCH: Param = Param::one_of(c"fetch", &[GET, PICKS]).optional();

pub const PICK_OR_WAS: Param = Param::one_of(
    c"picks",
    &[SOURCE.named(c"pick").after(c"PICK"), SOURCE.named(c"was").after(c"WAS")],
);

/// For the commands that change the payload, which also take `WAS`.
pub const FETCH_AROUND: Param = Param::one_of(c"fetch", &[GET, PICK_OR_WAS.repeated()]).optional();

const SOME: Param = Param::block(c"first", &[FIRST, Param::integer(c"count").optional()]);

pub const FOR: Param = Param::block(
    c"records",
    &[
        Param::one_of(c"how-many", &[SOME, OPTIONAL]).optional(),
        Param::string(c"path"),
        Param::string(c"json").after(c"OR").optional(),
    ],
)
.after(c"FOR")
.optional();

const TARGET_AND_VALUE: &[Param] = &[SELECTION, PATH, VALUE];

pub const EDITS: Param = Param::one_of(
    c"edit",
    &[
        Param::block(c"put", TARGET_AND_VALUE).after(c"PUT"),
        Param::block(c"default", TARGET_AND_VALUE).after(c"DEFAULT"),
        Param::block(c"min", TARGET_AND_VALUE).after(c"MIN"),
        Param::block(c"max", TARGET_AND_VALUE).after(c"MAX"),
        Param::block(c"append", TARGET_AND_VALUE).after(c"APPEND"),
        Param::block(c"incr", &[SELECTION, PATH, Param::string(c"number")]).after(c"INCR"),
        Param::block(c"remove", &[SELECTION, PATH]).after(c"REMOVE"),
    ],
)
.repeated();
