"""Conditions, edits and picks, and the words in which the server takes them.

A source or a target is a JSON Pointer or a JSONPath. `first` and its kin put a keyword before it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from .codec import Dumps, encode

Word = str | int | bytes
Words = tuple[Word, ...]
Witness = int | Literal["ABSENT", "PRESENT", "ANY"]
# ("/status", "EQ", "queued"), or ("/worker", "ABSENT")
Condition = tuple[str, str, Any] | tuple[str, str]

_KEYWORDS = ("NOT ", "WAS ", "FIRST ", "COUNT ", "OPTIONAL ")


def first(path: str) -> str:
    """Only the first value that the path selects."""
    return f"FIRST {path}"


def count(path: str) -> str:
    """The number of the path's matches, to pick or to test."""
    return f"COUNT {path}"


def optional(path: str) -> str:
    """A target that may select nothing, without the edit being refused."""
    return f"OPTIONAL {path}"


def was(source: str) -> str:
    """A pick from the payload before the write."""
    return f"WAS {source}"


def not_(condition: Condition) -> Condition:
    """Holds if the condition doesn't."""
    source, test, *operand = condition
    return (f"NOT {source}", test, operand[0]) if operand else (f"NOT {source}", test)


class Now:
    """What `now` gives. It is no dataclass, so that it can't be encoded inside another value."""

    def __init__(self, offset_ms: int) -> None:
        self.word = f"NOW{offset_ms:+d}" if offset_ms else "NOW"


def now(offset_ms: int = 0) -> Now:
    """The server's Unix time in milliseconds, as the whole operand of an edit or a condition."""
    return Now(offset_ms)


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Changes to members, by target, that are made if all of `when` holds."""

    when: Sequence[Condition] = ()
    put: Mapping[str, Any] = field(default_factory=dict)
    incr: Mapping[str, float | Decimal] = field(default_factory=dict)
    append: Mapping[str, Any] = field(default_factory=dict)
    default: Mapping[str, Any] = field(default_factory=dict)
    min: Mapping[str, Any] = field(default_factory=dict)
    max: Mapping[str, Any] = field(default_factory=dict)
    remove: Sequence[str] = ()
    pick: Sequence[str] = ()

    def words(self, dumps: Dumps = encode) -> Words:
        words = condition_words(self.when, dumps) if self.when else []
        for name, operands in (
            ("PUT", self.put),
            ("INCR", self.incr),
            ("APPEND", self.append),
            ("DEFAULT", self.default),
            ("MIN", self.min),
            ("MAX", self.max),
        ):
            if operands:
                for target, value in operands.items():
                    words += (name, *_split(target), _operand(value, dumps))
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

    def words(self, length: int | None) -> Words:
        return (
            "LOG",
            *length_words(length),
            *("NEW",) * self.new,
            *("OLD",) * self.old,
            *pick_words(self.pick),
            *field_words(self.fields),
        )


def condition_words(conditions: Sequence[Condition], dumps: Dumps) -> list[Word]:
    words: list[Word] = []
    for condition in conditions:
        if isinstance(condition, str):
            raise TypeError('a condition is a tuple, as in when=[("/status", "EQ", "queued")]')
        source, test, *operand = condition
        words += ("IF", *_split(source), test, *[_operand(value, dumps) for value in operand])
    return words


def pick_words(sources: Sequence[str]) -> list[Word]:
    words: list[Word] = []
    for source in as_list(sources):
        words += _split(source) if source.startswith("WAS ") else ("PICK", *_split(source))
    return words


def field_words(fields: Mapping[str, str]) -> list[Word]:
    return [word for name, value in fields.items() for word in ("FIELD", name, value)]


def length_words(length: int | None) -> Words:
    return () if length is None else ("MAXLEN", "~", length)


def write_words(ttl_ms: int | None, if_new: bool = False, if_changed: bool = False) -> Words:
    words: Words = () if ttl_ms is None else ("PX", ttl_ms)
    if if_new:
        words += ("IFNEW",)
    if if_changed:
        words += ("IFCHANGED",)
    return words


def swap_words(ttl_ms: int | None, if_new: bool, if_changed: bool) -> Words:
    """For a CAS that keeps the TTL unless it is given one."""
    return write_words(ttl_ms, if_new, if_changed) + ("KEEPTTL",) * (ttl_ms is None)


def as_list(names: Sequence[str]) -> Sequence[str]:
    """A string is a sequence of strings too, so no type checker notices the missing brackets."""
    if isinstance(names, str):
        raise TypeError(f"expected a list, such as [{names!r}]")
    return names


def _operand(value: Any, dumps: Dumps) -> Word:
    return value.word if isinstance(value, Now) else dumps(value)


def _split(source: str) -> tuple[str, ...]:
    """A pointer begins with "/" and a path with "$", so neither is taken for a keyword."""
    if not source.startswith(_KEYWORDS):
        return (source,)
    keyword, _, rest = source.partition(" ")
    return (keyword, *_split(rest))
