//! Arguments that several commands share, for `COMMAND DOCS`.

use crate::server::Param;

pub const WITNESS: Param = Param::one_of(
    c"witness",
    &[
        Param::string(c"version"),
        Param::keyword(c"absent", c"ABSENT"),
        Param::keyword(c"present", c"PRESENT"),
        Param::keyword(c"any", c"ANY"),
    ],
);

pub const PAYLOAD: Param = Param::string(c"payload");

pub const PATCH: Param = Param::string(c"patch");

pub const EXPIRY: Param = Param::one_of(
    c"expiry",
    &[
        Param::integer(c"seconds").after(c"EX"),
        Param::integer(c"milliseconds").after(c"PX"),
        Param::unix_time(c"unix-time-seconds").after(c"EXAT"),
        Param::unix_time(c"unix-time-milliseconds").after(c"PXAT"),
        Param::keyword(c"keepttl", c"KEEPTTL"),
    ],
)
.optional();

pub const GET: Param = Param::keyword(c"get", c"GET").optional();
