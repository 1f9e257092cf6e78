"""Conditions, edits and picks, and the words in which the server takes them.

A source or a target is a JSON Pointer or a JSONPath. `first` and its kin put a keyword before it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from .arguments import as_flag, as_list, as_mapping, as_text, as_whole, wrong
from .codec import Dumps

Word = str | int | bytes
Words = tuple[Word, ...]
# A key, and its step.
Part = tuple[str | bytes, Words]
Witness = int | Literal["ABSENT", "PRESENT", "ANY"]
# ("/status", "EQ", "queued"), or ("/worker", "ABSENT")
Condition = tuple[str, str, Any] | tuple[str, str]

_KEYWORDS = ("NOT ", "WAS ", "FIRST ", "COUNT ", "OPTIONAL ")
_FOR = re.compile(r"(FIRST (?:[0-9]+ )?|OPTIONAL |)(\$.*)", re.DOTALL)
# How many operands each test takes.
_TESTS = dict.fromkeys(("EQ", "NE", "LT", "LE", "GT", "GE", "IN"), 1) | {"PRESENT": 0, "ABSENT": 0}


def first(path: str, n: int = 1) -> str:
    """Only the first value that the path selects, or in `for_` the first n records."""
    n = as_whole(n, "the number of records")
    return f"FIRST {path}" if n == 1 else f"FIRST {n} {path}"


def count(path: str) -> str:
    """The number of the path's matches, to pick or to test."""
    return f"COUNT {path}"


def optional(path: str) -> str:
    """A target or a `for_` that may select nothing, without the edit being refused."""
    return f"OPTIONAL {path}"


def was(source: str) -> str:
    """A pick from the payload before the write."""
    return f"WAS {source}"


def not_(condition: Condition) -> Condition:
    """Holds if the condition doesn't."""
    source, test, *operand = _checked(condition)
    return (f"NOT {source}", test, operand[0]) if operand else (f"NOT {source}", test)


class Now:
    """What `now` gives. It is no dataclass, so that it can't be encoded inside another value."""

    def __init__(self, offset_ms: int) -> None:
        self.word = f"NOW{offset_ms:+d}" if offset_ms else "NOW"


def now(offset_ms: int = 0) -> Now:
    """The server's Unix time in milliseconds, as the whole operand of an edit or a condition."""
    return Now(as_whole(offset_ms, "the offset", None))


class Chosen:
    """What `chosen` gives. Like `Now`, it can't be encoded inside another value."""


def chosen() -> Chosen:
    """Each record that `for_` chooses, as it was before the edits, as the value of an `append`."""
    return Chosen()


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Changes to members, by target, that are made if all of `when` holds.

    `for_` is a path that chooses records, at which targets and picks that begin with "@" start.
    If it matches nothing, `or_` is appended to its array and is the record.
    """

    for_: str | None = None
    or_: Any = ...  # None is JSON's null
    when: Sequence[Condition] = ()
    put: Mapping[str, Any] = field(default_factory=dict)
    incr: Mapping[str, float | Decimal] = field(default_factory=dict)
    append: Mapping[str, Any] = field(default_factory=dict)
    default: Mapping[str, Any] = field(default_factory=dict)
    min: Mapping[str, Any] = field(default_factory=dict)
    max: Mapping[str, Any] = field(default_factory=dict)
    remove: Sequence[str] = ()
    pick: Sequence[str] = ()

    def words(self, dumps: Dumps) -> Words:
        words = [] if self.for_ is None else _for_words(self.for_)
        if self.or_ is not ...:
            if self.for_ is None:
                raise TypeError("or_ needs for_")
            words += ("OR", _operand(self.or_, dumps))
        if self.when:
            words += condition_words(self.when, dumps)
        for name, operands in (
            ("PUT", self.put),
            ("INCR", self.incr),
            ("APPEND", self.append),
            ("DEFAULT", self.default),
            ("MIN", self.min),
            ("MAX", self.max),
        ):
            if operands:
                for target, value in as_mapping(operands, name).items():
                    copies = name == "APPEND" and isinstance(value, Chosen)
                    words += (name, *_split(target), "@" if copies else _operand(value, dumps))
        if self.remove:
            for target in as_list(self.remove):
                words += ("REMOVE", *_split(target))
        if self.pick:
            words += pick_words(self.pick)
        return tuple(words)


@dataclass(frozen=True, kw_only=True)
class Log:
    """What a record of the store's feed holds, besides the key and its versions."""

    new: bool = True
    old: bool = False
    pick: Sequence[str] = ()
    fields: Mapping[str, str] = field(default_factory=dict)

    def words(self, length: int | None, size: int | None) -> Words:
        return (
            "LOG",
            *length_words(length),
            *(() if size is None else ("MAXBYTES", as_whole(size, "feed_bytes"))),
            *("NEW",) * as_flag(self.new, "new"),
            *("OLD",) * as_flag(self.old, "old"),
            *pick_words(self.pick),
            *field_words(self.fields),
        )


def condition_words(conditions: Sequence[Condition], dumps: Dumps) -> list[Word]:
    words: list[Word] = []
    for condition in conditions:
        source, test, *operand = _checked(condition)
        words += ("IF", *_split(source), test, *[_operand(value, dumps) for value in operand])
    return words


def _checked(condition: Condition) -> Condition:
    """With an operand too few or too many, the server would take other words for the test's."""
    if not isinstance(condition, (tuple, list)) or len(condition) < 2:
        raise TypeError('a condition is a tuple, as in when=[("/status", "EQ", "queued")]')
    test = condition[1]
    if not isinstance(test, str) or test.upper() not in _TESTS:
        raise TypeError(f"a condition's test must be one of {', '.join(_TESTS)}")
    if len(condition) - 2 != _TESTS[test.upper()]:
        raise TypeError(f"{test} takes {'one' if _TESTS[test.upper()] else 'no'} operand")
    return condition


def pick_words(sources: Sequence[str]) -> list[Word]:
    words: list[Word] = []
    for source in as_list(sources):
        split = _split(source)
        words += split if split[0] == "WAS" else ("PICK", *split)
    return words


def field_words(fields: Mapping[str, str]) -> list[Word]:
    words: list[Word] = []
    for name, value in as_mapping(fields, "fields").items():
        words += ("FIELD", as_text(name, "a field's name"), as_text(value, f"the field {name!r}"))
    return words


def length_words(length: int | None) -> Words:
    return () if length is None else ("MAXLEN", "~", as_whole(length, "a stream's length"))


def write_words(ttl_ms: int | None, if_new: bool = False, if_changed: bool = False) -> Words:
    words: Words = () if ttl_ms is None else ("PX", as_whole(ttl_ms, "ttl_ms"))
    if if_new is not False and as_flag(if_new, "if_new"):
        words += ("IFNEW",)
    if if_changed is not False and as_flag(if_changed, "if_changed"):
        words += ("IFCHANGED",)
    return words


def swap_words(ttl_ms: int | None, if_new: bool, if_changed: bool) -> Words:
    """For a CAS that keeps the TTL unless it is given one."""
    return write_words(ttl_ms, if_new, if_changed) + ("KEEPTTL",) * (ttl_ms is None)


def _for_words(path: str) -> list[Word]:
    if not isinstance(path, str):
        raise wrong("for_", "text", path)
    if not (found := _FOR.fullmatch(path)):
        raise ValueError('for_ takes a path that begins with "$", or first or optional of one')
    return ["FOR", *found[1].split(), found[2]]


def _operand(value: Any, dumps: Dumps) -> Word:
    if isinstance(value, Chosen):
        raise TypeError("chosen() can only be the value of an append")
    return value.word if isinstance(value, Now) else dumps(value)


def _split(source: str) -> tuple[str, ...]:
    """A pointer begins with "/" and a path with "$" or "@", so neither is taken for a keyword."""
    if not isinstance(source, str):
        raise wrong("a pointer or a path", "text", source)
    if source[:1] in ("/", "$", "@"):
        return (source,)
    if not source.startswith(_KEYWORDS):
        raise ValueError('a pointer begins with "/", and a path with "$" or "@"')
    keyword, _, rest = source.partition(" ")
    if keyword == "FIRST" and rest[:1].isdigit():
        raise ValueError("only for_ takes first with a number of records")
    return (keyword, *_split(rest))
